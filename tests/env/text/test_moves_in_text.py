import dataclasses
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rummy_env
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, InputError, Tables, View, parse_cards
from rummy_env.cards import ACTION_NAMES

DEAL = {"seat": 0, "cut_card": "7D", "first_open": "8D", "first_seat": 0}
DREW = [[0, "draw", "KS"]]
TO_DRAW = View.from_dict(DEAL | {"hand": "AS 2S 4S 10H QH 5H 5D 5C AD AH 9C 7C JK"})
TO_DISCARD = View.from_dict(
    DEAL | {"hand": "AS 2S 4S 10H QH 5H 5D 5C AD AH 9C 7C JK KS", "events": DREW}
)
TO_DECLARE = View.from_dict(
    DEAL | {"hand": "2S 3S 4S 9H 10H JH 5D 5C 5H 2C 3C 4C 5S KS", "events": DREW}
)
RULES = [
    {},
    {"players": 5},
    {"players": 3, "match": "pool101"},
    {"match": "deals2", "max_turns": 30},
]


@pytest.mark.parametrize(
    ("reply", "card"),
    [
        ("I'll discard the 10 of hearts.", "10H"),
        ("I’ll discard the ten of hearts!", "10H"),
        ("DISCARD 10h", "10H"),
        ("**Discard: `10♥️`**", "10H"),
        ("10H", "10H"),
        ("the queen of hearts", "QH"),
        ("discard as", "AS"),
        ("Discard AS because it is high.", "AS"),
        ("I would discard AS as it is high.", "AS"),
        ("Discard KS as it is high.", "KS"),
        ("Discard KS, a high card.", "KS"),
        ("Throw away my king of spades", "KS"),
        ("Drop the KS.", "KS"),
        ("discard the joker", "JK"),
        ("The best discard is QH.", "QH"),
        ("I drew KS from the closed deck, so I discard QH.", "QH"),
        ("I draw closed and discard QH onto the discard pile", "QH"),
        ("I won't discard 5H, so I'll discard KS.", "KS"),
        ("Discard KS instead of discarding 5H.", "KS"),
        ("I could discard KS, but I will discard 9C.", "9C"),
        ("Should I discard AS? No. I discard 9C.", "9C"),
        ("Discard KS.\n\nLater I will discard QH.", "KS"),
        ("discard KS\ndiscard QH\n\nFinal answer:\ndiscard 9C", "9C"),
        ('{"reason": "to discard 5H is bad", "move": "discard KS"}', "KS"),
        ("<think>Discard AS. Discard 2S.</think><answer>discard KS</answer>", "KS"),
        (r"So \boxed{discard KS}", "KS"),
        ("1. Discard KS", "KS"),
    ],
)
def test_a_discard_is_read(reply, card):
    assert [TO_DISCARD.parse_move(reply)] == parse_cards(card)


@pytest.mark.parametrize(
    ("action", "replies"),
    [
        (
            DRAW_CLOSED,
            ["draw", "Draw a card.", "I take from the closed deck", "Pick from the stock"],
        ),
        (DRAW_CLOSED, ["I won't drop, I draw.", "Don't take the open card; draw closed."]),
        (DRAW_CLOSED, ["A drop costs 20, so I draw", "I draw closed as the open card is no use."]),
        (DRAW_CLOSED, ["closed deck", "The closed deck.", "Action: draw_closed"]),
        (TAKE_OPEN, ["take", "Draw from the discard pile", "draw open", "I pick up the 8♦."]),
        (TAKE_OPEN, ["Take the open card and discard QH", "Draw the eight of diamonds", "open"]),
        (TAKE_OPEN, ["I'll take the top card of the open deck.", "Take 8D rather than drop."]),
        (DROP, ["drop", "I DROP!", "This hand is poor, so I'll drop out.", "I'm dropping."]),
    ],
)
def test_a_draw_or_a_drop_is_read(action, replies):
    assert [TO_DRAW.parse_move(reply) for reply in replies] == [action] * len(replies)


def test_a_declaration_may_name_its_finish_card():
    for reply in ("Declare!", "I discard KS and declare.", "I'm declaring"):
        assert TO_DECLARE.parse_move(reply) == DECLARE
    assert TO_DECLARE.parse_move("I will not declare yet. Discard KS.") == parse_cards("KS")[0]


