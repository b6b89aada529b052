"""A discard's outs: the union of what distance_table.py gives for its optimal combinations.

    2S 3S JK | 9H 10H 7C | 5D 5C 5H | KS KH KD KC

This hand lacks only a pure sequence, and either pair may become it: the outs are AS 4S 8H JH.

`lane_outs` has a SIMD lane for each discard. Row FITS gathers outs. The other rows gather
singles, whose neighbours are outs too, and are worked out once, at the end.
"""

from rummy_env.jit import compiled, unsigned
from rummy_env.solver.bitboards import JOKER, lowest, rank_neighbours, suit_neighbours
from rummy_env.solver.distance_table import ENTRIES, GRADE_OF, SINGLE_GAPS
from rummy_env.solver.melds import ENTRY, LANES, MAX_DEPTH, NO_MELD, TWICE, Solver, tied_discards
from rummy_env.solver.simd import board_in, masked_clear, masked_or

# Rows 0 to 2: singles whose sequence may grow by so many places. 3 to 5: the same, or a set.
GROWTHS, SET_ROWS, FITS = 3, 3, 6


@compiled
def start_outs(solver: Solver) -> None:
    """Make NO_MELD a meld that no card fits."""
    padding = solver.melds[NO_MELD]
    padding.sequence_gaps = 0
    for growth in range(len(padding.fits)):
        padding.fits[growth] = 0


@compiled
def _list_optimal(solver: Solver) -> int:
    """List the candidates that still tie a bound, once for the naturals and once for the jokers."""
    jokers, found = solver.joker_lanes, 0
    for index in range(solver.candidate_count):
        node = solver.candidates[unsigned(index)]
        state, melds = node.state, node.melds
        discards = state & tied_discards(solver, GRADE_OF[unsigned(state >> ENTRY & LANES)])
        for kind in (~jokers, jokers):
            optimal = solver.optimal[unsigned(found)]
            optimal.state, optimal.melds, optimal.untried = state, melds, discards & kind
            found += discards & kind != 0
            state += 1 << ENTRY
    return found


@compiled
def add_outs(solver: Solver) -> None:
    """Add the candidates' outs, and forget them. The `stale` discards first lose their old outs."""
    for row in range(FITS + 1):
        masked_clear(solver.lane_outs[row], solver.stale)
    jokers, cards, found = solver.jokers, solver.lane_cards, _list_optimal(solver)
    solver.stale = solver.candidate_count = 0
    for index in range(found):
        node = solver.optimal[unsigned(index)]
        entry, discards = ENTRIES[unsigned(node.state >> ENTRY & LANES)], node.untried
        outs = jokers & -entry.jokers_help  # -1 is all ones, so `x & -flag` is x or 0
        for back in range(MAX_DEPTH):
            meld = solver.melds[unsigned(node.melds >> 8 * back & 0xFF)]
            outs |= meld.fits[entry.growth[meld.sequence_gaps]]
        masked_or(solver.lane_outs[FITS], discards, outs, cards, 0)
        if entry.natural_singles:
            singles = board_in(cards, node.state) & (~jokers | ~JOKER & -entry.wild_singles)
            row = solver.lane_outs[unsigned(entry.single_growth + SET_ROWS * entry.single_sets)]
            # The discard itself is no single, unless its twin stays.
            masked_or(row, discards, singles, cards, ~board_in(cards, node.state >> TWICE))


@compiled
def finish_outs(solver: Solver) -> None:
    """Set `outs`, from the cards gathered and the neighbours of the singles."""
    lane_outs, wanted = solver.lane_outs, solver.wanted
    while wanted:
        lane = unsigned(lowest(wanted))
        wanted &= wanted - 1
        outs, in_sets = lane_outs[FITS, lane], 0
        for growth in range(GROWTHS):
            singles = lane_outs[growth, lane] | lane_outs[SET_ROWS + growth, lane]
            outs |= suit_neighbours(singles, SINGLE_GAPS + growth)
            in_sets |= lane_outs[SET_ROWS + growth, lane]
        solver.outs[unsigned(lowest(solver.lane_cards[lane]))] = outs | rank_neighbours(in_sets)
