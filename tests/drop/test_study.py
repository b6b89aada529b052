import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from drop.positions import SAMPLES, decisions, rummy
from rummy_agents import Seating, load
from rummy_agents.drop_models import DistanceRule, ShortRule
from rummy_env import DROP, Rules, Tables
from rummy_experiments.drop_studies import drop_study
from rummy_experiments.drop_studies.plan import FORMAT, make_plan
from rummy_experiments.drop_studies.run import write_report
from rummy_experiments.drop_studies.stages import Stages
from rummy_experiments.runner import RunFolder

MINE = f"{Path(__file__).parent / 'my_rules.py'}"
SMALL = {"players": 3, "deals": 150, "rounds": 1, "stronger": "minscore:label=<b>me", "seed": 3}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, drop_study(folder, **SMALL)


def measured(folder, table):
    return pl.read_parquet(folder / f"{table}.parquet").filter(stage="test", scenario="main")


def really_played(deal_ids, agent):
    tables = Tables(len(deal_ids), Rules(players=3), SMALL["seed"], auto_deal=False)
    turn = tables.reset(deal_ids)
    seating = Seating(tables, [agent, "expert"], [0, 1, 1], np.random.default_rng(0))
    while (turn.seat >= 0).any():
        turn = seating.step(turn)
    return turn.outcome["payoff"][:, 0].mean(), -turn.points[:, 0].mean()


@pytest.mark.parametrize(
    ("policy", "rule"),
    [
        ("never", "never"),
        ("thumb", "thumb"),
        ("expert's own", "expert"),
        ("fitted", "{}/fitted.json"),
        ("fitted for penalty points", "{}/fitted-penalty.json"),
        ("short", "{}/rules.py:short"),
        ("distance", "{}/rules.py:distance"),
    ],
)
def test_a_score_on_stored_forks_is_what_playing_that_rule_gives(study, policy, rule):
    folder, found = study
    played = really_played(measured(folder, "deals")["deal"], f"expert:drop={rule.format(folder)}")
    scored = [row["result"]["mean"] for row in found["policies"] if row["policy"] == policy]
    assert scored == pytest.approx(played, abs=0.001)


def test_no_deal_is_both_fitted_to_and_measured(study):
    deals = pl.read_parquet(study[0] / "deals.parquet")
    assert deals["deal"].is_unique().all()
    assert set(deals["stage"]) == {"fit", "test", "players", "pool", "round-0", "round-1"}


def test_the_data_set_gives_the_heat_maps(study):
    folder, _ = study
    rows = measured(folder, "decisions").filter(turn=1, distance=3)
    cells = pl.read_csv(folder / "cells.csv").filter(map="first", distance=3)
    for cell in cells.iter_rows(named=True):
        assert cell["decisions"] == len(rows) > 10
        assert cell["mean"] == pytest.approx(rows[f"play_{cell['objective']}"].mean(), abs=0.001)
    assert len(cells) == 2


def test_a_row_describes_its_deal(study):
    first = measured(study[0], "decisions").filter(turn=1, place=0).row(0, named=True)
    tables = Tables(1, Rules(players=3), SMALL["seed"])
    tables.reset([first["deal"]])
    view = tables.view(0)
    assert (view.seat, list(view.hand)) == (0, first["hand"])
    assert (view.cut_card, view.open_card) == (first["cut_card"], first["open_card"])


def test_the_report_has_every_part_and_keeps_names_as_text(study):
    page = (study[0] / "report.html").read_text()
    for part in ("thresholds", "policies", "folklore", "prices", "rounds", "players", "pool"):
        assert f'<table id="{part}"' in page
    assert "&lt;b&gt;me" in page and "<b>me" not in page
    assert not re.search(r"\b(nan|None)\b|https?://", page)