@pytest.mark.parametrize(
    ("view", "reply", "cause"),
    [
        (TO_DISCARD, "", "names no move"),
        (TO_DISCARD, "12", "names no move"),
        (TO_DISCARD, "Discard a spade.", "names no move"),
        (TO_DISCARD, "Discard as few points as possible.", "names no move"),
        (TO_DISCARD, "Do not discard KS.", "names no move"),
        (TO_DISCARD, "Discarding 5H would be a mistake.", "names no move"),
        (TO_DISCARD, "<think>discard KS", "names no move"),
        (TO_DISCARD, "Discard KS or QH.", "could mean discard KS or discard QH"),
        (TO_DISCARD, "- discard KS\n- discard QH", "could mean"),
        (TO_DISCARD, "discard 3D", "3D is not in its hand"),
        (TO_DISCARD, "declare", "no finish card"),
        (TO_DISCARD, "draw", "it has drawn"),
        (TO_DRAW, "Take the KS.", "names no move"),
        (TO_DRAW, "Drop the QH", "a turn starts with a draw"),
        (TO_DRAW, "draw or drop", "could mean"),
        (TO_DRAW, "Draw from the closed or the open deck", "could mean"),
        (TO_DRAW, "Dropping would be a mistake.", "names no move"),
        (TO_DRAW, None, "must be text"),
        (TO_DRAW, "draw " * 30_000, "too long"),
        (dataclasses.replace(TO_DRAW, legal_actions=()), "draw", "not seat 0's turn"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_nothing_is_guessed(view, reply, cause):
    with pytest.raises(InputError, match=cause):
        view.parse_move(reply)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["discard", "take", "not", "KS", "as", "?", "\n"]) | st.text()))
def test_any_text_gives_a_legal_move_or_an_input_error(words):
    for view in (TO_DRAW, TO_DISCARD):
        try:
            assert view.parse_move(" ".join(words)) in view.legal_actions
        except InputError as error:
            assert str(error).isprintable()


def random_play(rules, steps=60, **options):
    env, rng = rummy_env.env(rules, **options), np.random.default_rng(0)
    env.reset(seed=3)
    for agent in env.agent_iter(steps):
        if env.terminations[agent]:
            return
        yield env, agent
        legal = env.view(agent).legal_actions
        env.step(int(rng.choice(legal if rng.random() < 0.2 else [a for a in legal if a != DROP])))


@pytest.mark.parametrize("rules", RULES)
def test_each_move_that_a_prompt_offers_is_read_back(rules):
    for env, agent in random_play(rules, 20):
        view = env.view(agent)
        offered = re.search(r"Legal moves: (.*)\.", view.to_text())[1].split(", ")
        assert tuple(map(view.parse_move, offered)) == view.legal_actions
        assert all(view.parse_move(ACTION_NAMES[a]) == a for a in view.legal_actions)
        with pytest.raises(InputError):  # a model that repeats its prompt has chosen nothing
            view.parse_move(view.to_text())


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("options", [{}, {"hints": False, "history": 8}])
def test_a_view_gives_the_environment_s_observation(rules, options):
    for env, _ in random_play(rules, **options):
        for seat in env.agents:
            seen, expected = env.view(seat).observation(**options), env.observe(seat)["observation"]
            assert seen.dtype == expected.dtype and np.array_equal(seen, expected)


def test_a_prompt_does_not_depend_on_the_hidden_cards():
    for env, agent in random_play({"players": 3}, 20):
        view = env.view(agent)
        redealt = Tables.from_view(view, 2, seed=1)
        assert {redealt.view(row).to_text(True) for row in (0, 1)} == {view.to_text(True)}


def test_a_prompt_has_the_rules_and_the_standing_and_hints_only_if_asked():
    env = rummy_env.env(players=3, match="pool201", throw_back=True, middle_drop=None)
    env.reset(seed=0, options={"standing": [0, 45, 120]})
    view = env.view(env.agent_selection)
    for fact in ("costs 25", "forbidden later", "pool201", "throw_back", "seat 2 has 120"):
        assert fact in view.to_text()
    assert "swaps" not in view.to_text() + TO_DISCARD.to_text()
    assert f"{view.analyze().points} points, {view.analyze().distance} swaps" in view.to_text(True)
    assert TO_DISCARD.to_text(hints=True).count("swaps") == 14
