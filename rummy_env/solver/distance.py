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
    DISTANCE_OF,
    FREE_PLACES,
    INFEASIBLE,
    NEXT_SUMMARY,
    ROW_SIZE,
)
from rummy_env.solver.melds import (
    BATCH,
    DISTANCES,
    MAX_DEPTH,
    Level,
    Node,
    Solver,
    add_branch,
    list_melds,
    meld_mask,
)
from rummy_env.solver.outs import add_outs, finish_outs, start_outs
from rummy_env.solver.simd import WINDOW, choose

FIRST_BATCH = 3  # the first descent is narrow, to find an upper bound early
PLACE_COUNTS = (13, 10, 9, 8, 7, 6, 5, 4, 3)  # the free places that can take another meld
IMPOSSIBLE = 64  # subtracted, it fails every bound
MARGIN = 8  # `knapsack` starts at -MARGIN places, so that a meld too long needs no test


@compiled
def _fill_max_placed(solver: Solver) -> None:
    """Set `max_placed[places, meld]`: the most naturals in this meld, later ones and singles.

    It is a knapsack, with lengths as weights and naturals as values. It ignores that melds may
    share cards, so `deadwood - max_placed` is a lower bound on the cards to swap.
    """
    best = solver.knapsack
    for places in range(-MARGIN, HAND_SIZE + 1):
        best[MARGIN + places] = places // 3 if places >= 0 else -IMPOSSIBLE
    for back in range(solver.meld_count):
        index = unsigned(solver.meld_count - 1 - back)
        meld = solver.melds[index]
        naturals, rest = meld.naturals, best[unsigned(MARGIN - meld.length) :]
        solver.max_placed[0, index] = -IMPOSSIBLE
        for _ in range(1 if meld.board & ~solver.twice else 2):  # twins can form it twice
            for places in PLACE_COUNTS:
                placed = naturals + rest[places]
                solver.max_placed[places, index] = placed
                best[MARGIN + places] = max(best[MARGIN + places], placed)


@inlined
def _add_candidates(solver: Solver, end: int, index: int, node: Node, jokers: int) -> int:
    """Note the discards whose upper bound a node ties or beats. Returns the new count."""
    once, entry = node.once, unsigned(node.summary * ROW_SIZE + node.deadwood)
    for kind in (~jokers, jokers):  # discarding a joker keeps one more deadwood: the next entry
        candidate = solver.candidates[unsigned(end)]
        discards = once & kind & solver.bound_at_least[DISTANCE_OF[entry]]
        candidate.discards, candidate.node, candidate.entry = discards, index, entry
        end += discards != 0
        entry += unsigned(1)
    return end


@compiled
def _update_bounds(solver: Solver, wanted: int) -> int:
    """Lower the upper bounds to the candidates'. Returns the discards whose bound fell."""
    best, chosen = solver.distance, solver.best_discards
    for index in range(solver.candidate_count):
        candidate = solver.candidates[unsigned(index)]
        distance = DISTANCE_OF[candidate.entry]
        chosen = choose(distance < best, 0, chosen)
        chosen |= choose(distance <= best, candidate.discards, 0)
        best = min(best, distance)
    improved = solver.bound_at_least[unsigned(best + 1)] & chosen
    improved |= solver.bound_at_least[unsigned(best + 2)]
    if improved:
        solver.distance, solver.best_discards = best, chosen
        for distance in range(DISTANCES):
            solver.bound_at_least[distance] = wanted if distance <= best else 0
        solver.bound_at_least[unsigned(best + 1)] = wanted & ~chosen
    return int(improved)


