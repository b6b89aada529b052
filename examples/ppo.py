"""PPO by self-play on `Tables`, in one file that is meant to be copied and changed.

    python examples/ppo.py
    python examples/ppo.py --players 4 --hand-coef 0.5 --out four.onnx

One network plays every seat. It ends by writing a policy file, and playing it against the two
baselines. The algorithm is that of Schulman et al. (arXiv 1707.06347), with their generalised
advantage estimation (arXiv 1506.02438). The layout and the names follow CleanRL.
"""

import argparse
import dataclasses

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import rummy_agents
import rummy_experiments
from rummy_env import DROP, Rules, Tables, layout


@dataclasses.dataclass
class Args:
    seed: int = 1
    players: int = 2
    total_timesteps: int = 1_000_000  # decisions, of all seats together
    num_envs: int = 256  # each iteration plays one whole deal at each of these tables
    learning_rate: float = 3e-3  # it falls to 0 over the run
    gamma: float = 1.0  # a discount would make a late loss look cheaper than a drop now
    gae_lambda: float = 0.8
    minibatch_size: int = 512
    update_epochs: int = 2
    clip_coef: float = 0.2
    ent_coef: float = 0.02
    vf_coef: float = 2.0
    hand_coef: float = 0.0  # the weight of an auxiliary loss that predicts the hidden hands
    max_grad_norm: float = 0.5
    out: str = "ppo.onnx"
    eval_deals: int = 2000


AT = layout.spec().places  # where each field lies in the flat observation
# The hints about what each discard would leave, and the same hints about the hand as it is.
AFTER_DISCARD = ("discard_distance", "discard_points", "discard_live_outs", "discard_run_outs")
HAND = ("distance", "points", "live_outs", "run_outs")
AFTER_TAKE = ("take_distance", "take_points", "take_live_outs", "take_run_outs")


def places(*fields):
    return nn.Buffer(torch.tensor(np.stack(fields, axis=-1)).long(), persistent=False)


