"""The partial melds of a hand, and the working memory that the searches share.

Lengths stop at 5, since a longer sequence splits into two. Singles are never listed: the
searches account for them by formula.
"""

import numpy as np

from rummy_env.cards import HAND_SIZE, PRINTED_JOKER
from rummy_env.jit import Array, Struct, compiled, inlined, local_record, slot, unsigned
from rummy_env.jit.simd import more_than
from rummy_env.solver.bitboards import BIT_OF, JOKER, board_of, count, jokers_of, lowest, spread
from rummy_env.solver.distance_table import GRADES
from rummy_env.solver.shapes import MELDS, SHAPES, Meld
from rummy_env.solver.simd import CARD_LANES, WINDOW, at_least, choose, disjoint

# Fourteen cards start at most 15 sequences each and form at most 11 sets to a rank.
MAX_MELDS = 256
NO_MELD = 255  # pads a combination's list of melds
MAX_DEPTH = 4  # melds in 13 cards
BATCH = 128  # nodes of one depth that are expanded together
CANDIDATES = 4 * BATCH
LANES = (1 << CARD_LANES) - 1
TWICE, ENTRY, FIRST = 16, 32, 48  # where these lie in a node's `state`
MAX_WINDOWS = MAX_MELDS // WINDOW


class Node(Struct):
    """A combination, in the search for distance."""

    # From the lowest, 16 bits each: the lanes of the cards left over at least once, of those left
    # twice, and the entry of distance_table.py for the discard of a natural.
    state: int = slot(np.int64)
    melds: int = slot(np.uint32)  # their indexes, a byte each, the newest lowest; then NO_MELD
    # As a branch, it has children yet to be visited: up to WINDOW melds that it may add. Bit i
    # stands for the i-th meld from the one in the top 16 bits of `state`. It is never empty.
    untried: int = slot(np.uint32)


class Level(Struct):
    """The branches of the current batch of nodes at one depth."""

    cursor: int = slot(np.int64)  # the next to follow
    end: int = slot(np.int64)
    branches: Array = slot(Node, BATCH * MAX_WINDOWS + 1)


class Branch(Struct):
    """Up to WINDOW melds that a node of the search for points may yet add."""

    node: int = slot(np.uint16)
    first: int = slot(np.uint16)
    untried: int = slot(np.uint32)


class PointsNode(Struct):
    """A combination whose gaps the jokers can fill, in the search for points."""

    once: int = slot(np.int64)  # the cards left over
    twice: int = slot(np.int64)
    points: int = slot(np.int64)  # of its deadwood
    deadwood: int = slot(np.int64)  # how many, before the discard
    jokers: int = slot(np.int64)  # jokers left, once every gap is filled
    sequences: int = slot(np.int64)
    meld: int = slot(np.int64)  # the one added last


class Solver(Struct):
    """Working memory for one hand of 14 cards. Results are indexed by the discard's bit."""

    # The search for distance gives each card held a SIMD lane, so a set of them takes 16 bits.
    # These come first so that they start on cache lines.
    lane_cards: Array = slot(np.int64, CARD_LANES)  # each a bitboard of one card, or empty
    lane_outs: Array = slot(np.int64, 7, CARD_LANES)

    once: int = slot(np.int64)
    twice: int = slot(np.int64)
    jokers: int = slot(np.int64)  # bitboard of all cards that are jokers in this deal
    joker_count: int = slot(np.int64)
    distance: int = slot(np.int64)  # the lowest after any discard
    best_discards: int = slot(np.int64)  # those that reach it; all others leave one more
    outs: Array = slot(np.int64, 64)
    points: Array = slot(np.int64, 64)
    arranged: int = slot(np.int64)  # how many melds `arrangement` lists
    arrangement: Array = slot(np.int64, MAX_DEPTH)

    meld_count: int = slot(np.int64)  # -1 until they are listed
    melds: Array = slot(Meld, MAX_MELDS)
    boards: Array = slot(np.int64, MAX_MELDS + WINDOW)  # their bitboards, contiguous for SIMD

    starts: Array = slot(np.int64, len(SHAPES) + 1)  # where the first cards of a shape lie
    shapes: Array = slot(np.uint8, len(SHAPES) + 1)

    # For distance.py. Their sets of cards are lanes.
    meld_lanes: Array = slot(np.int16, MAX_MELDS + WINDOW)
    max_placed: Array = slot(np.int8, HAND_SIZE + 1, MAX_MELDS + WINDOW)
    wanted: int = slot(np.int64)
    joker_lanes: int = slot(np.int64)
    best_lanes: int = slot(np.int64)
    left_over: Array = slot(np.uint16, GRADES)  # [grade]: by any node of that grade
    tying: Array = slot(np.uint16, 2 * GRADES)  # see `tied_discards`
    stale: int = slot(np.int64)  # discards whose upper bound fell since outs were last added
    candidate_count: int = slot(np.int64)
    candidates: Array = slot(Node, CANDIDATES + 1)  # nodes that tied an upper bound when made
    optimal: Array = slot(Node, 2 * CANDIDATES + 1)  # with their discards in `untried`
    levels: Array = slot(Level, MAX_DEPTH)
    # For points.py
    minus_gaps: Array = slot(np.int8, MAX_MELDS + WINDOW)  # negated to suit `meld_mask`
    path: Array = slot(PointsNode, MAX_DEPTH + 1)
    stack: Array = slot(Branch, MAX_DEPTH * MAX_WINDOWS + 1)


