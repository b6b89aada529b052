"""The parts of PPO, against slower forms of the same."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common import buffers
from torch.overrides import TorchFunctionMode

from rummy_agents import load
from rummy_agents.training.ppo.algorithm import (
    RolloutBuffer,
    batches,
    collect,
    gae,
    masked_log_probs,
    ppo_loss,
)
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.network import CardNetwork, DropHeadNetwork
from rummy_agents.training.ppo.privileged_critic import privileged_features
from rummy_agents.training.workers import ProcessGroup
from rummy_env import add_hints, layout
from support.play import positions
from support.positions import with_and_without_seats
from support.training import NETWORKS, TINY, start


def test_advantages_are_those_of_stable_baselines():
    rng, space = np.random.default_rng(0), spaces.Discrete(2)
    rewards, values = rng.normal(size=(2, 9, 5)).astype(np.float32)
    dones, last = rng.random((9, 5)) < 0.3, torch.randn(5)
    buffer = buffers.RolloutBuffer(9, space, space, gae_lambda=0.8, gamma=1, n_envs=5)
    buffer.rewards, buffer.values, buffer.episode_starts[1:] = rewards, values, dones[:-1]
    buffer.compute_returns_and_advantage(last, dones[-1])
    ours = gae(*(torch.tensor(x).float() for x in (rewards, dones, values)), last, 0.8)
    assert np.allclose(ours, buffer.advantages, atol=1e-6)


def test_the_loss_is_the_formula(tmp_path):
    weights = {"entropy": 0.6, "value_weight": 0.5, "drop_bonus": 0, "max_drop_rate": 1}
    run = start(tmp_path, **TINY, **weights, network=f"{NETWORKS}:Net")
    run.leagues[0].reset(0)
    steps = collect(run.leagues[0], 3, 0.8)
    logits, values, _ = run.network.evaluate(steps.rows, steps.privileged)
    chances = torch.distributions.Categorical(logits=logits.where(steps.legal, -torch.inf))
    assert torch.allclose(chances.log_prob(steps.actions), steps.old_log_probs, atol=1e-5)
    ratios = torch.linspace(0.5, 1.5, len(values))
    gains = (steps.advantages - steps.advantages.mean()) / steps.advantages.std()
    clipped = [min(r * a, min(max(r, 0.8), 1.2) * a) for r, a in zip(ratios, gains, strict=True)]
    expected = -sum(clipped) / len(clipped) + 0.5 * ((values - steps.returns) ** 2).mean()
    moved = steps._replace(old_log_probs=steps.old_log_probs - ratios.log())
    loss = ppo_loss(run.network, moved, run.recipe, 0.5)[0]
    assert torch.allclose(loss, expected - 0.3 * chances.entropy().mean(), atol=1e-5)


def compiled_and_exported(network, seen):
    features = network.features
    return features.unpack(torch.tensor(network._rows(seen))), features(torch.tensor(seen).float())


@pytest.mark.parametrize("hints", [False, True])
@pytest.mark.parametrize("kind", [CardNetwork, DropHeadNetwork])
def test_the_compiled_features_are_the_exported_ones(kind, hints):
    network, rng = kind(hints, 8, 8), np.random.default_rng(0)
    for _, turn in positions(random.Random(0), 200, 9):
        seen = np.ascontiguousarray(turn.observation[:, : layout.size(hints)])
        layout.fields(seen)["deal_show"] = rng.integers(16, size=len(seen))
        layout.fields(seen)["match_deals"] *= rng.integers(1, 10, size=len(seen), dtype=np.int16)
        parts = []
        for by_card, ids, by_table in compiled_and_exported(network, seen):
            by_id = torch.zeros(len(seen), 53, by_card.shape[2])
            by_id.scatter_add_(1, ids[..., None].expand_as(by_card), by_card * by_card[..., :1])
            parts.append(torch.cat([by_id.flatten(1), by_table], dim=1))
        assert torch.allclose(*parts, atol=1e-5)


@pytest.mark.parametrize("out", [(1,), (2, 5), (1, 2, 3, 4)])
def test_a_pool_that_has_lost_players_is_read_as_the_smaller_table(out):
    network, features = CardNetwork(True, 8, 8), []
    for each in with_and_without_seats(out):
        features += compiled_and_exported(network, each)
    first, *others = (by_table for _, _, by_table in features)
    assert all(torch.allclose(first, each, atol=1e-5) for each in others)


def test_the_learner_always_has_its_hints_and_the_critic_fresh_features(tmp_path):
    run = start(tmp_path, **TINY, games=[{}, {"players": 4, "match": "deals2"}], hidden_critic=True)
    league = League(run.recipe, run.network, [], ProcessGroup(), teacher=load("mindist"))
    league.reset(0)
    for step in range(80):
        core = league.core
        assert np.array_equal(core.observation, add_hints(core.observation))
        if step % 7:  # it must also do without the last decision's
            fresh = privileged_features(core.tables, core.observation)
            assert np.array_equal(league.positions().privileged, fresh)
        league.step(league.teachers_moves())
    assert league.tally["episodes"] > 10


class Crossings(TorchFunctionMode):
    """Counts the calls that would copy to a GPU, or wait for it."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, arguments=(), options=None):
        name = function.__name__
        if name in ("to", "cpu", "item", "tolist", "nonzero", "__bool__", "__float__", "tensor"):
            self.counts[name] += 1
        return function(*arguments, **options or {})


@pytest.mark.parametrize("network", [None, f"{NETWORKS}:Net"], ids=["built-in", "user's"])
def test_data_crosses_to_the_device_once_a_step_and_the_loss_stays_there(tmp_path, network):
    run = start(tmp_path, **TINY, network=network)
    run.leagues[0].reset(0), run.leagues[0].positions()
    with Crossings() as crossings:
        steps = collect(run.leagues[0], 5, 0.8)
    assert crossings.counts == {"to": 5 + 1, "cpu": 5}  # positions and the rewards; the actions
    # Meta tensors hold no data, and do not mix with the CPU's.
    steps, meta = RolloutBuffer(*(part.to("meta") for part in steps)), run.network.to("meta")
    for (batch,) in batches([steps.rows], 32, ProcessGroup(), np.random.default_rng(0)):
        ppo_loss(meta, steps.take(batch), run.recipe, 1)[0].backward()
    assert masked_log_probs(meta.evaluate(steps.rows, steps.privileged).logits, steps.legal).is_meta
