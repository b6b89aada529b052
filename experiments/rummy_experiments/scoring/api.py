"""The Python function behind `rummy score`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from rummy_experiments.scoring.run import Settings, play_suite


def score(
    *agents: Any,
    quick: bool = False,
    tasks: Sequence[str] | None = None,
    methods: Mapping[str, str] | None = None,
    suite: str = "suite-v1",
    workers: int = 1,
    cluster: str | None = None,
    out: str | os.PathLike[str] | None = None,
    move_timeout: float | None = 30.0,
    files: Sequence[str | os.PathLike[str]] = (),
) -> pl.DataFrame:
    """Play the standard benchmark. Returns a row for each agent and task, or with `methods`, for
    each method and task.

    Args:
        agents: Anything that `tournament` takes as an agent.
        quick: Play only each task's first shuffles.
        tasks: Some of "two-players", "six-players", "online" and "pool". By default, all.
        methods: By a method's name, a pattern such as "runs/a-*" for the names of its policies.
        suite: The suite's version.
        workers: Local processes to play in. `cluster`, `move_timeout` and `files` are also as for
            `tournament`.
        out: A folder for the scores and the games. The same call resumes it.
    """
    if len(agents) == 1 and isinstance(agents[0], list | tuple):
        agents = tuple(agents[0])
    given = Settings(quick, tasks, methods, suite, workers, cluster, out, move_timeout, files)
    found = play_suite(agents, given)
    frame = pl.DataFrame(found["methods" if methods else "tasks"], infer_schema_length=None)
    first = ("task", "method" if methods else "agent", "score", "ci95")
    return frame.select(*first, pl.exclude(first))
