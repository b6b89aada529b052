"""An observation is described, so blocks can follow the released ones."""

import pickle

import numpy as np
import pytest

from rummy_agents import Seating, load
from rummy_env import InputError, Tables, layout
from rummy_env.layout import BASE, HINTED, HINTS, Block, Field, ObservationSpec
from rummy_env.lowlevel import checked_observations

# As wide as the hints, so that only a description can tell the two apart.
WIDTH = HINTED.size - BASE.size
NOTES = Block("notes", (Field("notes", (WIDTH,), 0, 9, 9, "For this test."),))
NOTED, BOTH = ObservationSpec((NOTES,)), ObservationSpec((HINTS, NOTES))


def noted(rows):
    return np.hstack([rows, np.full((len(rows), WIDTH), 9, np.int16)])


@pytest.fixture(scope="module")
def turn():
    return Tables(8).reset()


def test_a_further_block_moves_no_released_field(turn):
    rows = noted(turn.observation)
    for name in HINTED.dtype.names:
        assert np.array_equal(BOTH.fields(rows)[name], layout.fields(turn.observation)[name])
    assert (BOTH.fields(rows)["notes"] == 9).all() and (BOTH.scaled(rows)[:, -1] == 1).all()
    assert pickle.loads(pickle.dumps(BOTH)).all_fields == BOTH.all_fields


def test_a_reader_gets_the_blocks_that_it_reads(turn):
    base = turn.observation[:, : BASE.size]
    assert NOTED.size == HINTED.size
    for reads, expected in [
        (BASE, base),
        (HINTED, turn.observation),
        (BOTH, noted(turn.observation)),
    ]:
        assert np.array_equal(checked_observations(noted(base), reads, given=NOTED), expected)
    with pytest.raises(InputError, match="lacks the block 'notes'"):
        checked_observations(turn.observation, BOTH)


@pytest.mark.parametrize("name", ["mindist", "expert", "ppo", "minscore:drop=fitted"])
def test_a_released_agent_never_meets_a_further_block(turn, name):
    agent, rng, masks = load(name), np.random.default_rng(0), turn.action_mask
    rows = noted(turn.observation[:, : BASE.size])
    expected = agent.act(turn.observation, masks, rng)
    assert np.array_equal(agent.act_unchecked(rows, masks, rng, NOTED), expected)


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
