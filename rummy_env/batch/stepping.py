"""The compiled loops over tables that `Tables` and the AEC environment call.

Those that touch the table of an AEC environment are atomic, since its steps take no lock.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from rummy_env.batch.memory import prefetch_observation, prefetch_table
from rummy_env.batch.threads import all_finished, claim_rows
from rummy_env.cards import ACTION_COUNT, CARD_KINDS, DROP, FORFEIT, NO_CARD, PRINTED_JOKER
from rummy_env.engine.dealing import continue_match, deal, next_episode
from rummy_env.engine.hidden_moves import play
from rummy_env.engine.scoring import settle
from rummy_env.engine.state import MAX_CARDS, OVER, PLAYING, UNFINISHED, Outcome, Table
from rummy_env.jit import Array, atomic_kernel, compiled, lean_kernel
from rummy_env.layout import BASE, ObservationSpec
from rummy_env.observation.hidden_cards import observe, write_histories
from rummy_env.rules import MAX_SEATS, Rules
from rummy_env.solver.melds import Solver, new_solver

NO_MOVE = -1
REFUSED = -2
HOLD = -1  # as a stride: stop where the deal ends, even within a match
HANDS_SIZE = MAX_SEATS * CARD_KINDS
FIRST_ROW = np.zeros(1, np.int64)
_INT16, _INT8 = np.dtype(np.int16), np.dtype(np.int8)  # made once, to spare a look-up at every step


@atomic_kernel
def deal_rows(tables: Array, rows: Array, script: Array, first_seat: int) -> None:
    for row in rows:
        tables[row].public.sheet = tables[row].opening
        deal(tables[row], script, first_seat)


@lean_kernel
def vet_actions(tables: Array, rows: Array, actions: Array, moves: Array, forfeit: bool) -> int:
    """Copy the actions to `moves`. Returns the first that is refused, or -1 if none is."""
    for index in range(len(rows)):
        legal, action = tables[rows[index]].legal, actions[index]
        if legal == 0:
            moves[index] = NO_MOVE
        elif moves[index] != FORFEIT:
            if not 0 <= action < ACTION_COUNT or not (forfeit or legal >> action & 1):
                return index
            moves[index] = action if legal >> action & 1 else FORFEIT
    return -1


@compiled
def advance(
    table: Table, move: int, reward: int, stride: int, solver: Solver, outcome: Outcome
) -> None:
    """Play a move and go on to the next deal of a match or, given a `stride`, the next episode."""
    if move != NO_MOVE:
        play(table, move, solver)
    settle(table, reward, outcome)
    if move != NO_MOVE and table.public.phase == OVER and stride != HOLD:
        if not outcome.done:
            continue_match(table, outcome)
        elif stride:
            next_episode(table, stride)


@lean_kernel
def step_rows(
    progress: Array,
    threads: int,
    patience: int,
    tables: Array,
    rows: Array,
    moves: Array,
    viewers: Array,
    reward: int,
    stride: int,
    hints: bool,
    unhinted: Array,
    turn: tuple[Array, ...],
    outcomes: Array,
) -> bool:
    """Play the moves and fill in the arrays of a `Turn`, as one of the threads of `run_shared`.

    Each row is observed by its seat in `viewers`, which may be the array `seats` itself.
    `unhinted` is empty, or says by table and seat whose hints to leave as zeros.
    """
    seats, observations, masks, done, deal_done, rewards, points, out = turn
    solver = new_solver()
    start, end = claim_rows(progress, 0, len(rows), threads)
    while start < end:
        for index in range(start, end):
            table, outcome, moved = tables[rows[index]], outcomes[index], moves[index] != NO_MOVE
            following = min(index + 1, end - 1)
            prefetch_table(tables[rows[following]], table.public.rules.players)
            advance(table, moves[index], reward, stride, solver, outcome)
            prefetch_observation(observations[following], 0)
            seats[index] = table.public.to_move
            done[index] = moved and outcome.done
            deal_done[index] = moved and outcome.ending != UNFINISHED
            for seat in range(rewards.shape[1]):
                rewards[index, seat] = outcome.reward[seat] if done[index] else 0.0
                points[index, seat] = outcome.points[seat]
                out[index, seat] = outcome.status[seat] != PLAYING
            # A finished table has no seat to move, and shows the view of seat 0.
            prefetch_observation(observations[following], 1)
            viewer = max(viewers[index], 0)
            solves = hints and not (len(unhinted) and unhinted[rows[index], viewer])
            observe(table, viewer, solves, solver, observations[index], masks[index])
            prefetch_observation(observations[following], 2)
        start, end = claim_rows(progress, end - start, len(rows), threads)
    return all_finished(progress, len(rows), patience)


def observations_of(tables: Array, seats: ArrayLike) -> Array:
    """What a seat sees of each table, without hints."""
    rows = np.empty((len(tables), BASE.size), _INT16)
    _observe_rows(tables, np.array(seats, np.int64), rows, np.empty(ACTION_COUNT, _INT8))
    return rows


@atomic_kernel
def _observe_rows(tables: Array, seats: Array, rows: Array, mask: Array) -> None:
    solver = new_solver()
    for index in range(len(rows)):
        observe(tables[index], seats[index], False, solver, rows[index], mask)


@atomic_kernel
def play_one(tables: Array, action: int, reward: int, outcomes: Array) -> tuple[int, bool]:
    """Play at the first table. Returns the seat to move, or REFUSED, and whether anyone left."""
    table, outcome = tables[0], outcomes[0]
    if not (table.legal if action == FORFEIT else table.legal >> action & 1):
        return REFUSED, False
    advance(table, action, reward, 0, new_solver(), outcome)
    return table.public.to_move, action >= DROP or outcome.ending != UNFINISHED


def observe_one(tables: Array, seat: int, spec: ObservationSpec) -> tuple[Array, Array]:
    """A seat's observation of the first table, and its mask."""
    observation, mask = np.empty(spec.size, _INT16), np.empty(ACTION_COUNT, _INT8)
    _observe_one(tables, seat, spec.hints, observation, mask)
    if spec.history:
        write_histories(tables, FIRST_ROW, FIRST_ROW + seat, spec.history, observation[None])
    return observation, mask


@atomic_kernel
def _observe_one(tables: Array, seat: int, hints: bool, observation: Array, mask: Array) -> None:
    observe(tables[0], seat, hints, new_solver(), observation, mask)


def state_bounds(rules: Iterable[Rules]) -> tuple[Array, Array]:
    low, high = BASE.bounds(rules)
    sizes = [HANDS_SIZE, MAX_CARDS]
    return (
        np.append(low, np.repeat([0, NO_CARD], sizes)).astype(np.int16),
        np.append(high, np.repeat([4, PRINTED_JOKER], sizes)).astype(np.int16),
    )


def states(tables: Array) -> Array:
    """Everything about each table in one row, for critics that may see hidden cards.

    A row is seat 0's observation without hints, then six hands of 53 counts by seat, then the
    closed deck as card ids, next card first and padded with -1.
    """
    seen = observations_of(tables, np.zeros(len(tables)))
    places = tables["public"]["closed_size"][:, None] - np.arange(1, MAX_CARDS + 1)
    closed = np.take_along_axis(tables["closed_deck"], places.clip(0), axis=1)
    closed[places < 0] = NO_CARD
    return np.hstack([seen, tables["hands"].reshape(-1, HANDS_SIZE), closed])
