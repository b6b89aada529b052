"""Every command gives the same answer, and it obeys every house rule."""

import json

import numpy as np
import polars as pl
import pytest

from rummy_agents import load, move_values
from rummy_agents.evaluation import outside_training
from rummy_env import Rules, Tables, format_cards, layout
from rummy_env.errors import InputWarning
from rummy_experiments import advise, review, tournament
from rummy_experiments.advice.report import advice_text
from support.drop_positions import HOPELESS, decisions, rummy
from support.positions import rng, turns, with_and_without_seats
from value_training.rule_mixes import house_rules, match_rules, training_rules

CLOSE = "3S 4S 5S KS AH 4H 9H 8D 9D QD 2C 10C KC"


@pytest.mark.parametrize(
    "rules",
    [
        {"flat_loss": True},
        {"flat_loss": True, "first_drop": None, "middle_drop": None, "players": 3},
        {"flat_without_pure": True, "max_points": None, "throw_back": True},
        {"first_drop": 5, "middle_drop": 10},
        {"max_points": 40, "first_drop": 15, "middle_drop": 25, "jokers_per_deck": 2},
    ],
)
def test_the_instant_answer_is_that_of_the_rollouts(rules, one_thread):
    fast, slow = (advise(CLOSE, "7D", "6C", fast=f, precision=3, **rules) for f in (True, False))
    assert (fast.playouts, slow.agent, slow.opponents) == (0, "ppo", "ppo")
    assert abs(fast.play_ev - slow.play_ev) < fast.ci95 + slow.ci95 < 25
    assert fast.advice == slow.advice or fast.too_close or slow.too_close


@pytest.mark.parametrize("match", [None, "pool101"])
def test_no_cap_is_one_game_however_it_is_written(match):
    first, *others = (
        advise(CLOSE, "7D", "6C", fast=True, max_points=cap, match=match)
        for cap in (None, 130, 1000)
    )
    assert all(each == first for each in others)
    seen = [list(turns(Rules(max_points=n, match=match), steps=5))[-1][1] for n in (130, 1000)]
    logits = [load("ppo").policy.logits(turn.observation) for turn in seen]
    assert np.array_equal(*logits)


@pytest.mark.parametrize("out", [(1,), (2, 5), (1, 2, 3, 4)])
def test_a_pool_that_has_lost_players_is_valued_as_the_smaller_table(out):
    tables = with_and_without_seats(out)
    values = [move_values(each, unit="points") for each in tables]
    assert np.allclose(*values, atol=1e-3, equal_nan=True)
    assert np.allclose(*map(load("ppo").policy.logits, tables), atol=1e-3)


@pytest.mark.parametrize("rules", [{"match": "deals100"}, {"match": "pool101", "max_deals": 1000}])
def test_ppo_plays_soundly_in_a_longer_match_than_it_was_trained_on(rules):
    losses = []
    for _, turn in turns(Rules(**rules), tables=20, steps=12):
        values = move_values(turn.observation, unit="points")
        actions = load("ppo").act(turn.observation, turn.action_mask, rng())
        losses.append(np.nanmax(values, axis=1) - values[np.arange(20), actions])
    assert np.mean(losses) < 0.3


def test_a_hand_typed_at_the_first_move_of_a_deal_has_the_values_of_its_view():
    tables = Tables(1, Rules(players=6))
    tables.reset()
    view = tables.view(0)
    typed = advise(view.hand, format_cards([view.cut_card]), view.open_card, players=6, fast=True)
    assert {move.action: move.value for move in typed.moves} == pytest.approx(move_values(view))


def test_the_instant_answer_says_when_it_is_too_close():
    def at_price(price, seat=0):
        return advise(HOPELESS, "7D", "QH", fast=True, first_drop=price, seat=seat)

    close = at_price(round(-at_price(20).play_ev))
    assert close.too_close and advice_text(close).startswith("Too close to call.")
    # The first player may hope that the other takes a cheap drop, but the second may not.
    assert [(a.advice, a.too_close) for a in (at_price(2, seat=1), at_price(70))] == [
        ("drop", False),
        ("play", False),
    ]


def test_throwing_back_is_valued_only_where_it_is_legal():
    for throw_back in (False, True):
        tables = Tables(1, Rules(throw_back=throw_back))
        taken = layout.fields(tables.reset().observation)["open_card"].item()
        tables.step([54])
        assert (taken in move_values(tables.view(0))) == throw_back


def test_what_is_drawn_for_training_counts_as_trained():
    source = rng()
    for draw in (house_rules, training_rules, match_rules):
        assert not any(outside_training(draw(source)) for _ in range(300))


def test_outside_those_rules_advice_and_audits_play_rollouts(tmp_path):
    fast, slow = (
        advise(CLOSE, "7D", "6C", fast=f, precision=9, max_turns=2) for f in (True, False)
    )
    assert fast.playouts and fast.moves == slow.moves and "max_turns" in fast.assumptions[-1]
    (tmp_path / "a.csv").write_text(f"hand,wild,open\n{CLOSE},7D,6C\n")
    words = "--fast", "--set", "max_turns=2", "--precision", 9, "--json"
    (row,) = json.loads(rummy("advise", "--file", tmp_path / "a.csv", *words).stdout)["decisions"]
    assert row["play_ev"] == round(slow.play_ev, 2)


def test_outside_those_rules_a_review_has_results_and_luck_but_no_errors(tmp_path):
    tournament("mindist", "minscore", deals=4, max_points=20, out=tmp_path)
    with pytest.warns(InputWarning, match="max_points below 40.*does not judge"):
        players, moves = review(tmp_path, table="players"), review(tmp_path)
    assert players["error_per_deal"].null_count() == 2 and moves.is_empty()
    assert players["points_per_deal"].null_count() == players["luck_adjusted"].null_count() == 0


def test_a_review_marks_what_is_too_close_to_call(tmp_path):
    tournament("expert", "random", deals=6, flat_loss=True, out=tmp_path)
    moves = review(tmp_path).filter(pl.col("points_lost") > 0)
    close, clear = (moves.filter(too_close=each)["points_lost"] for each in (True, False))
    assert 2 * close.median() < clear.median()


@pytest.mark.parametrize("has_drawn", [False, True])
def test_the_outs_that_are_listed_are_those_that_are_counted(has_drawn):
    tables = decisions(Rules(players=3), turn=4, deals=20)
    if has_drawn:
        tables.step(np.full(len(tables), 53))
    for row in range(len(tables)):
        advice = advise(tables.view(row), fast=True)
        line = next(line for line in advice_text(advice).splitlines() if line.startswith("  outs"))
        named, _, jokers = line.removeprefix("  outs").partition("any joker (")
        cards = [word for word in named.split() if word not in ("or", "none")]
        count = sum(int(card.partition("×")[2] or 1) for card in cards) + int(
            jokers.split(" ")[0] or 0
        )
        seen = layout.fields(tables.observe([row]).observation)[0]
        live = (
            seen["discard_live_outs"][advice.moves[0].action]
            if has_drawn and advice.distance
            else seen["live_outs"]
        )
        assert count == live


@pytest.mark.parametrize(("players", "turn"), [(2, 20), (2, 50), (3, 30), (6, 12)])
def test_a_typed_hand_can_be_at_any_turn(players, turn, one_thread):
    fast, slow = (
        advise(CLOSE, "7D", "6C", players=players, turn=turn, fast=f, precision=9)
        for f in (True, False)
    )
    assert slow.playouts and max(fast.play_ev, slow.play_ev) < -20
    assert fast.advice == slow.advice or fast.too_close or slow.too_close
