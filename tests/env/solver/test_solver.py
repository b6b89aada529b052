"""The solver against stored cases, hands from the rules, and brute force."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference import melds, solver
from rummy_env import Rules
from rummy_env.analysis import analyze, rank_discards
from rummy_env.cards import RANKS
from rummy_env.text.typed_cards import parse_cards
from support import SAMPLES
from support.hands import hands

CASES = SAMPLES / "hands.jsonl"
SCORINGS = ("one_pure", "two_sequences", "two_or_nothing")
NO_CAP = 1000


def examples(count):
    return settings(max_examples=count, deadline=None, derandomize=True, database=None)


def check_arrangement(hand, cards, wild, scoring):
    """The groups are melds that this scoring frees, and the other cards cost the points."""
    grouped = [card for group in hand.groups for card in group]
    assert Counter([*grouped, *hand.ungrouped]) == Counter(cards)
    assert all(melds.is_meld(group, wild) for group in hand.groups)
    assert hand.points == sum(melds.value(card, wild) for card in hand.ungrouped)
    sequences = sum(melds.is_sequence(group, wild) for group in hand.groups)
    if hand.groups:
        assert any(melds.is_pure_sequence(group) for group in hand.groups)
    if scoring == "two_or_nothing":
        assert sequences >= 2 or not hand.groups
    if scoring == "two_sequences" and sequences < 2:
        assert len(hand.groups) <= 1
    if hand.valid:
        assert not hand.ungrouped
        assert sequences >= 2


def test_every_stored_case():
    cases = [json.loads(line) for line in CASES.read_text().splitlines()]
    assert len(cases) == 500
    for case in cases:
        for scoring, key in zip(SCORINGS[:2], ("points", "points_two_sequences"), strict=True):
            hand = analyze(case["hand"], case["wild"], scoring)
            found = (hand.valid, hand.points, hand.distance)
            assert found == (case["valid"], case[key], case["distance"]), case


@examples(500)
@given(hands(), st.sampled_from(SCORINGS))
def test_validity_points_and_arrangement_agree_with_brute_force(drawn, scoring):
    cards, wild = drawn
    hand = analyze(cards, RANKS[wild], scoring, NO_CAP)
    assert hand.valid == solver.is_valid(cards, wild)
    assert hand.points == solver.points(cards, wild, scoring)
    assert hand.pure == bool(solver.pure_sequences(cards))
    check_arrangement(hand, cards, wild, scoring)


@examples(300)
@given(hands())
def test_distance_agrees_with_brute_force(drawn):
    cards, wild = drawn
    assert analyze(cards, RANKS[wild]).distance == solver.distance(cards, wild)


@examples(50)
@given(hands())
def test_outs_agree_with_brute_force(drawn):
    cards, wild = drawn
    assert list(analyze(cards, RANKS[wild]).outs) == solver.outs(cards, wild)


@examples(200)
@given(hands(), st.permutations(range(4)), st.permutations(range(13)))
def test_renaming_suits_and_reordering_cards_changes_nothing(drawn, suits, order):
    cards, wild = drawn
    renamed = [suits[card // 13] * 13 + card % 13 for card in range(52)] + [52]
    before = analyze(cards, RANKS[wild])
    after = analyze([renamed[cards[place]] for place in order], RANKS[wild])
    assert (after.points, after.distance) == (before.points, before.distance)
    assert set(after.outs) == {renamed[card] for card in before.outs}


@examples(100)
@given(hands(14), st.sampled_from(SCORINGS))
def test_ranked_discards_describe_the_hand_that_each_leaves(drawn, scoring):
    cards, wild = drawn
    ranked = rank_discards(Rules(scoring=scoring), cards, RANKS[wild])
    assert sorted(card for card, _ in ranked) == sorted(set(cards))
    assert ranked[0][1].distance == min(hand.distance for _, hand in ranked)
    for card, hand in ranked:
        left = analyze(solver.remove(cards, [card]), RANKS[wild], scoring)
        assert (hand.points, hand.distance, hand.outs) == (left.points, left.distance, left.outs)


@pytest.mark.parametrize(
    ("why", "cards", "valid"),
    [
        ("3+3+3+4", "2S 3S 4S 9H 10H JH 5D 5C 5H KS KH KD KC", True),
        ("4+4+5", "2S 3S 4S 5S KS KH KD KC 8H 9H 10H JH QH", True),
        ("3+5+5", "KS KH KD 2S 3S 4S 5S 6S 8H 9H 10H JH QH", True),
        ("a run of six is two sequences", "AS 2S 3S 4S 5S 6S 9S 9H 9D KS KH KD KC", True),
        ("a whole suit", "AS 2S 3S 4S 5S 6S 7S 8S 9S 10S JS QS KS", True),
        ("an ace at each end", "AS 2S 3S QS KS AS 5D 5C 5H 9S 9H 9D 9C", True),
        ("a wild card in its own place is pure", "6S 7S 8S 2H JK 4H 5D 5C 5H KS KH KD KC", True),
        ("one card and two jokers", "2S 3S 4S 9H JK 7D 5D 5C 5H KS KH KD KC", True),
        ("three jokers", "2S 3S 4S JK 7H 7D 5D 5C 5H KS KH KD KC", True),
        ("no turning the corner", "KS AS 2S 9H 10H JH 3D 4D 5D 6S 6H 6D 6C", False),
        ("a wild card out of place is impure", "6S 7H 8S 2H JK 4H 5D 5C 5H KS KH KD KC", False),
        ("only one sequence", "2S 3S 4S 9S 9H 9D 5D 5C 5H KS KH KD KC", False),
        ("no suit twice in a set", "2S 3S 4S 9H 10H JH 5D 5D 5H KS KH KD KC", False),
        ("no set of five", "2S 3S 4S 5S 9H 10H JH QH KS KS KH KD KC", False),
        ("twins and a joker are no meld", "2S 3S 4S 9H 10H JH 5D 5D JK KS KH KD KC", False),
    ],
)
def test_validity_with_sevens_wild(why, cards, valid):
    hand = analyze(cards, "7")
    assert (hand.valid, hand.distance == 0) == (valid, valid), why
    assert bool(hand.outs) != valid


def test_the_scorings_differ_on_a_hand_with_one_sequence():
    cards = "4S 5S 6S KS KD KC KH 2H 2C 2D 9H 9D 9C"
    assert analyze(cards, "7", "one_pure").points == 0
    assert analyze(cards, "7", "two_sequences").points == 73
    assert not analyze(cards, "7").valid


def test_with_no_pure_sequence_every_card_counts_up_to_the_cap():
    cards = "AS AH AD KS KH KD 9S 9H 9D 2C JK 4C 7C"
    assert analyze(cards, "7", max_points=NO_CAP).points == 30 + 30 + 27 + 6
    assert analyze(cards, "7").points == 80
    assert analyze(cards, "7", max_points=25).points == 25


def test_the_farthest_hand_of_one_deck_is_at_distance_seven():
    assert analyze("AS 6S 10S 2H 5H 7H QH 3D 9D KD 4C 9C JC", "8").distance == 7


def test_a_card_is_an_out_even_when_the_hand_holds_both_copies():
    cards = "2S 3S 4S 4S 5S 6S 9H 10H JH QH 2S 3S KD"
    assert parse_cards("4S")[0] in analyze(cards, "8").outs


def test_the_wild_rank_may_be_named_by_the_cut_card():
    cards = "2S 3S 4S 9H AD JH 5D 5C 5H KS KH KD KC"
    assert [analyze(cards, wild).valid for wild in ("A", "AC", "JK", "8C")] == [True] * 3 + [False]


GOOD = "2S 3S 4S 9H 10H JH 5D 5C 5H KS KH KD KC"


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (("2S 3S 4S", "7"), "13"),
        ((GOOD + " AS", "7"), "13"),
        ((GOOD.replace("3S 4S", "2S 2S"), "7"), "2S"),
        ((GOOD.replace("3S", "1X"), "7"), "1X"),
        (([*range(12), 53], "7"), "53"),
        (([*range(12), -1], "7"), "-1"),
        (([*range(12), 12.5], "7"), "12.5"),
        (([*range(8), *[52] * 5], "7"), "JK|joker"),
        ((GOOD, "14"), "14"),
        ((GOOD, "7", "best"), "scoring"),
        ((GOOD, "7", "one_pure", 0), "max_points"),
    ],
)
def test_impossible_hands_are_refused_by_name(arguments, names):
    with pytest.raises(ValueError, match=names):
        analyze(*arguments)
