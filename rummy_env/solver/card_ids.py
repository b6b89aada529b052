"""The solver in card ids, as `lowlevel` offers it. A set of cards is an int with a bit for each."""

from rummy_env.cards import PRINTED_JOKER
from rummy_env.jit import Array, compiled
from rummy_env.solver import distance, melds, points
from rummy_env.solver.bitboards import BIT_OF, JOKER_BIT, board_of, by_card_id, jokers_of
from rummy_env.solver.melds import Solver


@compiled
def bitboard_of(cards: int) -> int:
    return board_of(cards) | (cards >> PRINTED_JOKER & 1) << JOKER_BIT


@compiled
def joker_cards(wild_rank: int) -> int:
    return by_card_id(jokers_of(wild_rank))


@compiled
def load_hand(solver: Solver, hand: Array, extra: int, wild_rank: int) -> int:
    """Start on 14 cards: counts by id, and `extra` unless it is -1. Returns the set of them."""
    melds.load_hand(solver, hand, extra, wild_rank)
    return by_card_id(solver.once)


@compiled
def solve_distance(solver: Solver, discards: int) -> tuple[int, int]:
    """The lowest distance after any of `discards`, and those that leave it."""
    distance.solve_distance(solver, bitboard_of(discards))
    return solver.distance, by_card_id(solver.best_discards)


@compiled
def solve_outs(solver: Solver, discards: int) -> tuple[int, int]:
    """As `solve_distance`, and it prepares `distance_after` and `outs_after` for these discards."""
    distance.solve_outs(solver, bitboard_of(discards))
    return solver.distance, by_card_id(solver.best_discards)


@compiled
def distance_after(solver: Solver, card: int) -> int:
    return int(distance.distance_after(solver, BIT_OF[card]))


@compiled
def outs_after(solver: Solver, card: int) -> int:
    return by_card_id(solver.outs[BIT_OF[card]])


@compiled
def solve_points(solver: Solver, discards: int, two_sequences: int) -> None:
    """Prepare `points_after` for these discards."""
    points.solve_points(solver, bitboard_of(discards), two_sequences)


@compiled
def points_after(solver: Solver, card: int) -> int:
    """Before the cap."""
    return int(solver.points[BIT_OF[card]])


@compiled
def finish_cards(solver: Solver, discards: int) -> int:
    """Those of `discards` that leave a valid hand."""
    return by_card_id(points.finish_cards(solver, bitboard_of(discards)))