new_solver = local_record(Solver.dtype)


@compiled
def load_hand(solver: Solver, hand: Array, extra: int, wild_rank: int) -> None:
    """Start on a hand given as counts by card id, with one `extra` card unless that is -1."""
    once, twice = board_of(more_than(hand, 0)), board_of(more_than(hand, 1))
    printed = hand[PRINTED_JOKER] + int(extra == PRINTED_JOKER)
    if 0 <= extra < PRINTED_JOKER:
        twice |= once & 1 << BIT_OF[extra]
        once |= 1 << BIT_OF[extra]
    solver.jokers = jokers_of(wild_rank)
    solver.once = once | (JOKER if printed else 0)
    solver.twice = twice
    solver.joker_count = printed + count(once & solver.jokers) + count(twice & solver.jokers)
    solver.meld_count = -1


@compiled
def list_melds(solver: Solver) -> None:
    """Set `melds`, fullest first, unless that has been done for this hand."""
    if solver.meld_count >= 0:
        return
    in_runs = spread(solver.once)  # a wild card may stand in its own place
    in_sets = solver.once & ~solver.jokers
    in_wide = spread(in_sets)
    kinds = found = 0
    for number in range(len(SHAPES)):
        shape = SHAPES[number]
        # A wide pair has two gaps or more. With sevens wild, 4H _ _ 7H is no better than 4H alone,
        # which also has two gaps and leaves the joker free. No three cards are as far apart.
        cards = in_sets if shape.is_set else in_runs if shape.length < 2 * shape.cards else in_wide
        starts = cards & shape.starts  # shift and AND finds the shape everywhere at once
        for offset in range(4):
            starts &= cards >> shape.offsets[offset]
        solver.starts[unsigned(kinds)], solver.shapes[unsigned(kinds)] = starts, number
        kinds += starts != 0
        found += count(starts)
    # One flat loop, since the processor could not predict how many each shape has.
    kind, starts, naturals = 0, solver.starts[0], ~solver.jokers
    for index in range(found):
        listed = MELDS[solver.shapes[unsigned(kind)], unsigned(lowest(starts))]
        solver.melds[index] = listed
        solver.melds[index].naturals = count(listed.board & naturals)
        solver.boards[index] = listed.board
        starts &= starts - 1
        kind += starts == 0
        starts = choose(starts == 0, solver.starts[unsigned(kind)], starts)
    solver.meld_count = found
    for beyond in range(WINDOW):
        solver.boards[unsigned(found + beyond)] = -1  # fits no hand


@inlined
def meld_mask(cards: Array, first: int, once: int, values: Array, least: int) -> int:
    """Bit i says that meld `first + i` lies within `once` and has `values[first + i] >= least`."""
    return int(disjoint(cards, first, ~once) & at_least(values, first, least))


@inlined
def tied_discards(solver: Solver, grade: int) -> int:
    """The discards whose upper bound a node of this grade ties or beats, if it leaves them over."""
    return int(solver.tying[unsigned(GRADES + grade - 2 * solver.distance)])


@inlined
def add_branch(branches: Array, end: int, node: int, first: int, untried: int) -> int:
    """Append a branch unless it is empty, and return the new end.

    It is written either way, since the processor could not predict a jump on `untried`.
    """
    branch = branches[unsigned(end)]
    branch.node, branch.first, branch.untried = node, first, untried
    return end + (untried != 0)
