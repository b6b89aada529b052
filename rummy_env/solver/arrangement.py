"""Lays out the melds that `solve_points` found as lists of card ids. Plain Python."""

import numpy as np

from rummy_env.cards import card_points, is_joker
from rummy_env.solver.bitboards import CARD_OF, fold


def arrange(solver: np.void, hand: list[int], wild_rank: int) -> tuple[list[list[int]], list[int]]:
    """The melds and the other cards. Jokers fill gaps, then meld singles, then lengthen melds."""
    melds = [solver["melds"][index] for index in solver["arrangement"][: solver["arranged"]]]
    left = sorted(hand)
    if not melds:
        return [], left
    layouts = [_places(meld) for meld in melds]
    for card in (card for places in layouts for card in places if card is not None):
        left.remove(card)
    jokers = [card for card in left if is_joker(card, wild_rank)]
    deadwood = [card for card in left if not is_joker(card, wild_rank)]
    groups = [[jokers.pop() if card is None else card for card in places] for places in layouts]
    sequences = [group for group, meld in zip(groups, melds, strict=True) if not meld["is_set"]]
    sets = [group for group, meld in zip(groups, melds, strict=True) if meld["is_set"]]

    deadwood.sort(key=lambda card: card_points(card, wild_rank))
    while deadwood and len(jokers) >= 2:
        sequences.append(_lengthened([deadwood.pop()], [jokers.pop(), jokers.pop()], wild_rank))
    if len(jokers) >= 3:
        sequences.append(jokers)
        jokers = []
    if len(sequences) > 1:
        sequences[-1] = _lengthened(sequences[-1], jokers, wild_rank)
        jokers = []
    for group in sets:
        if jokers and len(group) == 3:
            group.append(jokers.pop())
    return sequences + sets, sorted(deadwood + jokers)


def _places(meld: np.void) -> list[int | None]:
    """A meld's cards in order, with None for each gap."""
    first, board = int(meld["first"]), int(meld["board"])
    if meld["is_set"]:
        cards: list[int | None] = [int(CARD_OF[bit]) for bit in range(64) if board >> bit & 1]
        return cards + [None] * int(meld["gaps"])
    start = min(first, first // 16 * 16 + 14 - int(meld["length"]))
    boards = [fold(1 << bit) for bit in range(start, start + int(meld["length"]))]
    return [int(CARD_OF[one.bit_length() - 1]) if one & board else None for one in boards]


def _lengthened(sequence: list[int], jokers: list[int], wild_rank: int) -> list[int]:
    """The sequence with spare jokers added, at the low end where the high ace is in the way."""
    naturals = [
        (at, card % 13) for at, card in enumerate(sequence) if not is_joker(card, wild_rank)
    ]
    if not naturals:
        return sequence + jokers
    at, rank = naturals[-1]
    top = (13 if rank == 0 and at else rank) + len(sequence) - 1 - at
    above = max(0, min(len(jokers), 13 - top))
    return jokers[above:] + sequence + jokers[:above]
