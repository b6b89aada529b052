"""`rummy train --init LOG`."""

import numpy as np
import polars as pl
import pytest

from rummy_agents import train
from rummy_agents.training.ppo.warm_start import _read_deals, _split
from rummy_agents.training.recipe import Recipe
from rummy_env import InputError
from rummy_experiments import read_log, tournament, write_log

QUICK = {"evaluations": 0, "tables": 16, "batch": 64, "threads": 1, "read_log": read_log}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    tournament("mindist:drop=thumb", "random", deals=250, max_turns=12, out=folder / "run")
    write_log(folder / "run", folder / "log.csv")
    return folder / "log.csv"


@pytest.mark.slow
def test_the_policy_plays_and_drops_as_the_chosen_player_did(log, tmp_path):
    teacher = "mindist:drop=thumb"
    given = {"init": log, "log_players": teacher, "max_turns": 12, "imitation_steps": 50_000}
    summary = train(tmp_path, **given, **QUICK)
    assert (summary["start"], summary["steps"]) == ("log", 0)
    assert summary["imitation"]["agreement"] > 0.75
    pupil, taught = (
        tournament(agent, "random", deals=200, seed=1, max_turns=12).filter(
            pl.col("agent") != "random"
        )
        for agent in (summary["policy"], teacher)
    )
    assert taught["drop_rate"][0] > 0.1
    assert pupil["drop_rate"][0] == pytest.approx(taught["drop_rate"][0], abs=0.06)
    assert pupil["points_per_deal"][0] == pytest.approx(taught["points_per_deal"][0], abs=5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"log_players": "randon"}, "Did you mean 'random'"), ({"init": "none.csv"}, "Cannot read")],
)
def test_a_mistake_is_named_and_leaves_no_run(log, tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, **{"init": log, "max_turns": 12} | settings, **QUICK)
    assert not (tmp_path / "checkpoint.npz").exists()


def test_no_shuffle_is_both_learned_from_and_held_out(log):
    recipe = Recipe(init=str(log), games=[{"max_turns": 12}])
    parts = _split(_read_deals(recipe, read_log), np.random.default_rng(0))
    learned, held_out = ({frozenset(each.deal.hands) for each in part} for part in parts)
    assert (len(learned), len(held_out)) == (225, 25) and not learned & held_out


def test_a_log_needs_its_reader(log, tmp_path):
    with pytest.raises(InputError, match=r"read_log=rummy_experiments\.read_log"):
        train(tmp_path, init=log, **QUICK | {"read_log": None})


@pytest.mark.slow
def test_a_log_that_has_changed_is_another_run_and_one_that_has_gone_is_not(
    log, tmp_path, no_export
):
    own = tmp_path / "games.csv"
    own.write_text(log.read_text())
    given = {"init": own, "max_turns": 12, "imitation_steps": 1, **QUICK}
    first = train(tmp_path / "run", **given)
    own.write_text(log.read_text().replace("random", "other"))
    with pytest.raises(InputError, match=r"different run: games\.csv has changed"):
        train(tmp_path / "run", **given)
    own.unlink()
    assert train(tmp_path / "run", **given) == first
