"""`rummy train --init LOG`, and `train(dataset=...)`."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

from rummy_agents import train
from rummy_agents.training.ppo.warm_start import _split
from rummy_env import InputError
from rummy_experiments import dataset, tournament, write_log
from support import SAMPLES
from support.games import rummy

QUICK = {"evaluations": 0, "tables": 16, "batch": 64, "threads": 1}
TEACHER = "mindist:drop=thumb"


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cup")
    tournament(TEACHER, "random", deals=250, max_turns=12, out=folder)
    return folder


@pytest.fixture(scope="module")
def data(cup):
    return dataset(cup, player=TEACHER)


def command(tmp_path, init, *flags):
    (tmp_path / "recipe.toml").write_text("evaluations = 0\ntables = 16\nimitation_steps = 1")
    options = "--recipe", tmp_path / "recipe.toml", "--out", tmp_path / "run", "--json"
    return rummy("train", "--init", init, *options, *flags)


@pytest.mark.slow
def test_the_policy_plays_and_drops_as_the_chosen_player_did(data, tmp_path):
    summary = train(tmp_path, dataset=data, max_turns=12, imitation_steps=50_000, **QUICK)
    assert (summary["start"], summary["steps"]) == ("log", 0)
    assert summary["imitation"]["agreement"] > 0.75
    pupil, taught = (
        tournament(agent, "random", deals=200, seed=1, max_turns=12).filter(
            pl.col("agent") != "random"
        )
        for agent in (summary["policy"], TEACHER)
    )
    assert taught["drop_rate"][0] > 0.1
    assert pupil["drop_rate"][0] == pytest.approx(taught["drop_rate"][0], abs=0.06)
    assert pupil["points_per_deal"][0] == pytest.approx(taught["points_per_deal"][0], abs=5)


@pytest.mark.parametrize(
    ("init", "flags", "cause"),
    [
        (SAMPLES / "log-v1.csv", ["--player", "nort"], "Did you mean 'north'"),
        (SAMPLES / "dataset-v1.npz", ["--player", "nort"], "Did you mean 'north'"),
        ("none.csv", [], "Cannot read"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_run(tmp_path, init, flags, cause):
    assert cause in command(tmp_path, init, *flags).stderr
    assert not (tmp_path / "run/checkpoint.npz").exists()


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({"action": np.full(2, 56)}, {}, "its mask does not allow"),
        ({"action": np.zeros(3, int)}, {}, "action must have shape"),
        ({"observation": np.full((2, 2033), 999, np.int16)}, {}, "is no observation"),
        ({"helped": np.ones(2, bool)}, {}, "a tutor helped with"),
        ({}, {"init": "ppo"}, "dataset or init, not both"),
        ({}, {"dataset": {}}, "with the arrays observation"),
        ({}, {"dataset": None, "init": "games.csv"}, r"dataset=rummy_experiments\.dataset"),
    ],
)
def test_arrays_that_cannot_be_imitated_are_refused(tmp_path, changes, settings, cause):
    arrays = dict(np.load(SAMPLES / "dataset-v1.npz")) | changes
    with pytest.raises(InputError, match=cause):
        train(tmp_path, **{"dataset": arrays} | settings, **QUICK)


def test_no_shuffle_is_both_learned_from_and_held_out(data):
    learned, held_out = _split(data["shuffle"], np.random.default_rng(0))
    assert sorted([*learned, *held_out]) == list(range(len(data["shuffle"])))
    assert 0.09 < len(held_out) / len(data["shuffle"]) <= 0.1
    assert not set(data["shuffle"][learned]) & set(data["shuffle"][held_out])


def test_every_form_of_the_same_games_gives_the_same_weights(tmp_path, no_export):
    tournament("mindist", "minscore", deals=2, out=(cup := tmp_path / "cup"))
    write_log(cup, tmp_path / "log.csv")
    dataset(cup, out=tmp_path / "data.npz", hints=False)
    dataset(cup, out=tmp_path / "data.parquet", history=2)
    policies = set()
    for name in "cup", "log.csv", "data.npz", "data.parquet":
        assert command(tmp_path, tmp_path / name, "--player", "mindist").exit_code == 0
        policies.add((tmp_path / "run/policy.onnx").read_text())
        shutil.rmtree(tmp_path / "run")
    assert len(policies) == 1


def test_other_arrays_are_another_run(tmp_path, no_export):
    stored = np.load(SAMPLES / "dataset-v1.npz")
    first = train(tmp_path, dataset=stored, **QUICK)
    assert train(tmp_path, dataset=dict(stored), **QUICK) == first
    with pytest.raises(InputError, match="different run"):
        train(tmp_path, dataset={name: stored[name][:1] for name in stored}, **QUICK)


def test_a_log_that_has_changed_is_another_run_and_one_that_has_gone_is_not(tmp_path, no_export):
    log = shutil.copy(SAMPLES / "log-v1.csv", tmp_path / "games.csv")
    first = json.loads(command(tmp_path, log).stdout)
    log.write_text(log.read_text().replace("north", "other"))
    assert "different run: games.csv has changed" in command(tmp_path, log).stderr
    log.unlink()
    assert json.loads(command(tmp_path, log).stdout) == first
    assert train(tmp_path / "run", tmp_path / "recipe.toml", init=log) == first