def test_an_interrupted_study_resumes_to_the_same_result(study, tmp_path):
    def interrupt(stage, done, total):
        if (stage, done) == ("pool", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        drop_study(tmp_path, progress=interrupt, **SMALL)
    with pytest.raises(ValueError, match="different run: its deals"):
        drop_study(tmp_path, **SMALL | {"deals": 200})
    assert drop_study(tmp_path, **SMALL) == study[1]
    for name in ("decisions.parquet", "deals.parquet"):
        assert pl.read_parquet(tmp_path / name).equals(pl.read_parquet(study[0] / name))
    assert not (tmp_path / ".stages").exists()


def test_a_finished_study_is_shown_again_without_playing(study):
    words = ["--stronger", SMALL["stronger"], "--players", 3, "--deals", 150, "--rounds", 1]
    result = rummy("drop-study", "--out", study[0], *words, "--seed", 3)
    assert study[1]["short_rule"]["words"] in result.stdout.replace("\n", "")
    assert "Stage" not in result.stderr


def test_a_study_with_only_middle_drops_scores_a_further_rule(tmp_path):
    words = ["--set", "first_drop=none", "--players", 2, "--deals", 100, "--rounds", 1]
    words += ["--agent", "mindist", "--opponents", "minscore", "--stronger", "expert"]
    result = rummy("drop-study", "--out", tmp_path, *words, "--score", "never", "--json")
    found = json.loads(result.stdout)
    results = {row["policy"]: row["result"] for row in found["policies"]}
    assert results["drop=never"] == results["never"] == results["mindist's own"]
    assert found["pool"] == []


def test_a_worker_asks_a_user_s_function_and_plays_the_same_deals(tmp_path):
    played = []
    for score in ([], [f"{MINE}:always"]):  # a user's code runs in a process of its own
        plan = make_plan(Rules(), 2, ["random", "mindist", "mindist", "mindist"], score, 100, 1, 0)
        with RunFolder(tmp_path / str(len(score)), FORMAT, plan.identity(), ()) as home:
            stages = Stages(plan, home, 1, None, lambda *_: None)
            played.append(stages.play("test", plan.to_test()[:1]))
    plain, asked = played
    assert asked.decisions.drop("drops_user_1").equals(plain.decisions)
    assert set(asked.results(asked["drops_user_1"], "settlement")) == {-20}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--set", "match=deals3"), "allow no drop"),
        (("--deals", 5), "deals must be"),
        (("--agent", "exprt"), "Did you mean 'expert'"),
        (("--score", "thum"), "Did you mean 'thumb'"),
    ],
)
def test_bad_settings_exit_with_2_and_leave_the_folder_free(tmp_path, words, cause):
    result = rummy("drop-study", "--out", tmp_path, "--stronger", "expert", *words)
    assert result.exit_code == 2 and cause in result.stderr
    assert not (tmp_path / "manifest.json").exists()


def test_a_stored_study_still_opens(study, tmp_path):
    folder = shutil.copytree(SAMPLES / "study-v1", tmp_path / "study")
    found = write_report(folder)
    assert found["short_rule"]["words"] in (folder / "report.html").read_text()
    for name in ("decisions.parquet", "deals.parquet"):
        stored, new = (pl.read_parquet_schema(at / name) for at in (folder, study[0]))
        assert stored.items() <= new.items()
    turn = decisions(Rules(players=3), 1, 60).observe()
    agent = load(f"mindist:drop={folder / 'fitted.json'}")
    assert (
        0
        < np.mean(agent.act(turn.observation, turn.action_mask, np.random.default_rng()) == DROP)
        < 1
    )
    manifest = json.loads((folder / "manifest.json").read_text()) | {"format_version": 2}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match="Upgrade"):
        write_report(folder)


def test_the_shipped_rules_are_those_of_the_published_study():
    path = Path(__file__).parents[2] / "experiments/results/drop-study.json"
    found = json.loads(path.read_text())
    for name, kind in (("short", ShortRule), ("distance", DistanceRule)):
        fields = {key: value for key, value in found[f"{name}_rule"].items() if key != "words"}
        fields["limits"] = {int(size): tuple(pair) for size, pair in fields["limits"].items()}
        assert load(f"expert:drop={name}").drop_rule == kind(**fields)
