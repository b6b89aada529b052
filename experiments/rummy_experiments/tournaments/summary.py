"""A tournament's results as tables: the standings, the pairs, the places and the timings."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
import scipy

from rummy_agents.stats import Floats, Ratios
from rummy_env import Rules
from rummy_experiments.tournaments.plan import Schedule
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.tally import FATES, Tally

ALPHA = 0.05
MOST_REASONS = 20
POWER = 0.8  # the chance that the number of shuffles we suggest does tell two agents apart

Row = dict[str, Any]


@dataclass(frozen=True)
class Summary:
    """Every `…ci95` is the half-width of a 95% interval. What cannot be known is None."""

    schedule: Schedule
    shuffles: int
    deals: int
    precision: float | None
    standings: list[Row]  # best first
    pairs: list[Row]  # `agent` is the one that stands higher
    places: list[Row]
    points_by_fate: list[Row]
    failures: list[Row]  # the commonest reasons
    timings: list[Row]
    extreme_shuffles: list[Row]  # those that the report replays

    @property
    def rules(self) -> Rules:
        return self.schedule.rules

    @property
    def games(self) -> int:
        return self.shuffles * self.schedule.games_per_shuffle

    @property
    def merit(self) -> tuple[str, str]:
        """The columns that the agents are ranked by: the value, and its interval."""
        name = "win_rate" if self.rules.match else "points_per_deal"
        return name, interval_key(name)

    @property
    def precision_reached(self) -> bool:
        is_adjusted = self.schedule.luck and not self.rules.match
        widths = [
            row["luck_adjusted_ci95" if is_adjusted else self.merit[1]] for row in self.standings
        ]
        return all(width is not None and width <= (self.precision or 0) for width in widths)

    @property
    def challenger(self) -> str | None:
        return self.schedule.labels[0] if self.schedule.kind == "challenger" else None

    @property
    def totals(self) -> list[Row]:
        """The standings, with a challenger before its field."""
        return sorted(self.standings, key=lambda row: row["agent"] != self.challenger)

    @property
    def challenges(self) -> list[Row]:
        """A challenger's pairs as it sees them, with its hardest opponent first."""
        rows = [row for row in self.pairs if row["agent"] == self.challenger]
        rows += [reversed_pair(row) for row in self.pairs if row["opponent"] == self.challenger]
        return sorted(rows, key=lambda row: row["head_to_head"])

    @property
    def other_pairs(self) -> list[Row]:
        """The pairs that a challenger is not in: without one, all of them."""
        return [row for row in self.pairs if self.challenger not in (row["agent"], row["opponent"])]


def interval_key(name: str) -> str:
    """The key of a quantity's half-width."""
    return "ci95" if name == "points_per_deal" else f"{name}_ci95"


def reversed_pair(pair: Row) -> Row:
    """A pair that met, from the other side."""
    adjusted = {key: -pair[key] for key in pair.keys() & {"luck_adjusted"}}
    return (
        pair
        | adjusted
        | {
            "agent": pair["opponent"],
            "opponent": pair["agent"],
            "difference": -pair["difference"],
            "head_to_head": -pair["head_to_head"],
            "ahead_rate": 1 - pair["ahead_rate"],
        }
    )


def summarize(run: StoredRun) -> Summary:
    """Read a finished run's rows once, in constant memory."""
    tally = Tally(run.schedule)
    for rows in run.rows_by_shuffles():
        tally.add(rows)
    labels = run.schedule.labels
    order = [int(i) for i in np.argsort(-tally.merit.estimate().value.round(9), kind="stable")]
    deals = tally.fate_counts.sum(axis=1)
    by_fate = dict(zip(FATES, (tally.fate_payoffs / deals[:, None]).T, strict=True))
    return Summary(
        run.schedule,
        tally.shuffles,
        tally.deals,
        run.precision,
        _standings(tally, order),
        _pairs(tally, order),
        [
            {"place": place, **_row(_estimates(tally.by_place), place)}
            for place in range(run.schedule.rules.players)
        ],
        [{"agent": labels[agent], **_row(by_fate, agent)} for agent in order],
        _failures(run.table("failures")),
        _timings(run.table("timings").collect(), [labels[agent] for agent in order]),
        _extreme_shuffles(tally, order),
    )


def _estimates(quantities: dict[str, Ratios]) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for name, ratios in quantities.items():
        estimate = ratios.estimate(ALPHA)
        columns |= {name: estimate.value, interval_key(name): estimate.half_width}
    return columns


def _row(columns: dict[str, Floats], index: int) -> Row:
    return {name: _number(values[index]) for name, values in columns.items()}


def _number(value: Any) -> float | None:
    # Rounding removes the last bits, in which linear algebra libraries differ, and the sign of 0.
    return round(float(value), 10) + 0.0 if math.isfinite(value) else None


