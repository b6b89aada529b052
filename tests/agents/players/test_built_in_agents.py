"""What holds for every built-in agent, and how the strong ones play."""

import hashlib
import pickle

import numpy as np
import pytest

from rummy_agents import load
from rummy_agents.loading.agents import BUILT_IN
from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, Rules, layout, parse_cards
from rummy_experiments import tournament
from support.positions import choice, dealt, rng, turns

NAMES = ["random", "minscore", "mindist", "expert", "search", "value", "ppo", "mindist:drop=thumb"]
NAMES += ["search-v0:rollouts=24", "ppo-v0"]
GAMES = [
    Rules(),
    Rules.preset("online", players=6),
    Rules(players=3, match="pool101", first_drop=None),
    Rules(players=4, match="deals2", jokers_per_deck=2, max_turns=3),
]
HOPELESS = "AS 6S 10S 2H 5H 8H QH 3D 9D KD 4C 9C JC"
NEARLY_VALID = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 8C 5D"


@pytest.mark.parametrize("rules", GAMES)
@pytest.mark.parametrize("name", NAMES)
def test_choices_are_legal_and_need_neither_hints_nor_hidden_cards(name, rules):
    agent = load(name)
    for step, (tables, turn) in enumerate(turns(rules, tables=4, steps=90, player="random")):
        if step % 3:
            continue
        actions = agent.act(turn.observation, turn.action_mask, rng())
        assert turn.action_mask[np.arange(4), actions].all()
        other = tables.fork(range(4), hidden_from=turn.seat, seed=step).observe()
        plain = other.observation[:, : layout.size(hints=False)]
        assert (agent.act(plain, other.action_mask, rng()) == actions).all()


@pytest.mark.parametrize("name", ["minscore", "mindist", "expert", "search", "ppo", "ppo-v0"])
def test_rows_are_treated_independently_also_after_pickling(name):
    *_, (_, turn) = turns(Rules(players=3), tables=30, steps=9)
    agent = pickle.loads(pickle.dumps(load(name)))
    singly = [
        agent.act(*row, rng()) for row in zip(turn.observation, turn.action_mask, strict=True)
    ]
    assert singly == list(load(name).act(turn.observation, turn.action_mask, rng()))


@pytest.mark.parametrize("name", NAMES)
def test_what_is_no_observation_is_refused(name):
    turn = dealt(HOPELESS)[1]
    edited = turn.observation.copy()
    layout.fields(edited)["hand"] = 2
    for observation, mask, message in (
        (turn.observation[:, :100], turn.action_mask, "items"),
        (turn.observation.astype(int), turn.action_mask, "int16"),
        (turn.observation + 0.3, turn.action_mask, "normalised"),
        (turn.observation, turn.action_mask[:, :56], "mask"),
        (turn.observation - 9, turn.action_mask, "outside"),
        (edited, turn.action_mask, "no deal"),
    ):
        with pytest.raises(ValueError, match=message):
            load(name).act(observation, mask, rng())


def test_search_refuses_cards_that_do_not_add_up():
    turn = dealt(HOPELESS)[1]
    layout.fields(turn.observation)["unseen"] = 4
    with pytest.raises(ValueError, match="add up"):
        choice(load("search"), turn)


@pytest.mark.parametrize("name", ["expert", "search", "value", "ppo", "search-v0", "ppo-v0"])
def test_strong_players_drop_a_hopeless_hand_and_play_a_good_one(name):
    six = Rules(players=6)
    assert choice(load(name), dealt(HOPELESS, six, open="QS")[1]) == DROP
    assert choice(load(f"{name}:drop=never"), dealt(HOPELESS, six, open="QS")[1]) != DROP
    assert choice(load(name), dealt(NEARLY_VALID, six, open="QS")[1]) == DRAW_CLOSED
    assert choice(load(name), dealt(NEARLY_VALID, six, open="2D")[1]) == TAKE_OPEN


def test_expert_does_not_take_the_drop_that_ends_its_pool():
    turn = dealt(HOPELESS, Rules(match="pool101"), standing=[85, 40], open="QS")[1]
    assert choice(load("expert"), turn) != DROP
    assert choice(load("expert:standing=blind"), turn) == DROP


