"""The partial melds of a hand, and the walk over their combinations that all searches share.

A partial meld is two or more cards that fit one meld. Its `length` is that of the smallest such
meld, and its `gaps` are the cards missing. Lengths stop at 5, since a longer sequence is two.
Single cards are never listed: searches account for them in closed form.
"""

from itertools import combinations

import numpy as np

from rummy_env.cards import HAND_SIZE, PRINTED_JOKER
from rummy_env.jit import Array, Struct, compiled, inlined, slot
from rummy_env.solver.boards import (
    ACES,
    BIT_OF,
    HIGH_ACE,
    JOKER,
    SUIT_BITS,
    SUITED,
    count,
    fold,
    jokers_of,
    lowest,
    spread,
)

# Fourteen cards start at most 15 sequences each and form at most 11 sets to a rank.
MAX_MELDS = 256
MAX_DEPTH = 4
NO_SEQUENCE = 9  # the `fewest_gaps` of a combination without one


class Shape(Struct):
    """A partial meld, as bit offsets from its first card."""

    cards: int = slot(np.int64)
    length: int = slot(np.int64)
    is_set: int = slot(np.int64)
    board: int = slot(np.int64)
    span: int = slot(np.int64)
    starts: int = slot(np.int64)  # where its first card may lie
    offsets: Array = slot(np.int64, 4)  # of the other cards, padded with zeros


def _shapes() -> Array:
    rows = []
    for others in range(1, 5):
        for run in combinations(range(1, 5), others):
            starts = ACES * ((1 << HIGH_ACE + 1 - run[-1]) - 1)
            rows.append((others + 1, max(3, run[-1] + 1), False, run, starts))
        for suits in combinations(range(SUIT_BITS, 64, SUIT_BITS), others):
            rows.append((others + 1, max(3, others + 1), True, suits, SUITED))
    rows.sort(key=lambda row: (-row[0], row[1]))
    shapes = np.zeros(len(rows), Shape.dtype)
    for index, (cards, length, is_set, offsets, starts) in enumerate(rows):
        board = sum(1 << offset for offset in (0, *offsets))
        shapes[index] = cards, length, is_set, board, offsets[-1], starts, (*offsets, 0, 0, 0)[:4]
    return shapes


SHAPES = _shapes()  # fullest first, which the searches' bounds rely on


class Meld(Struct):
    board: int = slot(np.int64)
    first: int = slot(np.int8)  # the bit of its first card
    span: int = slot(np.int8)  # bits from there to its last
    length: int = slot(np.uint8)
    gaps: int = slot(np.int8)
    naturals: int = slot(np.int8)  # cards that are not wild
    is_set: int = slot(np.int8)
    kind: int = slot(np.uint8)  # index into SHAPES
    joining: Array = slot(np.int64, 3)  # the cards that fit, if it may grow by 0, 1 or 2 places


class Node(Struct):
    """A combination of disjoint partial melds, and the melds that may still join it."""

    once: int = slot(np.int64)  # the cards left over
    twice: int = slot(np.int64)
    loose: int = slot(np.int64)  # how many of them are not jokers
    slots: int = slot(np.int64)  # places left among the 13
    jokers: int = slot(np.int64)  # jokers left, once every gap is filled
    sequences: int = slot(np.int64)
    fewest_gaps: int = slot(np.int64)  # in one sequence
    meld: int = slot(np.uint32)  # the meld added last
    cursor: int = slot(np.uint32)
    end: int = slot(np.uint32)
    options: Array = slot(np.uint8, MAX_MELDS)


class Solver(Struct):
    """Working memory for one hand of 14 cards. Results are indexed by the discard's bit."""

    once: int = slot(np.int64)
    twice: int = slot(np.int64)
    jokers: int = slot(np.int64)  # board of all cards that are jokers in this deal
    joker_count: int = slot(np.int64)
    meld_count: int = slot(np.int64)  # -1 until they are listed
    distance: int = slot(np.int64)  # the lowest after any discard
    best_discards: int = slot(np.int64)  # those that reach it; all others leave one more
    outs: Array = slot(np.int64, 64)
    starters: Array = slot(np.int64, 64, 4)  # see `distance.solve_outs`
    points: Array = slot(np.int64, 64)
    arranged: int = slot(np.int64)  # how many melds `arrangement` lists
    arrangement: Array = slot(np.int64, MAX_DEPTH)
    melds: Array = slot(Meld, MAX_MELDS)
    path: Array = slot(Node, MAX_DEPTH + 1)


