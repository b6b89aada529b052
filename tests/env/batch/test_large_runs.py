"""What large batches, threads and locked-down installs rely on."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rummy_env
from benchmarks.ours import random_actions
from rummy_env import Rules, Tables, layout
from rummy_env.batch import memory
from rummy_env.engine.state import Table

LARGE = memory.LARGE_BYTES // (2 * layout.BASE.size) + 1  # tables


def test_a_table_takes_under_four_kilobytes():
    assert Table.dtype.itemsize < 4000


@pytest.mark.parametrize(
    "hold",
    [
        lambda array: array,
        lambda array: array[3:, ::2],
        lambda array: layout.fields(array)["hand"],
        lambda array: array.base,
        memoryview,
    ],
)
def test_a_large_observation_is_not_overwritten_while_any_part_is_held(hold):
    tables, rng = Tables(LARGE, hints=False), np.random.default_rng(0)
    held = hold(tables.reset().observation)
    before, turn = np.array(held), tables.observe()
    for _ in range(4):
        turn = tables.step(random_actions(turn.observation, turn.action_mask, rng))
    assert np.array_equal(held, before)


def test_memory_that_nobody_holds_is_used_again_and_leaves_no_trace():
    tables = Tables(LARGE, hints=False)
    first = tables.reset().observation
    expected, address = first.copy(), first.ctypes.data
    first[:] = -7
    del first
    again = tables.observe().observation
    assert again.ctypes.data == address
    assert np.array_equal(again, expected)
    del again
    assert len(pickle.dumps(tables)) < LARGE * 4200  # without the spare memory


@pytest.mark.parametrize(("count", "threads"), [(1, 2), (17, 2), (100, 3), (1000, 8)])
def test_threads_finish_every_row_of_a_batch_of_any_size(count, threads):
    rules, rng = Rules(players=3, max_turns=4), np.random.default_rng(1)
    alone, shared = Tables(count, rules), Tables(count, rules, threads=threads)
    turn = alone.reset()
    shared.reset()
    for _ in range(30):
        actions = random_actions(turn.observation, turn.action_mask, rng)
        # Copied at once, so that a row which a helper finishes too late is caught.
        observation = shared.step(actions).observation.copy()
        turn = alone.step(actions)
        assert np.array_equal(observation, turn.observation)


@pytest.mark.parametrize("has_home", [True, False])
@pytest.mark.slow
def test_a_read_only_install_works_and_caches_at_home_if_it_can(tmp_path, has_home):
    install, home = tmp_path / "install", tmp_path / "home"
    source = Path(rummy_env.__file__).parent
    shutil.copytree(source, install / "rummy_env", ignore=shutil.ignore_patterns("__pycache__"))
    # Files where the cache folders would go: unlike permissions, these stop root too.
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    home.mkdir() if has_home else home.touch()
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    variables |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(home))
    program = (
        "from rummy_env import layout\nfrom rummy_env.observation import validate\n"
        "low = layout.HINTED.bounds()[0]\n"
        "print(validate.__file__, len(validate.checked_observations(low)))"
    )
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, cwd=install, env=variables, capture_output=True, text=True)
    assert run.stdout.strip() == f"{install / 'rummy_env' / 'observation' / 'validate.py'} 1", (
        run.stderr
    )
    assert "compiling" in run.stderr
    assert bool(list(tmp_path.rglob("*.kernel"))) == has_home


def test_a_users_own_compiled_function_is_left_alone():
    import numba

    names = {}
    exec("def double(x): return 2 * x", names)  # it has no module
    assert numba.njit(names["double"])(4) == 8
