"""Judges a hand as its player grouped it, where the solver would find the best grouping.

So validity and scoring take a second form here, and a property test holds it to the solver.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rummy_env.cards import HAND_SIZE, card_points, format_cards
from rummy_env.rules import Rules
from rummy_env.text.melds import PURE_SEQUENCE, SEQUENCES, group_fault, name_group


@dataclass(frozen=True)
class OwnGroup:
    """One of the player's groups: the meld that it is, or its fault."""

    cards: tuple[int, ...]
    kind: str | None
    fault: str | None


@dataclass(frozen=True)
class OwnLayout:
    """The player's groups, judged as they lie."""

    groups: tuple[OwnGroup, ...]
    fault: str | None
    points: int


def _points(groups: Sequence[OwnGroup], wild_rank: int, rules: Rules) -> int:
    def value(some: Iterable[OwnGroup]) -> int:
        return sum(card_points(card, wild_rank) for group in some for card in group.cards)

    free = [group for group in groups if group.kind == PURE_SEQUENCE]
    has_pure = bool(free)
    if has_pure and (rules.scoring == "one_pure" or _count_sequences(groups) >= 2):
        free = [group for group in groups if group.kind]
    elif rules.scoring == "two_or_nothing":
        free = []
    if _fault(groups) and (rules.flat_loss or (rules.flat_without_pure and not has_pure)):
        return rules.max_points
    return min(value(groups) - value(free), rules.max_points)


def _count_sequences(groups: Sequence[OwnGroup]) -> int:
    # A run of six is two sequences.
    return sum(len(group.cards) // 3 for group in groups if group.kind in SEQUENCES)


def _fault(groups: Sequence[OwnGroup]) -> str | None:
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
    groups = [
        OwnGroup(tuple(cards), name_group(cards, wild_rank).kind, group_fault(cards, wild_rank))
        for cards in typed
    ]
    singles = [place for place, cards in enumerate(typed) if len(cards) == 1]
    held = list(groups)
    if singles and sum(map(len, typed)) > HAND_SIZE:
        groups[singles[-1]] = OwnGroup(held.pop(singles[-1]).cards, None, None)
    return OwnLayout(tuple(groups), _fault(groups), _points(held, wild_rank, rules))
