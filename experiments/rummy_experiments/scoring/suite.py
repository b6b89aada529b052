"""The suite: its tasks, opponents, deals and intervals. A change to it is a new version."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy

from rummy_agents.stats import Floats, mean_interval
from rummy_env import Rules
from rummy_experiments.runner import enter
from rummy_experiments.tournaments.plan import Plan, make_plan
from rummy_experiments.tournaments.stored import StoredRun

SUITE = "suite-v1"
OPPONENTS = ("expert-v0", "ppo-v1")


class Result(NamedTuple):
    """One agent's score in one task."""

    row: dict[str, Any]
    samples: Floats  # by shuffle or by position. The score is their mean
    jump: float  # as in `Ratios`


@dataclass(frozen=True)
class Task:
    """The agent plays each shuffle from every seat, against a table of each opponent in turn."""

    name: str
    rules: Rules
    shuffles: int
    quick_shuffles: int  # the first of them
    block_size: int  # it decides the agents' random choices, so it is fixed too

    @property
    def unit(self) -> str:
        return "matches won" if self.rules.match else "points per deal"

    @property
    def jump(self) -> float:
        """How far one game can move its shuffle's result, which the intervals allow for."""
        return 1 if self.rules.match else self.rules.largest_penalty

    @property
    def seed(self) -> int:
        """Far beyond 2**63, the largest that a tournament or a training run takes."""
        return int.from_bytes(f"suite-v1 {self.name}".encode())

    def plan(self, agent: Any, quick: bool, **options: Any) -> Plan:
        """`options` are `files` and `move_timeout`."""
        deals = self.quick_shuffles if quick else self.shuffles
        plan = make_plan([agent], self.rules, deals=deals, block_size=self.block_size, **options)
        own = plan.entrants[0].label
        labels = {name: f"{name}#2" if name == own else name for name in OPPONENTS}
        opponents = enter([f"{name}:label={label}" for name, label in labels.items()])
        schedule = dataclasses.replace(
            plan.schedule,
            seed=self.seed,
            labels=(own, *labels.values()),
            kind="lineups",
            lineups=tuple((0, *[at] * (self.rules.players - 1)) for at in (1, 2)),
        )
        return dataclasses.replace(plan, schedule=schedule, entrants=plan.entrants + opponents)


TASKS: Sequence[Task] = (
    Task("two-players", Rules(), 10_000, 750, 125),
    Task("six-players", Rules(players=6), 3_000, 120, 30),
    Task("online", Rules.preset("online", players=4), 3_000, 160, 40),
    Task("pool", Rules(match="pool101"), 2_000, 100, 50),
)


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


def task_result(task: Task, run: StoredRun) -> Result:
    games, label = _own_games(run), run.schedule.labels[0]
    with run.reading():
        counts = run.table("timings").filter(agent=label).collect().to_dict(as_series=False)

    def measure(some: pl.DataFrame) -> dict[str, float]:
        mean, half_width = mean_interval(_by_shuffle(some), task.jump)
        return {"score": mean, "ci95": half_width}

    row = {
        **measure(games),
        "unit": task.unit,
        "shuffles": games["shuffle"].n_unique(),
        "games": len(games),
        # A folder that an earlier release played lacks these two columns.
        "illegal_rate": sum(filter(None, counts.get("unusable", ()))) / sum(counts["decisions"]),
        "hints": next((each for each in counts.get("hints", ()) if each is not None), None),
        "by_opponent": [
            {"opponent": name, **measure(games.filter(lineup=at))}
            for at, name in enumerate(OPPONENTS)
        ],
        "by_place": [
            {"place": place, **measure(games.filter(place=place))}
            for place in range(task.rules.players)
        ],
    }
    return Result(row, _by_shuffle(games), task.jump)


TRIMMED = 0.25  # from each end, for the interquartile mean
FEWEST_FOR_IQM = 5


def over_runs(results: Floats, jump: float) -> dict[str, float | None]:
    """`results` has a row for each run and a column for each shuffle.

    rliable (Agarwal et al., 2021) resamples the runs, which covers too seldom when they are few.
    So the runs get Student's t. All runs met the same shuffles, whose luck no spread between
    runs can show, and its half-width is added in quadrature.
    """
    runs, count = results.mean(axis=1), len(results)
    mean, of_shuffles = mean_interval(results.mean(axis=0), jump)
    of_runs = scipy.special.stdtrit(count - 1, 0.975) * runs.std(ddof=1) / np.sqrt(count)
    found = {"score": mean, "ci95": float(np.hypot(of_runs, of_shuffles))}
    if count < FEWEST_FOR_IQM:
        return {**found, "iqm": None, "iqm_ci95": None}
    # Tukey and McLaughlin's interval, in Yuen's form: the ends are drawn in to measure the spread.
    cut, ordered = int(TRIMMED * count), np.sort(runs)
    kept = ordered[cut : count - cut]
    squares = runs.clip(kept[0], kept[-1]).var() * count
    error = np.sqrt(squares / (len(kept) * (len(kept) - 1)))
    width = np.hypot(scipy.special.stdtrit(len(kept) - 1, 0.975) * error, of_shuffles)
    return {**found, "iqm": float(kept.mean()), "iqm_ci95": float(width)}
