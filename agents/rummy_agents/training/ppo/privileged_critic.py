"""What the critic is told of the hidden cards. It only steadies learning, and is not exported."""

import numpy as np

from rummy_env import layout
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.engine.state import PLAYING
from rummy_env.lowlevel import Array, kernel
from rummy_env.observation.encode import as_observation
from rummy_env.observation.global_state import HANDS_SIZE
from rummy_env.solver.bitboards import JOKER, JOKER_BIT
from rummy_env.solver.distance import solve_distance
from rummy_env.solver.melds import load_hand, new_solver
from rummy_env.solver.points import solve_points

HANDS, CLOSED_DECK = layout.BASE_SIZE, layout.BASE_SIZE + HANDS_SIZE
NEAREST, RUNNER_UP, ALL_POINTS, ALL_JOKERS, THREAT, ABOUT_TO_WIN, NEXT_HELPS, NEXT_JOKER = range(8)
PRIVILEGED = 8


@kernel
def _read(states: Array, observations: Array, privileged: Array) -> None:
    solver = new_solver()
    for index in range(len(states)):
        state, row = states[index], privileged[index]
        seen = as_observation(observations[index], 0)
        nearest = runner_up = 7
        for seat in range(1, seen.players):
            if seen.status[seat] == PLAYING:
                load_hand(solver, state[HANDS + seat * CARD_KINDS :], PRINTED_JOKER, seen.wild_rank)
                solve_distance(solver, JOKER)
                solve_points(solver, JOKER, seen.two_sequences)
                row[ALL_POINTS] += min(solver.points[JOKER_BIT] / seen.max_points, 1)
                row[ALL_JOKERS] += (solver.joker_count - 1) / 3
                row[THREAT] += 2 / (1 + solver.distance) ** 2
                runner_up = min(runner_up, max(nearest, solver.distance))
                nearest = min(nearest, solver.distance)
        row[NEAREST], row[RUNNER_UP] = nearest / 2 - 1.5, runner_up / 4 - 1
        row[ABOUT_TO_WIN] = nearest <= 1
        card = state[CLOSED_DECK]
        if card != NO_CARD:
            row[NEXT_JOKER] = seen.jokers[card]
            row[NEXT_HELPS] = observations.shape[1] > layout.BASE_SIZE and seen.outs[card]


def privileged_features(states: Array, observations: Array) -> Array:
    """From the tables' `state()` and the observations of the learner in seat 0."""
    privileged = np.zeros((len(states), PRIVILEGED), np.float32)
    _read(states, observations, privileged)
    return privileged
