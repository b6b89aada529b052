"""The slow model is itself checked, against cases that were solved in other ways."""

import json

import pytest

from reference import melds, solver
from rummy_env.cards import RANKS
from rummy_env.text.typed_cards import parse_cards
from support import SAMPLES

CASES = SAMPLES / "hands.jsonl"


def test_brute_force_agrees_with_the_stored_cases():
    for case in map(json.loads, CASES.read_text().splitlines()[::5]):
        cards, wild = parse_cards(case["hand"]), RANKS.index(case["wild"])
        assert solver.is_valid(cards, wild) == case["valid"]
        assert min(solver.points(cards, wild), 80) == case["points"]
        assert min(solver.points(cards, wild, "two_sequences"), 80) == case["points_two_sequences"]
        assert solver.distance(cards, wild) == case["distance"]


@pytest.mark.parametrize(
    ("text", "pure", "sequence", "is_set"),
    [
        ("AS 2S 3S", True, True, False),
        ("QS KS AS", True, True, False),
        ("KS AS 2S", False, False, False),
        ("KS JK 2S", False, False, False),
        ("6S 7S 8S", True, True, False),
        ("6S 7H 8S", False, True, False),
        ("4S JK JK", False, True, True),
        ("7S 7H JK", False, True, True),
        ("4S 4H 4D 4C", False, False, True),
        ("4S 4H 4D 4C JK", False, False, False),
        ("4S 4S 4H", False, False, False),
        ("4S 4S JK", False, False, False),
        ("4S 5S", False, False, False),
    ],
)
def test_melds_with_sevens_wild(text, pure, sequence, is_set):
    cards, sevens = parse_cards(text), RANKS.index("7")
    assert melds.is_pure_sequence(cards) == pure
    assert melds.is_sequence(cards, sevens) == sequence
    assert melds.is_set(cards, sevens) == is_set
