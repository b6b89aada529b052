"""Distance and outs, for every discard in one search.

The distance is the least over all combinations of partial melds, which `profiles.py` values.
A combination speaks for the discard of each card that it leaves over. No discard is more than
one worse than the best, which bounds the search.

The search adds one meld at a time to a whole batch of combinations. Its loops then have few jumps
that depend on the cards, and one step seldom waits for the one before.
"""

from rummy_env.cards import HAND_SIZE
from rummy_env.jit import compiled, inlined, unsigned
from rummy_env.solver.bitboards import lowest
from rummy_env.solver.melds import (
    BATCH,
    DISTANCES,
    MAX_DEPTH,
    Level,
    Node,
    Solver,
    add_branch,
    list_melds,
    options_of,
)
from rummy_env.solver.outs import add_outs, finish_outs, start_outs
from rummy_env.solver.profiles import DISTANCE_OF, HOPELESS, LEFT_OVER, ROOM, WITH_MELD
from rummy_env.solver.simd import WINDOW, choose

FIRST_BATCH = 3  # the first descent is narrow, to find a bound early
ROOMS = (13, 10, 9, 8, 7, 6, 5, 4, 3)  # the places that melds can leave for another
NEVER = 64  # more cards than any
MARGIN = 8  # `most_covered` starts at -MARGIN places


@compiled
def _bound_covers(solver: Solver) -> None:
    """Set `covers[slots, meld]` to the most loose cards that so many places can hold.

    That is with this meld, later ones and singles. It is only a bound, as melds may share cards.
    """
    most = solver.most_covered
    for slots in range(-MARGIN, HAND_SIZE + 1):
        most[MARGIN + slots] = slots // 3 if slots >= 0 else -NEVER
    for back in range(solver.meld_count):
        index = unsigned(solver.meld_count - 1 - back)
        meld = solver.melds[index]
        naturals, beside = meld.naturals, most[unsigned(MARGIN - meld.length) :]
        solver.covers[0, index] = -NEVER
        for _ in range(1 if meld.board & ~solver.twice else 2):  # twins can form it twice
            for slots in ROOMS:
                covered = naturals + beside[slots]
                solver.covers[slots, index] = covered
                most[MARGIN + slots] = max(most[MARGIN + slots], covered)


@inlined
def _claim(solver: Solver, claims: int, index: int, node: Node, jokers: int) -> int:
    """Claim the discards for which a combination is as good as any so far. Returns the count."""
    once, verdict = node.once, unsigned(node.profile * LEFT_OVER + node.loose)
    for kind in (~jokers, jokers):  # the verdict on discarding a joker is the next one
        claim = solver.claims[unsigned(claims)]
        discards = once & kind & solver.no_better[DISTANCE_OF[verdict]]
        claim.discards, claim.node, claim.verdict = discards, index, verdict
        claims += discards != 0
        verdict += unsigned(1)
    return claims


@compiled
def _take_stock(solver: Solver, wanted: int) -> int:
    """Bring the distances up to date with the claims. Returns the discards that got closer."""
    best, chosen = solver.distance, solver.best_discards
    for index in range(solver.claim_count):
        claim = solver.claims[unsigned(index)]
        distance = DISTANCE_OF[claim.verdict]
        chosen = choose(distance < best, 0, chosen) | choose(distance <= best, claim.discards, 0)
        best = min(best, distance)
    closer = solver.no_better[unsigned(best + 1)] & chosen | solver.no_better[unsigned(best + 2)]
    if closer:
        solver.distance, solver.best_discards = best, chosen
        for distance in range(DISTANCES):
            solver.no_better[distance] = wanted if distance <= best else 0
        solver.no_better[unsigned(best + 1)] = wanted & ~chosen
    return int(closer)


@compiled
def _grow(solver: Solver, level: Level, below: Level, size: int) -> int:
    """Follow the next branches of `level`, making up to `size` combinations. Returns how many."""
    cursor, end, jokers, made = int(level.cursor), level.end, solver.jokers, 0
    options, claims = level.branches[unsigned(cursor)].options, 0
    while (cursor < end) & (made < size):
        branch = level.branches[unsigned(cursor)]
        index = unsigned(branch.first + lowest(options))
        options &= options - 1
        is_spent = options == 0
        options = choose(is_spent, level.branches[unsigned(cursor + 1)].options, options)
        cursor += is_spent

        node, meld = level.nodes[branch.node], solver.melds[index]
        child = below.nodes[unsigned(made)]
        once, twice, board = node.once, node.twice, meld.board
        child.once, child.twice = once & ~board | twice & board, twice & ~board
        child.melds = node.melds << 8 | index
        child.profile = WITH_MELD[node.profile, meld.form]
        child.loose = node.loose - meld.naturals
        claims = _claim(solver, claims, made, child, jokers)
        made += 1
    level.cursor, level.branches[unsigned(cursor)].options = cursor, options
    solver.claim_count = claims
    return made


@compiled
def _branch_out(solver: Solver, depth: int, size: int, wanted: int, slack: int) -> None:
    """List the melds that may improve each combination of a batch.

    With a `slack` of 0 the search seeks only further best discards. With 1 it seeks every
    combination that ties for any discard.
    """
    # A discard allows one more loose card for being one itself, and one for not being a best one.
    naturals, others = wanted & ~solver.jokers, wanted & ~solver.best_discards
    allow_two, allow_one, base = naturals & others, naturals | others, solver.distance + slack - 1
    level, end, meld_count = solver.levels[unsigned(depth)], 0, solver.meld_count
    last_meld = 0xFF if depth else 0  # melds are added in the order listed
    for index in range(size if depth < MAX_DEPTH else 0):
        node = level.nodes[unsigned(index)]
        once, covers = node.once, solver.covers[ROOM[node.profile]]
        needed = node.loose - base - int(once & allow_two != 0) - int(once & allow_one != 0)
        first = int(node.melds & last_meld)
        while True:
            options = options_of(solver, first, once, covers, needed)
            end = add_branch(level.branches, end, index, first, options)
            first += WINDOW
            if first >= meld_count:
                break
    level.cursor, level.end = 0, end


@compiled
def _search(solver: Solver, wanted: int, with_outs: bool) -> None:
    """Go depth first, a batch at a time, taking stock after each."""
    list_melds(solver)
    _bound_covers(solver)
    solver.distance, solver.best_discards = HAND_SIZE, 0
    for distance in range(DISTANCES):
        solver.no_better[distance] = wanted if distance < HOPELESS else 0
    root = solver.levels[0].nodes[0]
    root.once, root.twice, root.melds, root.profile = solver.once, solver.twice, -1, 0
    root.loose = HAND_SIZE + 1 - solver.joker_count
    solver.claim_count = _claim(solver, 0, 0, root, solver.jokers)
    depth, size, width = 0, 1, FIRST_BATCH
    while True:
        level = solver.levels[unsigned(depth)]
        closer = _take_stock(solver, wanted)
        if with_outs:
            add_outs(solver, level, closer, depth < MAX_DEPTH)
        _branch_out(solver, depth, size, wanted, int(with_outs))
        while level.cursor == level.end:
            if depth == 0:
                return
            depth, width = depth - 1, BATCH
            level = solver.levels[unsigned(depth)]
        depth += 1
        size = _grow(solver, level, solver.levels[unsigned(depth)], width)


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
    return solver.distance + 1 - (solver.best_discards >> bit & 1)
