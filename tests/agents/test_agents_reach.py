"""What an agent is handed shows it no other seat's cards."""

import numpy as np
import pytest

from rummy_agents import Agent, Seating, load, rollout
from rummy_env import Tables, layout
from rummy_experiments import tournament

SEED = 987_654_321


class Spy:
    def __init__(self):
        self.calls, self.generators, self.expert = [], [], load("expert")

    def act(self, observation, action_mask, rng):
        self.calls.append(len(observation))
        self.generators.append(rng)
        return self.expert.act(observation, action_mask, rng)


@pytest.mark.parametrize("players", [2, 3, 6])
def test_no_call_holds_two_positions_of_one_shuffle(players):
    spy = Spy()
    for seed in range(4):  # one shuffle each, so any two rows are of the same
        tournament(Agent("spy", spy), "expert", "mindist", deals=1, players=players, seed=seed)
    assert set(spy.calls) == {1}


def test_splitting_the_calls_changes_no_result_and_keeps_batches():
    spy, settings = Spy(), {"deals": 30, "players": 3, "block_size": 30, "table": "rows"}
    split = tournament(Agent("bot", spy), "mindist", **settings)
    assert split.equals(tournament("expert:label=bot", "mindist", **settings))
    assert 20 < max(spy.calls) <= 30


def test_an_agents_generator_does_not_carry_the_seed():
    spy, tables = Spy(), Tables(1, seed=SEED)
    tournament(Agent("spy", spy), "mindist", deals=1, seed=SEED)
    tables.reset()
    tables.step([53])
    tables.step(tables.observe().action_mask.argmax(axis=1))
    rollout(tables.view(0), "play", spy, n=2, seed=SEED)
    Seating(tables, [spy], [0, 0], np.random.default_rng(SEED)).choose(tables.observe())
    entropies = {rng.bit_generator.seed_seq.entropy for rng in spy.generators}
    assert len(entropies) >= 3 and min(entropies) > 2**128


def test_an_agent_that_writes_to_its_observations_harms_no_other_row():
    class Vandal(Spy):
        def act(self, observation, action_mask, rng):
            if len(observation) > 1:
                layout.fields(observation)["hand"][:] = 0
                raise KeyError
            return super().act(observation, action_mask, rng)

    tables = Tables(3)
    seating = Seating(tables, [Vandal()], [0, 0], np.random.default_rng(0))
    turn = tables.reset()
    expected = load("expert").act(turn.observation, turn.action_mask, np.random.default_rng(0))
    assert (seating.choose(turn) == expected).all()
