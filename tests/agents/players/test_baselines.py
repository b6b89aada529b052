"""The baselines against their descriptions, written out slowly."""

import numpy as np
import pytest

from rummy_agents import load
from rummy_env import (
    DECLARE,
    DRAW_CLOSED,
    DROP,
    TAKE_OPEN,
    Rules,
    analyze,
    format_cards,
    is_joker,
    parse_cards,
)
from support.positions import choice, dealt, rng, turns

GAMES = [
    Rules(),
    Rules.preset("online", players=4),
    Rules(mask_wrong_declarations=False, max_points=60),
]


def solved(cards, view):
    wild = format_cards([view.cut_card])
    return analyze(cards, wild, view.rules.scoring, view.rules.max_points)


def after_each_discard(cards, banned, view):
    return {
        card: solved(cards[:at] + cards[at + 1 :], view)
        for at, card in enumerate(cards)
        if card != banned
    }


def described_choices(name, view):
    measure = "points" if name == "minscore" else "distance"
    if DRAW_CLOSED in view.legal_actions:
        if TAKE_OPEN not in view.legal_actions:
            return {DRAW_CLOSED}
        hands = after_each_discard((*view.hand, view.open_card), view.open_card, view).values()
        gain = getattr(solved(view.hand, view), measure) - min(getattr(h, measure) for h in hands)
        if name == "minscore":
            takes = gain > 3 or any(hand.valid for hand in hands)
        else:
            takes = gain > 0 or is_joker(view.open_card, view.wild_rank)
        return {TAKE_OPEN if takes else DRAW_CLOSED}
    hands = after_each_discard(view.hand, view.taken_card, view)
    if any(hand.valid for hand in hands.values()):
        return {DECLARE}
    order = {
        card: (is_joker(card, view.wild_rank), getattr(hand, measure), -(card % 13 or 13))
        for card, hand in hands.items()
    }
    return {card for card in order if order[card] == min(order.values())}


@pytest.mark.parametrize("rules", GAMES)
@pytest.mark.parametrize("name", ["minscore", "mindist"])
def test_a_baseline_plays_as_described(name, rules):
    agent, made = load(name), set()
    for tables, turn in turns(rules, tables=6, steps=60, player=name):
        actions = agent.act(turn.observation, turn.action_mask, rng())
        for row, action in enumerate(actions):
            assert action in described_choices(name, tables.view(row))
        made.update(actions)
    assert {DRAW_CLOSED, TAKE_OPEN, DECLARE} <= made


@pytest.mark.parametrize("name", ["random", "minscore", "mindist", "expert", "search", "ppo"])
def test_where_declaring_is_always_offered_only_a_valid_hand_is_declared(name):
    rules = Rules(mask_wrong_declarations=False)
    hand = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 2D 8C"
    assert choice(load(name), dealt(hand, rules, drawn="KH")[1]) == DECLARE
    for seed in range(20):
        assert choice(load(name), dealt(hand, rules, drawn="5D")[1], seed) != DECLARE


def test_random_picks_evenly_among_draws_and_discards_and_never_drops():
    hand = "AS 6S 10S 2H 5H 8H QH 3D 9D KD 4C 9C JC"
    for drawn, expected in ((None, [DRAW_CLOSED, TAKE_OPEN]), ("KS", parse_cards(hand + " KS"))):
        turn = dealt(hand, drawn=drawn)[1]
        many = turn.observation.repeat(7000, 0), turn.action_mask.repeat(7000, 0)
        actions, counts = np.unique(load("random").act(*many, rng()), return_counts=True)
        assert sorted(expected) == list(actions) and DROP not in actions
        assert np.allclose(counts, counts.mean(), rtol=0.15)