class Agent(nn.Module):
    """From scaled observations to 57 logits, a value, and logits for the opponents' cards.

    One small MLP rates every card in the hand, so what it learns about one card holds for all.
    """

    def __init__(self, width=64):
        super().__init__()
        self.held = places(AT["hand"])
        self.by_card = places(*(AT[name] for name in (*AFTER_DISCARD, "discard_pure", "jokers")))
        self.hand = places(*(AT[name] for name in (*HAND, "pure", "joker_count")))
        self.take = places(*(AT[name] for name in (*AFTER_TAKE, "take_pure", "joker_count")))
        self.table = places(AT["phase"], AT["can_take"], AT["turns"][0], AT["drop_price"])
        self.seen = places(np.r_[AT["unseen"], AT["known"][1], AT["threw"][1]])
        self.ranks = nn.Embedding(53, 32)
        nn.init.zeros_(self.ranks.weight)
        self.read_seen = nn.Linear(len(self.seen), 16)
        self.trunk = nn.Sequential(
            nn.Linear(32, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.read_card, self.context = nn.Linear(6, 32), nn.Linear(width, 32)
        self.discard, self.others = nn.Linear(32, 1), nn.Linear(width, 4)
        self.critic, self.hands = nn.Linear(width, 1), nn.Linear(width, 5 * 53)
        # Draw, take, drop and declare. A beginner must not learn to drop before it learns to play,
        # and the mask offers a declaration only when it wins.
        self.prior = nn.Buffer(torch.tensor([0.0, 0.0, -5.0, 1000.0]))

    def forward(self, obs):
        hand, seen = obs[:, self.hand], self.read_seen(obs[:, self.seen[:, 0]]).relu()
        gain_by_taking = 8 * (obs[:, self.take] - hand) * obs[:, AT["can_take"].item(), None]
        hidden = self.trunk(torch.cat([4 * hand - 1, gain_by_taking, obs[:, self.table], seen], 1))
        # The ids of the cards in the hand. The lowest other ids fill any spare places.
        cards = (obs[:, self.held[:, 0]] - torch.arange(53, device=obs.device) / 100).topk(14)[1]
        features = obs.gather(1, self.by_card[cards].flatten(1)).view(-1, 14, 6)
        features = 8 * (features - features.mean(dim=1, keepdim=True))
        rated = self.read_card(features) + self.ranks(cards % 13) + self.context(hidden)[:, None]
        discards = obs.new_zeros(obs.shape[0], 53)
        discards = discards.scatter(1, cards, 3 * self.discard(rated.relu())[..., 0])
        logits = torch.cat([discards, self.others(hidden) + self.prior], 1)
        return logits, self.critic(hidden)[:, 0], self.hands(hidden).view(-1, 5, 53)

    def get_action_and_value(self, obs, mask, action=None):
        logits, value, hand_logits = self(obs)
        probs = Categorical(logits=logits.where(mask, -1e8), validate_args=False)
        action = probs.sample() if action is None else action
        return action, probs.log_prob(action), probs.entropy(), value, hand_logits


@torch.no_grad()
def rollout(agent, tables, deal_ids):
    """One whole deal at every table. Returns the steps in order, and the rewards by table and seat.

    Each step holds a row for each table that is still playing.
    """
    turn, rows = tables.reset(deal_ids), np.arange(len(tables))
    steps, rewards = [], np.zeros((len(tables), tables.players), np.float32)
    while (playing := turn.seat >= 0).any():
        rows = rows[playing]
        obs = torch.tensor(layout.scaled(turn.observation[playing]))
        mask = torch.tensor(turn.action_mask[playing]).bool()
        action, log_prob, _, value, _ = agent.get_action_and_value(obs, mask)
        step = {"obs": obs, "mask": mask, "action": action, "log_prob": log_prob, "value": value}
        step["table"], step["seat"] = torch.tensor(rows), torch.tensor(turn.seat[playing])
        step["hands"] = torch.tensor(tables.hands(rows)[:, 1:] > 0)  # labels only, never an input
        steps.append(step)
        turn = tables.step(action.numpy(), rows)
        rewards[rows] += turn.rewards  # all seats are paid when the deal ends, whoever ended it
    return steps, torch.tensor(rewards)


def add_advantages(steps, rewards, gamma, gae_lambda):
    """Generalised advantage estimation, seat by seat.

    A table's next step is often another seat's. So a decision is followed by the next decision of
    the same seat, and a seat's reward goes to the last decision that it made.
    """
    reward = rewards.clone()
    next_value, next_advantage = torch.zeros_like(rewards), torch.zeros_like(rewards)
    for step in reversed(steps):
        own = step["table"], step["seat"]
        delta = reward[own] + gamma * next_value[own] - step["value"]
        step["advantage"] = delta + gamma * gae_lambda * next_advantage[own]
        step["return"] = step["advantage"] + step["value"]
        reward[own], next_value[own], next_advantage[own] = 0, step["value"], step["advantage"]


def ppo_loss(agent, batch, args):
    _, log_prob, entropy, value, hand_logits = agent.get_action_and_value(
        batch["obs"], batch["mask"], batch["action"]
    )
    ratio = (log_prob - batch["log_prob"]).exp()
    advantage = batch["advantage"] - batch["advantage"].mean()
    advantage = advantage / (advantage.std(correction=0) + 1e-8)
    clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
    pg_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
    v_loss = (value - batch["return"]).square().mean()
    loss = pg_loss - args.ent_coef * entropy.mean() + args.vf_coef * v_loss
    if args.hand_coef:
        rivals = args.players - 1
        guess, truth = hand_logits[:, :rivals], batch["hands"][:, :rivals].float()
        loss = loss + args.hand_coef * nn.functional.binary_cross_entropy_with_logits(guess, truth)
    return loss


def train(args):
    torch.manual_seed(args.seed)
    agent = Agent()
    optimizer = torch.optim.Adam(agent.parameters(), args.learning_rate, eps=1e-5)
    tables = Tables(args.num_envs, Rules(players=args.players), args.seed, auto_deal=False)
    global_step = iteration = 0
    while global_step < args.total_timesteps:
        deal_ids = iteration * args.num_envs + np.arange(args.num_envs)
        steps, rewards = rollout(agent, tables, deal_ids)
        add_advantages(steps, rewards, args.gamma, args.gae_lambda)
        batch = {name: torch.cat([step[name] for step in steps]) for name in steps[0]}
        size = len(batch["action"])

        progress = global_step / args.total_timesteps
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - progress)
        for _ in range(args.update_epochs):
            for indices in torch.randperm(size).tensor_split(max(size // args.minibatch_size, 1)):
                loss = ppo_loss(agent, {name: batch[name][indices] for name in batch}, args)
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(agent.parameters(), args.max_grad_norm)
                optimizer.step()

        global_step, iteration = global_step + size, iteration + 1
        if iteration % 20 == 1:
            drop_rate = (batch["action"] == DROP).sum() / rewards.numel()
            print(
                f"{global_step:,} steps: a deal takes {size / args.num_envs:.0f} decisions, "
                f"and {drop_rate:.0%} of hands are dropped."
            )
    return agent


def main(args):
    """Train and export. Returns the points per deal won from each baseline, and its interval."""
    rummy_agents.export(train(args), args.out, scaled=True, hints=True)
    results = {}
    for baseline in ("minscore", "mindist"):
        standings = rummy_experiments.tournament(
            baseline, challenger=args.out, players=args.players, deals=args.eval_deals
        )
        ours = standings.filter(standings["agent"] != baseline).row(0, named=True)
        results[baseline] = ours["points_per_deal"], ours["ci95"]
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for field in dataclasses.fields(Args):
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, type=field.type, default=field.default, help="%(default)s")
    for baseline, (points, ci95) in main(Args(**vars(parser.parse_args()))).items():
        print(f"Against {baseline}, it wins {points:+.2f} ± {ci95:.2f} points per deal.")
