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
from rummy_env.jit import Array, compiled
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
    NO_SEQUENCE,
    SHAPES,
    Meld,
    Node,
    Solver,
    add_meld,
    inherit_options,
    start_walk,
)

SINGLE_GAPS = 2  # a single card is two short of a sequence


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


@compiled
def _allowance(solver: Solver, discards: int, level: int) -> int:
    """How many cards may stay loose, of all 14, for one of `discards` to be worth the search.

    The best discards so far must get below `level`, and the others only reach it.
    """
    naturals = discards & ~solver.jokers
    if naturals & ~solver.best_discards:
        return level + 1
    if naturals or discards & ~solver.best_discards:
        return level
    return level - 1 if discards else -1


@compiled
def _next_combination(solver: Solver, depth: int, wanted: int, level: int) -> int:
    """Walk on to the next combination within the bound. Returns its depth, or -1 at the end."""
    while depth >= 0:
        node = solver.path[depth]
        allowed = _allowance(solver, node.once & wanted, level)
        while node.cursor < node.end:
            position = node.cursor
            index = node.options[position]
            meld = solver.melds[index]
            if node.loose - MOST_COVERED[meld.kind, node.slots] > allowed:
                break
            node.cursor += 1
            slots = node.slots - meld.length
            least_loose = node.loose - meld.naturals - MOST_COVERED[meld.kind, slots]
            if least_loose > allowed or node.sequences - meld.is_set + SINGLES[slots] < 1:
                continue
            child = solver.path[depth + 1]
            add_meld(solver, node, index, child)
            if max(least_loose, 0) <= _allowance(solver, child.once & wanted, level):
                inherit_options(solver, node, position, child, NO_SEQUENCE)
                return depth + 1
        depth -= 1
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


@compiled
def _add_outs(solver: Solver, depth: int, discards: int, loose: int, distance: int) -> None:
    """Add the cards that bring this combination closer to the outs of each of `discards`."""
    node = solver.path[depth]
    singles = SINGLES[node.slots]
    starters = node.once & ~solver.jokers  # cards that a further meld may start from
    outs = 0
    if distance > _pure_gaps(node):
        # Too many cards are loose, so any card that joins any meld helps. The one proviso: the
        # last sequence that can be the pure one must stay a sequence, and gain no gap too many.
        spare = node.slots - 3 * singles
        ready = singles if distance > SINGLE_GAPS else 0
        for step in range(1, depth + 1):
            meld = solver.melds[solver.path[step].meld]
            ready += not meld.is_set and meld.gaps < distance
        outs = solver.jokers
        for step in range(1, depth + 1):
            meld = solver.melds[solver.path[step].meld]
            is_last = ready == 1 and not meld.is_set and meld.gaps < distance
            outs |= _joining(meld, min(spare, distance - meld.gaps) if is_last else spare)
        is_last = ready == 1 and distance > SINGLE_GAPS
        reach = 2 + (min(spare, distance - SINGLE_GAPS) if is_last else spare)
        may_be_set = node.sequences + singles > 2 and not is_last
    else:
        # Only the pure sequence holds the hand back.
        for step in range(1, depth + 1):
            meld = solver.melds[solver.path[step].meld]
            if not meld.is_set and meld.gaps == distance:
                outs |= _joining(meld, 0)
        if distance != SINGLE_GAPS:
            singles = 0
        if loose < SINGLE_GAPS:  # there is room to spend a single's place on a wild card
            starters = node.once & ~JOKER
        reach, may_be_set = 2, False
    while discards:
        bit = lowest(discards)
        discards &= discards - 1
        solver.outs[bit] |= outs
        if singles:
            kept = starters & ~(1 << bit & ~node.twice)
            solver.outs[bit] |= suit_neighbours(kept, reach)
            if may_be_set:
                solver.outs[bit] |= rank_neighbours(kept)


@compiled
def solve_outs(solver: Solver, wanted: int) -> None:
    """After `solve_distance`, set `outs` for those of its discards that are `wanted`."""
    solver.outs[:] = 0
    start_walk(solver)
    best = solver.distance
    depth = 0
    while depth >= 0:
        node = solver.path[depth]
        gaps = _pure_gaps(node)
        for is_natural in range(2):
            loose = node.loose - SINGLES[node.slots] - is_natural
            distance = max(gaps, loose)
            if 0 < distance <= best + 1:
                discards = node.once & wanted & (~solver.jokers if is_natural else solver.jokers)
                discards &= solver.best_discards if distance == best else ~solver.best_discards
                if discards:
                    _add_outs(solver, depth, discards, loose, distance)
        depth = _next_combination(solver, depth, wanted, best + 1)
