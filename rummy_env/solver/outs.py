"""Outs: the cards that bring closer any combination that is best for a discard.

Each discard has a lane in the rows of `solver.found`. One row gathers the cards that join a meld.
The others gather single cards that may start one, by what they may start, and their neighbours
are added once, at the end.
"""

from rummy_env.jit import compiled, unsigned
from rummy_env.solver.bitboards import JOKER, count, lowest, rank_neighbours, suit_neighbours
from rummy_env.solver.melds import MAX_DEPTH, NO_MELD, Level, Solver
from rummy_env.solver.profiles import SINGLE_GAPS, VERDICTS
from rummy_env.solver.simd import CARD_LANES, credit, retain

# Rows of `found`: a sequence that may grow by 0, 1 or 2 places; the same or a set; joining cards.
OR_SET, JOINING = 3, 6


@compiled
def start_outs(solver: Solver, wanted: int) -> None:
    nothing = solver.melds[NO_MELD]
    nothing.role = 0
    for growth in range(len(nothing.joining)):
        nothing.joining[growth] = 0
    for lane in range(CARD_LANES):
        solver.cards[lane] = wanted & -wanted
        wanted &= wanted - 1


@compiled
def add_outs(solver: Solver, level: Level, closer: int, has_singles: bool) -> None:
    """Credit the discards that a batch claims. Those that got `closer` lose their outs so far."""
    if closer:
        for row in range(JOINING + 1):
            retain(solver.found[row], solver.cards, ~closer)
    jokers = solver.jokers
    for index in range(solver.claim_count):
        claim = solver.claims[unsigned(index)]
        node, says = level.nodes[claim.node], VERDICTS[claim.verdict]
        discards = claim.discards & solver.no_better[says.distance]
        outs = jokers & -says.jokers_help
        for back in range(MAX_DEPTH):
            meld = solver.melds[unsigned(node.melds >> 8 * back & 0xFF)]
            outs |= meld.joining[says.growth[meld.role]]
        credit(solver.found[JOINING], solver.cards, discards, outs, 0)
        if has_singles:
            starters = node.once & (~jokers & -says.natural_starts | ~JOKER & -says.wild_starts)
            row = solver.found[unsigned(says.single_growth + OR_SET * says.single_sets)]
            credit(row, solver.cards, discards, starters, ~node.twice)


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
