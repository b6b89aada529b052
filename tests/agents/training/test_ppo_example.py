"""examples/ppo.py."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rummy_env import DROP, Rules, Tables
from support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ppo():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "ppo.py")))


@pytest.fixture(scope="module")
def played(ppo):
    torch.manual_seed(0)
    agent, tables = ppo.Agent(), Tables(12, Rules(players=3, max_turns=3), auto_deal=False)
    agent.prior[2] = -1  # so that some seats drop
    steps, rewards = ppo.rollout(agent, tables, np.arange(12))
    ppo.add_advantages(steps, rewards, 0.9, 0.7)
    batch = {name: torch.cat([step[name] for step in steps]) for name in steps[0]}
    return agent, batch, tables.observe().outcome["payoff"] / 80


def test_each_seat_is_credited_with_its_own_result_along_its_own_decisions(played):
    _, batch, payoffs = played
    assert (batch["action"] == DROP).any()
    for (table, seat), payoff in np.ndenumerate(payoffs):
        own = (batch["table"] == table) & (batch["seat"] == seat)
        values = batch["value"][own].numpy()
        deltas = np.append(0.9 * values[1:], payoff) - values
        expected = [deltas[at:] @ 0.63 ** np.arange(len(deltas) - at) for at in range(len(deltas))]
        assert np.allclose(batch["advantage"][own], expected, atol=1e-5)


def test_the_hidden_hands_are_learned_only_if_asked_for(ppo, played):
    agent, batch, _ = played
    assert batch["hands"][:, :2].any(dim=2).all() and not batch["hands"][:, 2:].any()
    for weight in (0, 1):
        agent.zero_grad()
        ppo.ppo_loss(agent, batch, ppo.Args(players=3, hand_coef=weight)).backward()
        assert (agent.hands.weight.grad is not None) == bool(weight)


def test_it_learns_and_enters_a_tournament(ppo, tmp_path):
    out = str(tmp_path / "mine.onnx")
    results = ppo.main(ppo.Args(total_timesteps=60_000, num_envs=32, out=out, eval_deals=200))
    assert results["mindist"][0] > -8
