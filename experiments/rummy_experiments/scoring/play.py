"""`score`: plays the suite. Each agent's task is a tournament, which resumes and replays."""

import fnmatch
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.processes import usable_cores
from rummy_agents.stats import Floats, mean_interval
from rummy_env import InputError
from rummy_env.checks import flag, one_of, typed, whole_number
from rummy_env.files import quote, user_path
from rummy_experiments.runner import Entrant, enter
from rummy_experiments.runner.entrants import as_begun
from rummy_experiments.scoring.results import FORMAT, check_folder, games_folder, keep
from rummy_experiments.scoring.suite import OPPONENTS, SUITES, TASKS, Task, over_runs
from rummy_experiments.tournaments.config import Venue
from rummy_experiments.tournaments.plan import MAX_AGENTS
from rummy_experiments.tournaments.running import played
from rummy_experiments.tournaments.stored import StoredRun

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
        tasks: Some of "two-players", "six-players", "online" and "pool". By default, all.
        methods: By a method's name, a pattern such as "runs/a-*" for the names of its policies.
        suite: The suite's version.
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
    suite = one_of("suite", suite, SUITES)
    if flag("quick", quick):
        suite += "-quick"
    tasks, entrants = _chosen(task_names), enter(agents, files)
    members = _members(methods or {}, agents, entrants)
    if workers is None:
        can_share = cluster is None and all(entrant.source for entrant in entrants)
        workers = min(usable_cores(), MOST_WORKERS) if can_share else 1
    workers = whole_number("workers", workers, 1)
    if out is not None:
        out = user_path(out)
        entrants = as_begun(entrants, out, file=f"{suite}.json")
        check_folder(out, suite, entrants)

    rows, results = [], {}
    for at, (agent, entrant) in enumerate(zip(agents, entrants, strict=True)):
        its_files = files if entrant.hashes else ()
        for task in tasks:
            plan = task.plan(agent, quick, files=its_files, move_timeout=move_timeout)
            plan = replace(plan, entrants=as_begun(plan.entrants, out, file=f"{suite}.json"))
            venue = Venue(workers, cluster, out and games_folder(out, suite, entrant, task))
            told = partial(progress, doing=f"{entrant.label}, {task.name}")
            with played(plan, venue, progress=told) as (run, _):
                games = _own_games(run)
            results[at, task] = _by_shuffle(games)
            # The version that played, which a folder keeps.
            played_as = run.manifest["agents"][0]["version"] if entrant.source else None
            row = {"task": task.name, "agent": entrant.label, "version": played_as}
            rows.append(row | _measures(task, games))
    found: dict[str, Any] = {
        "format": FORMAT.name,
        "version": FORMAT.version,
        "suite": suite,
        "package_version": version("rummy-env"),
        "agents": [entrant.to_dict() for entrant in entrants],
        "tasks": rows,
        "methods": [
            {"task": task.name, "method": name, "unit": task.unit, "runs": len(runs)}
            | over_runs(np.array([results[at, task] for at in runs]), task.jump)
            | {"agents": [entrants[at].label for at in runs]}
            for name, runs in members.items()
            for task in tasks
        ],
    }
    found["cite"] = (
        f"rummy-env {suite}: duplicate deals of environment v0 against "
        f"{' and '.join(OPPONENTS)}, scored with rummy-env {found['package_version']}."
    )
    if out is not None:
        keep(out, found)
    return found


def _chosen(names: Sequence[str] | None) -> list[Task]:
    known = [task.name for task in TASKS]
    names = [names] if isinstance(names, str) else names
    wanted = {one_of("task", name, known) for name in names or known}
    return [task for task in TASKS if task.name in wanted]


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


def _own_games(run: StoredRun) -> pl.DataFrame:
    """The scored agent's result in each game."""
    share = pl.col("match_won") / pl.col("match_won").sum().over("game")
    rows = run.table("rows").filter(deal=0)
    rows = rows.with_columns(result=share if run.schedule.rules.match else "payoff")
    own = rows.filter(agent=run.schedule.labels[0])
    with run.reading():
        return own.select("shuffle", "lineup", "place", "result").collect()


def _by_shuffle(games: pl.DataFrame) -> Floats:
    return (
        games.group_by("shuffle", maintain_order=True).agg(pl.mean("result"))["result"].to_numpy()
    )


def _measures(task: Task, games: pl.DataFrame) -> dict[str, Any]:
    def measure(some: pl.DataFrame) -> dict[str, float]:
        mean, half_width = mean_interval(_by_shuffle(some), task.jump)
        return {"score": mean, "ci95": half_width}

    return {
        **measure(games),
        "unit": task.unit,
        "shuffles": games["shuffle"].n_unique(),
        "games": len(games),
        "by_opponent": [
            {"opponent": name, **measure(games.filter(lineup=at))}
            for at, name in enumerate(OPPONENTS)
        ],
        "by_place": [
            {"place": place, **measure(games.filter(place=place))}
            for place in range(task.rules.players)
        ],
    }
