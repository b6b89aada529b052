"""The worked hands in the solver's docstrings give the answers stated there."""

import re

from rummy_env import Rules, analyze, format_cards, parse_cards
from rummy_env.analysis import rank_discards
from rummy_env.solver import distance, distance_table, outs, points

WILD = "7"


def worked_hand(module):
    """The cards on the docstring's one line of melds."""
    (line,) = (line for line in module.__doc__.splitlines() if " | " in line)
    return re.sub("[|_]", "", line)


def test_a_single_spares_one_deadwood_card_its_swap():
    assert analyze(worked_hand(distance_table), WILD).distance == 4


def test_the_cards_left_over_are_the_best_discards_and_the_rest_are_one_worse():
    after = {
        card: hand.distance for card, hand in rank_discards(Rules(), worked_hand(distance), WILD)
    }
    assert [after.pop(card) for card in parse_cards("2C 8D")] == [1, 1]
    assert set(after.values()) == {2}


def test_only_the_cards_that_make_a_pure_sequence_are_outs():
    assert format_cards(analyze(worked_hand(outs), WILD).outs) == "AS 4S 8H JH"


def test_two_spare_jokers_meld_the_highest_card():
    hand = analyze(worked_hand(points), WILD)
    assert hand.points == 19
    assert set(hand.ungrouped) == set(parse_cards("8C 5H 4C 2D"))
