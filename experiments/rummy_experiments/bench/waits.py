"""What a user waits for, each time in a new process, and perhaps beside another release."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rummy_env import InputError
from rummy_env.files import printable
from rummy_experiments.bench import timing

_PACKAGES = ("rummy_env", "agents/rummy_agents", "experiments/rummy_experiments")
_BOT = Path(__file__).with_name("plain_bot.py")
_LOOP = (
    "from rummy_env import Rules; from rummy_experiments.bench import ours, timing; "
    "print(timing.race({{0: ours.{}(Rules(), {}, 0)}}, {}, 0.2)[0])"
)


@dataclass(frozen=True)
class Release:
    """The code in a clone of rummy-env or, without a folder, the code that is running."""

    folder: Path | None = None

    def __post_init__(self) -> None:
        if self.folder and not all((self.folder / each).is_dir() for each in _PACKAGES):
            raise InputError(
                f"{printable(self.folder)} is not a clone of rummy-env. To compare with the first "
                "release, make one with: git worktree add FOLDER f36b64b"
            )

    def run(self, *arguments: str, **variables: str) -> tuple[str, float]:
        """What Python prints for these arguments, in an empty folder, and how long it takes."""
        if self.folder:  # ahead of the installed packages
            roots = (str((self.folder / each).parent.absolute()) for each in _PACKAGES)
            variables["PYTHONPATH"] = os.pathsep.join(roots)
        with tempfile.TemporaryDirectory() as empty:
            shutil.copy(_BOT, empty)
            start, command = timing.clock(), [sys.executable, *arguments]
            done = subprocess.run(
                command, cwd=empty, env=os.environ | variables, capture_output=True, text=True
            )
            seconds = timing.clock() - start
        if done.returncode:
            place = printable(self.folder or "this release")
            raise InputError(f"A workload failed in {place}: {printable(done.stderr[-500:])}")
        return done.stdout, seconds

    def rummy(self, command: str, **variables: str) -> tuple[str, float]:
        return self.run("-m", "rummy_experiments", *command.split(), **variables)


@dataclass(frozen=True)
class Work:
    """`measure` takes a release and a size. The `small` size is for warming up and quick runs."""

    name: str
    unit: str
    measure: Callable[[Release, int], float]
    size: int
    small: int | None
    repeats: int = 3
    is_slow: bool = False  # even at its smallest, so a quick run leaves it out


def _loop(kind: str, hints: bool, release: Release, laps: int) -> float:
    return float(release.run("-c", _LOOP.format(kind, hints, laps))[0])


def _tournament(agents: str, release: Release, shuffles: int, **variables: str) -> float:
    return release.rummy(f"tournament {agents} --deals {shuffles}", **variables)[1]


def _first_tournament(release: Release, shuffles: int) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return _tournament("ppo-v0 expert-v0", release, shuffles, NUMBA_CACHE_DIR=cache)


def _training(release: Release, steps: int) -> float:
    printed = release.rummy(f"train --out run --steps {steps} --json")[0]
    return float(json.loads(printed)["steps_per_second"])


@contextmanager
def _busy_process() -> Iterator[None]:
    # It ends by itself if this process is killed.
    spin = "import sys, threading; (t := threading.Thread(target=sys.stdin.read)).start()\n"
    command = [sys.executable, "-c", spin + "while t.is_alive(): pass"]
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        yield


def _crowded_training(release: Release, steps: int) -> float:
    with _busy_process():
        return _training(release, steps)


def _works() -> Iterator[Work]:
    for name, kind in (("Tables", "TablesLoop"), ("AEC loop", "AecLoop")):
        for hints in (False, True):
            title = f"{name}, {'with' if hints else 'without'} hints"
            yield Work(title, "decisions/s", partial(_loop, kind, hints), 5, 1, repeats=7)
    yield Work(
        "first tournament, ppo and expert", "seconds", _first_tournament, 10, None, is_slow=True
    )
    for name, agents, shuffles in (
        ("a Python bot and expert", f"{_BOT.name}:PlainBot expert-v0", 1_000),
        ("expert and mindist", "expert-v0 mindist-v0", 20_000),
    ):
        yield Work(
            f"{name}, {shuffles:,} shuffles", "seconds", partial(_tournament, agents), shuffles, 2
        )
    if find_spec("torch"):
        yield Work("training", "steps/s", _training, 100_000, 1, is_slow=True)
        yield Work(
            "training beside a busy process", "steps/s", _crowded_training, 100_000, 1, is_slow=True
        )


def measure(against: Release | None, quick: bool) -> list[dict[str, Any]]:
    """A row for each workload. A quick run has the smallest sizes."""
    releases = [Release(), *([against] if against else [])]
    rows = []
    for work in _works():
        if quick and work.is_slow:
            continue
        for release in releases if work.small and not quick else ():
            work.measure(release, work.small or 0)  # fills the compile cache
        size, repeats = (work.small or 0, 1) if quick else (work.size, work.repeats)
        # They take turns, so that a change in the machine's speed falls on both alike.
        runs = [[work.measure(release, size) for release in releases] for _ in range(repeats)]
        rows.append(summarise(work, runs))
    return rows


def summarise(work: Work, runs: list[list[float]]) -> dict[str, Any]:
    """Each run has our figure, and perhaps the other release's."""
    ours, *theirs = map(list, zip(*runs, strict=True))
    row = {"work": work.name, "unit": work.unit, "runs": len(runs)} | _spread("figure", ours)
    if not theirs:
        return row | dict.fromkeys(("other", "other_range", "speed_up", "speed_up_range"))
    gains = [other / own if work.unit == "seconds" else own / other for own, other in runs]
    return row | _spread("other", theirs[0]) | _spread("speed_up", gains)


def _spread(key: str, values: list[float]) -> dict[str, Any]:
    return {key: statistics.median(values), f"{key}_range": [min(values), max(values)]}
