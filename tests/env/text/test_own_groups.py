"""Judging a player's groups is a second form of the rules, so it is held to the solver."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_env import Rules, analyze
from rummy_env.cards import RANKS
from rummy_env.rules import SCORINGS
from rummy_env.text import judge_groups
from support.hands import hands

SEEDED = settings(max_examples=600, deadline=None, derandomize=True)


def solved(cards, wild, scoring):
    rules = Rules(scoring=scoring, max_points=200)
    return analyze(cards, RANKS[wild], scoring, 200), rules


@SEEDED
@given(hands(), st.sampled_from(SCORINGS))
def test_the_solvers_own_grouping_gets_the_solvers_verdict(hand, scoring):
    best, rules = solved(*hand, scoring)
    judged = judge_groups([*best.groups, *([card] for card in best.ungrouped)], hand[1], rules)
    assert (judged.points, judged.fault is None) == (best.points, best.valid)


@SEEDED
@given(hands(), st.sampled_from(SCORINGS), st.sets(st.integers(1, 12), max_size=4), st.booleans())
def test_no_grouping_beats_the_solver(hand, scoring, cuts, as_solved):
    best, rules = solved(*hand, scoring)
    cards = [card for group in (*best.groups, best.ungrouped) for card in group]
    cards, edges = cards if as_solved else hand[0], sorted({0, 13, *cuts})
    judged = judge_groups([cards[a:b] for a, b in pairwise(edges)], hand[1], rules)
    assert judged.points >= best.points
    assert best.valid or judged.fault is not None
