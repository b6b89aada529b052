"""Outs: the cards that bring closer any combination that is best for a discard.

Each discard has a lane in the rows of `solver.found`. One row gathers the cards that join a meld.
The others gather single cards that may start one, by what they may start, and their neighbours
are added once, at the end.
"""

from rummy_env.jit import compiled, inlined, unsigned
from rummy_env.solver.boards import JOKER, count, lowest, rank_neighbours, suit_neighbours
from rummy_env.solver.lanes import CARD_LANES, credit, retain
from rummy_env.solver.melds import DISTANCES, MAX_DEPTH, NO_MELD, Level, Node, Solver
from rummy_env.solver.profiles import LEFT_OVER, SINGLE_GAPS, VERDICTS

# Rows of `found`: a sequence that may grow by 0, 1 or 2 places; the same or a set; joining cards.
OR_SET, JOINING = 3, 6


@inlined
def verdict_of(node: Node) -> int:
    """Where the verdict on discarding a natural card is. The next is on discarding a joker."""
    return unsigned(node.profile * LEFT_OVER + node.loose)


@compiled
def start_outs(solver: Solver, wanted: int) -> None:
    nothing = solver.melds[NO_MELD]
    nothing.role = 0
    for growth in range(len(nothing.joining)):
        nothing.joining[growth] = 0
    for lane in range(CARD_LANES):
        solver.cards[lane] = wanted & -wanted
        wanted &= wanted - 1
    for distance in range(DISTANCES):
        solver.standing[distance] = 0


@inlined
def _update_standing(solver: Solver, wanted: int) -> None:
    """Set `standing`, the discards by their distance so far, and void the outs of movers."""
    best, chosen = unsigned(solver.distance), solver.best_discards
    others = wanted & ~chosen
    kept = solver.standing[best] & chosen | solver.standing[best + unsigned(1)] & others
    if kept == wanted:
        return
    for distance in range(DISTANCES):
        solver.standing[distance] = 0
    solver.standing[best], solver.standing[best + unsigned(1)] = chosen, others
    for row in range(JOINING + 1):
        retain(solver.found[row], solver.cards, kept)


@compiled
def add_outs(solver: Solver, level: Level, size: int, wanted: int, has_singles: bool) -> None:
    """Credit each discard with the outs of those combinations of a batch that are best for it."""
    _update_standing(solver, wanted)
    jokers, claims = solver.jokers, 0
    for index in range(size):
        node = level.nodes[unsigned(index)]
        once, verdict = node.once, verdict_of(node)
        for kind in (~jokers, jokers):
            claim = solver.claims[unsigned(claims)]
            discards = once & kind & solver.standing[VERDICTS[verdict].distance]
            claim.discards, claim.node, claim.verdict = discards, index, verdict
            claims += discards != 0
            verdict += unsigned(1)
    for index in range(claims):
        claim = solver.claims[unsigned(index)]
        node, says = level.nodes[claim.node], VERDICTS[claim.verdict]
        outs = jokers & -says.jokers_help
        for back in range(MAX_DEPTH):
            meld = solver.melds[unsigned(node.melds >> 8 * back & 0xFF)]
            outs |= meld.joining[says.growth[meld.role]]
        credit(solver.found[JOINING], solver.cards, claim.discards, outs, 0)
        if has_singles:
            starters = node.once & (~jokers & -says.natural_starts | ~JOKER & -says.wild_starts)
            row = solver.found[unsigned(says.single_growth + OR_SET * says.single_sets)]
            credit(row, solver.cards, claim.discards, starters, ~node.twice)


@compiled
def finish_outs(solver: Solver, wanted: int) -> None:
    found = solver.found
    for lane in range(count(wanted)):
        outs, in_sets = found[JOINING, lane], 0
        for growth in range(OR_SET):
            starters = found[growth, lane] | found[OR_SET + growth, lane]
            outs |= suit_neighbours(starters, SINGLE_GAPS + growth)
            in_sets |= found[OR_SET + growth, lane]
        solver.outs[unsigned(lowest(solver.cards[lane]))] = outs | rank_neighbours(in_sets)
