"""No array that a user hands back can crash the interpreter."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import chain

import numpy as np
import pytest

import rummy_env
from rummy_agents import AgentError, Seating, load
from rummy_env import DRAW_CLOSED, DROP, InputError, Rules, Status, Tables, layout
from support import SUPPORT


def after_draws(steps):
    tables = Tables(1)
    turn = tables.reset()
    for _ in range(steps):
        turn = tables.step(
            [DRAW_CLOSED] if turn.action_mask[0, DRAW_CLOSED] else turn.action_mask.argmax(axis=1)
        )
    return tables, turn


@pytest.mark.slow
def test_the_fuzz_of_edited_arrays_with_bounds_checks_on():
    command = [sys.executable, SUPPORT / "fuzz_arrays.py", "0", "12"]
    # Level 1 is the quickest in all: 0 runs several times as long, and 3 compiles for longer.
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}
    run = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    for name in ("add_hints", "expert", "search", "ppo", "move_values", "Seating.choose"):
        assert min(outcomes[f"{name} answered"], outcomes[f"{name} refused"]) > 100


@pytest.mark.parametrize("name", ["expert", "search"])
def test_a_position_without_an_opponent_is_refused(name):
    _, turn = after_draws(1)
    layout.fields(turn.observation)["status"][0, 1] = Status.FIRST_DROP
    with pytest.raises(InputError, match="no opponent is playing"):
        load(name).act(turn.observation, turn.action_mask, np.random.default_rng(0))


def test_a_seating_refuses_an_edited_turn_and_blames_no_agent():
    tables, turn = after_draws(1)
    layout.fields(turn.observation)["hand"][:] = 1
    seating = Seating(tables, ["mindist"], [0, 0], np.random.default_rng(0), on_error="forfeit")
    with pytest.raises(InputError, match="its hand") as raised:
        seating.choose(turn)
    assert not isinstance(raised.value, AgentError) and not seating.failures


def test_an_ablation_is_refused_only_by_an_agent_that_needs_the_field():
    _, turn = after_draws(9)
    arrays, rng = (turn.observation, turn.action_mask), np.random.default_rng(0)
    before = load("expert").act(*arrays, rng)
    layout.fields(turn.observation)["open_depth"][:] = 0
    assert load("expert").act(*arrays, rng) == before
    assert turn.action_mask[0, load("ppo").act(*arrays, rng)]
    with pytest.raises(InputError, match="open_depth"):
        load("search").act(*arrays, rng)


def on_two_threads(work):
    threads = [threading.Thread(target=work, args=(np.random.default_rng(n),)) for n in (0, 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_two_threads_that_step_one_batch_take_turns():
    tables = Tables(2000, Rules(max_turns=100), on_illegal="forfeit")
    tables.reset()

    def play(rng):
        for _ in range(40):
            masks = tables.observe().action_mask[:, :DROP]
            tables.step((rng.random(masks.shape) * masks).argmax(axis=1))

    on_two_threads(play)
    seen = layout.fields(tables.observe().observation)
    assert (seen["hand"].sum(axis=1) == 13 + seen["phase"]).all()
    other = layout.fields(tables.observe(seats=1 - tables.observe().seat).observation)
    assert (other["hand"].sum(axis=1) == 13).all()


def test_two_threads_that_step_one_environment_cannot_corrupt_its_table():
    env = rummy_env.env(max_turns=100, match="deals1000")
    env.reset(seed=0)

    def play(rng):
        for _ in range(2000):
            mask = env.observe(env.agent_selection)["action_mask"][:DROP]
            with suppress(InputError):  # the other thread has moved since
                env.step(int((rng.random(DROP) * mask).argmax()))

    on_two_threads(play)
    table = env.snapshot()
    cards = [*chain(*table.hands), *table.closed_deck, *table.open_deck, table.cut_card]
    assert sorted(cards) == list(range(53))
    assert sorted(map(len, table.hands)) == [13, 13 + table.phase]
