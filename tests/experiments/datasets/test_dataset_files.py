"""`rummy dataset`: the files that it writes, and those that it refuses to."""

import json
import shutil
import zipfile

import minari
import numpy as np
import polars as pl
import pytest

from rummy_env import InputError
from rummy_experiments import dataset, tournament
from rummy_experiments.datasets import rows
from rummy_experiments.datasets.files import read_dataset
from support import SAMPLES
from support.games import rummy
from support.server import EXAMPLE


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset") / "cup"
    tournament("mindist:drop=card", "minscore", players=3, match="deals2", deals=1, out=folder)
    return folder


@pytest.fixture(autouse=True)
def small_blocks_and_a_private_store(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MOVES_IN_A_BLOCK", 100)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def opened(path):
    """As a user would, without our packages."""
    if path.suffix == ".npz":
        return dict(np.load(path))
    return {column.name: column.to_numpy() for column in pl.read_parquet(path)}


@pytest.mark.parametrize("name", ["data.npz", "data[1].parquet"])
def test_a_file_holds_the_arrays(cup, tmp_path, name):
    result = rummy("dataset", cup, "--out", tmp_path / name, "--values", "--json")
    data, summary = dataset(cup, values=True), json.loads(result.stdout)
    assert summary.keys() >= {"decisions", "games", "refused", "left_out", "path"}
    assert (summary["decisions"], summary["games"]) == (len(data["action"]), data["game"][-1] + 1)
    stored = opened((tmp_path / name).rename(tmp_path / name.replace("[1]", "")))
    np.testing.assert_equal(stored, data)
    assert all(stored[key].dtype == data[key].dtype for key in data if key != "player")
    assert len(list(tmp_path.iterdir())) == 1


def test_a_name_is_whole_though_it_comes_in_a_later_block(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MOVES_IN_A_BLOCK", 1)
    longer = EXAMPLE.replace("g1", "g2").replace("north", "नॉर्थ the second")
    (tmp_path / "log.csv").write_text(EXAMPLE + longer)
    printed = rummy("dataset", tmp_path / "log.csv", "--out", tmp_path / "data.npz").stdout
    assert "Wrote 4 decisions of 2 games" in printed and "Left out 4 moves, because" in printed
    assert np.load(tmp_path / "data.npz")["player"][1:3].tolist() == ["north", "नॉर्थ the second"]


@pytest.mark.parametrize("suffix", ["npz", "parquet"])
def test_a_stored_dataset_still_opens(suffix):
    fresh = dataset(SAMPLES / "log-v1.csv")
    for stored in (opened, read_dataset):
        found = stored(SAMPLES / f"dataset-v1.{suffix}")
        np.testing.assert_equal({name: found[name] for name in fresh}, fresh)


def test_a_newer_or_damaged_file_is_refused(tmp_path):
    path = shutil.copy(SAMPLES / "dataset-v1.npz", tmp_path / "data.npz")
    whole = path.read_bytes()
    path.write_bytes(whole[:200] + bytes(50) + whole[250:])
    with pytest.raises(InputError, match="damaged"):
        read_dataset(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = archive.comment.replace(b'"version": 1', b'"version": 2')
    with pytest.raises(InputError, match="upgrade rummy-env"):
        read_dataset(path)


def test_minari_loads_an_episode_for_each_seat_whose_rewards_sum_to_its_payoffs(cup):
    assert rummy("dataset", cup, "--minari", "rummy/cup-v0").exit_code == 0
    stored, data = minari.load_dataset("rummy/cup-v0"), dataset(cup)
    results = pl.read_parquet(cup / "rows.parquet").group_by("game", "seat").agg(pl.sum("payoff"))
    labels = stored.storage.get_episode_metadata(stored.episode_indices)
    assert (stored.total_episodes, stored.total_steps) == (len(results), len(data["action"]))
    for episode, label in zip(stored, labels, strict=True):
        own = (data["game"] == label["game"]) & (data["seat"] == label["seat"])
        payoff = results.filter(game=label["game"], seat=label["seat"])["payoff"].item()
        assert episode.rewards.sum() == episode.rewards[-1] == payoff
        assert np.array_equal(episode.observations[:-1], data["observation"][own])
        assert np.array_equal(episode.actions, data["action"][own])
        assert np.array_equal(episode.infos["action_mask"][:-1], data["action_mask"][own])
        assert np.flatnonzero(episode.terminations).tolist() == [own.sum() - 1]
        assert episode.observations[0] in stored.observation_space
    assert list(minari.list_local_datasets()) == ["rummy/cup-v0"]
    assert "already" in rummy("dataset", cup, "--minari", "rummy/cup-v0").stderr


def test_an_episode_without_a_payoff_is_truncated(tmp_path):
    (tmp_path / "log.csv").write_text(EXAMPLE.replace("g1,south,score,64", ""))
    dataset(tmp_path / "log.csv", minari="log-v0")
    (episode,) = minari.load_dataset("log-v0")
    assert episode.rewards.tolist() == [0] and len(episode.observations) == 2
    assert (episode.truncations.tolist(), episode.terminations.tolist()) == ([True], [False])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Say where to write"),
        (["--out", "a.npz", "--minari", "a-v0"], "Say where to write"),
        (["--out", "a.csv"], ".npz or .parquet"),
        (["--out", "cup/rows.parquet"], "would overwrite an input"),
        (["--out", "kept.npz", "--player", "nobody"], "no player 'nobody'"),
        (["--out", "a.npz", "--set", "decks=1"], "its own rules"),
        (["--minari", "../a-v0"], "A Minari id is like"),
        (["--minari", "plain"], "A Minari id is like"),
        (["--minari", "a-v0", "--drops"], "write the drops to a file"),
        (["--minari", "rummy/a-v0", "--player", "nobody"], "no player 'nobody'"),
    ],
)
def test_a_mistake_is_named_and_no_file_changes(cup, tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(cup, "cup")
    (tmp_path / "minari").mkdir()
    (tmp_path / "kept.npz").write_text("kept")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    result = rummy("dataset", "cup", *flags)
    assert result.exit_code == 2 and cause in result.stderr
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
