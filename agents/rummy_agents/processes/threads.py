"""Runs jobs on several threads, which Ctrl-C can stop."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_own = threading.local()


class _Stopped(BaseException):
    """Not an `Exception`, so that it is not taken for an agent's failure."""


def map_on_threads(job: Callable[[int], Result], numbers: Sequence[int]) -> list[Result]:
    """A thread for each number. Long jobs must call `stop_if_asked` now and then."""
    stop = threading.Event()
    with ThreadPoolExecutor(
        len(numbers), initializer=setattr, initargs=(_own, "stop", stop)
    ) as pool:
        try:
            return list(pool.map(job, numbers))
        finally:
            stop.set()


def stop_if_asked() -> None:
    """End this thread's job if nobody waits for it any more. Only the main thread gets signals."""
    if hasattr(_own, "stop") and _own.stop.is_set():
        raise _Stopped


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
