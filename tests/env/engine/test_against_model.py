"""The engine agrees with the slow model after every move, and play reaches the hard cases."""

import random
from collections import Counter

import pytest

from reference.deal import full_pack
from rummy_env import Rules
from support.hands import awkward_hand
from support.play import any_match, any_rules
from support.referee import referee_episodes
from support.table import COSTS_25

SIZES = range(2, 7)


def assert_met(met, *situations):
    assert not [situation for situation in situations if not met[situation]], met


@pytest.mark.parametrize("players", SIZES)
def test_single_deals_under_any_rules_and_every_reward(players):
    rng, met = random.Random(players), Counter()
    for reward in ("settlement", "penalty", "win"):
        met += referee_episodes(rng, [any_rules(rng, players) for _ in range(20)], reward)
    assert_met(met, "declared", "last_player", "showdown", "wrong_declaration", "forfeit")
    assert_met(met, "drop", "forbidden drop", "barred joker", "observations")
    if players > 2:
        assert_met(met, "empty open deck")


@pytest.mark.parametrize("players", [2, 5])
def test_the_house_rules_of_real_servers(players):
    rng = random.Random(players)
    loose = {"throw_back": True, "scoring": "two_or_nothing", "max_points": 200}
    rules = [any_rules(rng, players, **loose, flat_loss=True) for _ in range(8)]
    rules += [any_rules(rng, players, max_turns=2, match=f"pool{n}") for n in (1, 61, 301)]
    assert_met(referee_episodes(rng, rules), "flat", "matches")
    rules = [any_rules(rng, players, **loose, flat_without_pure=True) for _ in range(30)]
    assert_met(referee_episodes(rng, rules), "flat")
    rules = [Rules(players=players, throw_back=True, first_drop=None, middle_drop=None)] * 4
    assert_met(referee_episodes(rng, rules, skills=[0]), "thrown back")


def test_long_deals_go_through_reshuffles():
    rng = random.Random(0)
    rules = [Rules(), Rules(jokers_per_deck=0), Rules.preset("online", players=6, max_turns=25)]
    rules += [Rules(players=players, max_turns=30, jokers_per_deck=2) for players in (3, 4, 5, 6)]
    no_drops = [each.replace(first_drop=None, middle_drop=None) for each in rules]
    met = referee_episodes(rng, no_drops, skills=[0])
    assert met["reshuffle"] >= 10
    assert_met(met, "barred twin")


def test_deals_that_start_close_to_a_win():
    rng, met = random.Random(0), Counter()
    for players in [*SIZES] * 6:
        rules, wild = any_rules(rng, players, max_turns=rng.choice([1, 3])), rng.randrange(13)
        pack = full_pack(rules) - Counter([wild])
        hands = [awkward_hand(rng, wild, 13, pack, rng.randrange(3)) for _ in range(players)]
        met += referee_episodes(rng, [rules] * 3, deal={"hands": hands, "cut": wild})
    assert_met(met, "declared", "deal show", "tied showdown", "wrong_declaration")


@pytest.mark.parametrize("players", SIZES)
def test_matches_under_any_rules(players):
    rng = random.Random(players)
    rules = [any_match(rng, players) for _ in range(30)]
    level = {"players": players, "max_turns": 1, "max_points": 1, "first_drop": 0}
    rules += [Rules(match="deals2", **level)] * 10
    met = referee_episodes(rng, rules)
    assert met["matches"] == len(rules)
    assert_met(met, "tie-break", "shared match", "pool at max_deals")
    if players > 2:
        assert_met(met, "several out of a pool", "eliminated in mid-deal", "tie-break without some")


@pytest.mark.parametrize(
    ("match", "scores", "deals_played"),
    [
        ("pool101", [85, 100], 4),
        ("pool101", [120, 90, 0], 2),
        ("pool201", [200, 250, 150, 201, 199, 176], 99),
        ("deals3", [-30, 30], 2),
        ("deals2", [12.5, 12.5, -25], 2),
        ("deals2", [10, -30, 10, 10], 4),
        ("deals3", [0.5, 0.5, -1, 0, 0], 1),
    ],
)
def test_matches_from_a_standing(match, scores, deals_played):
    rules = [Rules(players=len(scores), match=match, max_turns=1)] * 8
    standing = {"scores": scores, "deals_played": deals_played}
    assert referee_episodes(random.Random(0), rules, standing=standing)["matches"] == 8


def test_matches_in_which_a_tied_showdown_splits_the_chips():
    rules = [Rules(players=3, match="deals2", max_turns=1, first_drop=25, max_points=37)] * 20
    deal = {"hands": [COSTS_25, COSTS_25], "cut": "7D"}
    met = referee_episodes(random.Random(0), rules, deal=deal)
    assert_met(met, "tied showdown", "fractional chips")
