"""A worker's threads share the tables and the batches, and the run stays repeatable."""

import numpy as np
import pytest
import torch

from rummy_agents.training.ppo.algorithm import collect, improve_policy
from rummy_agents.training.recipe import Recipe
from rummy_agents.training.start import shard_count
from rummy_agents.training.trainer import Run
from rummy_agents.training.workers import ProcessGroup
from support import ROOT
from support.training import NETWORKS, TINY, rummy

CPU = torch.device("cpu")
BOT = ROOT / "examples" / "my_bot.py"


def in_two_shards(out, **settings):
    return Run(Recipe(**TINY | settings), out, CPU, lambda *_: None, shards=2)


def weights(run):
    return torch.cat([each.detach().flatten() for each in run.network.parameters()])


@pytest.mark.parametrize(
    ("settings", "threads", "shards"),
    [
        ({}, 4, 2),
        ({"opponents": ["self", "snapshots", "expert", "ppo"]}, 2, 2),
        ({}, 1, 1),
        ({"tables": 16}, 2, 1),
        ({"network": f"{NETWORKS}:Net"}, 2, 1),
        ({"opponents": ["mindist", f"{BOT}:MyBot"]}, 2, 1),
        ({"opponents": [f"expert:drop={BOT}:my_drop"]}, 2, 1),
    ],
)
def test_users_code_never_runs_on_two_threads(settings, threads, shards):
    assert shard_count(Recipe(**settings), CPU, threads, 1) == shards


def test_shards_play_different_deals_and_a_run_repeats(tmp_path, no_export):
    settings = {"steps": 300, "tables": 17, "opponents": ["self", "mindist"]}
    runs = [in_two_shards(tmp_path / name, **settings) for name in "ab"]
    before = weights(runs[0])
    for run in runs:
        run.complete()
    assert torch.equal(*map(weights, runs)) and not torch.equal(before, weights(runs[0]))
    one, other = (league.core.tables for league in runs[0].leagues)
    assert (len(one), len(other)) == (9, 8)
    assert one.reset().observation[0].tolist() != other.reset().observation[0].tolist()


def test_a_step_follows_the_mean_of_the_shards_gradients(tmp_path, monkeypatch):
    monkeypatch.setattr("rummy_agents.training.ppo.algorithm.MAX_GRAD_NORM", np.inf)

    def after(*shards):
        run = in_two_shards(tmp_path, batch=1000, learning_rate=0.1)
        for seed, league in enumerate(run.leagues):
            league.reset(seed)
        steps = [collect(run.leagues[lane], 4, 0.8) for lane in shards]
        plain, rng = torch.optim.SGD(run.network.parameters()), np.random.default_rng(0)
        improve_policy(run.network, plain, steps, run.recipe, 1.0, ProcessGroup(), rng)
        return weights(run)

    first, second = after(0), after(1)
    assert torch.allclose(after(0, 1), (first + second) / 2, atol=1e-6)
    assert not torch.allclose(first, second, atol=1e-3)


@pytest.mark.parametrize("command", [["train", "--opponent"], ["exploit", "--imitate", "none"]])
def test_a_file_that_an_opponent_reads_as_it_loads_belongs_to_the_run(tmp_path, no_export, command):
    (tmp_path / "limit.txt").write_text("1")
    (tmp_path / "bot.py").write_text(
        "from pathlib import Path\n"
        "LIMIT = Path(__file__).with_name('limit.txt').read_text()\n"
        "class Bot:\n"
        "    def act(self, observation, action_mask, rng): return action_mask.argmax(axis=1)\n"
    )
    words = *command, f"{tmp_path}/bot.py:Bot", "--out", tmp_path / "run", "--threads", 2
    rummy(*words, "--steps", 1)
    (tmp_path / "limit.txt").write_text("2")
    assert "limit.txt has changed" in rummy(*words, "--steps", 1).stderr