@compiled
def load_boards(solver: Solver, once: int, twice: int, printed: int, wild_rank: int) -> None:
    """Start on a hand of 14 cards: two boards of suited cards, and its printed jokers."""
    solver.jokers = jokers_of(wild_rank)
    solver.once = once | (JOKER if printed else 0)
    solver.twice = twice
    solver.joker_count = printed + count(once & solver.jokers) + count(twice & solver.jokers)
    solver.meld_count = -1


@compiled
def load_hand(solver: Solver, hand: Array, extra: int, wild_rank: int) -> None:
    """Start on a hand given as counts by card id, with one `extra` card unless that is -1.

    To solve 13 cards, add a printed joker and ask only for its discard.
    """
    once = twice = 0
    for card in range(PRINTED_JOKER):
        once |= int(hand[card] > 0) << BIT_OF[card]
        twice |= int(hand[card] > 1) << BIT_OF[card]
    printed = hand[PRINTED_JOKER] + int(extra == PRINTED_JOKER)
    if 0 <= extra < PRINTED_JOKER:
        twice |= once & 1 << BIT_OF[extra]
        once |= 1 << BIT_OF[extra]
    load_boards(solver, once, twice, printed, wild_rank)


@compiled
def _list_melds(solver: Solver) -> None:
    in_sequences = spread(solver.once)  # a wild card may stand in its own place
    in_sets = solver.once & ~solver.jokers
    far = spread(in_sets)
    found = 0
    for kind in range(len(SHAPES)):
        shape = SHAPES[kind]
        # With two cards and two gaps, a wild card in its place does no more than a single card.
        cards = in_sets if shape.is_set else in_sequences if shape.length < 2 * shape.cards else far
        starts = cards & shape.starts
        for offset in range(4):
            starts &= cards >> shape.offsets[offset]
        while starts:
            meld = solver.melds[found]
            meld.first = lowest(starts)
            meld.board = fold(shape.board << meld.first)
            meld.span = shape.span
            meld.length = shape.length
            meld.gaps = shape.length - shape.cards
            meld.naturals = count(meld.board & ~solver.jokers)
            meld.is_set = shape.is_set
            meld.kind = kind
            solver.path[0].options[found] = found
            found += 1
            starts &= starts - 1
    solver.meld_count = found


@compiled
def start_walk(solver: Solver) -> None:
    """Put the empty combination at the head of the path, with every meld as an option."""
    if solver.meld_count < 0:
        _list_melds(solver)
    root = solver.path[0]
    root.once = solver.once
    root.twice = solver.twice
    root.loose = HAND_SIZE + 1 - solver.joker_count
    root.slots = HAND_SIZE
    root.jokers = solver.joker_count
    root.sequences = 0
    root.fewest_gaps = NO_SEQUENCE
    root.cursor = 0
    root.end = solver.meld_count


@inlined
def add_meld(solver: Solver, node: Node, index: int, child: Node) -> None:
    """Make `child` the combination `node` with one more meld, and no options yet."""
    meld = solver.melds[index]
    child.once = node.once & ~meld.board | node.twice & meld.board
    child.twice = node.twice & ~meld.board
    child.loose = node.loose - meld.naturals
    child.slots = node.slots - meld.length
    child.jokers = node.jokers - (meld.length - meld.naturals)
    child.sequences = node.sequences + 1 - meld.is_set
    child.fewest_gaps = min(node.fewest_gaps, NO_SEQUENCE if meld.is_set else meld.gaps)
    child.meld = index
    child.cursor = 0
    child.end = 0
