"""Cards and melds, straight from the rules. A card is `suit * 13 + rank`; `wild` is a rank."""

from functools import lru_cache

PRINTED_JOKER = 52
ACE = 0
LADDER = (*range(13), ACE)  # The ace stands below the two and above the king.

# Every run of consecutive cards of one suit that fits in a hand, shortest first.
RUNS = [
    frozenset(suit * 13 + rank for rank in LADDER[start : start + length])
    for length in range(3, 14)
    for suit in range(4)
    for start in range(len(LADDER) - length + 1)
]


def is_joker(card, wild):
    return card == PRINTED_JOKER or card % 13 == wild


def value(card, wild):
    if is_joker(card, wild):
        return 0
    number = card % 13 + 1
    return number if 2 <= number <= 10 else 10


def without_jokers(cards, wild):
    return tuple(card for card in cards if not is_joker(card, wild))


@lru_cache(maxsize=100_000)
def run_lengths(cards):
    """The lengths of the runs in which each of these cards has a place of its own."""
    places = set(cards)
    if len(places) < len(cards):
        return frozenset()
    return frozenset(len(run) for run in RUNS if places <= run)


def pure_sequence_sizes(cards):
    """The sizes of the pure sequences that these cards are, or could be part of."""
    return run_lengths(tuple(cards))


def sequence_sizes(cards, wild):
    """The same for any sequence, where jokers fill whatever places are left."""
    return {size for size in run_lengths(without_jokers(cards, wild)) if size >= len(cards)}


def set_sizes(cards, wild):
    """The same for a set: one rank, and so no suit twice if no card is there twice."""
    plain = without_jokers(cards, wild)
    if len({card % 13 for card in plain}) > 1 or len(set(plain)) < len(plain):
        return set()
    return {size for size in (3, 4) if size >= len(cards)}


def is_pure_sequence(cards):
    return len(cards) in pure_sequence_sizes(cards)


def is_sequence(cards, wild):
    return len(cards) in sequence_sizes(cards, wild)


def is_set(cards, wild):
    return len(cards) in set_sizes(cards, wild)


def is_meld(cards, wild):
    return is_sequence(cards, wild) or is_set(cards, wild)
