"""A lookup table of every partial meld: `MELDS[shape, bit of its first card]`."""

from itertools import combinations

import numpy as np

from rummy_env.cards import RANK_POINTS
from rummy_env.jit import Array, Struct, slot
from rummy_env.solver.bitboards import ACES, HIGH_ACE, SUIT_BITS, SUITED, fold, rank_neighbours
from rummy_env.solver.distance_table import MELD_TYPES, NOT_A_SEQUENCE, MeldType


class Shape(Struct):
    """A partial meld wherever it lies, as bit offsets from its first card: (1, 3) for 2S 3S 5S."""

    cards: int = slot(np.int64)  # how many
    length: int = slot(np.int64)
    is_set: int = slot(np.int64)
    starts: int = slot(np.int64)  # bitboard of where its first card may lie
    offsets: Array = slot(np.int64, 4)  # of the other cards, padded with zeros


class Meld(Struct):
    """A partial meld. Its `length` is that of the shortest meld that contains it."""

    board: int = slot(np.int64)
    # Bitboards of the cards that fit it, if it may grow by 0, 1 or 2 places. NO_FIT's is empty.
    fits: Array = slot(np.int64, 4)
    first: int = slot(np.int8)  # the bit of its first card
    length: int = slot(np.uint8)
    gaps: int = slot(np.int8)  # the cards missing from that length
    naturals: int = slot(np.int8)  # depends on the wild rank, so `list_melds` sets it
    is_set: int = slot(np.int8)
    meld_type: int = slot(np.uint8)  # index into MELD_TYPES
    sequence_gaps: int = slot(np.uint8)  # `gaps`, or NOT_A_SEQUENCE for a set
    points: int = slot(np.uint8)  # of its cards, were none of them wild


def _shapes() -> Array:
    rows = []
    for others in range(1, 5):
        for run in combinations(range(1, 5), others):
            starts = ACES * ((1 << HIGH_ACE + 1 - run[-1]) - 1)
            rows.append((others + 1, max(3, run[-1] + 1), False, starts, (*run, 0, 0, 0)[:4]))
        for suits in combinations(range(SUIT_BITS, 64, SUIT_BITS), others):
            rows.append((others + 1, max(3, others + 1), True, SUITED, (*suits, 0, 0, 0)[:4]))
    return np.array(sorted(rows, key=lambda row: (-row[0], row[1])), Shape.dtype)


def _fits(board: int, first: int, span: int, meld_type: MeldType, growth: int) -> int:
    """The cards that fit a meld. For 4H 5H: 3H 6H, and with a `growth` of 1 also 2H 7H."""
    if meld_type.is_set:
        return rank_neighbours(board) & ~board if meld_type.gaps + growth else 0
    rank = first % SUIT_BITS
    reach = meld_type.length + growth - 1
    low, high = max(rank + span - reach, 0), min(rank + reach, HIGH_ACE)
    return fold((2 << high) - (1 << low) << first - rank) & ~board


def _melds() -> Array:
    melds = np.zeros((len(SHAPES), 64), Meld.dtype)
    for shape, (cards, length, is_set, starts, offsets) in enumerate(SHAPES.tolist()):
        meld_type, span = MeldType(length, length - cards, is_set), int(max(offsets))
        held = {0, *offsets.tolist()}
        pattern = sum(1 << at for at in held)
        same = length, meld_type.gaps, cards, is_set, MELD_TYPES.index(meld_type)
        for first in range(64 - span):
            if starts >> first & 1:
                board = fold(pattern << first)
                fits = [_fits(board, first, span, meld_type, growth) for growth in range(3)]
                points = sum(RANK_POINTS[(first + at) % SUIT_BITS % 13] for at in held)
                sequence_gaps = NOT_A_SEQUENCE if is_set else meld_type.gaps
                melds[shape, first] = board, (*fits, 0), first, *same, sequence_gaps, points
    return melds


SHAPES = _shapes()  # fullest first, so that searches meet good combinations early
MELDS = _melds()
