"""`score`: plays the suite, and gives the scores as Markdown and in a folder.

Each agent's task is a tournament, which resumes and replays. In a folder, each run adds its own
scores to those there.
"""

import fnmatch
import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.processes import usable_cores
from rummy_agents.runs import MANIFEST, Format, RunFolder, difference, read_manifest
from rummy_agents.stats import Floats, mean_interval
from rummy_env import InputError
from rummy_env.checks import check_version, flag, one_of, typed, whole_number
from rummy_env.files import check_results, printable, quote, read_json, user_path, write_atomic
from rummy_experiments.reporting.figures import UNKNOWN, measured
from rummy_experiments.reporting.tables import markdown_table, tabulate
from rummy_experiments.runner import Entrant, enter
from rummy_experiments.runner.entrants import as_begun
from rummy_experiments.scoring.suite import OPPONENTS, SUITES, TASKS, Task, over_runs
from rummy_experiments.tournaments.config import Venue
from rummy_experiments.tournaments.plan import FORMAT as TOURNAMENT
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


FORMAT = Format("rummy-scores", 1)
_KEYS = {"agents": ("label",), "tasks": ("agent", "task"), "methods": ("method", "task")}
Row = Mapping[str, Any]


def shown(row: Row, name: str = "score", width: str = "ci95") -> str:
    return measured(row[name], row[width], ".1%" if row["unit"] == "matches won" else "+.2f")


def _name(row: Row) -> str:
    """A bare `ppo` means another agent in a later release, so its version is named."""
    label, version = row["agent"], row["version"]
    return str(version if version and version.rpartition("-")[0] == label else label)


def _table(heading: str, cells: Sequence[tuple[Any, str, str, str]]) -> str:
    rows: dict[Any, dict[str, str]] = {}
    blank = dict.fromkeys((task for _, _, task, _ in cells), UNKNOWN)
    for key, name, task, text in cells:
        rows.setdefault(key, {heading: name} | blank)[task] = text
    return markdown_table(tabulate(rows.values()))


def markdown(found: Row) -> str:
    tasks, methods = found["tasks"], found["methods"]
    sizes = {row["task"]: f"{row['unit']}, {row['shuffles']:,} shuffles" for row in tasks}
    parts = [
        _table("agent", [(row["agent"], _name(row), row["task"], shown(row)) for row in tasks]),
        "Higher is better, and each ± or range is a 95% interval over the shuffles. "
        + " ".join(f"{task}: {size}." for task, size in sizes.items()),
    ]
    if methods:
        cells = []
        for row in methods:
            for key, width, word in (("score", "ci95", "mean"), ("iqm", "iqm_ci95", "IQM")):
                if row[key] is not None:
                    name = f"{row['method']}, {word} of {row['runs']} runs"
                    cells.append((name, name, row["task"], shown(row, key, width)))
        parts += [_table("method", cells), "These intervals cover the training seeds too."]
    return "\n\n".join([*parts, f"Cite as: {found['cite']}"])


def _stored(out: Path, suite: str) -> dict[str, Any] | None:
    scores, table = out / f"{suite}.json", out / f"{suite}.md"
    if not scores.exists():
        RunFolder(out).refuse_foreign(table.name)
        return None
    stored: dict[str, Any] = read_json(scores)
    check_version(scores, stored, FORMAT.version, FORMAT.name)
    try:
        markdown(_joined(stored, stored))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{printable(scores)} is damaged: {error!r:.100}") from error
    return stored


def check_folder(out: Path, suite: str, entrants: Sequence[Entrant]) -> None:
    """Refuse an agent that has changed since it was scored here: a row would mix its versions."""
    files = [(out / f"{suite}.json", "JSON"), (out / f"{suite}.md", "Markdown")]
    check_results(files, [path for entrant in entrants for path in entrant.hashes])
    scored = {agent["label"]: agent for agent in (_stored(out, suite) or {}).get("agents", ())}
    for entrant in entrants:
        now = {key: entrant.to_dict()[key] for key in ("version", "files")}
        if why := difference(scored.get(entrant.label, now), now):
            why = f"{quote(entrant.label)} has changed since it was scored there ({why})"
            raise RunFolder(out).different_run(why, "Give the new version its own :label=NAME")
        for task in TASKS:
            games = RunFolder(games_folder(out, suite, entrant, task))
            if (games.path / MANIFEST).is_file():
                games.resume_inputs(read_manifest(games.path, TOURNAMENT).get("inputs", {}))


def games_folder(out: Path, suite: str, entrant: Entrant, task: Task) -> Path:
    """Readable, and different for labels that differ only in what a file's name cannot hold."""
    digest = hashlib.sha256(entrant.label.encode()).hexdigest()[:6]
    name = re.sub(r"[^A-Za-z0-9]+", "-", entrant.label).strip("-")[-40:]
    return out / f"{name}-{digest}" / f"{suite}-{task.name}"


def _joined(stored: dict[str, Any], found: dict[str, Any]) -> dict[str, Any]:
    # A method's row in the table must rest on the same training runs in every task.
    runs = {(row["method"], row["runs"]): row["agents"] for row in found["methods"]}
    same = [
        r for r in stored["methods"] if runs.get((r["method"], r["runs"])) in (None, r["agents"])
    ]
    stored = stored | {"methods": same}
    return found | {
        name: list(
            {tuple(row[k] for k in keys): row for row in stored[name] + found[name]}.values()
        )
        for name, keys in _KEYS.items()
    }


def keep(out: Path, found: dict[str, Any]) -> None:
    suite = found["suite"]
    joined = _joined(_stored(out, suite) or found, found)
    write_atomic(out / f"{suite}.json", json.dumps(joined, indent=2) + "\n")
    write_atomic(out / f"{suite}.md", markdown(joined) + "\n")
