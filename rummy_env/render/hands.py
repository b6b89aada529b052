"""A hand sorted into groups, as a player would hold it."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from rummy_env.analysis import Hand, analyze_under, rank_discards
from rummy_env.cards import HAND_SIZE, RANKS
from rummy_env.rules import Rules
from rummy_env.text.melds import MELD_KINDS, PURE_SEQUENCE, name_group, spot_melds


class Fan(NamedTuple):
    """Cards held together. `kind` names their meld; `free` says that they cost no points."""

    cards: tuple[int, ...]
    kind: str | None
    free: bool

    @property
    def label(self) -> str:
        """A word to fit under three cards, in brackets if they still count."""
        word = "pure" if self.kind == PURE_SEQUENCE else self.kind or ""
        return f"({word})" if word and not self.free else word


class HeldHand(NamedTuple):
    """A hand in groups. With 14 cards, both figures are those that one discard would leave."""

    fans: tuple[Fan, ...]
    distance: int
    points: int


def fans_of(hand: Hand, extra: tuple[int, ...] = ()) -> tuple[Fan, ...]:
    """The free melds, then the melds that still count, then the loose cards and `extra`."""
    free = sorted(
        (name_group(group, hand.wild_rank) for group in hand.groups),
        key=lambda group: (MELD_KINDS.index(group.kind), group.cards),
    )
    counting, loose = spot_melds([*hand.ungrouped, *extra], hand.wild_rank)
    return (
        *(Fan(*group, free=True) for group in free),
        *(Fan(*group, free=False) for group in counting),
        *([Fan(loose, None, free=False)] if loose else []),
    )


@lru_cache(maxsize=1024)
def hold(cards: tuple[int, ...], wild_rank: int, rules: Rules, kept: int | None = None) -> HeldHand:
    """Group 13 or 14 cards. `kept` was just taken from the open deck, and cannot be discarded."""
    wild = RANKS[wild_rank]
    if len(cards) == HAND_SIZE:
        choices = [analyze_under(rules, cards, wild)]
    else:
        choices = [after for card, after in rank_discards(rules, cards, wild) if card != kept]
    # By points first, since the discard that is best for distance may break up a meld.
    hand = min(choices, key=lambda after: (not after.valid, not after.pure, after.points))
    extra = tuple((Counter(cards) - Counter(hand.cards)).elements())
    return HeldHand(fans_of(hand, extra), hand.distance, hand.points)