@compiled
def _expand(solver: Solver, level: Level, below: Level, size: int) -> int:
    """Make up to `size` children in `below`, from the branches of `level`. Returns how many."""
    cursor, end, jokers, made = int(level.cursor), level.end, solver.jokers, 0
    untried, candidates = level.branches[unsigned(cursor)].untried, 0
    while (cursor < end) & (made < size):
        branch = level.branches[unsigned(cursor)]
        index = unsigned(branch.first + lowest(untried))
        untried &= untried - 1
        is_spent = untried == 0
        untried = choose(is_spent, level.branches[unsigned(cursor + 1)].untried, untried)
        cursor += is_spent

        node, meld = level.nodes[branch.node], solver.melds[index]
        child = below.nodes[unsigned(made)]
        once, twice, board = node.once, node.twice, meld.board
        child.once, child.twice = once & ~board | twice & board, twice & ~board
        child.melds = node.melds << 8 | index
        child.summary = NEXT_SUMMARY[node.summary, meld.meld_type]
        child.deadwood = node.deadwood - meld.naturals
        candidates = _add_candidates(solver, candidates, made, child, jokers)
        made += 1
    level.cursor, level.branches[unsigned(cursor)].untried = cursor, untried
    solver.candidate_count = candidates
    return made


@compiled
def _list_branches(solver: Solver, depth: int, size: int, wanted: int, ties: int) -> None:
    """List the melds that each node of a batch may add, and prune the rest.

    A meld stays if its lower bound beats some discard's upper bound. With `ties` at 1, equalling
    it is enough: the outs come from every optimal combination. That is, for
    some discard among the cards that the node leaves over,

        deadwood - is_natural - max_placed  <  distance + is_not_best + ties

    So `max_placed` must reach `needed`. `allow_two` holds the discards with both flags, and
    `allow_one` those with either.
    """
    naturals, others = wanted & ~solver.jokers, wanted & ~solver.best_discards
    allow_two, allow_one, base = naturals & others, naturals | others, solver.distance + ties - 1
    level, end, meld_count = solver.levels[unsigned(depth)], 0, solver.meld_count
    last_meld = 0xFF if depth else 0  # melds are added in listed order, so no node is repeated
    for index in range(size if depth < MAX_DEPTH else 0):
        node = level.nodes[unsigned(index)]
        once, max_placed = node.once, solver.max_placed[FREE_PLACES[node.summary]]
        needed = node.deadwood - base - int(once & allow_two != 0) - int(once & allow_one != 0)
        first = int(node.melds & last_meld)
        while True:
            untried = meld_mask(solver, first, once, max_placed, needed)
            end = add_branch(level.branches, end, index, first, untried)
            first += WINDOW
            if first >= meld_count:
                break
    level.cursor, level.end = 0, end


@compiled
def _search(solver: Solver, wanted: int, with_outs: bool) -> None:
    """Go depth first, a batch at a time, and tighten the upper bounds after each."""
    list_melds(solver)
    _fill_max_placed(solver)
    solver.distance, solver.best_discards = HAND_SIZE, 0
    for distance in range(DISTANCES):
        solver.bound_at_least[distance] = wanted if distance < INFEASIBLE else 0
    root = solver.levels[0].nodes[0]
    root.once, root.twice, root.melds, root.summary = solver.once, solver.twice, -1, 0
    root.deadwood = HAND_SIZE + 1 - solver.joker_count
    solver.candidate_count = _add_candidates(solver, 0, 0, root, solver.jokers)
    depth, size, width = 0, 1, FIRST_BATCH
    while True:
        level = solver.levels[unsigned(depth)]
        improved = _update_bounds(solver, wanted)
        if with_outs:
            add_outs(solver, level, improved, depth < MAX_DEPTH)
        _list_branches(solver, depth, size, wanted, int(with_outs))
        while level.cursor == level.end:
            if depth == 0:
                return
            depth, width = depth - 1, BATCH
            level = solver.levels[unsigned(depth)]
        depth += 1
        size = _expand(solver, level, solver.levels[unsigned(depth)], width)


@compiled
def solve_distance(solver: Solver, wanted: int) -> None:
    """Set `distance` and `best_discards`, among the `wanted` discards."""
    _search(solver, wanted, False)


@compiled
def solve_outs(solver: Solver, wanted: int) -> None:
    """Do what `solve_distance` does, and set `outs` for the same discards."""
    start_outs(solver, wanted)
    _search(solver, wanted, True)
    finish_outs(solver, wanted)


@compiled
def distance_after(solver: Solver, bit: int) -> int:
    """The distance that one of the solved discards leaves."""
    return solver.distance + 1 - (solver.best_discards >> bit & 1)
