"""Distance and outs, for every discard in one search.

Aim 13 cards at a valid hand by laying out disjoint partial melds within 13 places, and start a
further meld from a single card in each three places that remain. Jokers fill gaps anywhere but
in the pure sequence. The cards to replace are then

    max(cards left loose, gaps in the sequence that has fewest)

and the distance is the least of this over all combinations with two sequences. A combination
speaks for the discard of each card that it leaves over. No discard is more than one worse than
the best, which bounds the search.
"""

import numpy as np

from rummy_env.cards import HAND_SIZE
from rummy_env.jit import Array, compiled, inlined
from rummy_env.solver.boards import (
    HIGH_ACE,
    JOKER,
    SUIT_BITS,
    fold,
    lowest,
    rank_neighbours,
    suit_neighbours,
)
from rummy_env.solver.melds import (
    SHAPES,
    Meld,
    Node,
    Solver,
    add_meld,
    start_walk,
)

SINGLE_GAPS = 2  # a single card is two short of a sequence
OF_SETS = 3


def _most_covered() -> Array:
    """By shape and free places: the most cards that it, later shapes and singles can hold."""
    most = np.zeros((len(SHAPES) + 1, HAND_SIZE + 1), np.int64)
    most[-1] = np.arange(HAND_SIZE + 1) // 3
    for kind in reversed(range(len(SHAPES))):
        cards, length = SHAPES[kind]["cards"], SHAPES[kind]["length"]
        most[kind] = most[kind + 1]
        for slots in range(length, HAND_SIZE + 1):
            most[kind, slots] = max(most[kind, slots], cards + most[kind, slots - length])
    return most


MOST_COVERED = _most_covered()
SINGLES = MOST_COVERED[-1].copy()
# The same for the places left beside a meld of each length, and hopeless where it does not fit.
_BESIDE = np.arange(HAND_SIZE + 1)[:, None] - np.arange(8)
COVERS_WITH = np.ascontiguousarray(np.where(_BESIDE < 0, -99, MOST_COVERED[:, _BESIDE]), np.int8)


@compiled
def _allowance(solver: Solver, discards: int, level: int) -> int:
    """How many cards may stay loose, of all 14, for one of `discards` to be worth the search.

    The best discards so far must get below `level`, and the others only reach it.
    """
    naturals, others = discards & ~solver.jokers, discards & ~solver.best_discards
    leeway = int(naturals & others != 0) + int(naturals | others != 0)
    return level - 1 + leeway if discards else -1


@inlined
def _inherit_options(solver: Solver, node: Node, child: Node, kind: int, needed: int) -> None:
    """Give `child` the options from its own on that fit, and can help to cover `needed` cards."""
    once, covers = child.once, COVERS_WITH[kind, child.slots]
    end = 0
    for position in range(node.cursor - 1, node.end):
        index = node.options[position]
        meld = solver.melds[index]
        child.options[end] = index
        # No branch: which melds fit is too random for the processor to predict.
        end += (meld.board & ~once == 0) & (meld.naturals + covers[meld.length] >= needed)
    child.end = end


@inlined
def _next_combination(solver: Solver, depth: int, wanted: int, level: int) -> int:
    """Walk on to the next combination within the bound. Returns its depth, or -1 at the end."""
    while depth >= 0:
        node = solver.path[depth]
        if node.cursor == node.end:
            depth -= 1
            continue
        index = node.options[node.cursor]
        node.cursor += 1
        child, kind = solver.path[depth + 1], solver.melds[index].kind
        add_meld(solver, node, index, child)
        allowed = _allowance(solver, child.once & wanted, level)
        least_loose = max(child.loose - MOST_COVERED[kind, child.slots], 0)
        if (least_loose <= allowed) & (child.sequences + SINGLES[child.slots] > 1):
            if child.slots >= 3:
                _inherit_options(solver, node, child, kind, child.loose - allowed)
            return depth + 1
    return depth


@compiled
def _pure_gaps(node: Node) -> int:
    return min(node.fewest_gaps, SINGLE_GAPS) if node.slots >= 3 else node.fewest_gaps


@compiled
def _note_distance(solver: Solver, discards: int, distance: int) -> None:
    if discards and distance < solver.distance:
        solver.distance = distance
        solver.best_discards = discards
    elif distance == solver.distance:
        solver.best_discards |= discards


@compiled
def solve_distance(solver: Solver, wanted: int) -> None:
    """Set `distance` and `best_discards`, among the `wanted` discards."""
    start_walk(solver)
    solver.distance = HAND_SIZE
    solver.best_discards = 0
    depth = 0
    while depth >= 0:
        node = solver.path[depth]
        loose, gaps = node.loose - SINGLES[node.slots], _pure_gaps(node)
        _note_distance(solver, node.once & wanted & ~solver.jokers, max(gaps, loose - 1))
        _note_distance(solver, node.once & wanted & solver.jokers, max(gaps, loose))
        depth = _next_combination(solver, depth, wanted, solver.distance)


