"""Points, for every discard in one search, and with them validity.

The search tries each pure sequence with each combination of melds whose gaps the jokers can
fill. Every two jokers still spare then free the dearest card left. Under `two_sequences`, 13
cards score 0 exactly when they are valid.
"""

from rummy_env.jit import compiled, inlined
from rummy_env.solver.boards import (
    ACES,
    JOKER,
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
from rummy_env.solver.melds import Node, Solver, add_meld, start_walk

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
def _score(solver: Solver, depth: int, discards: int, are_jokers: int, strict: int) -> int:
    """Score the combination at `depth` for `discards`. Returns those that now score 0."""
    node = solver.path[depth]
    jokers = node.jokers - are_jokers
    loose = node.loose - 1 + are_jokers
    has_second = node.sequences > 1 or jokers > 2 or (jokers == 2 and loose > 0)
    if not discards or jokers < 0 or (strict and depth > 1 and not has_second):
        return 0
    once, twice = node.once & ~solver.jokers, node.twice & ~solver.jokers
    points, most_saved = points_of(once) + points_of(twice), 10
    if jokers > 1:
        freed, most_saved = _dearest(once, twice, jokers >> 1)
        points -= freed
    settled = 0
    while discards:
        bit = lowest(discards)
        discards &= discards - 1
        left = points if are_jokers else points - min(POINTS_OF[bit], most_saved)
        if left < solver.points[bit]:
            solver.points[bit] = left
            settled |= int(left == 0) << bit
            solver.arranged = depth
            for step in range(depth):
                solver.arrangement[step] = solver.path[step + 1].meld
    return settled


@inlined
def _inherit_options(solver: Solver, node: Node, start: int, child: Node) -> None:
    """Give `child` those of `node`'s options, from `start` on, that its cards can complete."""
    once, jokers, end = child.once, child.jokers, 0
    for position in range(start, node.end):
        index = node.options[position]
        meld = solver.melds[index]
        child.options[end] = index
        # A wild card in its own place matters only in the pure sequence.
        plain = meld.naturals + meld.gaps == meld.length
        end += (meld.board & ~once == 0) & (meld.gaps <= jokers) & plain
    child.end = end


@compiled
def solve_points(solver: Solver, wanted: int, two_sequences: int) -> None:
    """Set `points`, before any cap, for the `wanted` discards.

    If one discard is wanted, `arrangement` lists the melds behind its score.
    """
    total = points_of(solver.once & ~solver.jokers) + points_of(solver.twice & ~solver.jokers)
    discards = wanted
    while discards:
        bit = lowest(discards)
        discards &= discards - 1
        solver.points[bit] = total - (0 if solver.jokers >> bit & 1 else POINTS_OF[bit])
    solver.arranged = 0
    if not has_pure_sequence(solver.once):
        return
    start_walk(solver)
    depth = 0
    while depth >= 0 and wanted:
        node = solver.path[depth]
        if node.cursor == node.end:
            depth -= 1
            continue
        position = node.cursor
        node.cursor += 1
        meld = solver.melds[node.options[position]]
        if depth == 0 and (meld.gaps or meld.is_set):
            if meld.length - meld.gaps < 3:  # only pairs remain, and none is a pure sequence
                return
            continue
        child = solver.path[depth + 1]
        add_meld(solver, node, node.options[position], child)
        discards = child.once & wanted
        if child.jokers < 0 or not discards:
            continue
        depth += 1
        wanted &= ~_score(solver, depth, discards & ~solver.jokers, 0, two_sequences)
        wanted &= ~_score(solver, depth, discards & solver.jokers, 1, two_sequences)
        # The pure sequence was taken out of turn, so the melds listed before it are still open.
        if child.slots >= 3:
            _inherit_options(solver, node, position if depth > 1 else 0, child)


@compiled
def _may_be_valid(solver: Solver) -> bool:
    """A quick test that most hands fail, and that no hand with a finish card does.

    One joker finishes a meld of at most four cards that were in no run or set, and a card
    with no neighbour needs a joker's worth to itself.
    """
    if not has_pure_sequence(solver.once):
        return False
    cards = spread(solver.once)
    starts = cards & cards >> 1 & cards >> 2
    naturals = solver.once & ~solver.jokers
    pairs = naturals & rank_neighbours(naturals)
    spades, hearts, diamonds, clubs = pairs, pairs >> 16, pairs >> 32, pairs >> 48
    sets = (spades & hearts & (diamonds | clubs) | (spades | hearts) & diamonds & clubs) & 0x1FFF
    loose = naturals & ~fold(starts | starts << 1 | starts << 2) & ~(sets * ACES)
    alone = loose & ~pairs & ~suit_neighbours(solver.once & ~JOKER, 2)
    discarded = 4 if alone else 1
    return bool(count(loose) + 3 * count(alone) - discarded <= 4 * solver.joker_count)


@compiled
def finish_cards(solver: Solver, wanted: int) -> int:
    """Those of the `wanted` discards that leave a valid hand."""
    if not _may_be_valid(solver):
        return 0
    solve_points(solver, wanted, 1)
    found = 0
    while wanted:
        bit = lowest(wanted)
        wanted &= wanted - 1
        found |= int(solver.points[bit] == 0) << bit
    return found
