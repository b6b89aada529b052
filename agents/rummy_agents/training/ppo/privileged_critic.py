"""Features of the hidden cards for a privileged critic. They steady learning, and never play."""

import numpy as np

from rummy_env import Phase, Status, Tables
from rummy_env.cards import PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    Table,
    as_observation,
    load_hand,
    new_solver,
    points_after,
    records_of,
    solve_distance,
    solve_points,
)

NEAREST, RUNNER_UP, ALL_POINTS, ALL_JOKERS, THREAT, ABOUT_TO_WIN, NEXT_HELPS, NEXT_JOKER = range(8)
PRIVILEGED = 8


@compiled
def _read_rivals(table: Table, seen: Observation, solver: Solver, row: Array) -> None:
    nearest = runner_up = 7
    row[:] = 0
    for seat in range(1, seen.players):
        if seen.status[seat] == Status.PLAYING:
            hand = table.hands[seat]
            load_hand(solver, hand, PRINTED_JOKER, seen.wild_rank)
            distance = solve_distance(solver, 1 << PRINTED_JOKER)[0]
            solve_points(solver, 1 << PRINTED_JOKER, seen.two_sequences)
            row[ALL_POINTS] += min(points_after(solver, PRINTED_JOKER) / seen.max_points, 1)
            jokers = int(hand[PRINTED_JOKER])
            for card in range(seen.wild_rank, PRINTED_JOKER, 13):
                jokers += hand[card]
            row[ALL_JOKERS] += jokers / 3
            row[THREAT] += 2 / (1 + distance) ** 2
            runner_up = min(runner_up, max(nearest, distance))
            nearest = min(nearest, distance)
    row[NEAREST], row[RUNNER_UP] = nearest / 2 - 1.5, runner_up / 4 - 1
    row[ABOUT_TO_WIN] = nearest <= 1


@kernel
def _read(tables: Array, observations: Array, hints: bool, kept: bool, privileged: Array) -> None:
    solver = new_solver()
    for index in range(len(tables)):
        table, row = tables[index], privileged[index]
        seen = as_observation(observations[index], 0)
        if not (kept and seen.phase == Phase.DISCARD):  # no rival moves after the learner's draw
            _read_rivals(table, seen, solver, row)
        row[NEXT_JOKER] = row[NEXT_HELPS] = 0
        if table.public.closed_size:
            card = table.closed_deck[table.public.closed_size - 1]
            row[NEXT_JOKER] = seen.jokers[card]
            row[NEXT_HELPS] = hints and seen.outs[card]


def privileged_features(tables: Tables, observations: Array, before: Array | None = None) -> Array:
    """`observations` are the learner's, in seat 0. `before` is the answer for its last decision."""
    rows = np.zeros((len(tables), PRIVILEGED), np.float32) if before is None else before.copy()
    _read(records_of(tables), observations, tables.hints, before is not None, rows)
    return rows
