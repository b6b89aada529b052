"""Hints are left out only where nobody would read them."""

import numpy as np
import pytest

from rummy_agents import Seating
from rummy_env import Rules, Tables, add_hints, layout
from rummy_env.lowlevel import step_unhinted


class Reader:
    def act(self, observation, action_mask, rng):
        assert np.array_equal(observation, add_hints(observation))
        return action_mask.argmax(axis=1)


def play(spare):
    agents = ["expert", "mindist", "minscore:drop=expert", Reader, "random"]
    tables = Tables(30, Rules(players=5, max_turns=8), auto_deal=False)
    seating = Seating(tables, agents, range(5), np.random.default_rng(0))
    seating.spare_hints(spare)
    moves, unhinted = [], set()

    def note(rows, turn, actions):
        if actions is not None:
            moves.append(actions.tolist())
            bare = ~turn.observation[:, layout.BASE.size :].any(axis=1)
            unhinted.update(turn.seat[bare].tolist())
        return False

    seating.play_until(note, tables.reset())
    return moves, unhinted


def test_the_moves_are_the_same_and_only_the_baselines_go_without():
    (moves, unhinted), (usual, none) = play(True), play(False)
    assert moves == usual
    assert (unhinted, none) == ({1, 4}, set())


def test_seats_of_another_shape_are_refused():
    tables = Tables(2)
    tables.reset()
    with pytest.raises(ValueError, match="each table and seat"):
        step_unhinted(tables, [53, 53], None, None, np.zeros((1, 2), bool))
