"""How workloads are timed against each other."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

Key = TypeVar("Key")
# Plays a little, and returns the decisions made and the seconds that count.
Workload = Callable[[], tuple[int, float]]

clock = time.perf_counter


def _lap(workload: Workload, seconds: float) -> float:
    decisions, counted, end = 0, 0.0, clock() + seconds
    while not decisions or clock() < end:
        made, took = workload()
        decisions, counted = decisions + made, counted + took
    return decisions / counted


def race(workloads: Mapping[Key, Workload], laps: int, seconds: float) -> dict[Key, float]:
    """Each workload's median decisions a second.

    They take turns, lap by lap, so that a change in the machine's speed falls on all alike.
    """
    for workload in workloads.values():
        workload()  # compiles, and fills the caches
    rates: dict[Key, list[float]] = {key: [] for key in workloads}
    for _ in range(laps):
        for key, workload in workloads.items():
            rates[key].append(_lap(workload, seconds))
    return {key: statistics.median(values) for key, values in rates.items()}