def _standings(tally: Tally, order: list[int]) -> list[Row]:
    ratings = tally.ratings.estimate()
    columns = _estimates(tally.by_agent)
    columns |= {"rating": ratings.value, "rating_ci95": ratings.half_width}
    merits = tally.merit.estimate().value.round(9)
    return [
        {
            "rank": 1 + int((merits > merits[agent]).sum()),
            "agent": tally.schedule.labels[agent],
            **_row(columns, agent),
            "games": int(tally.by_agent["win_rate"].counts[agent]),
            "deals": int(tally.fate_counts[agent].sum()),
            "forfeits": int(tally.fate_counts[agent, FATES.index("forfeit")]),
        }
        for agent in order
    ]


def _pairs(tally: Tally, order: list[int]) -> list[Row]:
    schedule = tally.schedule
    # Bonferroni: the chance of any false verdict, among all the pairs, stays within ALPHA.
    strict_alpha = ALPHA / max(1, len(tally.first))
    measures = {"difference": tally.differences, "head_to_head": tally.head_to_head}
    plain = {name: ratios.estimate(ALPHA) for name, ratios in measures.items()}
    strict = {name: ratios.estimate(strict_alpha) for name, ratios in measures.items()}
    adjusted = {n: (r.estimate(ALPHA), r.estimate(strict_alpha)) for n, r in tally.adjusted.items()}
    rows = []
    for agent, opponent in combinations(order, 2):
        index = tally.pair_of[agent, opponent]
        sign = 1 if agent < opponent else -1
        row: Row = {"agent": schedule.labels[agent], "opponent": schedule.labels[opponent]}
        for name, estimate in plain.items():
            row[name] = _number(sign * estimate.value[index])
            row[f"{name}_ci95"] = _number(estimate.half_width[index])
        meetings = tally.ratings.meetings[index]
        ahead = tally.ratings.wins[index] / meetings if meetings else math.nan
        row["ahead_rate"] = _number(ahead if sign > 0 else 1 - ahead)
        # A challenger and its field face different opponents, so their totals do not compare.
        duel = len(order) == schedule.rules.players == 2 and meetings > 0
        challenged = schedule.kind == "challenger" and 0 in (agent, opponent)
        row["basis"] = basis = "head_to_head" if duel or challenged else "difference"
        gap, width = abs(strict[basis].value[index]), strict[basis].half_width[index]
        row["told_apart"] = bool(gap > width)
        needed = _deals_needed(tally.shuffles, gap, width, strict_alpha)
        row["deals_needed"] = None if row["told_apart"] else needed
        if tally.adjusts_merit:
            usual, wide = adjusted[basis]
            row["luck_adjusted"] = _number(sign * usual.value[index])
            row["luck_adjusted_ci95"] = _number(usual.half_width[index])
            row["luck_adjusted_told_apart"] = bool(abs(wide.value[index]) > wide.half_width[index])
        rows.append(row)
    return rows


def _deals_needed(shuffles: int, gap: float, half_width: float, alpha: float) -> int | None:
    """About how many shuffles would show a gap as large as the measured one."""
    if gap < 1e-9 or not math.isfinite(half_width):
        return None
    z = scipy.special.ndtri(1 - alpha / 2)
    needed = shuffles * (half_width / gap * (z + scipy.special.ndtri(POWER)) / z) ** 2
    unit = 10 ** max(0, int(math.log10(needed)) - 1)
    return int(math.ceil(needed / unit) * unit)


def _failures(failures: pl.LazyFrame) -> list[Row]:
    counts = failures.group_by("agent", "reason").agg(count=pl.len(), first_game=pl.min("game"))
    commonest = counts.sort(
        "count", "first_game", "agent", "reason", descending=[True, *[False] * 3]
    )
    return commonest.head(MOST_REASONS).collect(engine="streaming").to_dicts()


def _timings(blocks: pl.DataFrame, labels: list[str]) -> list[Row]:
    rows = []
    for label in labels:
        own = blocks.filter(pl.col("agent") == label)
        decisions, seconds = int(own["decisions"].sum()), float(own["seconds"].sum())
        each = seconds / decisions if decisions else None
        rows.append({"agent": label, "decisions": decisions, "seconds_per_decision": each})
    return rows


def _extreme_shuffles(tally: Tally, order: list[int]) -> list[Row]:
    """The best shuffle for each side of the highest pair that met, with a challenger in it."""
    labels = tally.schedule.labels
    met = [
        pair
        for pair in combinations(order, 2)
        if tally.ratings.meetings[tally.pair_of[pair]]
        and (tally.schedule.kind != "challenger" or 0 in pair)
    ]
    rows = []
    for agent, opponent in (met[0], met[0][::-1]) if met else ():
        shuffle = int(tally.extreme_shuffles[int(agent > opponent), tally.pair_of[agent, opponent]])
        if shuffle >= 0:
            rows.append({"shuffle": shuffle, "agent": labels[agent], "opponent": labels[opponent]})
    return rows
