import dataclasses
import hashlib
import json
import runpy
import shutil
from collections import Counter

import numpy as np
import polars as pl
import pytest
import scipy

from rummy_agents import Strategy, load, move_values
from rummy_agents.agent import never
from rummy_env import DRAW_CLOSED, DROP, InputError, Phase, View
from rummy_experiments import RunError, score
from rummy_experiments.scoring import exam
from support import ROOT, SAMPLES
from support.drop_positions import rummy

POSITIONS = exam.read_positions()
FromFunction = runpy.run_path(str(ROOT / "examples/language_model.py"))["FromFunction"]


@pytest.fixture(scope="module")
def views():
    return [View.from_json(text) for text in POSITIONS["view"]]


def sit(agent, **options):
    rows = score(agent, suite="positions-v1", **options).to_dicts()
    return {row["task"]: row for row in rows}


def literal_score(views, moves_of):
    """The points lost a deal, one position at a time."""
    rows, total = list(zip(views, POSITIONS.iter_rows(named=True), strict=True)), 0
    tested, stayed = Counter(), Counter()  # where a drop is wrong, by table size and kind of drop
    for view, row in rows:
        if DROP in view.legal_actions and row["values"][DROP] < np.nanmax(row["values"]):
            kind = view.rules.players, "middle" if view.turns[view.seat] else "first"
            tested[kind] += row["weight"]
            stayed[kind] += row["weight"] * np.mean(np.not_equal(moves_of(view), DROP))
    for view, row in rows:
        best = max(row["values"][action] for action in view.legal_actions)
        lost = np.mean([best - row["values"][action] for action in moves_of(view)])
        for turn in range(view.turns[view.seat]):
            kind = view.rules.players, "middle" if turn else "first"
            lost *= stayed[kind] / tested[kind]
        total += lost * row["weight"] * exam.SHARES[view.rules.players]
    return total


def test_the_exam_is_frozen():
    """If this fails, add a version of the exam beside this one."""
    digest = hashlib.sha256(exam.POSITIONS.read_bytes() + repr(exam.SHARES).encode())
    assert digest.hexdigest()[:16] == "e4e2c363d77a0544"


def test_each_position_is_real_and_has_a_value_for_just_its_legal_moves(views):
    values = POSITIONS["values"].to_numpy()
    assert [tuple(np.flatnonzero(~np.isnan(row))) for row in values] == [
        view.legal_actions for view in views
    ]
    for view, row in zip(views, POSITIONS.iter_rows(named=True), strict=True):
        assert (view.rules.players, view.to_move) == (row["players"], view.seat)
        assert (view.seat - view.first_seat) % view.rules.players == row["place"]
        assert view.turns[view.seat] == row["turns"]
        assert (view.phase == Phase.DISCARD) == (row["kind"] == "discard")
        assert (row["rollout_ci95"] is not None) == (row["kind"] == "drop")
        assert DROP not in view.legal_actions or row["values"][DROP] == -view.drop_price
    at = POSITIONS["kind"].index_of("draw")
    assert values[at, DRAW_CLOSED] == pytest.approx(move_values(views[at])[DRAW_CLOSED], abs=0.01)


def test_a_score_is_the_weighted_sum_of_the_losses(views):
    class Last(Strategy):
        def start_deal(self, view, rng):
            view.analyze()  # which needs 13 cards

        def choose(self, view):
            return view.legal_actions[-1]

    found = sit(Last)
    whole = found.pop("all")
    assert whole["score"] == pytest.approx(literal_score(views, lambda v: v.legal_actions[-1:]))
    assert whole["score"] == pytest.approx(sum(row["score"] for row in found.values()))
    # It drops at once, so it pays for one drop and reaches no other decision.
    assert found["draw"]["score"] == found["discard"]["score"] == 0
    assert 15 < found["drop"]["score"] < 30
    sizes = {row["players"]: row["score"] for row in whole["by_players"]}
    assert whole["score"] == pytest.approx(sum(exam.SHARES[n] * sizes[n] for n in sizes))
    at_six = [row["score"] for row in whole["by_place"] if row["players"] == 6]
    assert np.mean(at_six) == pytest.approx(sizes[6])
    assert (whole["illegal_rate"], whole["hints"]) == (0, None)


