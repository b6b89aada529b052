"""Every partial meld that there is, tabulated by shape and first card."""

from itertools import combinations

import numpy as np

from rummy_env.cards import RANK_POINTS
from rummy_env.jit import Array, Struct, slot
from rummy_env.solver.bitboards import ACES, HIGH_ACE, SUIT_BITS, SUITED, fold, rank_neighbours
from rummy_env.solver.profiles import FORMS, SET_ROLE, Form


class Shape(Struct):
    """A partial meld, as bit offsets from its first card."""

    cards: int = slot(np.int64)
    length: int = slot(np.int64)
    is_set: int = slot(np.int64)
    starts: int = slot(np.int64)  # where its first card may lie
    offsets: Array = slot(np.int64, 4)  # of the other cards, padded with zeros


class Meld(Struct):
    board: int = slot(np.int64)
    # The cards that fit, if it may grow by 0, 1 or 2 places. The last is empty, for NO_USE.
    joining: Array = slot(np.int64, 4)
    first: int = slot(np.int8)  # the bit of its first card
    length: int = slot(np.uint8)
    gaps: int = slot(np.int8)
    naturals: int = slot(np.int8)  # cards that are not wild; set when a hand lists it
    is_set: int = slot(np.int8)
    form: int = slot(np.uint8)  # index into FORMS
    role: int = slot(np.uint8)  # a sequence's gaps, or SET_ROLE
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


def _joining(board: int, first: int, span: int, form: Form, spare: int) -> int:
    """The cards that can join a meld if it may grow by `spare` places."""
    if form.is_set:
        return rank_neighbours(board) & ~board if form.gaps + spare else 0
    rank = first % SUIT_BITS
    reach = form.length + spare - 1
    low, high = max(rank + span - reach, 0), min(rank + reach, HIGH_ACE)
    return fold((2 << high) - (1 << low) << first - rank) & ~board


def _melds() -> Array:
    melds = np.zeros((len(SHAPES), 64), Meld.dtype)
    for kind, (cards, length, is_set, starts, offsets) in enumerate(SHAPES.tolist()):
        form, span = Form(length, length - cards, is_set), int(max(offsets))
        places = {0, *offsets.tolist()}
        pattern = sum(1 << at for at in places)
        common = length, form.gaps, cards, is_set, FORMS.index(form)
        for first in range(64 - span):
            if starts >> first & 1:
                board = fold(pattern << first)
                joining = [_joining(board, first, span, form, spare) for spare in range(3)]
                points = sum(RANK_POINTS[(first + at) % SUIT_BITS % 13] for at in places)
                role = SET_ROLE if is_set else form.gaps
                melds[kind, first] = board, (*joining, 0), first, *common, role, points
    return melds


SHAPES = _shapes()  # fullest first, so that searches meet good combinations early
MELDS = _melds()
