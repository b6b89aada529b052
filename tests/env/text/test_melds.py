import random
from collections import Counter

import pytest

from reference import melds
from rummy_env.cards import format_cards
from rummy_env.text.melds import group_fault, name_group, spot_melds
from rummy_env.text.typed_cards import parse_cards, parse_wild

SEVENS = parse_wild("7")


def near_meld(rng, wild):
    """A run (perhaps round the corner) or a set, with some cards swapped for jokers or others."""
    first, size = rng.randrange(52), rng.choice([2, 3, 3, 4, 4, 5, 8, 13])
    if rng.random() < 0.6:
        cards = [first // 13 * 13 + (first + step) % 13 for step in range(size)]
    else:
        cards = [(first + 13 * step) % 52 for step in range(size)]
    for _ in range(rng.randrange(4)):
        swaps = [52, wild + 13 * rng.randrange(4), rng.randrange(52), cards[0]]
        cards[rng.randrange(size)] = rng.choice(swaps)
    return tuple(cards)


def test_groups_are_named_as_the_slow_model_names_them():
    rng, seen = random.Random(0), Counter()
    for _ in range(10_000):
        wild = rng.randrange(13)
        cards = near_meld(rng, wild)
        kinds = {
            "pure sequence": melds.is_pure_sequence(cards),
            "sequence": melds.is_sequence(cards, wild),
            "set": melds.is_set(cards, wild),
        }
        group = name_group(cards, wild)
        assert group.kind == next((kind for kind, holds in kinds.items() if holds), None)
        assert sorted(group.cards) == sorted(cards)
        assert (group_fault(cards, wild) is None) == (group.kind is not None)
        seen[group.kind] += 1
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("AS QS KS", "QS KS AS"), ("JK 4H 2H", "2H JK 4H"), ("AD 7C KD", "7C KD AD")],
)
def test_a_sequence_is_shown_with_each_card_in_its_place(typed, shown):
    assert format_cards(name_group(parse_cards(typed), SEVENS).cards) == shown


@pytest.mark.parametrize(
    ("cards", "fault"),
    [
        ("8S 8H", "at least 3"),
        ("8S 8S 8H", "no suit twice, and 8S"),
        ("8S 8H 8D 8C JK", "at most 4"),
        ("4S 5S 5S", "no card twice, and 5S"),
        ("KS AS 2S", "corner"),
        ("KS JK 2S", "corner"),
        ("4S 5S 6H", "neither a suit nor a rank"),
        ("2S 3S 5S", "lacks 4S"),
        ("JS AS JK", "lacks QS KS, and its jokers fill only 1"),
    ],
)
def test_a_group_that_is_no_meld_gets_the_reason(cards, fault):
    assert fault in group_fault(parse_cards(cards), SEVENS)


def test_melds_are_spotted_among_cards_that_count():
    found, rest = spot_melds(parse_cards("KS 2H KD 9C JK KC 4H"), SEVENS)
    assert [format_cards(group.cards) for group in found] == ["KS KC KD", "2H JK 4H"]
    assert format_cards(rest) == "9C"
