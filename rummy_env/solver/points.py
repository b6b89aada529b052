"""Points, for every discard in one search, and with them validity.

The search tries each pure sequence with each combination of melds whose gaps the jokers can
fill. Every two jokers still spare then free the dearest card left. Under `two_sequences`, 13
cards score 0 exactly when they are valid.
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
from rummy_env.solver.melds import Solver, add_branch, list_melds, options_of
from rummy_env.solver.simd import WINDOW

TENS = ACES * 0b1_1110_0000_0001


@compiled
def _dearest(once: int, twice: int, cards: int) -> tuple[int, int]:
    """The points of the dearest `cards` cards together, and those of the next one."""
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
def _score(solver: Solver, depth: int, discards: int, are_jokers: int, strict: bool) -> int:
    """Score the combination at `depth` for `discards`. Returns those that now score 0."""
    node = solver.path[unsigned(depth)]
    jokers = node.jokers - are_jokers
    loose = node.loose - 1 + are_jokers
    has_second = node.sequences > 1 or jokers > 2 or (jokers == 2 and loose > 0)
    if not discards or jokers < 0 or (strict and depth > 1 and not has_second):
        return 0
    once, twice = node.once & ~solver.jokers, node.twice & ~solver.jokers
    points, most_saved = node.points, 10
    if jokers > 1:
        freed, most_saved = _dearest(once, twice, jokers >> 1)
        points -= freed
    settled = 0
    while discards:
        bit = unsigned(lowest(discards))
        discards &= discards - 1
        left = points if are_jokers else points - min(POINTS_OF[bit], most_saved)
        if left < solver.points[bit]:
            solver.points[bit] = left
            settled |= int(left == 0) << int(bit)
            solver.arranged = depth
            for step in range(depth):
                solver.arrangement[step] = solver.path[step + 1].meld
    return settled


@compiled
def _may_all_meld(once: int, twice: int, jokers: int) -> bool:
    """Whether the jokers might meld all but one of these natural cards. A quick bound.

    A card in no run or set needs a share of a joker: at least a quarter if it is one of three in
    four places, a half if it has any neighbour, and otherwise a whole one.
    """
    cards = spread(once)
    runs = cards & cards >> 1 & cards >> 2
    ends = cards & cards >> 3
    low, high = ends & cards >> 1, ends & cards >> 2  # three in four places, by the middle card
    gapped = low | high | low << 1 | high << 2 | (low | high) << 3
    pairs = once & rank_neighbours(once)
    spades, hearts, diamonds, clubs = pairs, pairs >> 16, pairs >> 32, pairs >> 48
    sets = (spades & hearts & (diamonds | clubs) | (spades | hearts) & diamonds & clubs) & 0x1FFF
    needy = once & ~fold(runs | runs << 1 | runs << 2) & ~(sets * ACES)
    needier = needy & ~fold(gapped)
    alone = needier & ~pairs & ~suit_neighbours(once, 2)
    quarters = 0
    for board, more in ((needy, 1), (needier, 1), (alone, 2)):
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
    child.loose = node.loose - meld.naturals
    child.jokers = node.jokers - (meld.length - meld.naturals)
    child.sequences = node.sequences + 1 - meld.is_set
    child.meld = index


@compiled
def _search_beside(
    solver: Solver, pure: int, wanted: int, two_sequences: bool, only_zero: bool
) -> int:
    """Score every combination with one pure sequence. Returns the discards not yet at 0."""
    # That sequence is taken out of turn, so the melds listed before it are still open.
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
            first = start + (solver.meld_count - start - 1 & -WINDOW)
            while first >= start:
                options = options_of(solver, first, node.once, solver.thrift, -node.jokers)
                top = add_branch(solver.stack, top, depth, first, options)
                first -= WINDOW
        if not top:
            break
        branch = solver.stack[unsigned(top - 1)]
        depth, index = branch.node, branch.first + lowest(branch.options)
        branch.options &= branch.options - 1
        top, start = top - (branch.options == 0), index
    return wanted


@compiled
def _search(solver: Solver, wanted: int, two_sequences: bool, only_zero: bool) -> None:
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
    root.jokers, root.loose = solver.joker_count, HAND_SIZE + 1 - solver.joker_count
    for index in range(solver.meld_count):
        meld = solver.melds[index]
        # A wild card in its own place matters only in the pure sequence.
        is_plain = meld.naturals + meld.gaps == meld.length
        solver.thrift[index] = -meld.gaps if is_plain else -HAND_SIZE
    for index in range(solver.meld_count):
        meld = solver.melds[index]
        if meld.length - meld.gaps < 3:  # only pairs remain, and none is a pure sequence
            return
        if meld.role == 0:
            wanted = _search_beside(solver, index, wanted, two_sequences, only_zero)


@compiled
def solve_points(solver: Solver, wanted: int, two_sequences: int) -> None:
    """Set `points`, before any cap, for the `wanted` discards.

    If one discard is wanted, `arrangement` lists the melds behind its score.
    """
    _search(solver, wanted, two_sequences != 0, False)


@compiled
def finish_cards(solver: Solver, wanted: int) -> int:
    """Those of the `wanted` discards that leave a valid hand."""
    may_meld = _may_all_meld(solver.once & ~solver.jokers, solver.twice, solver.joker_count)
    if not (may_meld & has_pure_sequence(solver.once)):
        return 0
    _search(solver, wanted, True, True)
    found = 0
    while wanted:
        bit = lowest(wanted)
        wanted &= wanted - 1
        found |= int(solver.points[bit] == 0) << bit
    return found
