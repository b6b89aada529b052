"""Tunes the weights of `expert` by evolution strategies, from where they are, and prints them.

Each shuffle is played from every seat by weights nudged one way, against weights nudged the
other. The mean payoff times the nudge estimates the gradient. Nobody drops.

    python experiments/recipes/tune_expert.py [ROUNDS]
"""

import sys

import numba
import numpy as np

from rummy_agents.frozen.expert import WEIGHTS, play_on
from rummy_agents.frozen.search import look, new_workspace
from rummy_env import Phase, Rules, Tables
from rummy_env.lowlevel import payoff, play, records_of

SEED = 701  # for tuning only
SHUFFLES = 1000
NO_DROPS = {"first_drop": None, "middle_drop": None}
SETTINGS = (
    *[Rules(**NO_DROPS)] * 5,
    Rules.preset("online", **NO_DROPS),
    Rules(players=4, **NO_DROPS),
)
# The size of a nudge, in the order of the weights.
NUDGES = np.array(
    [3, 4, 7, 9, 0.15, 0.12, 0.15, 0.04, 5, 30, 18, 0.25, 0.25, 6, 3, 1, 0.3, 1.8, 0.6, 0.35, 2, 6,
     25, 0.07, 7, 3, 2.5, 6, 3, 14, 0.2, 0.2, 22, 3, 22, 3, 4, 0.3, 3, 3, 3]
)  # fmt: skip


@numba.njit
def play_out(tables, seats, own, others, payoffs):
    work = new_workspace()
    for row in range(len(tables)):
        table = tables[row]
        while table.public.phase != Phase.OVER:
            weights = own[row] if table.public.to_move == seats[row] else others[row]
            play(table, play_on(look(table, work), weights, work.context), work.solver)
        payoffs[row] = payoff(table, seats[row])


def gradient(weights, rules, step, rng):
    players = rules.players
    shuffles = SHUFFLES * 4 // players**2
    tables = Tables(shuffles * players, rules, SEED, hints=False)
    tables.reset(np.repeat(step * SHUFFLES + np.arange(shuffles), players))
    noise = np.repeat(rng.choice([-1.0, 1.0], (shuffles, len(weights))), players, axis=0)
    own, others = ((weights + way * noise * NUDGES).view(WEIGHTS.dtype)[:, 0] for way in (1, -1))
    payoffs = np.empty(len(tables))
    seats = np.tile(np.arange(players), shuffles)
    play_out(records_of(tables, range(len(tables))), seats, own, others, payoffs)
    return payoffs @ noise / len(tables) / players * 2


def main(rounds):
    rng = np.random.default_rng(SEED)
    weights, history = WEIGHTS.view(np.float64).copy(), []
    for step in range(rounds):
        rate = 0.22 * (1 - 0.7 * step / rounds)
        weights += rate * NUDGES * gradient(weights, SETTINGS[step % len(SETTINGS)], step, rng)
        history.append(weights.copy())
    for name, value in zip(WEIGHTS.dtype.names, np.mean(history[rounds // 2 :], 0), strict=True):
        print(f'    "{name}": {value:.3g},')


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 600)
