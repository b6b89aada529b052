"""No learner ends up dropping nearly everything, and none stops trying the drop."""

import numpy as np
import pytest
import torch

import rummy_agents
from rummy_agents.training.evaluation import evaluate
from rummy_agents.training.ppo.actor_critic import NetworkPlayer
from rummy_agents.training.ppo.algorithm import masked_log_probs
from rummy_agents.training.ppo.dropping import drop_loss, is_first_turn
from rummy_agents.training.ppo.network import CardNetwork
from rummy_env import DRAW_CLOSED, DROP, Rules, Tables, layout
from support.training import NETWORKS, start


def push_on_the_drop(drop_logits, bonus=0.0):
    """For a batch of first turns, the direction in which training moves each drop's logit."""
    logits, legal = torch.zeros(len(drop_logits), 57), torch.zeros(len(drop_logits), 57, dtype=bool)
    logits[:, DROP], legal[:, DRAW_CLOSED : DROP + 1] = torch.tensor(drop_logits), True
    logits.requires_grad_()
    drop_loss(masked_log_probs(logits, legal), legal, legal[:, DROP], bonus, 0.7).backward()
    return -logits.grad[:, DROP]


def test_drops_are_held_back_only_above_the_limit_and_a_rare_one_is_encouraged():
    assert not push_on_the_drop([9.0] * 65 + [-9.0] * 35).any()
    assert (push_on_the_drop([9.0] * 80 + [-9.0] * 20) < 0).all()
    assert (push_on_the_drop([0.1] * 100) < 0).all()  # sampled seldom, but the likeliest move
    assert np.allclose(push_on_the_drop([-30.0] * 100, bonus=0.5), 0.5 / 100)


def test_a_deal_has_one_first_turn_for_each_seat():
    tables = Tables(1, Rules(players=3))
    turn, found = tables.reset(), []
    for _ in range(10):
        found.append(is_first_turn(turn.observation)[0])
        turn = tables.step(turn.action_mask.argmax(axis=1))
    assert np.flatnonzero(found).tolist() == [0, 2, 4]


def drop_rate(folder, **settings):
    run = start(folder, tables=128, rollout=8, batch=256, evaluations=0, **settings)
    run.complete()
    player = rummy_agents.Agent("it", NetworkPlayer(run.network, False), uses_hints=True)
    return evaluate(player, rummy_agents.load("mindist"), Rules(), 150, 0)["drop_rate"]


@pytest.mark.parametrize("network", [None, f"{NETWORKS}:Net"], ids=["built-in", "user's"])
@pytest.mark.parametrize("steps", [1, 12_000])
def test_a_very_short_run_does_not_drop_everything(tmp_path, no_export, network, steps):
    assert drop_rate(tmp_path, network=network, steps=steps) < 0.8


@pytest.mark.slow
def test_the_limit_is_what_holds_back_a_network_that_cannot_learn_to_play(tmp_path, no_export):
    settings = {"network": f"{NETWORKS}:Blind", "steps": 40_000}
    assert drop_rate(tmp_path / "free", max_drop_rate=1, **settings) > 0.95
    assert drop_rate(tmp_path / "held", **settings) < 0.8


def test_the_network_reads_the_next_seat_that_is_still_playing():
    tables, network = Tables(1, Rules(players=3)), CardNetwork(True, 8, 8)
    tables.reset(deal={"first": 1})
    seen = tables.step([DROP]).observation
    for _ in range(2):
        seen = tables.step(tables.observe().action_mask.argmax(axis=1)).observation
    rows = []
    for seat in (None, 1, 2):
        edited = seen.copy()
        if seat:
            layout.fields(edited)["threw"][0, seat] += 1
        rows.append(network.features.unpack(torch.tensor(network.rows(edited)))[0])
    assert torch.equal(rows[0], rows[1]) and not torch.equal(rows[0], rows[2])
