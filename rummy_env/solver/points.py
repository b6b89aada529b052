"""The points after every discard, and with them validity, in one depth-first search.

It tries each pure sequence with every combination whose gaps the jokers can fill. Singles need
no search: each two spare jokers meld the highest deadwood card.

    2S 3S 4S | 9H 10H JK | KD 7C 7D | 8C 5H 4C 2D

One joker fills a gap, two meld the king, and 8 + 5 + 4 + 2 = 19 points remain.
`two_sequences` is the scoring's place in `SCORINGS`. Above 0, only a valid hand scores 0.
"""

from rummy_env.cards import HAND_SIZE
from rummy_env.jit import compiled, inlined, unsigned
from rummy_env.solver.bitboards import (
    ACES,
    POINTS_OF,
    count,
    fold,
    has_pure_sequence,
    lowest,
    points_of,
    rank_neighbours,
    spread,
    suit_neighbours,
)
from rummy_env.solver.melds import Solver, add_branch, list_melds, meld_mask
from rummy_env.solver.simd import WINDOW

TENS = ACES * 0b1_1110_0000_0001  # the cards worth 10


@compiled
def _highest(once: int, twice: int, cards: int) -> tuple[int, int]:
    """The total points of the highest `cards` cards, and the points of the next highest."""
    total, group = 0, TENS
    for value in range(10, 1, -1):
        held = count(once & group) + count(twice & group)
        if held > cards:
            return total + cards * value, value
        total += held * value
        cards -= held
        group = ACES << value - 2
    return total, 0


@inlined
def _score(solver: Solver, depth: int, discards: int, are_jokers: int, two_sequences: int) -> int:
    """Lower the `points` of `discards` to the node's at `depth`. Returns those that reach 0.

    The discards are all jokers or all naturals, as `are_jokers` is 1 or 0.
    """
    node = solver.path[unsigned(depth)]
    jokers = node.jokers - are_jokers
    deadwood = node.deadwood - 1 + are_jokers
    has_second = node.sequences > 1 or jokers > 2 or (jokers == 2 and deadwood > 0)
    # Without a second sequence, scoring 1 frees the pure one (depth 1), and scoring 2 nothing.
    if (
        not discards
        or jokers < 0
        or (two_sequences and depth + two_sequences > 2 and not has_second)
    ):
        return 0
    once, twice = node.once & ~solver.jokers, node.twice & ~solver.jokers
    points, most_saved = node.points, 10
    if jokers > 1:
        melded, most_saved = _highest(once, twice, jokers >> 1)
        points -= melded
    zeros = 0
    while discards:
        bit = unsigned(lowest(discards))
        discards &= discards - 1
        # If two jokers melded the discard, they meld the next highest card instead.
        left = points if are_jokers else points - min(POINTS_OF[bit], most_saved)
        if left < solver.points[bit]:
            solver.points[bit] = left
            zeros |= int(left == 0) << int(bit)
            solver.arranged = depth
            for step in range(depth):
                solver.arrangement[step] = solver.path[step + 1].meld
    return zeros


@compiled
def _may_all_meld(once: int, twice: int, jokers: int) -> bool:
    """Whether the jokers might meld all these naturals but one, by a lower bound on their need.

    A card in no complete meld shares a joker with at most three others (2S 3S _ 5S 6S), so it
    needs a quarter of one. Unless it is one of three cards in four places (2S 3S _ 5S) it needs a
    half, and with no neighbour a whole one.
    """
    cards = spread(once)
    runs = cards & cards >> 1 & cards >> 2
    ends = cards & cards >> 3
    low, high = ends & cards >> 1, ends & cards >> 2  # three in four places, by the middle card
    gapped = low | high | low << 1 | high << 2 | (low | high) << 3
    pairs = once & rank_neighbours(once)
    spades, hearts, diamonds, clubs = pairs, pairs >> 16, pairs >> 32, pairs >> 48
    sets = (spades & hearts & (diamonds | clubs) | (spades | hearts) & diamonds & clubs) & 0x1FFF
    quarter = once & ~fold(runs | runs << 1 | runs << 2) & ~(sets * ACES)
    half = quarter & ~fold(gapped)
    whole = half & ~pairs & ~suit_neighbours(once, 2)
    quarters = 0
    for board, more in ((quarter, 1), (half, 1), (whole, 2)):
        # One card is discarded, at best the one that needs most.
        quarters += more * max(count(board) + count(board & twice) - 1, 0)
    return quarters <= 4 * jokers


