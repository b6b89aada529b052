"""The hints and the history follow the base fields, and each reader gets those that it reads."""

import pickle

import numpy as np
import pytest

from rummy_agents import Seating, load
from rummy_env import InputError, Tables, layout
from rummy_env.layout import BASE, HINTED
from rummy_env.lowlevel import checked_observations


def third_turn(hints, history):
    tables = Tables(8, hints=hints, history=history)
    turn = tables.reset()
    for _ in range(4):
        turn = tables.step(turn.action_mask.argmax(axis=1))
    return turn


def test_a_further_block_moves_no_released_field():
    both = layout.spec(True, 3)
    longer, usual = both.fields(third_turn(True, 3).observation), third_turn(True, 0).observation
    for name in HINTED.dtype.names:
        assert np.array_equal(longer[name], layout.fields(usual)[name])
    assert pickle.loads(pickle.dumps(both)) is both


@pytest.mark.parametrize("has_hints", [False, True])
@pytest.mark.parametrize("hints", [False, True])
def test_a_reader_gets_the_blocks_that_it_reads(has_hints, hints):
    rows = third_turn(has_hints, 3).observation
    for history in (0, 2, 3):
        expected = third_turn(hints, history).observation
        assert np.array_equal(checked_observations(rows, layout.spec(hints, history)), expected)
    with pytest.raises(InputError, match="last 4 moves, and these have 3"):
        checked_observations(rows, layout.spec(hints, 4))


@pytest.mark.parametrize("name", ["mindist", "expert", "ppo", "minscore:drop=fitted"])
def test_a_released_agent_never_meets_a_further_block(name):
    agent, rng, turn = load(name), np.random.default_rng(0), third_turn(True, 0)
    # A history that is wider than the hints, and lies where they would.
    rows, given = third_turn(False, 110).observation, layout.spec(False, 110)
    expected = agent.act(turn.observation, turn.action_mask, rng)
    assert np.array_equal(agent.act_unchecked(rows, turn.action_mask, rng, given), expected)


@pytest.mark.parametrize("hints", [False, True])
def test_each_agent_at_a_table_gets_its_own_form(hints):
    class Reader:
        def __init__(self, spec):
            self.observation_spec, self.widths = spec, set()

        def act(self, observation, action_mask, rng):
            self.widths.add(observation.shape[1])
            return action_mask.argmax(axis=1)

    readers = Reader(BASE), Reader(HINTED)
    tables = Tables(2, {"max_turns": 2}, hints=hints, auto_deal=False)
    Seating(tables, readers, [0, 1], np.random.default_rng(0)).play_out(tables.reset())
    assert tables.observation_spec == layout.spec(hints)
    assert [reader.widths for reader in readers] == [{BASE.size}, {HINTED.size}]
