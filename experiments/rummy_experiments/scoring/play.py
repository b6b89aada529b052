"""`score`: plays a suite, or sets the exam, and gathers the scores.

Each agent's task is a run of its own, which resumes.
"""

import fnmatch
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.processes import usable_cores
from rummy_env import InputError
from rummy_env.checks import flag, one_of, typed, whole_number
from rummy_env.files import quote, user_path
from rummy_experiments.runner import Entrant, enter
from rummy_experiments.runner.entrants import as_begun
from rummy_experiments.scoring.exam import EXAM, KINDS, take_exam
from rummy_experiments.scoring.report import FORMAT, agent_folder, check_folder, illegal_rate, keep
from rummy_experiments.scoring.suite import OPPONENTS, SUITE, TASKS, Result, over_runs, task_result
from rummy_experiments.tournaments.config import Venue
from rummy_experiments.tournaments.plan import MAX_AGENTS, checked_timeout
from rummy_experiments.tournaments.running import played

MOST_WORKERS = 16  # unless more are asked for

Progress = Callable[..., None]  # takes the shuffles played, all of the task's, and `doing`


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
    """Play the standard benchmark, and return a row for each agent and task.

    With `methods`, there is a row for each method and task.

    Args:
        agents: Anything that `tournament` takes as an agent.
        quick: Play only each task's first shuffles.
        tasks: Some of "two-players", "six-players", "online" and "pool" or, in the exam, of
            "all", "drop", "draw" and "discard". By default, every one.
        methods: By a method's name, a pattern such as "runs/a-*" for the names of its policies.
        suite: "suite-v1", or the exam "positions-v1", whose scores are points lost a deal.
        workers: Local processes to play in. `cluster`, `move_timeout` and `files` are also as for
            `tournament`.
        out: A folder for the scores and the games. The same call resumes it.
    """
    if len(agents) == 1 and isinstance(agents[0], list | tuple):
        agents = tuple(agents[0])
    found = play_suite(
        agents, quick, tasks, methods, suite, workers, cluster, out, move_timeout, files
    )
    frame = pl.DataFrame(found["methods" if methods else "tasks"], infer_schema_length=None)
    first = ("task", "method" if methods else "agent", "score", "ci95")
    return frame.select(*first, pl.exclude(first))