@compiled
def distance_after(solver: Solver, bit: int) -> int:
    return solver.distance + 1 - (solver.best_discards >> bit & 1)


@compiled
def _joining(meld: Meld, spare: int) -> int:
    """The cards that can join a meld if it may grow by `spare` places."""
    if meld.is_set:
        return rank_neighbours(meld.board) & ~meld.board if meld.gaps + spare else 0
    rank = meld.first & SUIT_BITS - 1
    reach = meld.length + spare - 1
    low, high = max(rank + meld.span - reach, 0), min(rank + reach, HIGH_ACE)
    return fold((2 << high) - (1 << low) << meld.first - rank) & ~meld.board


@inlined
def _outs_of_loose_hand(solver: Solver, depth: int, distance: int) -> tuple[int, int, bool]:
    """Too many cards are loose, so a card that joins any meld helps, and so does any joker.

    The one proviso: the last sequence that can be the pure one must stay a sequence, and gain
    no gap too many. Also returns how far a single may grow, and whether into a set.
    """
    node = solver.path[depth]
    singles = SINGLES[node.slots]
    spare = node.slots - 3 * singles
    ready = singles * (distance > SINGLE_GAPS)
    outs = solver.jokers
    for step in range(1, depth + 1):
        meld = solver.melds[solver.path[step].meld]
        ready += (meld.is_set == 0) & (meld.gaps < distance)
        outs |= meld.joining[min(spare, 1)]
    for step in range(1, depth + 1 if spare == 2 else 0):
        meld = solver.melds[solver.path[step].meld]
        if ready > 1 or meld.is_set or meld.gaps != distance - 1:
            outs |= meld.joining[2]
    is_last = (ready == 1) & (distance > SINGLE_GAPS)
    growth = min(spare, distance - SINGLE_GAPS) if is_last else spare
    return outs, growth, (node.sequences + singles > 2) & (not is_last)


@compiled
def _outs_of_pure_sequence(solver: Solver, depth: int, distance: int) -> int:
    """Only the pure sequence holds the hand back, so only a card that fills it helps."""
    outs = 0
    for step in range(1, depth + 1):
        meld = solver.melds[solver.path[step].meld]
        if not meld.is_set and meld.gaps == distance:
            outs |= meld.joining[0]
    return outs


@inlined
def _add_outs(solver: Solver, depth: int, discards: int, loose: int, distance: int) -> None:
    """Credit each of `discards` with the cards that bring this combination closer."""
    node = solver.path[depth]
    starters = node.once & ~solver.jokers if node.slots >= 3 else 0
    if distance > _pure_gaps(node):
        outs, growth, may_be_set = _outs_of_loose_hand(solver, depth, distance)
    else:
        outs, growth, may_be_set = _outs_of_pure_sequence(solver, depth, distance), 0, False
        if distance != SINGLE_GAPS:
            starters = 0
        elif loose < SINGLE_GAPS and node.slots >= 3:  # room to start from a wild card instead
            starters = node.once & ~JOKER
    while discards:
        bit = lowest(discards)
        discards &= discards - 1
        kept = starters & ~(1 << bit & ~node.twice)
        solver.outs[bit] |= outs
        solver.starters[bit, growth] |= kept
        solver.starters[bit, OF_SETS] |= kept * may_be_set


@compiled
def _start_outs(solver: Solver, wanted: int) -> None:
    start_walk(solver)
    for index in range(solver.meld_count):
        meld = solver.melds[index]
        for spare in range(3):
            meld.joining[spare] = _joining(meld, spare)
    while wanted:
        bit = lowest(wanted)
        wanted &= wanted - 1
        solver.outs[bit] = 0
        for use in range(OF_SETS + 1):
            solver.starters[bit, use] = 0


@compiled
def solve_outs(solver: Solver, wanted: int) -> None:
    """After `solve_distance`, set `outs` for the same discards.

    Single cards that may start a meld are gathered in `starters`, by how far a sequence may grow
    or as OF_SETS, and their neighbours are added once at the end.
    """
    _start_outs(solver, wanted)
    best = solver.distance
    depth = 0
    while depth >= 0:
        node = solver.path[depth]
        gaps, loose = _pure_gaps(node), node.loose - SINGLES[node.slots] - 1
        discards = node.once & wanted & ~solver.jokers
        for is_joker in range(2 if loose <= best + 1 else 0):
            distance = max(gaps, loose + is_joker)
            discards &= solver.best_discards if distance == best else ~solver.best_discards
            if (discards != 0) & (distance > 0) & (distance <= best + 1):
                _add_outs(solver, depth, discards, loose + is_joker, distance)
            discards = node.once & wanted & solver.jokers
        depth = _next_combination(solver, depth, wanted, best + 1)
    while wanted:
        bit = lowest(wanted)
        wanted &= wanted - 1
        solver.outs[bit] |= rank_neighbours(solver.starters[bit, OF_SETS])
        for growth in range(OF_SETS):
            solver.outs[bit] |= suit_neighbours(solver.starters[bit, growth], SINGLE_GAPS + growth)
