"""The partial melds of a hand, and the working memory that all searches over them share.

A partial meld is two or more cards that fit one meld. Its `length` is that of the smallest such
meld, and its `gaps` are the cards missing. Lengths stop at 5, since a longer sequence is two.
Single cards are never listed: searches account for them in closed form.
"""

import numpy as np

from rummy_env.cards import HAND_SIZE, PRINTED_JOKER
from rummy_env.jit import Array, Struct, compiled, inlined, local_record, slot, unsigned
from rummy_env.jit.simd import more_than
from rummy_env.solver.bitboards import BIT_OF, JOKER, board_of, count, jokers_of, lowest, spread
from rummy_env.solver.shapes import MELDS, SHAPES, Meld
from rummy_env.solver.simd import CARD_LANES, WINDOW, at_least, disjoint

# Fourteen cards start at most 15 sequences each and form at most 11 sets to a rank.
MAX_MELDS = 256
NO_MELD = 255  # pads a combination's list of melds
MAX_DEPTH = 4
BATCH = 128  # combinations of one depth in hand at a time
DISTANCES = 16  # a bound on them, with room to spare
MAX_WINDOWS = MAX_MELDS // WINDOW


class Node(Struct):
    """A combination of disjoint partial melds."""

    once: int = slot(np.int64)  # the cards left over
    twice: int = slot(np.int64)
    melds: int = slot(np.uint32)  # a byte for each, the last lowest, and NO_MELD in the rest
    profile: int = slot(np.uint16)  # see `profiles.py`
    loose: int = slot(np.uint8)  # cards left over that are not jokers


class Branch(Struct):
    """Melds that a search has yet to try with a combination."""

    node: int = slot(np.uint16)
    first: int = slot(np.uint16)
    options: int = slot(np.uint32)  # bit i stands for meld `first + i`; never empty


class Claim(Struct):
    """A combination that is as good as any so far for some discards."""

    discards: int = slot(np.int64)
    node: int = slot(np.uint32)
    verdict: int = slot(np.uint32)


class Level(Struct):
    """The batch of combinations in hand at one depth."""

    cursor: int = slot(np.uint32)  # the next branch to follow
    end: int = slot(np.uint32)
    nodes: Array = slot(Node, BATCH)
    branches: Array = slot(Branch, BATCH * MAX_WINDOWS + 1)


class Step(Struct):
    """A combination of melds that the jokers can complete, in the search for points."""

    once: int = slot(np.int64)  # the cards left over
    twice: int = slot(np.int64)
    points: int = slot(np.int64)  # what they count
    loose: int = slot(np.int64)  # how many of them are not jokers
    jokers: int = slot(np.int64)  # jokers left, once every gap is filled
    sequences: int = slot(np.int64)
    meld: int = slot(np.int64)  # the one added last


class Solver(Struct):
    """Working memory for one hand of 14 cards. Results are indexed by the discard's bit."""

    # First, where they start on cache lines. For outs.py:
    cards: Array = slot(np.int64, CARD_LANES)
    found: Array = slot(np.int64, 7, CARD_LANES)

    once: int = slot(np.int64)
    twice: int = slot(np.int64)
    jokers: int = slot(np.int64)  # board of all cards that are jokers in this deal
    joker_count: int = slot(np.int64)
    distance: int = slot(np.int64)  # the lowest after any discard
    best_discards: int = slot(np.int64)  # those that reach it; all others leave one more
    outs: Array = slot(np.int64, 64)
    points: Array = slot(np.int64, 64)
    arranged: int = slot(np.int64)  # how many melds `arrangement` lists
    arrangement: Array = slot(np.int64, MAX_DEPTH)

    meld_count: int = slot(np.int64)  # -1 until they are listed
    melds: Array = slot(Meld, MAX_MELDS)
    boards: Array = slot(np.int64, MAX_MELDS + WINDOW)  # theirs again, side by side

    # For distance.py
    covers: Array = slot(np.int8, HAND_SIZE + 1, MAX_MELDS + WINDOW)
    most_covered: Array = slot(np.int8, 32)
    no_better: Array = slot(np.int64, DISTANCES)  # discards that so far leave this one or more
    claim_count: int = slot(np.int64)
    claims: Array = slot(Claim, 2 * BATCH)  # of the newest batch
    levels: Array = slot(Level, MAX_DEPTH + 1)
    # For points.py
    thrift: Array = slot(np.int8, MAX_MELDS + WINDOW)  # minus the jokers that each meld needs
    path: Array = slot(Step, MAX_DEPTH + 1)
    stack: Array = slot(Branch, MAX_DEPTH * MAX_WINDOWS + 1)


new_solver = local_record(Solver.dtype)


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
    once, twice = board_of(more_than(hand, 0)), board_of(more_than(hand, 1))
    printed = hand[PRINTED_JOKER] + int(extra == PRINTED_JOKER)
    if 0 <= extra < PRINTED_JOKER:
        twice |= once & 1 << BIT_OF[extra]
        once |= 1 << BIT_OF[extra]
    load_boards(solver, once, twice, printed, wild_rank)


@compiled
def list_melds(solver: Solver) -> None:
    """Set `melds`, fullest first, unless that has been done for this hand."""
    if solver.meld_count >= 0:
        return
    in_sequences = spread(solver.once)  # a wild card may stand in its own place
    in_sets = solver.once & ~solver.jokers
    far = spread(in_sets)
    found = unsigned(0)
    for kind in range(len(SHAPES)):
        shape = SHAPES[kind]
        # With two cards and two gaps, a wild card in its place does no more than a single card.
        cards = in_sets if shape.is_set else in_sequences if shape.length < 2 * shape.cards else far
        starts = cards & shape.starts
        for offset in range(4):
            starts &= cards >> shape.offsets[offset]
        while starts:
            listed = MELDS[kind, unsigned(lowest(starts))]
            solver.melds[found] = listed
            solver.melds[found].naturals = count(listed.board & ~solver.jokers)
            solver.boards[found] = listed.board
            found += unsigned(1)
            starts &= starts - 1
    solver.meld_count = found
    for beyond in range(WINDOW):
        solver.boards[found + unsigned(beyond)] = -1  # fits no hand


@inlined
def options_of(solver: Solver, first: int, once: int, merits: Array, least: int) -> int:
    """Which of the WINDOW melds from `first` on lie within `once` and have merit enough."""
    return int(disjoint(solver.boards, first, ~once) & at_least(merits, first, least))


@inlined
def add_branch(branches: Array, end: int, node: int, first: int, options: int) -> int:
    """Append a branch if it has options, and return the new end.

    It is written either way: a jump on which melds fit is too random for the processor to predict.
    """
    branch = branches[unsigned(end)]
    branch.node, branch.first, branch.options = node, first, options
    return end + (options != 0)
