"""`Rules`: defaults, presets and bounds."""

import copy
import dataclasses
import json
import pickle
import re
from ast import literal_eval

import pytest

import rummy_env
from rummy_agents.training.recipe import Recipe
from rummy_env import Record, Tables, View
from rummy_env.rules import Rules
from support import ROOT

TEXTBOOK = {
    "players": 2,
    "decks": 1,
    "jokers_per_deck": 1,
    "first_drop": 20,
    "middle_drop": 40,
    "max_points": 80,
    "wrong_declaration": 80,
    "scoring": "one_pure",
    "take_open_joker": True,
    "deal_show": False,
    "min_points": 0,
    "mask_wrong_declarations": True,
    "max_turns": 50,
    "match": None,
    "max_deals": 100,
    "flat_loss": False,
    "flat_without_pure": False,
    "throw_back": False,
}


def test_the_defaults_are_the_textbook_game():
    assert Rules().to_dict() == TEXTBOOK


def test_the_online_preset():
    assert Rules.preset("online").to_dict() == TEXTBOOK | {
        "decks": 2,
        "scoring": "two_sequences",
        "take_open_joker": False,
        "deal_show": True,
        "min_points": 2,
    }
    assert Rules.preset("online", min_points=0, players=6).min_points == 0


@pytest.mark.parametrize(
    ("fields", "decks", "drops"),
    [
        ({"players": 3}, 2, (20, 40)),
        ({"decks": 2}, 2, (20, 40)),
        ({"match": "pool101"}, 1, (20, 40)),
        ({"match": "pool201"}, 1, (25, 50)),
        ({"match": "pool201", "first_drop": 20, "middle_drop": None}, 1, (20, None)),
        ({"match": "deals2"}, 1, (None, None)),
        ({"match": "deals2", "first_drop": 20}, 1, (20, None)),
        ({"match": "deals6", "players": 3}, 2, (20, 40)),
    ],
)
def test_decks_and_drops_follow_the_table_and_the_match_unless_given(fields, decks, drops):
    travelled = pickle.loads(pickle.dumps(copy.deepcopy(Rules())))
    for rules in (Rules(**fields), Rules().replace(**fields), travelled.replace(**fields)):
        assert (rules.decks, (rules.first_drop, rules.middle_drop)) == (decks, drops)
        assert Rules.from_dict(rules.to_dict()) == rules


def test_rules_are_frozen_and_hashable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Rules().players = 3
    assert len({Rules(), Rules(decks=1), Rules(decks=2)}) == 2


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("players", [1, 7, 2.0, "2", True, None]),
        ("decks", [0, 3, None]),
        ("jokers_per_deck", [-1, 3]),
        ("first_drop", [-1, 1001, 20.5, False]),
        ("middle_drop", [-1, 1001, "40"]),
        ("max_points", [0, 1001, float("nan")]),
        ("wrong_declaration", [-1, 1001, None]),
        ("scoring", ["pure", None, ["one_pure"]]),
        ("take_open_joker", ["false", None]),
        ("deal_show", ["no"]),
        ("mask_wrong_declarations", [None]),
        ("min_points", [-1, 81]),
        ("max_turns", [0, 101]),
        (
            "match",
            [
                "pool",
                "pool0",
                "pool10001",
                "deals",
                "deals0",
                "deals-1",
                "deals3\n",
                "deals10001",
                3,
            ],
        ),
        ("max_deals", [0, 10_001]),
    ],
)
def test_a_field_out_of_bounds_is_refused_by_name(field, values):
    for value in values:
        with pytest.raises(ValueError, match=field):
            Rules(**{field: value})


def test_one_deck_serves_only_two_players():
    with pytest.raises(ValueError, match="decks"):
        Rules(players=3, decks=1)


def test_a_misspelt_field_or_preset_gets_the_nearest_name():
    with pytest.raises(ValueError, match="first_drop"):
        Rules.from_dict({"frist_drop": 25})
    with pytest.raises(ValueError, match="online"):
        Rules.preset("onlin")


def test_the_documented_defaults_and_preset_are_the_real_ones():
    page = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    table = page.partition("## Fields of `Rules`")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| `(.+?)` \|(?: `(.+?)`)? \|", table, re.MULTILINE)
    assert {name: literal_eval(default) for name, default, _ in rows} == Rules().to_dict()
    online = {name: literal_eval(changed or default) for name, default, changed in rows}
    assert online == Rules.preset("online").to_dict()


@pytest.mark.parametrize(
    "start", [Rules(), Rules(players=4), Rules(match="pool201"), Rules.preset("online", players=3)]
)
@pytest.mark.parametrize(
    "changes", [{"match": "pool201"}, {"players": 4}, {"players": 2}, {"match": None}]
)
def test_equal_rules_behave_alike(start, changes):
    assert Rules.from_dict(start.to_dict()).replace(**changes) == start.replace(**changes)


@pytest.mark.filterwarnings("error")
def test_defaults_follow_a_change_and_house_rules_stay():
    stored = Rules.from_dict(Rules().to_dict())
    assert (stored.replace(match="pool201").first_drop, stored.replace(players=4).decks) == (25, 2)
    with pytest.warns(UserWarning, match=r"first_drop=20 was the default.*now 25"):
        assert Rules(first_drop=20).replace(match="pool201") == Rules(match="pool201")
    assert Rules(first_drop=15).replace(match="pool201").first_drop == 15
    assert Rules.preset("online", players=4).replace(players=2) == Rules.preset("online")


def test_rules_are_read_alike_wherever_they_are_given(tmp_path):
    online, typed = (
        Rules.preset("online", middle_drop=None),
        {"Preset": "ONLINE", "middle-drop": "null"},
    )
    (tmp_path / "rules.toml").write_text('preset = "ONLINE"\nmiddle_drop = "null"\n')
    for given in (typed, tmp_path / "rules.toml"):
        assert (
            rummy_env.env(given).rules
            == Tables(1, given).rules()
            == Record(given, 0).rules
            == online
        )
    assert rummy_env.env("Online", middle_drop="none").rules == online
    assert Recipe(games=[typed]).rules_by_table()[0] == online
    assert Rules(match="Pool101", scoring="One Pure") == Rules(match="pool101")

    env = rummy_env.env("online")
    env.reset(seed=0)
    env.step(rummy_env.DRAW_CLOSED)
    assert Record.from_dict(env.record().to_dict() | {"rules": "online"}) == env.record()
    view = env.view(env.agent_selection)
    shouted = json.loads(
        view.to_json().replace('"draw"', '"DRAW"').replace('"discard"', '"DISCARD"')
    )
    assert View.from_dict(shouted | {"rules": "ONLINE"}) == view
    with pytest.raises(ValueError, match="preset must be"):
        rummy_env.env(preset="")
    with pytest.raises(ValueError, match="preset must be"):  # stored data names no other file
        View.from_dict(shouted | {"rules": str(tmp_path / "rules.toml")})