@pytest.mark.parametrize(("taken", "safe"), [("JD", "QH"), ("JH", "QD")])
def test_expert_does_not_feed_the_next_player(taken, safe):
    hands = ["AS 2S 3S 4S 5S 6S 4C 5C 6C 8C 9C QD QH", "AC"]
    tables, _ = dealt(None, Rules(decks=2), hands=hands, first=1, open=taken, closed="10C")
    for action in (TAKE_OPEN, *parse_cards("AC"), DRAW_CLOSED):
        turn = tables.step([action])
    assert [choice(load("expert"), turn)] == parse_cards(safe)


def test_the_rule_of_thumb():
    thumb = load("mindist:drop=thumb")
    assert choice(thumb, dealt(HOPELESS)[1]) == DROP
    assert choice(thumb, dealt(NEARLY_VALID)[1]) != DROP
    tables, turn = dealt(HOPELESS.replace("AS", "JK"), closed="KS 2D QS 3S")
    choices = [choice(thumb, turn)]
    for card in parse_cards("KS 2D QS 3S"):
        tables.step([DRAW_CLOSED])
        turn = tables.step([card])
        choices += [choice(thumb, turn)] if turn.seat[0] == 0 else []
    assert [action == DROP for action in choices] == [False, False, True]


@pytest.mark.slow
def test_the_ladder_holds():
    pairs = tournament("ppo", "expert", "minscore", "mindist", "random", deals=600, table="pairs")
    wins = {(a, b): x - e for a, b, x, e in pairs.select(PAIR_COLUMNS).iter_rows()}
    for better in ("ppo", "expert"):
        assert wins[better, "minscore"] > 2 and wins[better, "mindist"] > 5
    assert wins["minscore", "mindist"] > 0 and wins["mindist", "random"] > 40


PAIR_COLUMNS = ["agent", "opponent", "head_to_head", "head_to_head_ci95"]
FROZEN = {
    "random-v0": "cb0427190d2cbb69",
    "minscore-v0": "b9038f7140f5cc33",
    "mindist-v0": "aedabc3d0c6b2dcc",
    "expert-v0": "9e8249d3494ffe41",
    "search-v0": "771860ebe56d0d49",
    "ppo-v0": "0f9d3d26ddd0ae19",
    "search-v1": "c7372424d4020130",
    "ppo-v1": "3f9159698c0467ff",
    "value-v1": "3f9159698c0467ff",
    "value-v2": "8149554932156c1c",
    "search-v2": "1441ce23ba79b919",
    "ppo-v2": "42ff07ebe9a35719",
}
# The rules that observations did not show when these agents were released.
LATER_GAMES = [
    Rules(flat_loss=True, deal_show=True),
    Rules(players=3, flat_without_pure=True, throw_back=True, match="pool101", max_points=200),
]
UNDER_LATER_RULES = {
    "expert-v0": "dcda2c11f3e7b10b",
    "search-v0": "47b491542eaf3500",
    "ppo-v0": "4b27d513866a8bd2",
    "ppo-v1": "e987f5eedf4926be",
    "search-v1": "30af7b327d2d7567",
    "minscore-v0:drop=thumb": "0bc801bfc6d0eb89",
    "minscore-v0:drop=fitted": "457f066f2cb91447",
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_frozen_name_plays_as_it_did_when_released(name):
    assert fingerprint(name) == FROZEN[name]


@pytest.mark.parametrize("name", UNDER_LATER_RULES)
def test_it_does_so_under_the_rules_that_it_was_never_shown(name):
    assert fingerprint(name, LATER_GAMES, "minscore") == UNDER_LATER_RULES[name]


def fingerprint(name, games=GAMES, player="mindist"):
    agent, digest = load(name + ":rollouts=24" * (name == "search-v0")), hashlib.sha256()
    for rules in games:
        for _, turn in turns(rules, tables=3 if games is GAMES else 12, steps=20, player=player):
            digest.update(bytes(agent.act(turn.observation, turn.action_mask, rng()).tolist()))
    return digest.hexdigest()[:16]
