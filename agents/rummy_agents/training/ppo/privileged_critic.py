"""Features of the hidden cards for a privileged critic. They steady learning, and never play."""

import numpy as np

from rummy_env import Status, Tables
from rummy_env.cards import PRINTED_JOKER
from rummy_env.lowlevel import (
    Array,
    as_observation,
    kernel,
    load_hand,
    new_solver,
    points_after,
    records_of,
    solve_distance,
    solve_points,
)

NEAREST, RUNNER_UP, ALL_POINTS, ALL_JOKERS, THREAT, ABOUT_TO_WIN, NEXT_HELPS, NEXT_JOKER = range(8)
PRIVILEGED = 8


@kernel
def _read(tables: Array, observations: Array, hints: bool, privileged: Array) -> None:
    solver = new_solver()
    for index in range(len(tables)):
        table, row = tables[index], privileged[index]
        seen = as_observation(observations[index], 0)
        nearest = runner_up = 7
        for seat in range(1, seen.players):
            if seen.status[seat] == Status.PLAYING:
                hand = table.hands[seat]
                load_hand(solver, hand, PRINTED_JOKER, seen.wild_rank)
                distance = solve_distance(solver, 1 << PRINTED_JOKER)[0]
                solve_points(solver, 1 << PRINTED_JOKER, seen.two_sequences)
                row[ALL_POINTS] += min(points_after(solver, PRINTED_JOKER) / seen.max_points, 1)
                row[ALL_JOKERS] += (hand[PRINTED_JOKER] + hand[seen.wild_rank : -1 : 13].sum()) / 3
                row[THREAT] += 2 / (1 + distance) ** 2
                runner_up = min(runner_up, max(nearest, distance))
                nearest = min(nearest, distance)
        row[NEAREST], row[RUNNER_UP] = nearest / 2 - 1.5, runner_up / 4 - 1
        row[ABOUT_TO_WIN] = nearest <= 1
        if table.public.closed_size:
            card = table.closed_deck[table.public.closed_size - 1]
            row[NEXT_JOKER] = seen.jokers[card]
            row[NEXT_HELPS] = hints and seen.outs[card]


def privileged_features(tables: Tables, observations: Array) -> Array:
    """`observations` are those of the learner, in seat 0."""
    privileged = np.zeros((len(tables), PRIVILEGED), np.float32)
    _read(records_of(tables, np.arange(len(tables))), observations, tables.hints, privileged)
    return privileged
