"""The self-play that trains the values."""

import numpy as np
import pytest
import torch

from rummy_agents.values.critic import world_values, worlds_of
from rummy_agents.values.model import load_value_model
from rummy_env import InputError, Rules
from rummy_env.lowlevel import records_of
from support import ROOT
from support.positions import rng, turns
from value_training.self_play import _spread_draws
from value_training.trainer import CHECKPOINT, ValueRecipe, ValueTrainer, on_arrays


def worlds_at(tables):
    return worlds_of(records_of(tables), np.arange(len(tables)))


def test_the_draws_that_value_a_turn_are_a_fair_sample_of_the_closed_deck():
    tables, _ = next(turns(Rules(decks=2), tables=1, steps=1))
    worlds = worlds_at(tables).repeat(3000)
    which, cards, shares = _spread_draws(worlds, 8, rng())
    assert np.allclose(np.bincount(which, shares), 1)
    expected = worlds["closed"][0] / worlds["closed_size"][0]
    assert np.bincount(cards, shares, 53) / 3000 == pytest.approx(expected, abs=0.003)


def test_the_shipped_files_are_the_checkpoint_and_only_its_critic_sees_hidden_cards():
    trainer = ValueTrainer(ValueRecipe())
    trainer.restore(ROOT / "experiments/results/values-v2" / CHECKPOINT)
    assert trainer.round == ValueRecipe.rounds
    tables, turn = next(turns(Rules(players=3), tables=20, steps=1))
    other = tables.fork(range(20), hidden_from=turn.seat, seed=1)
    ours, shipped = (
        trainer.model.parts(other.observe().observation),
        load_value_model().parts(turn.observation),
    )
    assert np.allclose(ours, shipped, atol=1e-3, equal_nan=True)
    critic = on_arrays(trainer.networks["critic"])
    real, redealt = (world_values(worlds_at(each), critic)[:, 0, :, 0] for each in (tables, other))
    assert np.allclose(real.sum(axis=1), 0, atol=0.01) and np.abs(real - redealt).mean() > 3


@pytest.mark.slow
def test_a_run_warms_up_its_critic_and_resumes(tmp_path):
    recipe, threads = ValueRecipe(rounds=7, deals=8, draws=2), torch.get_num_threads()
    torch.set_num_threads(1)
    first = next(ValueTrainer(recipe).run(tmp_path))
    rest = list(ValueTrainer(recipe).run(tmp_path))
    torch.set_num_threads(threads)
    assert len(rest) == 6 and set(first) == {"turns", "beliefs", "critic"}
    assert set(rest[-1]) == {"turns", "discards", "draws", "feeds", "beliefs", "critic"}
    with pytest.raises(InputError, match="another recipe"):
        next(ValueTrainer(ValueRecipe()).run(tmp_path))
