"""Shares the rows of a batch among threads. Kernels release the GIL, so they overlap.

Each thread makes one call to the same kernel, which claims rows until none are left. A helper
that wakes late therefore delays nobody: it just finds less to do.

Numba's `prange` is not used, because it kills forked children under GNU OpenMP.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numpy as np
from numba import types

from rummy_env.jit import Array, compiled, instruction

CLAIMED, FINISHED = 0, 1  # the counts of rows in a batch's `progress`
FEWEST_ROWS = 8  # to a claim; the first claims are larger
# Looks at `progress` before sleeping: about as long as being woken takes. This spin wait makes
# two threads 1.11 times as fast without hints, and no faster with (docs/performance.md).
PATIENCE = 30_000

Method = TypeVar("Method", bound=Callable[..., Any])


def exclusive(method: Method) -> Method:
    """Hold the object's `_lock` for the whole of a call."""

    @functools.wraps(method)
    def locked(self: Any, /, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **options)

    return cast(Method, locked)


@instruction(types.int64)
def add_atomically(builder: Any, counts: Any, index: Any, amount: Any) -> Any:
    """Add to a count that other threads share, and return what it was."""
    return builder.atomic_rmw("add", builder.gep(counts, [index]), amount, "seq_cst")


@compiled
def claim_rows(progress: Array, finished: int, rows: int, threads: int) -> tuple[int, int]:
    """Report the rows just finished and claim the next. The range is empty once all are taken."""
    add_atomically(progress, FINISHED, finished)
    left = rows - add_atomically(progress, CLAIMED, 0)
    size = max(left // (2 * threads - 1), FEWEST_ROWS)
    start = min(add_atomically(progress, CLAIMED, size), rows)
    return start, min(start + size, rows)


@compiled
def all_finished(progress: Array, rows: int, patience: int) -> bool:
    """Whether every row is finished, looking again up to `patience` times."""
    while add_atomically(progress, FINISHED, 0) < rows:
        if patience == 0:
            return False
        patience -= 1
    return True


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    # One for each process: a forked child inherits the parent's pool, but not its threads.
    return ThreadPoolExecutor(workers, thread_name_prefix="rummy")


def run_shared(
    work: Callable[..., bool], arguments: tuple[Any, ...], rows: int, threads: int
) -> None:
    """Call `work(progress, threads, patience, *arguments)` on several threads, this one included.

    `work` takes its rows from `claim_rows`, and returns what `all_finished` says.
    """
    progress, sharing = np.zeros(2, np.int64), min(threads, rows // FEWEST_ROWS)
    if sharing <= 1:
        work(progress, 1, 0, *arguments)
        return
    pool = _pool(os.getpid(), threads - 1)
    helpers, finished = [], False
    try:
        for _ in range(sharing - 1):
            helpers.append(pool.submit(work, progress, sharing, 0, *arguments))
        finished = work(progress, sharing, PATIENCE, *arguments)
    finally:
        for helper in helpers:
            if not helper.cancel() and not finished:
                helper.result()
