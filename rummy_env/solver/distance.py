"""The distance after every discard, in one branch-and-bound search over combinations.

The distance of 13 cards is the least that distance_table.py gives for any of their combinations.
A combination from 14 cards is also one from the 13 that remain when a card that it leaves over is
discarded, so each node gives an upper bound for all such discards.

    2S 3S 4S | 9H 10H JH | 5D 5C 5H | KS KH KD | 2C 8D

This node shows that discarding 2C or 8D leaves distance 1. Any other discard then leaves at most
2, since the hands differ by one card. So `distance` and `best_discards` hold every upper bound.
A branch is pruned when its lower bound, from `max_placed`, is too high to change any of them.

Nodes are expanded a batch at a time, so that the loops are nearly branchless and their steps
seldom wait for each other.
"""

from rummy_env.cards import HAND_SIZE
from rummy_env.jit import compiled, inlined, unsigned
from rummy_env.solver.bitboards import lowest
from rummy_env.solver.distance_table import (
    FREE_PLACES,
    GRADE_OF,
    GRADES,
    NEXT_ROW,
    ROW_BITS,
    ROW_SIZE,
)
from rummy_env.solver.melds import (
    BATCH,
    CANDIDATES,
    ENTRY,
    FIRST,
    LANES,
    MAX_DEPTH,
    TWICE,
    Level,
    Solver,
    list_melds,
    meld_mask,
)
from rummy_env.solver.outs import add_outs, finish_outs, start_outs
from rummy_env.solver.simd import CARD_LANES, WINDOW, board_in, choose, lanes_of, max_by_byte

