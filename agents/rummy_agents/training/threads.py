"""The threads of one worker. Each plays a shard of its tables, and takes its part of every batch.

torch's own threads meet at every small operation and spin until all have come, so one busy process
stalls them all. Ours meet once a batch, and sleep while they wait. Training is 1.3 times as fast.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from rummy_agents.agent import runs_users_code
from rummy_agents.loading import load
from rummy_agents.training.recipe import SELF, SNAPSHOTS, Recipe

Part = TypeVar("Part")
Result = TypeVar("Result")

MOST_THREADS = 2  # they share the interpreter, and more are unmeasured
FEWEST_ROWS = 128  # of tables and of a batch, for a thread to be worth its overhead


def thread_count(recipe: Recipe, device: torch.device, threads: int, workers: int) -> int:
    """One wherever users' code runs, since it may keep state or draw from a global source."""
    count = min(threads, MOST_THREADS, min(recipe.tables, recipe.batch) // workers // FEWEST_ROWS)
    if count < 2 or device.type != "cpu" or recipe.network is not None:
        return 1
    opponents = (load(name) for name in recipe.opponent_names if name not in (SELF, SNAPSHOTS))
    return 1 if any(a.needs_views or runs_users_code(a.policy) for a in opponents) else count


class GradientThreads:
    """For short jobs: Ctrl-C waits for them."""

    def __init__(self, count: int) -> None:
        self._helpers = ThreadPoolExecutor(max(count - 1, 1), "rummy-gradients")

    def __enter__(self) -> "GradientThreads":
        return self

    def __exit__(self, *_: object) -> None:
        self._helpers.shutdown()

    def map(self, job: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
        """The first part runs on this thread."""
        others = [self._helpers.submit(job, part) for part in parts[1:]]
        return [job(parts[0]), *(each.result() for each in others)]
