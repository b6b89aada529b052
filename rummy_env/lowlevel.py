"""The solver and the engine, for agents that are compiled with Numba. See docs/lowlevel.md.

Cards are ids, a hand is 53 counts by id, and a set of cards is an int with a bit for each id.
Compiled code checks nothing, so pass every array from outside through the `checked_` functions.
"""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from rummy_env import jit
from rummy_env.engine.determinize import determinize
from rummy_env.engine.hidden_moves import play
from rummy_env.engine.replay import next_action, replay_move, rewind, suppose_hand
from rummy_env.engine.rng import random_below, reseed, shuffle_cards
from rummy_env.engine.scoring import loser_score, payoff
from rummy_env.engine.state import RULE_SET, RuleSet, Table, loser_pays
from rummy_env.errors import InputError
from rummy_env.jit import Array, Struct, local_record, slot
from rummy_env.observation.encode import Observation, as_observation, decode, read_rules
from rummy_env.observation.hidden_cards import observe
from rummy_env.observation.validate import checked_masks, checked_observations, without_later_rules
from rummy_env.rules import Rules
from rummy_env.solver import distance, melds, points
from rummy_env.solver.bitboards import BIT_OF, bitboard_of, by_card_id, jokers_of
from rummy_env.solver.bitboards import count as card_count
from rummy_env.solver.bitboards import lowest as lowest_card
from rummy_env.solver.melds import Solver, new_solver
from rummy_env.tables import Tables, Turn

# fmt: off
__all__ = [  # noqa: RUF022
    # Compiling
    "Array", "kernel", "compiled", "Struct", "slot", "local_record",
    # Observations
    "checked_observations", "checked_masks", "with_history", "Observation", "as_observation",
    # Their rules
    "RULE_SET", "RuleSet", "read_rules", "loser_pays", "without_later_rules",
    # The solver
    "Solver", "new_solver", "load_hand", "joker_cards", "lowest_card", "card_count",
    "solve_distance", "solve_outs", "distance_after", "outs_after", "solve_points", "points_after",
    "finish_cards",
    # Tables of your own
    "Table", "records_of", "tables_of", "step_unhinted", "decode", "observe", "play", "payoff",
    "loser_score",
    # Their hidden cards, and their past
    "determinize", "reseed", "random_below", "shuffle_cards",
    "rewind", "next_action", "replay_move", "suppose_hand",
]
# fmt: on

kernel, compiled = jit.user_kernel, jit.user_compiled


def with_history(tables: Tables, rows: ArrayLike, observations: Array, length: int) -> Array:
    """The observations of the seats to move at these tables, with a history of this length."""
    return tables._with_history(rows, observations, length)


def step_unhinted(
    tables: Tables,
    actions: ArrayLike,
    rows: ArrayLike | None,
    forfeit: ArrayLike | None,
    unhinted: Array,
) -> Turn:
    """`tables.step`, with zeros for hints where `unhinted[table, seat]` is true for the mover."""
    if unhinted.dtype != bool or unhinted.shape != (len(tables), tables.players):
        raise InputError("unhinted must have a boolean for each table and seat.")
    return tables._step(actions, rows, forfeit, unhinted)


def records_of(tables: Tables, rows: ArrayLike | None = None) -> Array:
    """Copies of these tables, as `Table` records. Without `rows`, the tables' own, only to read."""
    return tables._tables if rows is None else tables.fork(rows)._tables


def tables_of(records: Array, rules: Rules | Sequence[Rules], hints: bool = True) -> Tables:
    """`Tables` that play these records on, in place, and stop when their episodes end."""
    return Tables._of(records, rules, hints=hints, auto_deal=False)


# The solver works in bitboards. These are its calls in card ids.


@jit.compiled
def joker_cards(wild_rank: int) -> int:
    return by_card_id(jokers_of(wild_rank))


@jit.compiled
def load_hand(solver: Solver, hand: Array, extra: int, wild_rank: int) -> int:
    """Start on 14 cards: counts by id, and `extra` unless it is -1. Returns the set of them."""
    melds.load_hand(solver, hand, extra, wild_rank)
    return by_card_id(solver.once)


@jit.compiled
def solve_distance(solver: Solver, discards: int) -> tuple[int, int]:
    """The lowest distance after any of `discards`, and those that leave it."""
    distance.solve_distance(solver, bitboard_of(discards))
    return solver.distance, by_card_id(solver.best_discards)


@jit.compiled
def solve_outs(solver: Solver, discards: int) -> tuple[int, int]:
    """As `solve_distance`, and it prepares `distance_after` and `outs_after` for these discards."""
    distance.solve_outs(solver, bitboard_of(discards))
    return solver.distance, by_card_id(solver.best_discards)


@jit.compiled
def distance_after(solver: Solver, card: int) -> int:
    return int(distance.distance_after(solver, BIT_OF[card]))


@jit.compiled
def outs_after(solver: Solver, card: int) -> int:
    return by_card_id(solver.outs[BIT_OF[card]])


@jit.compiled
def solve_points(solver: Solver, discards: int, two_sequences: int) -> None:
    """Prepare `points_after` for these discards."""
    points.solve_points(solver, bitboard_of(discards), two_sequences)


@jit.compiled
def points_after(solver: Solver, card: int) -> int:
    """Before the cap."""
    return int(solver.points[BIT_OF[card]])


@jit.compiled
def finish_cards(solver: Solver, discards: int) -> int:
    """Those of `discards` that leave a valid hand."""
    return by_card_id(points.finish_cards(solver, bitboard_of(discards)))
