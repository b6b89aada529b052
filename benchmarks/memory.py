"""Memory. Each probe runs in a fresh process, so that nothing else that is loaded counts."""

import json
import math
import mmap
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.peers import PEERS
from benchmarks.timing import Workload

OURS = "rummy-env"


def resident_bytes() -> float:
    """This process's resident memory, or NaN where neither psutil nor /proc can tell."""
    try:
        import psutil
    except ImportError:
        status = Path("/proc/self/statm")
        return int(status.read_text().split()[1]) * mmap.PAGESIZE if status.exists() else math.nan
    return float(psutil.Process().memory_info().rss)


def _play(workload: Workload, decisions: int) -> int:
    made = 0
    while made < decisions:
        made += workload()[0]
    return made


def growth(workload: Workload, decisions: int) -> tuple[int, float]:
    """The decisions made, and the bytes by which the process grew over them, after a warm-up."""
    _play(workload, decisions // 50 + 1)
    before = resident_bytes()
    return _play(workload, decisions), resident_bytes() - before


def _footprint(name: str, games: int) -> dict[str, float]:
    kept: Any
    if name == OURS:
        from benchmarks.ours import AecLoop
        from rummy_env import Rules, Tables

        AecLoop(Rules(), True, 0)()
        (one := Tables(1, hints=False)).reset()
        before = resident_bytes()
        kept = one.fork([0] * games)
        for row in range(games):  # one by one: a large batch would keep its observations' memory
            kept.redeal([row], [row])
    else:
        peer = next(peer for peer in PEERS if peer.name == name)(0)
        peer()
        before = resident_bytes()
        kept = [peer.dealt_game() for _ in range(games)]
    return {"process_bytes": before, "bytes_per_game": (resident_bytes() - before) / len(kept)}


def footprint(name: str, games: int) -> dict[str, float]:
    """The memory of a process that has played one game, and of each further game dealt in it."""
    command = [sys.executable, "-m", __name__, name, str(games)]
    printed = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[1])
    result: dict[str, float] = json.loads(printed.splitlines()[-1])
    return result


if __name__ == "__main__":
    print(json.dumps(_footprint(sys.argv[1], int(sys.argv[2]))))