def test_the_shares_carry_the_error_of_the_rates_of_wrong_drops():
    """By the delta method, a share is its weight times the slope of the sum in that weight."""
    rng = np.random.default_rng(0)
    weights, turns, losses = rng.random(40), rng.integers(4, size=40), rng.random(40)
    drops = rng.choice([0, 1, 1 / 3, np.nan], 40)
    shares = exam.shares_of_loss(weights, turns, losses, drops)
    nudged = weights * (1 + 1e-6 * np.eye(40))
    sums = np.array([exam.shares_of_loss(each, turns, losses, drops).sum() for each in nudged])
    assert shares == pytest.approx((sums - shares.sum()) * 1e6, abs=1e-4)


def test_an_unusable_answer_costs_what_a_random_legal_move_would(views):
    sizes = []
    found = sit(FromFunction(lambda prompts: sizes.append(len(prompts)) or ["?"] * len(prompts)))
    assert found["all"]["score"] == pytest.approx(literal_score(views, lambda v: v.legal_actions))
    assert (found["all"]["illegal_rate"], found["all"]["hints"]) == (1, False)
    assert (sum(sizes), max(sizes)) == (len(views), 32)


def test_illegal_actions_are_counted_and_a_drop_rule_narrows_the_random_move(views):
    class Blind:
        def act(self, observation, action_mask, rng):
            return np.full(len(observation), 99)

    found = sit(dataclasses.replace(load(Blind), drop_rule=never))["all"]
    expected = literal_score(views, lambda v: [a for a in v.legal_actions if a != DROP])
    assert found["score"] == pytest.approx(expected) and found["illegal_rate"] == 1


def test_an_agent_that_raises_gets_no_score():
    with pytest.raises(RunError, match=r"position 0 of positions-v1: ZeroDivisionError.*line"):
        sit(FromFunction(lambda prompts: 1 / 0))


def test_the_command_ranks_agents_as_the_suite_does_and_keeps_their_scores(tmp_path):
    games = json.loads((ROOT / "experiments/results/benchmark.json").read_text())["tasks"]
    agents = ["ppo-v2", "ppo-v0", "expert-v0", "minscore-v0", "mindist-v0", "random-v0"]
    won = {row["agent"]: row["score"] for row in games if row["task"] == "two-players"}
    words = ["--suite", "positions-v1", "--out", tmp_path]
    found = json.loads(rummy("score", *agents, *words, "--method", "m=min*", "--json").stdout)
    lost = [row["score"] for row in found["tasks"] if row["task"] == "all"]
    assert scipy.stats.spearmanr(lost, [-won[agent] for agent in agents])[0] == pytest.approx(1)
    assert found["illegal_rate"] == 0
    assert found["methods"][0]["score"] == pytest.approx(np.mean(lost[3:5]))

    published = json.loads((ROOT / "experiments/results/benchmark-exam.json").read_text())
    scores = {(row["agent"], row["task"]): row["score"] for row in published["tasks"]}
    for row in found["tasks"]:
        assert row["score"] == pytest.approx(scores[row["agent"], row["task"]], abs=0.01)

    printed = rummy("score", "mindist-v0", *words, "--task", "ALL").stdout
    assert f"| mindist-v0 | {lost[4]:.2f} ± " in printed and "| yes |" in printed
    assert all(each in printed for each in ("lower is better", "model-made", "cannot rank"))
    assert "| random-v0 | " in (tmp_path / "positions-v1.md").read_text()
    assert len(pl.read_parquet(next(tmp_path.glob("ppo-v2*/*/answers.parquet")))) == len(POSITIONS)


def test_a_stored_exam_opens_without_being_taken_again(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "exam-v1", tmp_path / "exam")
    stored = json.loads((tmp_path / "exam/positions-v1.json").read_text())["tasks"][0]
    monkeypatch.setattr(exam.ExamJob, "play", None)
    assert sit("mindist", out=tmp_path / "exam")["all"]["score"] == pytest.approx(stored["score"])


def test_options_of_the_other_suite_are_refused():
    with pytest.raises(InputError, match="no quick form"):
        sit("ppo", quick=True)
    with pytest.raises(InputError, match="'all', 'drop', 'draw', 'discard'"):
        sit("ppo", tasks=["pool"])