@inlined
def _add_meld(solver: Solver, depth: int, index: int) -> None:
    """Extend the path beyond `depth` with a meld."""
    node, child = solver.path[unsigned(depth)], solver.path[unsigned(depth + 1)]
    meld = solver.melds[unsigned(index)]
    child.once = node.once & ~meld.board | node.twice & meld.board
    child.twice = node.twice & ~meld.board
    wilds = meld.length - meld.gaps - meld.naturals
    child.points = node.points - meld.points + wilds * POINTS_OF[unsigned(lowest(solver.jokers))]
    child.deadwood = node.deadwood - meld.naturals
    child.jokers = node.jokers - (meld.length - meld.naturals)
    child.sequences = node.sequences + 1 - meld.is_set
    child.meld = index


@compiled
def _search_with_pure(
    solver: Solver, pure: int, wanted: int, two_sequences: int, only_zero: bool
) -> int:
    """Score every combination with one pure sequence. Returns the discards not yet at 0."""
    # Melds are added in listed order from `start`. The pure sequence is outside that order.
    top, depth, index, start = 0, 0, pure, 0
    while wanted:
        _add_meld(solver, depth, index)
        depth += 1
        node = solver.path[unsigned(depth)]
        discards = node.once & wanted
        if only_zero and not _may_all_meld(node.once & ~solver.jokers, node.twice, node.jokers):
            discards = 0
        if discards:
            wanted &= ~_score(solver, depth, discards & ~solver.jokers, 0, two_sequences)
            wanted &= ~_score(solver, depth, discards & solver.jokers, 1, two_sequences)
            # The last window is pushed first, so that the fullest melds are popped first.
            # `& -WINDOW` rounds down to a whole number of windows.
            first = start + (solver.meld_count - start - 1 & -WINDOW)
            while first >= start:
                untried = meld_mask(
                    solver.boards, first, node.once, solver.minus_gaps, -node.jokers
                )
                top = add_branch(solver.stack, top, depth, first, untried)
                first -= WINDOW
        if not top:
            break
        branch = solver.stack[unsigned(top - 1)]
        depth, index = branch.node, branch.first + lowest(branch.untried)
        branch.untried &= branch.untried - 1
        top, start = top - (branch.untried == 0), index
    return wanted


@compiled
def _search(solver: Solver, wanted: int, two_sequences: int, only_zero: bool) -> None:
    """With `only_zero`, the points are right only where they are 0."""
    total = points_of(solver.once & ~solver.jokers) + points_of(solver.twice & ~solver.jokers)
    discards = wanted
    while discards:
        bit = unsigned(lowest(discards))
        discards &= discards - 1
        solver.points[bit] = total - (0 if solver.jokers >> bit & 1 else POINTS_OF[bit])
    solver.arranged = 0
    if not has_pure_sequence(solver.once):
        return
    list_melds(solver)
    root = solver.path[0]
    root.once, root.twice, root.points, root.sequences = solver.once, solver.twice, total, 0
    root.jokers, root.deadwood = solver.joker_count, HAND_SIZE + 1 - solver.joker_count
    for index in range(solver.meld_count):
        meld = solver.melds[index]
        # Outside the pure sequence, a wild card in its own place is just a joker in a gap.
        has_no_wild = meld.naturals + meld.gaps == meld.length
        solver.minus_gaps[index] = -meld.gaps if has_no_wild else -HAND_SIZE
    for index in range(solver.meld_count):
        meld = solver.melds[index]
        if meld.length - meld.gaps < 3:  # only pairs remain, and none is a pure sequence
            return
        if meld.sequence_gaps == 0:
            wanted = _search_with_pure(solver, index, wanted, two_sequences, only_zero)


@compiled
def solve_points(solver: Solver, wanted: int, two_sequences: int) -> None:
    """Set `points`, before any cap, for the `wanted` discards.

    If one discard is wanted, `arrangement` lists the melds behind its score.
    """
    _search(solver, wanted, two_sequences, False)


@compiled
def finish_cards(solver: Solver, wanted: int) -> int:
    """Those of the `wanted` discards that leave a valid hand."""
    may_meld = _may_all_meld(solver.once & ~solver.jokers, solver.twice, solver.joker_count)
    if not (may_meld & has_pure_sequence(solver.once)):
        return 0
    _search(solver, wanted, 1, True)
    found = 0
    while wanted:
        bit = lowest(wanted)
        wanted &= wanted - 1
        found |= int(solver.points[bit] == 0) << bit
    return found
