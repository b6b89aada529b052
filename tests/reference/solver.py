"""Validity, points, distance and outs, by trying every arrangement.

Each search tries every pure sequence. It then takes the first card left, and either leaves it out
or tries every group that it could be in. There are no bounds or heuristics, only a memory.
"""

from functools import lru_cache
from itertools import count
from math import inf

from reference import melds
from reference.melds import PRINTED_JOKER, is_joker, value

remembered = lru_cache(maxsize=200_000)
NO_WILD = None


def plain(cards, wild):
    """Outside the pure sequence one joker is as good as another, so all become printed ones."""
    return tuple(sorted(PRINTED_JOKER if is_joker(card, wild) else int(card) for card in cards))


def remove(cards, group):
    rest = list(cards)
    for card in group:
        rest.remove(card)
    return tuple(rest)


def subsets(cards):
    found = {()}
    for card in cards:
        found |= {(*part, card) for part in found}
    return found


@remembered
def shapes(group):
    """(cards missing, is a sequence) for the smallest sequence and set that hold the group."""
    kinds = [(melds.sequence_sizes(group, NO_WILD), True), (melds.set_sizes(group, NO_WILD), False)]
    return [(min(sizes) - len(group), sequence) for sizes, sequence in kinds if sizes]


@remembered
def groups_with_first(cards):
    """(other cards, cards missing, is a sequence) for every meld the first card could be in."""
    first, rest = cards[0], cards[1:]
    same_suit = [card for card in rest if card == PRINTED_JOKER or card // 13 == first // 13]
    same_rank = [card for card in rest if card == PRINTED_JOKER or card % 13 == first % 13]
    return [
        (remove(rest, others), missing, sequence)
        for others in subsets(same_suit) | subsets(same_rank)
        for missing, sequence in shapes((first, *others))
    ]


def pure_sequences(cards):
    held = set(cards)
    return [run for run in melds.RUNS if run <= held]


@remembered
def least_left_out(cards, needs_sequence):
    """The fewest points outside melds."""
    if not cards:
        return inf if needs_sequence else 0
    best = value(cards[0], NO_WILD) + least_left_out(cards[1:], needs_sequence)
    for rest, missing, sequence in groups_with_first(cards):
        if not missing:
            best = min(best, least_left_out(rest, needs_sequence and not sequence))
    return best


@remembered
def can_meld(cards, thrown, new, needs_sequence):
    """Whether throwing away so many cards and adding so many new ones leaves only melds.

    New cards that are left over make a sequence of their own, or lengthen the pure one.
    """
    if not cards:
        return thrown == 0 and (new >= 3 or not needs_sequence)
    if thrown and can_meld(cards[1:], thrown - 1, new, needs_sequence):
        return True
    return any(
        can_meld(rest, thrown, new - missing, needs_sequence and not sequence)
        for rest, missing, sequence in groups_with_first(cards)
        if missing <= new
    )


@remembered
def pure_starts(cards, wild):
    """(other cards, cards missing) for every part of a pure sequence, the empty part included."""
    starts = []
    for suit in range(4):
        for part in subsets(sorted({card for card in cards if card // 13 == suit})):
            missing = min(melds.pure_sequence_sizes(part)) - len(part)
            starts.append((plain(remove(cards, part), wild), missing))
    return starts


def can_become_valid(cards, wild, new):
    """Whether some 13 of these cards and `new` others, freely chosen, are valid."""
    thrown = len(cards) + new - 13
    return any(
        can_meld(rest, thrown, new - missing, True)
        for rest, missing in pure_starts(tuple(cards), wild)
        if missing <= new
    )


def is_valid(cards, wild):
    assert len(cards) == 13
    rests = [plain(remove(cards, run), wild) for run in pure_sequences(cards)]
    return any(can_meld(rest, 0, 0, True) for rest in rests)


def points(cards, wild, scoring="one_pure"):
    """What the hand scores, before any cap."""
    options = [sum(value(card, wild) for card in cards)]
    for run in pure_sequences(cards):
        rest = plain(remove(cards, run), wild)
        if scoring != "two_or_nothing":
            options.append(sum(value(card, wild) for card in rest))
        options.append(least_left_out(rest, scoring != "one_pure"))
    return min(options)


def distance(cards, wild):
    """The fewest cards to replace; for 14 cards, after the best discard."""
    return next(new for new in count() if can_become_valid(cards, wild, new))


def outs(cards, wild):
    now = distance(cards, wild)
    return [card for card in range(53) if now and can_become_valid((*cards, card), wild, now - 1)]