LAST = MAX_DEPTH - 1  # the deepest level with branches
FIRST_BATCH = 3  # the first descent is narrow, to find an upper bound early
BYTES = 0x0101_0101_0101_0101
FEWEST_PLACES = 3  # `_fill_max_placed` keeps a byte for each count of places from here to 10
SINGLES = sum((FEWEST_PLACES + byte) // 3 << 8 * byte for byte in range(8))
IMPOSSIBLE = 0x80  # as a signed byte, it fails every bound


@compiled
def _fill_max_placed(solver: Solver) -> None:
    """Set `max_placed[places, meld]`: the most naturals in this meld, later ones and singles.

    It is a knapsack, with lengths as weights and naturals as values. It ignores that melds may
    share cards, so `deadwood - max_placed` is a lower bound on the cards to swap.
    """
    best = SINGLES
    for back in range(solver.meld_count):
        index = unsigned(solver.meld_count - 1 - back)
        meld = solver.melds[index]
        shift = 8 * (meld.length & 7)
        too_long = IMPOSSIBLE * (BYTES & (1 << shift - 8 * FEWEST_PLACES) - 1)
        for _ in range(1 if meld.board & ~solver.twice else 2):  # twins can form it twice
            at_root = meld.naturals + (best >> 8 * (HAND_SIZE - FEWEST_PLACES) - shift & 0xFF)
            placed = (best << shift) + BYTES * meld.naturals | too_long
            best = max_by_byte(best, placed)
        solver.max_placed[0, index], solver.max_placed[HAND_SIZE, index] = IMPOSSIBLE, at_root
        for byte in range(8):
            solver.max_placed[FEWEST_PLACES + byte, index] = placed >> 8 * byte


@compiled
def _set_bounds(solver: Solver, distance: int, best: int) -> None:
    """The `best` discards leave `distance`, and the others one more."""
    solver.distance, solver.best_lanes = distance, best
    naturals, others = solver.wanted & ~solver.joker_lanes, solver.wanted & ~best
    solver.tying[GRADES + 1] = naturals | others
    solver.tying[GRADES + 2] = others
    solver.tying[GRADES + 3] = naturals & others


@compiled
def _update_bounds(solver: Solver) -> bool:
    """Lower the upper bounds to those of the nodes so far. Returns whether any fell."""
    left_over, jokers, below = solver.left_over, solver.joker_lanes, 0
    for distance in range(solver.distance + 1):
        even, odd = left_over[unsigned(2 * distance)], left_over[unsigned(2 * distance + 1)]
        best = solver.wanted & (even | odd & ~jokers | below & jokers)
        if best:
            fall, were_best = solver.distance - distance, solver.best_lanes
            solver.stale |= LANES if fall > 1 else best | ~were_best if fall else best & ~were_best
            _set_bounds(solver, distance, best)
            return fall > 0 or best != were_best
        below = odd & LANES
    return False


@inlined
def _promising(solver: Solver, base: int, both: int, state: int, first: int) -> int:
    """Which of the melds from `first` on a node may add. The rest are pruned.

    A meld stays if its lower bound beats some discard's upper bound. With `ties` at 1, equalling
    it is enough: the outs come from every optimal combination. That is, for some discard among the
    cards that the node leaves over,

        deadwood - is_natural - max_placed  <  distance + is_not_best + ties

    `both` holds the discards with both flags, and `base` is the rest of that: see `_base`.
    """
    entry = state >> ENTRY & LANES
    needed = (entry & ROW_SIZE - 1) - base - int(state & both != 0)
    max_placed = solver.max_placed[FREE_PLACES[unsigned(entry >> ROW_BITS)]]
    return meld_mask(solver.meld_lanes, first, state, max_placed, needed)


@inlined
def _base(solver: Solver, ties: int) -> tuple[int, int]:
    either, both = solver.tying[GRADES + 1], solver.tying[GRADES + 3]
    return solver.distance + ties - int(either == 0), both & LANES


@inlined
def _expand(solver: Solver, level: Level, below: Level, size: int, ties: int, deep: bool) -> None:
    """Make up to `size` children from a level's branches and, if not `deep`, list their own."""
    cursor, end, branches, candidates = level.cursor, level.end, 0, solver.candidate_count
    untried, (base, both) = level.branches[unsigned(cursor)].untried & -1, _base(solver, ties)
    tying, meld_count = solver.tying[unsigned(GRADES - 2 * solver.distance) :], solver.meld_count
    for _ in range(size):
        node = level.branches[unsigned(cursor)]
        state = node.state
        index = (state >> FIRST) + lowest(untried)
        untried &= untried - 1
        cursor += untried == 0
        untried = choose(untried == 0, level.branches[unsigned(cursor)].untried, untried)

        meld, cards = solver.melds[unsigned(index)], solver.meld_lanes[unsigned(index)] & LANES
        twins = state >> TWICE & cards
        row = NEXT_ROW[unsigned(state >> ENTRY + ROW_BITS & 0xFFF), meld.meld_type]
        entry = row + (state >> ENTRY & ROW_SIZE - 1) - meld.naturals
        left = (state ^ cards ^ twins ^ twins << TWICE) & (1 << ENTRY) - 1
        state, melds = left | entry << ENTRY | index << FIRST, node.melds << 8 | index
        grade = GRADE_OF[unsigned(entry)]
        solver.left_over[grade] |= left
        # Records are written either way, since the processor could not predict a jump.
        candidate = solver.candidates[unsigned(candidates)]
        candidate.state, candidate.melds = state, melds
        candidates += left & tying[grade] != 0
        while not deep:  # melds are added in listed order, so no node is repeated
            branch = below.branches[unsigned(branches)]
            branch.state, branch.melds = state, melds
            branch.untried = found = _promising(solver, base, both, state, index)
            branches += found != 0
            index, state = index + WINDOW, state + (WINDOW << FIRST)
            if index >= meld_count:
                break
        if cursor == end:
            break
    level.cursor, level.branches[unsigned(cursor)].untried = cursor, untried
    solver.candidate_count = candidates * ties
    if not deep:
        below.cursor, below.end = 0, branches


@compiled
def _prune(solver: Solver, level: Level, ties: int) -> None:
    """Test the branches that are left against tighter bounds."""
    (base, both), end = _base(solver, ties), level.cursor
    for index in range(level.cursor, level.end):
        branch, kept = level.branches[unsigned(index)], level.branches[unsigned(end)]
        state = branch.state
        untried = branch.untried & _promising(solver, base, both, state, state >> FIRST)
        kept.state, kept.melds, kept.untried = state, branch.melds, untried
        end += untried != 0
    level.end = end


@compiled
def _give_lanes(solver: Solver, wanted: int) -> None:
    cards, held = solver.lane_cards, solver.once
    for lane in range(CARD_LANES):
        cards[lane] = held & -held
        held &= held - 1
    solver.wanted, solver.joker_lanes = lanes_of(cards, wanted), lanes_of(cards, solver.jokers)
    for index in range(solver.meld_count):
        solver.meld_lanes[index] = lanes_of(cards, solver.boards[index])
    for beyond in range(WINDOW):
        solver.meld_lanes[unsigned(solver.meld_count + beyond)] = -1  # the last lane is empty


@compiled
def _start(solver: Solver) -> None:
    """Make the root: the combination with no melds."""
    wanted, cards = solver.wanted, solver.lane_cards
    for grade in range(GRADES):
        solver.left_over[grade], solver.tying[grade], solver.tying[GRADES + grade] = 0, wanted, 0
    solver.tying[GRADES], solver.stale, solver.candidate_count = wanted, LANES, 1
    _set_bounds(solver, HAND_SIZE, 0)
    level, entry = solver.levels[0], HAND_SIZE + 1 - solver.joker_count
    state = lanes_of(cards, solver.once) | lanes_of(cards, solver.twice) << TWICE | entry << ENTRY
    solver.candidates[0].state, solver.candidates[0].melds = state, -1
    solver.left_over[GRADE_OF[entry]] = state
    level.cursor = level.end = 0
    for first in range(0, solver.meld_count, WINDOW):
        branch = level.branches[level.end]
        branch.state, branch.melds = state | first << FIRST, -1
        branch.untried = (1 << min(solver.meld_count - first, WINDOW)) - 1
        level.end += 1


@compiled
def _search(solver: Solver, wanted: int, ties: int) -> None:
    """Go depth first, a batch at a time, and tighten the upper bounds after each."""
    list_melds(solver)
    _fill_max_placed(solver)
    _give_lanes(solver, wanted)
    _start(solver)
    depth, width, loose = 0, FIRST_BATCH, 0  # a bit for each level listed under looser bounds
    while True:
        loose |= -int(_update_bounds(solver))
        if solver.candidate_count > CANDIDATES - BATCH:
            add_outs(solver)
        while True:
            level = solver.levels[unsigned(depth)]
            if loose >> depth & 1:
                _prune(solver, level, ties)
                loose ^= 1 << depth
            if level.cursor < level.end:
                break
            if depth == 0:
                solver.best_discards = board_in(solver.lane_cards, solver.best_lanes)
                return
            depth, width = depth - 1, BATCH
        if depth < LAST:
            depth += 1
            _expand(solver, level, solver.levels[unsigned(depth)], width, ties, False)
            loose &= ~(1 << depth)
        else:
            _expand(solver, level, level, width, ties, True)
            width = BATCH


@compiled
def solve_distance(solver: Solver, wanted: int) -> None:
    """Set `distance` and `best_discards`, among the `wanted` discards."""
    _search(solver, wanted, 0)


@compiled
def solve_outs(solver: Solver, wanted: int) -> None:
    """Do what `solve_distance` does, and set `outs` for the same discards."""
    start_outs(solver)
    _search(solver, wanted, 1)
    add_outs(solver)
    finish_outs(solver)


@compiled
def distance_after(solver: Solver, bit: int) -> int:
    """The distance that one of the solved discards leaves."""
    return solver.distance + 1 - (solver.best_discards >> bit & 1)
