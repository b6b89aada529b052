"""What a user waits for, each time in a new process, and perhaps beside another release."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks import timing
from rummy_env import InputError
from rummy_env.files import printable

_PACKAGES = ("rummy_env", "agents/rummy_agents", "experiments/rummy_experiments")
_BOT = Path(__file__).with_name("plain_bot.py")
_HAND = "2S 4S 8S KS AH 4H 3D 6D 9D JD 2C 5C QC --wild 7D --open QH"
_LAPS = """import sys
from rummy_env import Rules
from benchmarks import ours, timing
loop = ours.{}(Rules(), {}, 0)
for _ in sys.stdin: print(timing.race({{0: loop}}, 1, 0.04)[0], flush=True)"""


@dataclass(frozen=True)
class Release:
    """The code in a clone of rummy-env or, without a folder, the code that is running."""

    folder: Path | None = None

    def __post_init__(self) -> None:
        if self.folder and not all((self.folder / each).is_dir() for each in _PACKAGES):
            raise InputError(
                f"{printable(self.folder)} is not a clone of rummy-env. To compare with another "
                "commit, make one with: git worktree add FOLDER COMMIT"
            )

    @contextmanager
    def started(self, *arguments: str, **variables: str) -> Iterator["subprocess.Popen[str]"]:
        """Python with these arguments, in an empty folder."""
        if self.folder:  # ahead of the installed packages
            roots = (str((self.folder / each).parent.absolute()) for each in _PACKAGES)
            variables["PYTHONPATH"] = os.pathsep.join(roots)
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with tempfile.TemporaryDirectory() as empty:
            shutil.copy(_BOT, empty)
            shutil.copytree(_BOT.parent, Path(empty, "benchmarks"))  # the same loops for both
            command, environment = [sys.executable, *arguments], os.environ | variables
            with subprocess.Popen(command, cwd=empty, env=environment, text=True, **pipes) as child:
                try:
                    yield child
                finally:
                    child.terminate()

    def output(self, child: "subprocess.Popen[str]") -> str:
        """What a process prints until it ends."""
        printed, errors = child.communicate()
        if child.returncode:
            place = printable(self.folder or "this release")
            raise InputError(f"A workload failed in {place}: {printable(errors[-500:])}")
        return printed

    def rummy(self, command: str, **variables: str) -> tuple[str, float]:
        """What the command prints, and how long it takes."""
        with self.started("-m", "rummy_experiments", *command.split(), **variables) as child:
            start = timing.clock()
            return self.output(child), timing.clock() - start


@dataclass(frozen=True)
class Work:
    """`measure` gives each release's figure at a size. `small` is for warm-ups and quick runs."""

    name: str
    unit: str
    measure: Callable[[Sequence[Release], int], list[float]]
    size: int
    small: int | None
    repeats: int = 3
    is_slow: bool = False  # even at its smallest, so a quick run leaves it out


def _loop(kind: str, hints: bool, releases: Sequence[Release], laps: int) -> list[float]:
    """The processes stay, and take turns in short laps: a loop's speed drifts within seconds."""
    with ExitStack() as stack:
        program = _LAPS.format(kind, hints)
        children = [(each, stack.enter_context(each.started("-c", program))) for each in releases]
        _warm_up, *rates = ([_lap(*each) for each in children] for _ in range(1 + laps))
    return [statistics.median(column) for column in zip(*rates, strict=True)]


def _lap(release: Release, child: "subprocess.Popen[str]") -> float:
    assert child.stdin and child.stdout
    with suppress(BrokenPipeError):  # it has failed, and `output` says why
        os.write(child.stdin.fileno(), b"\n")
    return float(child.stdout.readline() or release.output(child))


def _in_turn(
    measure: Callable[[Release, int], float], releases: Sequence[Release], size: int
) -> list[float]:
    return [measure(release, size) for release in releases]


def _tournament(agents: str, release: Release, shuffles: int, **variables: str) -> float:
    return release.rummy(f"tournament {agents} --deals {shuffles}", **variables)[1]


def _first_tournament(release: Release, shuffles: int) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return _tournament("ppo-v0 expert-v0", release, shuffles, NUMBA_CACHE_DIR=cache)


def _advice(options: str, release: Release, playouts: int) -> float:
    return release.rummy(f"advise {_HAND} --max-playouts {playouts} {options}")[1]


def _review(releases: Sequence[Release], deals: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        games = Path(folder, "games")
        releases[-1].rummy(f"tournament expert-v0 mindist-v0 --deals {deals // 2} --out {games}")
        return [release.rummy(f"review {games} --workers 1")[1] for release in releases]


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
            yield Work(title, "decisions/s", partial(_loop, kind, hints), 50, 1, repeats=5)
    first = partial(_in_turn, _first_tournament)
    yield Work("first tournament, ppo and expert", "seconds", first, 10, None, is_slow=True)
    for name, agents, shuffles in (
        ("a Python bot and expert", f"{_BOT.name}:PlainBot expert-v0", 1_000),
        ("expert and mindist", "expert-v0 mindist-v0", 20_000),
    ):
        played = partial(_in_turn, partial(_tournament, agents))
        yield Work(f"{name}, {shuffles:,} shuffles", "seconds", played, shuffles, 2)
    yield Work("review of 10,000 deals", "seconds", _review, 10_000, 4, is_slow=True)
    advice = partial(_in_turn, partial(_advice, "--precision 0.01"))
    yield Work("advice by 10,000 roll-outs", "seconds", advice, 10_000, 768, is_slow=True)
    if find_spec("torch"):
        for name, run in (
            ("training", _training),
            ("training beside a busy process", _crowded_training),
        ):
            yield Work(name, "steps/s", partial(_in_turn, run), 100_000, 1, is_slow=True)


def measure(against: Release | None, quick: bool) -> list[dict[str, Any]]:
    """A row for each workload. A quick run has the smallest sizes."""
    releases = [Release(), *([against] if against else [])]
    rows = []
    for work in _works():
        if quick and work.is_slow:
            continue
        if work.small and not quick:
            work.measure(releases, work.small)  # fills the compile cache
        size, repeats = (work.small or 0, 1) if quick else (work.size, work.repeats)
        # They take turns, so that a change in the machine's speed falls on both alike.
        runs = [work.measure(releases, size) for _ in range(repeats)]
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
