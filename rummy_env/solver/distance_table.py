"""The distance of one combination, and which cards lower it, as a lookup table.

A valid hand has 13 places. The combination's partial melds take their lengths, and every three
places still free take a single. Other deadwood must be swapped. Jokers fill any gap, except in
the pure sequence, whose gaps need a swap each. So, given two sequences (a single counts as one):

    distance = max(deadwood - singles, gaps of the sequence that has fewest)

    2S 3S 4S | 9H 10H _ | KS KH KD | 5H 2D 8D 6C JC

Here 4 places are free, so one of the 5 deadwood cards is a single: max(5 - 1, 0) = 4.
The formula needs only the combination's `Summary` and its deadwood, which index the table.
"""

from typing import NamedTuple

import numpy as np

from rummy_env.cards import HAND_SIZE
from rummy_env.jit import Array, Struct, slot

SINGLE_GAPS = 2  # a single card is two short of a sequence
INFEASIBLE = 15  # the distance of a combination with no room for two sequences
NOT_A_SEQUENCE = 4  # a set's `sequence_gaps`; a sequence has at most 3
NO_FIT = 3  # in place of a growth: no card that fits this meld is an out
ROW_BITS = 4
ROW_SIZE = 1 << ROW_BITS  # entries for each summary: one for each count of deadwood, from -1


class MeldType(NamedTuple):
    """All that the formula needs to know of a partial meld."""

    length: int
    gaps: int
    is_set: int


MELD_TYPES = [MeldType(length, gaps, 0) for length in (3, 4, 5) for gaps in range(length - 1)]
MELD_TYPES += [MeldType(3, 0, 1), MeldType(3, 1, 1), MeldType(4, 0, 1)]


class Summary(NamedTuple):
    """All that the formula needs to know of a combination's melds."""

    places: int = HAND_SIZE  # still free
    gaps: tuple[int, ...] = ()  # of its sequences, fewest first; only three can matter

    def with_meld(self, meld_type: MeldType) -> "Summary":
        gaps = self.gaps if meld_type.is_set else tuple(sorted((*self.gaps, meld_type.gaps)))[:3]
        return Summary(self.places - meld_type.length, gaps)

    @property
    def sequences(self) -> list[int]:
        """The gaps of each sequence, if every single starts one."""
        return [*self.gaps, *[SINGLE_GAPS] * (self.places // 3)]


class Entry(Struct):
    """A combination's distance and outs. A meld may grow into the 0 to 2 places no single takes."""

    distance: int = slot(np.uint8)
    jokers_help: int = slot(np.int8)  # every joker is an out
    natural_singles: int = slot(np.int8)  # so are the neighbours of any deadwood card
    wild_singles: int = slot(np.int8)  # and those of a wild card left over, played as itself
    single_growth: int = slot(np.uint8)  # how far a single's sequence may grow
    single_sets: int = slot(np.uint8)  # a single may start a set instead
    # How far a meld may grow, by its `sequence_gaps`. The last five only pad an entry to 16 bytes.
    growth: Array = slot(np.uint8, 10)


def _entry(summary: Summary, deadwood: int) -> tuple[int, ...]:
    """The fields of an `Entry`, for 13 cards of which so many are deadwood."""
    sequences = summary.sequences
    singles, spare = divmod(summary.places, 3)
    if len(sequences) < 2:
        return INFEASIBLE, 0, 0, 0, 0, 0, *[NO_FIT] * 10
    unplaced, pure_gaps = deadwood - singles, min(sequences)
    if unplaced <= pure_gaps:
        # The second term is the maximum, so an out must fill a gap of the pure sequence.
        growth = [0 if gaps == pure_gaps > 0 else NO_FIT for gaps in range(10)]
        singles_help = singles > 0 and pure_gaps == SINGLE_GAPS
        return pure_gaps, 0, singles_help, singles_help and unplaced < SINGLE_GAPS, 0, 0, *growth
    # The first term is the maximum, so a joker or a card that fits any meld is an out, as long as
    # some sequence keeps fewer gaps than `unplaced`. If just one has, its growth is limited: a
    # card that lengthens it by n places adds n - 1 gaps.
    is_only = sum(gaps < unplaced for gaps in sequences) == 1
    growth = [spare] * 10
    if is_only and unplaced - 1 < NOT_A_SEQUENCE:
        growth[unplaced - 1] = min(spare, 1)
    single_is_only = is_only and unplaced > SINGLE_GAPS
    single_growth = min(spare, unplaced - SINGLE_GAPS) if single_is_only else spare
    single_sets = len(sequences) > 2 and not single_is_only
    return unplaced, 1, singles > 0, 0, single_growth, single_sets, *growth


def _tabulate() -> tuple[Array, Array, Array]:
    summaries, numbers, transitions = [Summary()], {Summary(): 0}, []
    for summary in summaries:  # breadth first: the list grows as new ones are met
        row = [0] * 16
        for index, meld_type in enumerate(MELD_TYPES):
            if meld_type.length <= summary.places:
                child = summary.with_meld(meld_type)
                row[index] = numbers.setdefault(child, len(summaries))
                if row[index] == len(summaries):
                    summaries.append(child)
        transitions.append(row)
    free = [s.places if len(s.sequences) > 1 and s.places >= 3 else 0 for s in summaries]
    entries = [_entry(s, column - 1) for s in summaries for column in range(ROW_SIZE)]
    as_records = np.array(entries, np.uint8).view(Entry.dtype).ravel()
    return np.array(transitions, np.uint16) * ROW_SIZE, np.array(free, np.uint8), as_records


# Summaries are numbered, from 0 for no melds. ENTRIES is indexed by
# `summary * ROW_SIZE + deadwood + 1`, with the deadwood after the discard.
# NEXT_ROW[summary, meld type] adds a meld. FREE_PLACES[summary] is 0 where no more can help.
NEXT_ROW, FREE_PLACES, ENTRIES = _tabulate()
# A node's grade is its distance after a natural's discard, plus that after a joker's. A joker's
# discard keeps one more deadwood, so it has the next entry, and the same distance or one more.
GRADE_OF = ENTRIES["distance"][:-1] + ENTRIES["distance"][1:]
GRADES = 2 * INFEASIBLE + 2
