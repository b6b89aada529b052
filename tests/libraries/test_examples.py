"""The TorchRL and Tianshou examples. Run them with `make test-libraries`."""

import importlib

import numpy as np
import pytest
import torch
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv

from support import ROOT


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module


@pytest.mark.parametrize("name", ["torchrl_ppo", "tianshou_ppo"])
def test_it_learns_and_enters_a_tournament(example, name, tmp_path):
    untrained = tmp_path / "untrained.onnx"
    example(name).main(0, untrained, ["random"], deals=2)
    standings = example(name).main(8, tmp_path / "trained.onnx", [untrained], deals=200)
    best = standings.row(0, named=True)
    assert "untrained" not in best["agent"] and best["points_per_deal"] - best["ci95"] > 10


def test_torchrl_plays_whole_deals_and_credits_each_seat(example):
    torch.manual_seed(0)
    module, dropped = example("torchrl_ppo"), 0
    env = module.make_env(seed=0)

    def actor(seen):
        return seen.set("action", seen["mask"].float().multinomial(1)[:, 0])

    for _ in range(5):
        decisions, result = module.play_deal(env, actor), env._env.sheet[0]
        expected = np.array(result.payoffs)[decisions["seat"]] / 80
        assert np.allclose(decisions["value_target"][:, 0], expected)
        dropped += bool((decisions["action"][:-1] == 55).any())
    assert dropped


def test_tianshou_plays_whole_deals_and_credits_each_seat(example):
    module = example("tianshou_ppo")
    games = [module.make_env() for _ in range(6)]
    envs, results = DummyVectorEnv([lambda game=game: game for game in games]), []
    envs.seed(0)
    torch.manual_seed(0)
    net = module.Net(2033)
    net.prior[2] = 0  # so that seats drop
    policy = module.ProbabilisticActorPolicy(
        actor=module.Head(net, acts=True),
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=envs.action_space[0],
        action_scaling=False,
    )
    collector = Collector(policy, envs, VectorReplayBuffer(6 * 64, 6))
    collector.reset()
    for game in games:  # the collector resets a table as soon as it ends
        game.env.reset = lambda game=game, reset=game.env.reset, **options: (
            results.extend((games.index(game), result) for result in game.env.sheet),
            reset(**options),
        )
    collector.collect(n_episode=6)
    steps = module.by_decision(collector.buffer).sample(0)[0]
    table = np.r_[0, collector.buffer.sample(0)[0].done[:-1].cumsum()]
    payoffs = np.array([result.payoffs for _, result in sorted(results)])
    seats = [int(agent[-1]) for agent in steps.obs.agent_id]
    assert np.allclose(steps.rew, payoffs[table, seats] / 80) and (steps.act == 55).sum() > 6
