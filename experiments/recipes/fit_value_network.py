"""Fits the model that `expert` drops by, on deals between experts, and writes it.

Each round plays with the last round's model. One seat of each deal may not drop until after a
turn chosen beforehand, so that the data also holds hands that the model would have dropped.
That seat's decisions from this turn on are kept: each is followed by the model's own dropping.

    python experiments/recipes/fit_value_network.py agents/rummy_agents/weights/outlook-v0.json
"""

import sys
from pathlib import Path

import numba
import numpy as np
import torch

from rummy_agents.players.expert.heuristic import WEIGHTS, play_on
from rummy_agents.players.expert.self_play import expert_move, new_workspace
from rummy_agents.players.expert.value_network import (
    FEATURES,
    HIDDEN,
    OUTPUTS,
    ValueNetwork,
    make_model,
    write_model,
)
from rummy_env import DROP, Phase, Rules, Tables
from rummy_env.lowlevel import as_observation, payoff, play, records_of

SEED = 800  # for fitting only
ROUNDS = (20_000, 60_000, 400_000)  # deals
PRICES = [(20, 40)] * 5 + [(10, 30), (25, 50), (25, 50)]
SEATS = (2, 2, 2, 2, 2, 2, 3, 3, 4, 5, 6, 6)
GAMES = [
    Rules.preset(preset, players=players, first_drop=first, middle_drop=middle)
    for preset in ("default", "default", "online")
    for players in SEATS
    for first, middle in PRICES
] + [Rules(decks=2)] * 8
BLOCK = 20_000


@numba.njit
def collect(tables, free_turns, weights, models, features, targets):
    work, size = new_workspace(), 0
    for row in range(len(tables)):
        table, public, start = tables[row], tables[row].public, size
        while public.phase != Phase.OVER:
            action = expert_move(table, weights[0], models[0], work)
            if public.to_move == 0 and public.phase == Phase.DRAW:
                if action == DROP and public.turns[0] <= free_turns[row]:
                    action = play_on(as_observation(work.row[:], 0), weights[0], work.context)
                if action != DROP and public.turns[0] >= free_turns[row] and size < len(features):
                    features[size] = work.estimate.features
                    size += 1
            play(table, action, work.solver)
        targets[start:size, 0] = payoff(table, 0) / public.rules.max_points
        targets[start:size, 1] = table.won[0]
        targets[start:size, 2] = table.points[0] / public.rules.max_points
    return size


def play_block(model, rng):
    games = [GAMES[index] for index in rng.integers(len(GAMES), size=BLOCK)]
    tables = Tables(BLOCK, games, int(rng.integers(2**62)), hints=False)
    tables.reset()
    free_turns = rng.choice(6, BLOCK, p=[0.6, 0.1, 0.1, 0.1, 0.05, 0.05])
    features = np.empty((10 * BLOCK, FEATURES), np.float32)
    targets = np.empty((10 * BLOCK, OUTPUTS), np.float32)
    size = collect(
        records_of(tables, range(len(tables))), free_turns, WEIGHTS, model, features, targets
    )
    return features[:size], targets[:size]


def fit(network, features, targets, steps):
    optimizer = torch.optim.Adam(network.parameters(), 1e-2)
    weight = (features[:, 17:18] + 0.3) * torch.tensor([1.0, 0.3, 0.5])  # big pots are noisy
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 1e-2 * (1 - step / steps)
        batch = torch.randint(len(features), (2048,))
        loss = (weight[batch] * (network(features[batch] - 0.5) - targets[batch]) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    first, first_bias, second, second_bias = (p.detach().numpy() for p in network.parameters())
    first_bias = first_bias - 0.5 * first.sum(axis=1)
    return make_model(
        dict(
            zip(ValueNetwork.dtype.names, (first.T, first_bias, second.T, second_bias), strict=True)
        )
    )


def main(path):
    torch.manual_seed(SEED)
    rng, model = np.random.default_rng(SEED), np.zeros(1, ValueNetwork.dtype)
    layers = torch.nn.Linear(FEATURES, HIDDEN), torch.nn.ReLU(), torch.nn.Linear(HIDDEN, OUTPUTS)
    network = torch.nn.Sequential(*layers)
    for deals in ROUNDS:
        blocks = [play_block(model, rng) for _ in range(deals // BLOCK)]
        features, targets = (torch.tensor(np.concatenate(b)) for b in zip(*blocks, strict=True))
        model = fit(network, features, targets, 1000 + deals // 25)
        write_model(path, model)
        print(f"{deals:,} deals, {len(features):,} decisions", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
