"""Groups of cards as a player lays them out: which meld each is, or why it is none.

The solver finds the best arrangement. This module names, orders and scores a given one. So
validity and scoring take a second form here, and a property test holds it to the solver.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from rummy_env.cards import ACE, HAND_SIZE, PRINTED_JOKER, card_points, format_cards, is_joker
from rummy_env.rules import Rules

PURE_SEQUENCE = "pure sequence"
SEQUENCE = "sequence"
SET = "set"
SEQUENCES = (PURE_SEQUENCE, SEQUENCE)
MELD_KINDS = (*SEQUENCES, SET)

_HIGH_ACE = _LONGEST_RUN = 13


class Group(NamedTuple):
    """Cards in the order to show them, and the kind of meld that they are, if any."""

    cards: tuple[int, ...]
    kind: str | None
    free: bool = False  # its cards cost no points
    fault: str | None = None  # why it is no meld, if a player laid it out as one

    @property
    def label(self) -> str:
        """A word to fit under three cards, in brackets if they still count."""
        word = "pure" if self.kind == PURE_SEQUENCE else self.kind or ""
        return f"({word})" if word and not self.free else word


def sort_cards(cards: Sequence[int], wild_rank: int) -> tuple[int, ...]:
    """By suit, with colours alternating, then by rank; jokers last."""
    suit_order = (0, 1, 3, 2, 4)
    return tuple(sorted(cards, key=lambda c: (is_joker(c, wild_rank), suit_order[c // 13], c)))


def _places(cards: Sequence[int]) -> list[int]:
    """Where each card stands in a run, with the ace at whichever end is nearer the rest."""
    low = [card % 13 for card in cards]
    high = [_HIGH_ACE if rank == ACE else rank for rank in low]
    return min(low, high, key=lambda places: max(places) - min(places))


def _as_run(fixed: Sequence[int], stand_ins: Sequence[int]) -> tuple[int, ...] | None:
    """The cards in the order of a sequence, with stand-ins in the gaps, if they make one."""
    size = len(fixed) + len(stand_ins)
    if not fixed:
        return tuple(stand_ins)
    if PRINTED_JOKER in fixed or len({card // 13 for card in fixed}) > 1:
        return None
    at = dict(zip(_places(fixed), fixed, strict=True))
    if len(at) < len(fixed) or max(at) - min(at) >= size or size > _LONGEST_RUN:
        return None
    start = min(min(at), _HIGH_ACE + 1 - size)
    spare = iter(stand_ins)
    return tuple(at[place] if place in at else next(spare) for place in range(start, start + size))


def name_group(cards: Sequence[int], wild_rank: int) -> Group:
    """The best kind of meld that these cards are: a pure sequence, a sequence, or a set."""
    ordered = sort_cards(cards, wild_rank)
    if len(cards) < 3:
        return Group(ordered, None)
    if run := _as_run(ordered, ()):
        return Group(run, PURE_SEQUENCE)
    plain = [card for card in ordered if not is_joker(card, wild_rank)]
    if run := _as_run(plain, ordered[len(plain) :]):
        return Group(run, SEQUENCE)
    one_rank = len({card % 13 for card in plain}) == 1
    if one_rank and len(set(plain)) == len(plain) and len(cards) <= 4:
        return Group(ordered, SET)
    return Group(ordered, None)


def group_fault(cards: Sequence[int], wild_rank: int) -> str | None:
    """Why these cards are no meld, or None if they are one."""
    if name_group(cards, wild_rank).kind:
        return None
    if len(cards) < 3:
        return "a meld needs at least 3 cards"
    plain = [card for card in cards if not is_joker(card, wild_rank)]
    one_rank = len({card % 13 for card in plain}) == 1
    if not one_rank and len({card // 13 for card in plain}) > 1:
        return "its cards share neither a suit nor a rank"
    if twins := [card for card, count in Counter(plain).items() if count > 1]:
        rule = "a set holds no suit twice" if one_rank else "a sequence holds no card twice"
        return f"{rule}, and {format_cards(twins[:1])} is repeated"
    if one_rank:
        return "a set has at most 4 cards"
    if len(cards) > _LONGEST_RUN:
        return f"a sequence has at most {_LONGEST_RUN} cards"
    if any(max((card - start) % 13 for card in plain) < len(cards) for start in plain):
        return "a sequence cannot turn the corner, as K A 2 does"
    places, suit = _places(plain), plain[0] // 13
    gaps = [suit * 13 + place for place in range(min(places), max(places)) if place not in places]
    jokers = len(cards) - len(plain)
    cover = f", and its jokers fill only {jokers} of those places" if jokers else ""
    return f"the sequence lacks {format_cards(gaps)}{cover}"


def spot_melds(cards: Sequence[int], wild_rank: int) -> tuple[list[Group], tuple[int, ...]]:
    """Melds that a player would put together among cards that count anyway, and the rest.

    This is for show, so it is greedy: the fewest jokers first, then the most points.
    """
    melds: list[Group] = []
    rest = list(cards)
    while True:
        plain = sorted(card for card in rest if not is_joker(card, wild_rank))
        jokers = [card for card in rest if is_joker(card, wild_rank)]
        families = [[card for card in plain if card % 13 == rank] for rank in range(13)]
        families += [[card for card in plain if card // 13 == suit] for suit in range(4)]
        found = [
            group
            for family in families
            for size in (2, 3, 4)
            for chosen in combinations(family, size)
            if (group := name_group([*chosen, *jokers][: max(size, 3)], wild_rank)).kind
        ]
        if not found:
            return melds, sort_cards(rest, wild_rank)
        best = max(
            found,
            key=lambda group: (
                not any(is_joker(card, wild_rank) for card in group.cards),
                sum(card_points(card, wild_rank) for card in group.cards),
            ),
        )
        melds.append(best)
        for card in best.cards:
            rest.remove(card)


class OwnLayout(NamedTuple):
    """The player's groups, judged as they lie."""

    groups: tuple[Group, ...]
    fault: str | None
    points: int

    @property
    def free(self) -> list[Group]:
        """The melds that cost nothing."""
        return [group for group in self.groups if group.free]


