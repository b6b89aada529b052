"""Self-play in plain PyTorch on `Tables`, ending with the network in a tournament.

One network plays every seat. Each decision is credited with the reward of the seat that made
it, in the deal that it was made in. The algorithm is REINFORCE with a baseline: put yours here.

    python examples/self_play.py [UPDATES] [POLICY.onnx]
"""

import sys

import numpy as np
import torch
from torch import nn

import rummy_agents
import rummy_experiments
from rummy_env import DROP, Rules, Tables, layout

TABLES = 256
FIRST_DEAL = 2**62  # tournaments number their shuffles from 0, so they will not meet these
# Where each field lies in the flat observation.
AT = layout.fields(np.arange(layout.size(), dtype=np.int16))
CARD_FIELDS = ("discard_distance", "discard_points", "discard_live_outs", "jokers")
HAND_FIELDS = ("distance", "points", "live_outs", "take_distance", "take_points")


class Network(nn.Module):
    """Scaled observations to 57 logits: a line in each card's hints, and an MLP for the rest."""

    def __init__(self):
        super().__init__()
        self.cards = nn.Buffer(torch.tensor(np.stack([AT[f] for f in CARD_FIELDS], 1)).long())
        self.hand = nn.Buffer(torch.tensor([int(AT[f]) for f in HAND_FIELDS]))
        self.discard = nn.Linear(len(CARD_FIELDS), 1)
        self.rest = nn.Sequential(nn.Linear(len(HAND_FIELDS), 32), nn.ReLU(), nn.Linear(32, 5))
        # Left alone, a beginner learns to drop every hand. So drop late, and declare at once.
        self.prior = nn.Buffer(torch.tensor([0.0, 0.0, -9.0, 99.0]))

    def forward(self, observation):
        discards = 8 * self.discard(observation[:, self.cards])[..., 0]
        return torch.cat([discards, self.rest(observation[:, self.hand])[:, :4] + self.prior], 1)

    def value(self, observation):
        return self.rest(observation[:, self.hand])[:, 4]


def play_deals(tables, network, first_id):
    """One deal at every table. Returns each decision's observation, mask, action and return."""
    turn, rows = tables.reset(first_id + np.arange(len(tables))), np.arange(len(tables))
    rewards, steps = np.zeros((len(tables), tables.players)), []
    while (live := turn.seat >= 0).any():
        rows, mask = rows[live], torch.tensor(turn.action_mask[live]).bool()
        observation = torch.tensor(layout.scaled(turn.observation[live]))
        with torch.no_grad():
            action = choices(network, observation, mask).sample()
        steps.append((observation, mask, action, torch.tensor(rows), torch.tensor(turn.seat[live])))
        turn = tables.step(action.numpy(), rows)
        rewards[rows] += turn.rewards  # paid to all seats at once, whoever ended the deal
    observation, mask, action, row, seat = map(torch.cat, zip(*steps, strict=True))
    return observation, mask, action, torch.tensor(rewards).float()[row, seat]


def choices(network, observation, mask):
    return torch.distributions.Categorical(logits=network(observation).where(mask, -1e8))


def train(updates):
    torch.manual_seed(0)
    network = Network()
    optimizer = torch.optim.Adam(network.parameters(), 0.05)
    tables = Tables(TABLES, Rules(max_turns=15), seed=1, auto_deal=False)
    for update in range(updates):
        first_id = FIRST_DEAL + update * TABLES
        observation, mask, action, returns = play_deals(tables, network, first_id)
        advantage = returns - network.value(observation)
        gain = choices(network, observation, mask).log_prob(action) * advantage.detach()
        optimizer.zero_grad()
        (advantage.square() - gain).mean().backward()
        optimizer.step()
        if update % 10 == 0:
            print(f"update {update}: {len(action) / TABLES:.0f} decisions a deal, ", end="")
            print(f"{(action == DROP).sum() / TABLES:.0%} of deals dropped")
    return network


def main(updates=100, path="self_play.onnx", rivals=("random", "mindist"), deals=500):
    rummy_agents.export(train(int(updates)), path, hints=True, scaled=True)
    return rummy_experiments.tournament(path, *rivals, deals=deals)


if __name__ == "__main__":
    print(main(*sys.argv[1:3]).select("agent", "points_per_deal", "ci95", "win_rate"))
