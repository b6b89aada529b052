"""Start-up times, each of a whole new process."""

import os
import statistics
import subprocess
import sys
import tempfile

from benchmarks import timing

FIRST_STEPS = {
    "Tables": "t = rummy_env.Tables(1024); t.reset(); t.step([rummy_env.DRAW_CLOSED] * 1024)",
    "AEC": "e = rummy_env.env(); e.reset(seed=0); e.last(); e.step(rummy_env.DRAW_CLOSED)",
}


def _seconds(arguments: list[str], **variables: str) -> float:
    start = timing.clock()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
    return timing.clock() - start


def _warm(arguments: list[str], repeats: int) -> float:
    _seconds(arguments)  # fills the cache
    return statistics.median(_seconds(arguments) for _ in range(repeats))


def _first_step(kind: str) -> list[str]:
    return ["-c", f"import rummy_env; {FIRST_STEPS[kind]}"]


def warm_first_step(kind: str, repeats: int) -> float:
    return _warm(_first_step(kind), repeats)


def help_screen(repeats: int) -> float:
    return _warm(["-m", "rummy_experiments", "--help"], repeats)


def cold_first_step() -> float:
    """With an empty cache, as on the first run after installing."""
    with tempfile.TemporaryDirectory() as cache:
        return _seconds(_first_step("Tables"), NUMBA_CACHE_DIR=cache)
