"""From a scaled observation back to its counts."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rummy_agents
from rummy_env import InputError, Tables, layout
from support.play import positions


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.booleans(), st.sampled_from([0, 1, 49, 1246]), st.integers(0, 2**32))
def test_any_counts_within_the_bounds_come_back_exactly(hints, history, seed):
    spec = layout.spec(hints, history)
    counts = np.random.default_rng(seed).integers(*spec.bounds(), (2, spec.size), np.int16, True)
    if history:
        counts[:, -1] = history
    for form in (spec.scaled(counts), spec.scaled(counts).astype(float), counts * 1.0, counts):
        found = layout.unscaled(form)
        assert found.dtype == np.int16 and np.array_equal(found, counts)


@pytest.mark.parametrize("change", [np.tanh, lambda x: x - x.mean(), lambda x: x + np.nan])
def test_other_floats_are_refused(change):
    with pytest.raises(InputError, match="normalised"):
        layout.unscaled(change(layout.scaled(Tables(2).reset().observation)))


@pytest.mark.filterwarnings("ignore::rummy_env.errors.InputWarning")
def test_agents_and_values_take_either_form():
    turn = list(positions(random.Random(0), 12, 9))[-1][1]
    forms = turn.observation, layout.scaled(turn.observation)
    for name in ("mindist:drop=thumb", "expert", "ppo-v0", "ppo", "search:rollouts=16"):
        agent = rummy_agents.load(name)
        moves = (agent.act(seen, turn.action_mask, np.random.default_rng(0)) for seen in forms)
        assert np.array_equal(*moves)
    for function in (rummy_agents.move_values, rummy_agents.card_beliefs):
        assert np.array_equal(*map(function, forms), equal_nan=True)
