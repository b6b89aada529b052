"""A discard's outs: the union of what distance_table.py gives for its optimal combinations.

    2S 3S JK | 9H 10H 7C | 5D 5C 5H | KS KH KD KC

This hand lacks only a pure sequence, and either pair may become it: the outs are AS 4S 8H JH.

`lane_outs` has a SIMD lane for each discard. Row FITS gathers outs. The other rows gather
singles, whose neighbours are outs too, and are worked out once, at the end.
"""

from rummy_env.jit import compiled, unsigned
from rummy_env.solver.bitboards import JOKER, count, lowest, rank_neighbours, suit_neighbours
from rummy_env.solver.distance_table import ENTRIES, SINGLE_GAPS
from rummy_env.solver.melds import MAX_DEPTH, NO_MELD, Level, Solver
from rummy_env.solver.simd import CARD_LANES, masked_keep, masked_or

# Rows 0 to 2: singles whose sequence may grow by so many places. 3 to 5: the same, or a set.
GROWTHS, SET_ROWS, FITS = 3, 3, 6


@compiled
def start_outs(solver: Solver, wanted: int) -> None:
    """Give each discard a lane, and make NO_MELD a meld that no card fits."""
    padding = solver.melds[NO_MELD]
    padding.sequence_gaps = 0
    for growth in range(len(padding.fits)):
        padding.fits[growth] = 0
    for lane in range(CARD_LANES):
        solver.lane_discards[lane] = wanted & -wanted
        wanted &= wanted - 1


@compiled
def add_outs(solver: Solver, level: Level, improved: int, has_singles: bool) -> None:
    """Add the outs of a batch's candidates. The `improved` discards first lose their old ones."""
    if improved:
        for row in range(FITS + 1):
            masked_keep(solver.lane_outs[row], solver.lane_discards, ~improved)
    jokers = solver.jokers
    for index in range(solver.candidate_count):
        candidate = solver.candidates[unsigned(index)]
        node, entry = level.nodes[candidate.node], ENTRIES[candidate.entry]
        discards = candidate.discards & solver.bound_at_least[entry.distance]
        outs = jokers & -entry.jokers_help  # -1 is all ones, so `x & -flag` is x or 0
        for back in range(MAX_DEPTH):
            meld = solver.melds[unsigned(node.melds >> 8 * back & 0xFF)]
            outs |= meld.fits[entry.growth[meld.sequence_gaps]]
        masked_or(solver.lane_outs[FITS], solver.lane_discards, discards, outs, 0)
        if has_singles:
            singles = node.once & (~jokers & -entry.natural_singles | ~JOKER & -entry.wild_singles)
            row = solver.lane_outs[unsigned(entry.single_growth + SET_ROWS * entry.single_sets)]
            # The discard itself is no single, unless its twin stays.
            masked_or(row, solver.lane_discards, discards, singles, ~node.twice)


@compiled
def finish_outs(solver: Solver, wanted: int) -> None:
    """Set `outs`, from the cards gathered and the neighbours of the singles."""
    lane_outs = solver.lane_outs
    for lane in range(count(wanted)):
        outs, in_sets = lane_outs[FITS, lane], 0
        for growth in range(GROWTHS):
            singles = lane_outs[growth, lane] | lane_outs[SET_ROWS + growth, lane]
            outs |= suit_neighbours(singles, SINGLE_GAPS + growth)
            in_sets |= lane_outs[SET_ROWS + growth, lane]
        solver.outs[unsigned(lowest(solver.lane_discards[lane]))] = outs | rank_neighbours(in_sets)
