"""Distance and outs, for every discard in one search.

The distance is the least over all combinations of partial melds, which `profiles.py` values.
A combination speaks for the discard of each card that it leaves over. No discard is more than
one worse than the best, which bounds the search.

The search adds one meld at a time to a whole batch of combinations. Its loops then have no jumps
that depend on the cards, and no step waits for the one before.
"""

from rummy_env.cards import HAND_SIZE
from rummy_env.jit import compiled, inlined, unsigned
from rummy_env.solver.boards import lowest
from rummy_env.solver.lanes import WINDOW, choose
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
from rummy_env.solver.outs import add_outs, finish_outs, start_outs, verdict_of
from rummy_env.solver.profiles import ROOM, VERDICTS, WITH_MELD

FIRST_BATCH = 3  # the first descent is narrow, to find a bound early
ROOMS = (13, 10, 9, 8, 7, 6, 5, 4, 3)  # the places that melds can leave for another
NEVER = 64  # more cards than any
MARGIN = 8  # `most_covered` starts at -MARGIN places


@compiled
def _bound_covers(solver: Solver) -> None:
    """Set `covers[slots, meld]`: at most how many loose cards fit in so many places, using that
    meld, later ones and singles. It is only a bound, because it lets melds share cards.
    """
    most = solver.most_covered
    for slots in range(-MARGIN, HAND_SIZE + 1):
        most[MARGIN + slots] = slots // 3 if slots >= 0 else -NEVER
    for back in range(solver.meld_count):
        index = unsigned(solver.meld_count - 1 - back)
        meld = solver.melds[index]
        naturals, beside = meld.naturals, most[unsigned(MARGIN - meld.length) :]
        solver.covers[0, index] = -NEVER
        for _ in range(1 if meld.board & ~solver.twice else 2):
            for slots in ROOMS:
                covered = naturals + beside[slots]
                solver.covers[slots, index] = covered
                most[MARGIN + slots] = max(most[MARGIN + slots], covered)


@inlined
def _note(solver: Solver, node: Node, jokers: int) -> None:
    """Record the distance that a combination offers each discard."""
    once, verdict = node.once, verdict_of(node)
    solver.reached[VERDICTS[verdict].distance] |= once & ~jokers
    solver.reached[VERDICTS[verdict + unsigned(1)].distance] |= once & jokers


@inlined
def _take_stock(solver: Solver, wanted: int) -> None:
    reached = 0
    for distance in range(DISTANCES):
        reached |= int(solver.reached[distance] & wanted != 0) << distance
    solver.distance = lowest(reached)
    solver.best_discards = solver.reached[unsigned(solver.distance)] & wanted


@compiled
def _grow(solver: Solver, level: Level, below: Level, size: int) -> int:
    """Follow the next branches of `level`, making up to `size` combinations. Returns how many."""
    cursor, end, jokers, made = int(level.cursor), level.end, solver.jokers, 0
    options = level.branches[unsigned(cursor)].options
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
        _note(solver, child, jokers)
        made += 1
    level.cursor, level.branches[unsigned(cursor)].options = cursor, options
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
    for distance in range(DISTANCES):
        solver.reached[distance] = 0
    root = solver.levels[0].nodes[0]
    root.once, root.twice, root.melds, root.profile = solver.once, solver.twice, -1, 0
    root.loose = HAND_SIZE + 1 - solver.joker_count
    _note(solver, root, solver.jokers)
    depth, size, width = 0, 1, FIRST_BATCH
    while True:
        level = solver.levels[unsigned(depth)]
        _take_stock(solver, wanted)
        if with_outs:
            add_outs(solver, level, size, wanted, depth < MAX_DEPTH)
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