def play_suite(
    agents: Sequence[Any],
    quick: bool,
    task_names: Sequence[str] | None,
    methods: Mapping[str, str] | None,
    suite: str,
    workers: int | None,
    cluster: str | None,
    out: str | os.PathLike[str] | None,
    move_timeout: float | None,
    files: Sequence[Any],
    progress: Progress = lambda done, total, doing: None,
) -> dict[str, Any]:
    """The scores, as `--json` prints them. Without `workers`, it uses every core that it can."""
    if not 1 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"Name 1 to {MAX_AGENTS} agents to score, as in: rummy score ppo --quick")
    suite = one_of("suite", suite, (SUITE, EXAM))
    if flag("quick", quick):
        if suite == EXAM:
            raise InputError(f"{EXAM} has no quick form, since it is quick. Leave that option out.")
        suite += "-quick"
    known = KINDS if suite == EXAM else [task.name for task in TASKS]
    task_names = [task_names] if isinstance(task_names, str) else task_names
    wanted = {one_of("task", name, known) for name in task_names or known}
    entrants = enter(agents, files)
    members = _members(methods or {}, agents, entrants)
    if workers is None:  # for the exam, a language model in each would only fill the memory
        can_share = suite != EXAM and cluster is None and all(each.source for each in entrants)
        workers = min(usable_cores(), MOST_WORKERS) if can_share else 1
    workers = whole_number("workers", workers, 1)
    if out is not None:
        out = user_path(out)
        entrants = as_begun(entrants, out, file=f"{suite}.json")
        check_folder(out, suite, entrants)

    def results_of(agent: Any, entrant: Entrant) -> Iterator[Result]:
        folder = agent_folder(Path(out), entrant) if out else None
        options = {"files": files if entrant.hashes else (), "move_timeout": move_timeout}
        if suite == EXAM:
            timeout = checked_timeout(move_timeout)
            venue = Venue(workers, cluster, folder and folder / suite)
            yield from take_exam(entrant, venue, timeout, partial(progress, doing=entrant.label))
        for task in (task for task in TASKS if task.name in wanted):
            plan = task.plan(agent, quick, **options)
            plan = replace(plan, entrants=as_begun(plan.entrants, out, file=f"{suite}.json"))
            venue = Venue(workers, cluster, folder and folder / f"{suite}-{task.name}")
            told = partial(progress, doing=f"{entrant.label}, {task.name}")
            with played(plan, venue, progress=told) as (run, _):
                result = task_result(task, run)
            # The version that played, which a folder keeps.
            played_as = run.manifest["agents"][0]["version"] if entrant.source else None
            row = {"task": task.name, "agent": entrant.label, "version": played_as}
            yield result._replace(row=row | result.row)

    results = [
        [result for result in results_of(agent, entrant) if result.row["task"] in wanted]
        for agent, entrant in zip(agents, entrants, strict=True)
    ]
    rows, release = [result.row for own in results for result in own], version("rummy-env")
    played_on = f"duplicate deals of environment v0 against {' and '.join(OPPONENTS)}"
    what = "model-labelled positions of environment v0" if suite == EXAM else played_on
    found: dict[str, Any] = {
        "format": FORMAT.name,
        "version": FORMAT.version,
        "suite": suite,
        "package_version": release,
        "agents": [entrant.to_dict() for entrant in entrants],
        "tasks": rows,
        "illegal_rate": illegal_rate(rows),
        "methods": [
            _method_row(name, of_task)
            for name, runs in members.items()
            for of_task in zip(*(results[at] for at in runs), strict=True)
        ],
        "cite": f"rummy-env {suite}: {what}, scored with rummy-env {release}.",
    }
    if out is not None:
        keep(out, found)
    return found


def _method_row(name: str, runs: Sequence[Result]) -> dict[str, Any]:
    first = runs[0].row
    return (
        {"task": first["task"], "method": name, "unit": first["unit"], "runs": len(runs)}
        | over_runs(np.array([run.samples for run in runs]), runs[0].jump)
        | {"agents": [run.row["agent"] for run in runs]}
    )


def _members(
    methods: Mapping[str, str], agents: Sequence[Any], entrants: Sequence[Entrant]
) -> dict[str, list[int]]:
    """Each method's runs. One that is counted twice would make the interval too narrow."""
    members = {}
    for name, pattern in typed("methods", methods, dict[str, str]).items():
        runs = [at for at, each in enumerate(entrants) if _matches(each, pattern)]
        if len(runs) < 2:
            raise InputError(
                f"The method {quote(name)} needs two training runs or more, and {quote(pattern)} "
                f"matches {len(runs)} of the agents."
            )
        seen: dict[Any, Entrant] = {}
        for agent, entrant in ((agents[at], entrants[at]) for at in runs):
            if (first := seen.setdefault(_identity(agent, entrant), entrant)) is not entrant:
                raise InputError(
                    f"{quote(first.label)} and {quote(entrant.label)} are the same agent, so they "
                    f"are not two training runs of {quote(name)}."
                )
        members[name] = runs
    return members


def _matches(entrant: Entrant, pattern: str) -> bool:
    names = (entrant.label, os.path.normpath(entrant.name))
    return any(
        fnmatch.fnmatch(name, each)
        for name in names
        for each in (pattern, os.path.normpath(pattern))
    )


def _identity(agent: Any, entrant: Entrant) -> Any:
    if (source := entrant.source) is None:
        return id(agent)
    options = sorted(source.options.items())
    return entrant.version, source.attribute, entrant.words, *options, *entrant.hashes.values()
