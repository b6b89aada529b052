"""What a combination of partial melds is worth, worked out once for every kind of combination.

Aim 13 cards at a valid hand by laying out disjoint partial melds within 13 places, and start a
further meld from a single card in each three places that remain. Jokers fill gaps anywhere but
in the pure sequence. The cards to replace are then

    max(cards left loose, gaps in the sequence that has fewest)

provided that there are two sequences. That, and which sorts of card would lower it, depend only
on the combination's `Profile` and on how many cards it leaves over. Searches look both up.
"""

from typing import NamedTuple

import numpy as np

from rummy_env.cards import HAND_SIZE
from rummy_env.jit import Array, Struct, slot

SINGLE_GAPS = 2  # a single card is two short of a sequence
NO_SEQUENCE = 14  # the gaps of a sequence that is not there
HOPELESS = 15  # the distance of a combination with no room for two sequences
SET_ROLE = 4  # a sequence's role is its number of gaps
NO_USE = 3  # in place of a growth: no card that joins this meld helps
LEFT_OVER = 16  # a bound on the cards that a combination leaves over


class Form(NamedTuple):
    """All that a profile needs to know of a meld."""

    length: int
    gaps: int
    is_set: int


FORMS = [Form(length, gaps, 0) for length in (3, 4, 5) for gaps in range(length - 1)]
FORMS += [Form(3, 0, 1), Form(3, 1, 1), Form(4, 0, 1)]


class Profile(NamedTuple):
    slots: int = HAND_SIZE  # places left among the 13
    gaps: tuple[int, ...] = ()  # of its sequences, fewest first; only three can matter

    def with_meld(self, form: Form) -> "Profile":
        gaps = self.gaps if form.is_set else tuple(sorted((*self.gaps, form.gaps)))[:3]
        return Profile(self.slots - form.length, gaps)

    @property
    def sequences(self) -> list[int]:
        """The gaps of each sequence, if every single card starts one."""
        return [*self.gaps, *[SINGLE_GAPS] * (self.slots // 3)]


class Verdict(Struct):
    """A combination's distance, and the cards that bring it closer."""

    distance: int = slot(np.uint8)
    jokers_help: int = slot(np.int8)
    natural_starts: int = slot(np.int8)  # a card left over helps its neighbours to be outs
    wild_starts: int = slot(np.int8)  # even a wild one
    single_growth: int = slot(np.uint8)  # places that a sequence from that card may grow by
    single_sets: int = slot(np.uint8)  # it may start a set instead
    growth: Array = slot(np.uint8, 10)  # by role: places that a meld may grow by, or NO_USE


def _verdict(profile: Profile, left_over: int) -> tuple[int, ...]:
    """The fields of a `Verdict`, when `left_over` of the 13 cards are neither melded nor jokers."""
    sequences = profile.sequences
    singles, spare = divmod(profile.slots, 3)
    if len(sequences) < 2:
        return HOPELESS, 0, 0, 0, 0, 0, *[NO_USE] * 10
    loose, pure_gaps = left_over - singles, min(sequences)
    if loose <= pure_gaps:
        # Only the pure sequence holds the hand back, so only a card that fills it helps.
        growth = [0 if role == pure_gaps > 0 else NO_USE for role in range(10)]
        starts = singles > 0 and pure_gaps == SINGLE_GAPS
        return pure_gaps, 0, starts, starts and loose < SINGLE_GAPS, 0, 0, *growth
    # Too many cards are loose, so a card that joins any meld helps, and so does any joker. But the
    # last sequence that can be the pure one must stay a sequence, and gain no gap too many.
    is_last = sum(gaps < loose for gaps in sequences) == 1
    growth = [spare] * 10
    if is_last and loose - 1 < SET_ROLE:
        growth[loose - 1] = min(spare, 1)
    single_is_last = is_last and loose > SINGLE_GAPS
    single_growth = min(spare, loose - SINGLE_GAPS) if single_is_last else spare
    single_sets = len(sequences) > 2 and not single_is_last
    return loose, 1, singles > 0, 0, single_growth, single_sets, *growth


def _tabulate() -> tuple[Array, Array, Array]:
    profiles, numbers, following = [Profile()], {Profile(): 0}, []
    for profile in profiles:  # grows as new ones are met
        row = [0] * 16
        for index, form in enumerate(FORMS):
            if form.length <= profile.slots:
                child = profile.with_meld(form)
                row[index] = numbers.setdefault(child, len(profiles))
                if row[index] == len(profiles):
                    profiles.append(child)
        following.append(row)
    room = [p.slots if len(p.sequences) > 1 and p.slots >= 3 else 0 for p in profiles]
    verdicts = [_verdict(p, left - 1) for p in profiles for left in range(LEFT_OVER)]
    as_records = np.array(verdicts, np.uint8).view(Verdict.dtype).ravel()
    return np.array(following, np.uint16), np.array(room, np.uint8), as_records


# By a profile's number, the empty one being 0: the profile after one more meld, by its form;
# the places worth filling; and the verdicts, at `profile * LEFT_OVER + cards left over + 1`.
WITH_MELD, ROOM, VERDICTS = _tabulate()
DISTANCE_OF = VERDICTS["distance"].copy()
