import dataclasses
import hashlib
import json
import re
import runpy
import shutil

import numpy as np
import polars as pl
import pytest
import scipy

from rummy_agents import load
from rummy_agents.loading.agents import BUILT_IN
from rummy_env import InputError, Tables
from rummy_experiments import load_record, score, tournament
from rummy_experiments.scoring import play, suite
from rummy_experiments.scoring.suite import over_runs
from support import ROOT, SAMPLES
from support.drop_positions import rummy


@pytest.fixture
def small(monkeypatch):
    """The suite's first few shuffles."""
    tasks = [dataclasses.replace(task, shuffles=8, quick_shuffles=4) for task in suite.TASKS]
    monkeypatch.setattr(play, "TASKS", tasks)


def scored(*words):
    result = rummy("score", *words, "--workers", 1, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_suite_is_frozen():
    """If this fails, add a version of the suite beside this one."""
    digest = hashlib.sha256()
    for task in suite.TASKS:
        plan = task.plan("random", quick=False)
        tables = Tables(4, task.rules, plan.schedule.seed, hints=False)
        digest.update(tables.reset([0, 1, 2, task.shuffles - 1]).observation.tobytes())
        identity = [plan.deals, task.quick_shuffles, plan.block_size, plan.schedule.lineups]
        digest.update(repr([task.name, identity, [e.version for e in plan.entrants]]).encode())
    assert digest.hexdigest()[:16] == "cc71aecaa0932da4"


def test_no_tournament_or_training_run_takes_a_seed_of_the_suite():
    seeds = [task.seed for task in suite.TASKS]
    assert len(set(seeds)) == 4
    for seed in seeds:
        with pytest.raises(InputError, match="seed"):
            tournament("random", seed=seed)
        assert rummy("train", "--seed", seed).exit_code == 2


def test_a_score_is_the_mean_of_its_games_from_every_seat(small, tmp_path):
    found = scored("expert-v0", "random", "--out", tmp_path)
    assert found == json.loads((tmp_path / "suite-v1.json").read_text())
    assert [row["task"] for row in found["tasks"]] == [task.name for task in suite.TASKS] * 2
    for task, own, weak in zip(suite.TASKS, found["tasks"], found["tasks"][4:], strict=False):
        (folder,) = tmp_path.glob(f"expert*/suite-v1-{task.name}")
        rows = pl.read_parquet(folder / "rows.parquet").filter(agent="expert-v0", deal=0)
        assert len(rows) == own["games"] == 8 * 2 * task.rules.players
        assert rows["seat"].value_counts()["count"].n_unique() == 1
        assert own["score"] == pytest.approx(
            rows["match_won" if task.rules.match else "payoff"].mean()
        )
        assert own["score"] > weak["score"] and own["ci95"] > 0
        against_itself = own["by_opponent"][0]["score"]
        assert against_itself == pytest.approx(0.5 if task.rules.match else 0, abs=1e-9)
        assert load_record(folder, 1).replay()[-1].result is not None


def test_quick_plays_the_first_shuffles_and_says_so(small, tmp_path):
    frames = [score("mindist", tasks=["online"], quick=q, out=tmp_path) for q in (True, False)]
    assert [frame["shuffles"][0] for frame in frames] == [4, 8]
    quick, full = (
        load_record(next(tmp_path.glob(f"*/{name}-online")), 31).replay()[0].hands
        for name in ("suite-v1-quick", "suite-v1")
    )
    assert quick == full
    printed = rummy("score", "mindist", "--quick", "--task", "Online", "--workers", 1).stdout
    assert f"| mindist-v0 | {frames[0]['score'][0]:+.2f} ± " in printed
    assert "Cite as: rummy-env suite-v1-quick" in printed


def test_workers_and_company_change_no_score(small):
    alone = score("random", tasks=["two-players"])
    together = score("mindist", "random", tasks=["two-players"], workers=2)
    assert together.filter(agent="random").equals(alone)


def test_methods_gather_their_runs_and_labels_stay_text(small):
    agents = ["mindist:label=<b>|", "minscore", "expert:drop=never", "expert:drop=thumb"]
    words = [*agents, "--task", "two-players", "--method", "m=min*", "--method", "all"]
    found = scored(*words)
    runs = [row["score"] for row in found["tasks"]]
    first, second = found["methods"]
    assert (first["method"], first["runs"], second["runs"]) == ("m", 2, 4)
    assert [first["score"], second["score"]] == pytest.approx([np.mean(runs[:2]), np.mean(runs)])
    assert first["ci95"] > 12.7 * abs(runs[0] - runs[1]) / 2
    printed = rummy("score", *words, "--workers", 1).stdout
    assert "| &lt;b&gt;\\| |" in printed and "| all, mean of 4 runs |" in printed


@pytest.mark.parametrize("runs", [2, 5, 10])
@pytest.mark.parametrize(("seeds", "shuffles"), [(2, 0), (0, 10), (1, 10)])
def test_a_method_s_interval_covers_the_luck_of_seeds_and_of_shuffles(runs, seeds, shuffles):
    rng, covered = np.random.default_rng(runs), []
    for _ in range(300):
        results = rng.normal(0, seeds, (runs, 1)) + rng.normal(0, shuffles, 100)
        results += rng.normal(0, 3, results.shape)
        found = over_runs(results, 0)
        covered.append([abs(found["score"]) <= found["ci95"]])
        if runs >= 5:
            assert found["iqm"] == pytest.approx(scipy.stats.trim_mean(results.mean(axis=1), 0.25))
            covered[-1].append(abs(found["iqm"]) <= found["iqm_ci95"])
    assert np.mean(covered, axis=0).min() >= 0.92


def test_a_copy_of_a_policy_is_no_second_run(tmp_path):
    copy = shutil.copy(SAMPLES / "training-v1/policy.onnx", tmp_path)
    with pytest.raises(InputError, match="same agent"):
        score(SAMPLES / "training-v1/policy.onnx", copy, methods={"m": "*"})
    with pytest.raises(InputError, match="same agent"):
        score([load(copy)] * 5, methods={"m": "*"})


def test_a_folder_keeps_earlier_scores_and_spares_other_files(small, tmp_path):
    shutil.copy(SAMPLES / "scores-v1.json", tmp_path / "suite-v1-quick.json")
    score("mindist", tasks=["pool"], quick=True, out=tmp_path)
    table = (tmp_path / "suite-v1-quick.md").read_text()
    assert "| search-v0 | " in table and "| mindist-v0 | – | – | – | " in table
    for name, cause in (
        ("suite-v1.md", "exists already"),
        ("suite-v1.json", "not a file of scores"),
    ):
        (tmp_path / name).write_text("{}")
        with pytest.raises(InputError, match=cause):
            score("mindist", out=tmp_path)
        assert (tmp_path / name).read_text() == "{}"


def test_the_manual_s_tables_are_those_of_the_results():
    recipe = runpy.run_path(str(ROOT / "experiments/recipes/benchmark_tables.py"))
    page = (ROOT / "docs/benchmark.md").read_text()
    for path in recipe["PAGES"]:
        assert recipe["filled"](path.read_text()) == path.read_text()
    assert all(f"| {name} |" in page for name in BUILT_IN.keys() - {"value-v1"})  # as ppo-v1
    for task in suite.TASKS:
        assert re.search(f"`{task.name}` .* {task.shuffles:,} . {task.quick_shuffles} ", page)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["exprt"], "Did you mean 'expert'"),
        (["ppo", "--task", "pol"], "Did you mean 'pool'"),
        (["ppo", "--suite", "suite-v9"], "suite must be"),
        (["ppo", "--method", "m"], "two training runs"),
        (["ppo", "expert", "--method", "m", "--method", "m=p*"], "a name of its own"),
    ],
)
def test_bad_input_exits_with_2(words, cause):
    result = rummy("score", *words, "--workers", 1)
    assert result.exit_code == 2 and cause in result.stderr