def _count_sequences(groups: Sequence[Group]) -> int:
    # A run of six is two sequences.
    return sum(len(group.cards) // 3 for group in groups if group.kind in SEQUENCES)


def _fault(groups: Sequence[Group]) -> str | None:
    faults = [
        f"group {place} ({format_cards(group.cards)}) is no meld: {group.fault}"
        for place, group in enumerate(groups, 1)
        if group.fault
    ]
    if faults:
        return "; ".join(faults)
    if not any(group.kind == PURE_SEQUENCE for group in groups):
        return "none of the groups is a pure sequence"
    if _count_sequences(groups) < 2:
        return "only one of the groups is a sequence"
    if sum(len(group.cards) for group in groups if group.kind) > HAND_SIZE:
        return "no card is set apart as the finish card"
    return None


def judge_groups(typed: list[list[int]], wild_rank: int, rules: Rules) -> OwnLayout:
    """Judge a hand as its player grouped it, where the solver would find the best grouping."""
    groups = [
        Group(tuple(cards), name_group(cards, wild_rank).kind, fault=group_fault(cards, wild_rank))
        for cards in typed
    ]
    singles = [place for place, cards in enumerate(typed) if len(cards) == 1]
    held = list(groups)
    if singles and sum(map(len, typed)) > HAND_SIZE:  # the last of them is the finish card
        groups[singles[-1]] = held.pop(singles[-1])._replace(fault=None)
    fault, pure = _fault(groups), [group for group in held if group.kind == PURE_SEQUENCE]
    free = [] if rules.scoring == "two_or_nothing" else pure
    if pure and (rules.scoring == "one_pure" or _count_sequences(held) >= 2):
        free = [group for group in held if group.kind]
    counting = (card for group in held if group not in free for card in group.cards)
    points = min(sum(card_points(card, wild_rank) for card in counting), rules.max_points)
    if fault and (rules.flat_loss or (rules.flat_without_pure and not pure)):
        points = rules.max_points
    return OwnLayout(tuple(group._replace(free=group in free) for group in groups), fault, points)
