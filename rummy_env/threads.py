"""Runs slices of a batch on several threads. Kernels release the GIL, so they overlap."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# Small enough that a slice's tables are still in the cache when they are observed.
SLICE_ROWS = 512


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    # One for each process: a forked child inherits the parent's pool, but not its threads.
    return ThreadPoolExecutor(workers, thread_name_prefix="rummy")


def run_sliced(work: Callable[[slice], None], rows: int, threads: int) -> None:
    """Call `work` on slices that cover `rows`, the calling thread taking its share."""
    size = max(1, min(SLICE_ROWS, -(-rows // threads)))
    starts = iter(range(0, rows, size))

    def take_slices() -> None:
        for start in starts:
            work(slice(start, start + size))

    if threads == 1 or rows < 2:
        take_slices()
        return
    helpers = [_pool(os.getpid(), threads - 1).submit(take_slices) for _ in range(threads - 1)]
    try:
        take_slices()
    finally:
        for helper in helpers:
            helper.result()
