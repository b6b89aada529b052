"""`analyze`: the solver's answers about one hand, in readable form."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rummy_env.cards import CARD_KINDS, HAND_SIZE, PRINTED_JOKER, Rank, card_points
from rummy_env.checks import one_of, whole_number
from rummy_env.errors import InputError
from rummy_env.jit import Array, kernel
from rummy_env.rules import MAX_PENALTY, SCORINGS
from rummy_env.solver.arrangement import arrange
from rummy_env.solver.bitboards import JOKER, JOKER_BIT, by_card_id
from rummy_env.solver.distance import solve_outs
from rummy_env.solver.melds import Solver, load_hand
from rummy_env.solver.points import solve_points
from rummy_env.text.parsing import as_cards, check_copies, parse_wild

Cards = str | Iterable[int | str]


@dataclass(frozen=True)
class Hand:
    """Thirteen cards, solved. Cards are ids."""

    cards: list[int]
    wild_rank: int
    valid: bool
    points: int
    distance: int
    pure: bool  # it holds a pure sequence
    outs: list[int]
    groups: list[list[int]]  # the melds that score nothing, a pure sequence first
    ungrouped: list[int]


@kernel
def _solve(solvers: Array, hand: Array, wild_rank: int, two_sequences: int) -> tuple[int, int, int]:
    solver = solvers[0]
    load_hand(solver, hand, PRINTED_JOKER, wild_rank)
    solve_outs(solver, JOKER)
    # A valid hand must be shown with its two sequences, though fewer might score 0 as well.
    solve_points(solver, JOKER, int(two_sequences or solver.distance == 0))
    return solver.distance, solver.points[JOKER_BIT], by_card_id(solver.outs[JOKER_BIT])


def analyze(cards: Cards, wild: str | int, scoring: str = "one_pure", max_points: int = 80) -> Hand:
    """Solve a hand exactly.

    Args:
        cards: 13 cards, as text or ids.
        wild: The wild rank ("7") or the cut card ("7D"), as text, or a view's `wild_rank`.
        scoring: "one_pure" or "two_sequences".
        max_points: The cap on `points`.
    """
    hand = _checked(cards, HAND_SIZE)
    wild_rank = parse_wild(wild)
    two_sequences = SCORINGS.index(one_of("scoring", scoring, SCORINGS))
    max_points = whole_number("max_points", max_points, 1, MAX_PENALTY)
    solvers = np.empty(1, Solver.dtype)
    counts = np.bincount(hand, minlength=CARD_KINDS).astype(np.int8)
    distance, points, outs = _solve(solvers, counts, wild_rank, two_sequences)
    groups, ungrouped = arrange(solvers[0], hand, wild_rank)
    return Hand(
        cards=hand,
        wild_rank=Rank(wild_rank),
        valid=distance == 0,
        points=min(points, max_points),
        distance=distance,
        pure=bool(groups),
        outs=[card for card in range(CARD_KINDS) if outs >> card & 1],
        groups=groups,
        ungrouped=ungrouped,
    )


def rank_discards(
    cards: Cards, wild: str | int, scoring: str = "one_pure", max_points: int = 80
) -> list[tuple[int, Hand]]:
    """Each discard from 14 cards with the hand that it leaves, best first.

    The order is by distance, then keeping jokers, then most outs, then points.
    """
    held = _checked(cards, HAND_SIZE + 1)
    ranked = []
    for card in dict.fromkeys(held):
        rest = held.copy()
        rest.remove(card)
        ranked.append((card, analyze(rest, wild, scoring, max_points)))

    def order(choice: tuple[int, Hand]) -> tuple[int, ...]:
        card, hand = choice
        value = card_points(card, hand.wild_rank)
        return hand.distance, value == 0, -len(hand.outs), hand.points, -value, card

    return sorted(ranked, key=order)


def _checked(cards: Cards, size: int) -> list[int]:
    hand = as_cards(cards)
    if len(hand) != size:
        raise InputError(f"Expected {size} cards, but got {len(hand)}.")
    check_copies(hand)
    return hand
