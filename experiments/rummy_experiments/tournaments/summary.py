"""A tournament's results as tables: the standings, the pairs, the places and the timings."""

import functools
import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
import scipy

from rummy_agents.stats import Estimate, Floats, Ratios
from rummy_env.files import csv_text, printable
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.tally import FATES, Ratings, Tally

ALPHA = 0.05
MOST_REASONS = 20
POWER = 0.8  # the chance that the number of shuffles we suggest does tell two agents apart

SUMMARY_TABLES = ("standings", "pairs", "places", "points_by_fate", "timings")
_TEXTS = ("agent", "opponent", "basis")
_COUNTS = ("rank", "place", "games", "deals", "forfeits", "decisions", "unusable", "deals_needed")
_FLAGS = ("told_apart", "luck_adjusted_told_apart")
_TYPES = dict.fromkeys(_TEXTS, str) | dict.fromkeys(_COUNTS, int) | dict.fromkeys(_FLAGS, bool)
_PAIR_COLUMNS = (
    *("agent", "opponent", "difference", "difference_ci95", "head_to_head", "head_to_head_ci95"),
    *("ahead_rate", "basis", "told_apart", "deals_needed"),
)

Row = dict[str, Any]


class Summary:
    """The results of a finished run, whose rows are read once, in constant memory.

    Agents come best first, and a pair's `agent` is the one that stands higher. Every `…ci95` is
    the half-width of a 95% interval. What cannot be known is None.
    """

    def __init__(self, run: StoredRun) -> None:
        self.schedule = schedule = run.schedule
        self.rules, self.precision = schedule.rules, run.precision
        self.challenger = schedule.labels[0] if schedule.kind == "challenger" else None
        tally = Tally(schedule)
        self.ranked_by = tally.ranked_by
        with run.reading():
            for games in run.batches():
                tally.add(run.of_games("rows", games))
            merits = tally.by_agent[tally.ranked_by].estimate().value.round(9)
            order = np.argsort(-merits, kind="stable").tolist()
            self.failures = _commonest_failures(run.table("failures"))
            timings = run.table("timings").collect()
            self.timings = [_timing(timings, schedule.labels[at]) for at in order]
        self.shuffles, self.deals, self.games = tally.shuffles, tally.deals, len(run.games)
        self.precision_reached = tally.widest_interval() <= (self.precision or 0)
        self.standings = _standings(tally, order, merits)
        self.pairs = _pairs(tally, order)
        places = _estimates(tally.by_place)
        self.places = [{"place": at, **_row(places, at)} for at in range(self.rules.players)]
        deals = tally.fate_counts.sum(axis=1)
        by_fate = dict(zip(FATES, tally.fate_payoffs.T / deals, strict=True))
        self.points_by_fate = [{"agent": schedule.labels[at], **_row(by_fate, at)} for at in order]
        self.extreme_shuffles = _extreme_shuffles(tally, order)  # those that the report replays

        # Beside a challenger: it before its field, its pairs from the hardest opponent on, and
        # the pairs that it is not in. Without one: the standings, no pairs, and all of them.
        name = self.challenger
        self.totals = sorted(self.standings, key=lambda row: row["agent"] != name)
        self.challenges = sorted(self.pairs_of(name), key=lambda row: row["head_to_head"])
        self.other_pairs = [p for p in self.pairs if name not in (p["agent"], p["opponent"])]

    def pairs_of(self, agent: str | None) -> list[Row]:
        """An agent's pairs as it sees them, in the order of the standings."""
        behind = [reversed_pair(row) for row in self.pairs if row["opponent"] == agent]
        return behind + [row for row in self.pairs if row["agent"] == agent]


def to_frame(rows: list[Row]) -> pl.DataFrame:
    """One of a summary's tables, whose types do not depend on which values are missing."""
    names = rows[0] if rows else _PAIR_COLUMNS  # an agent alone makes no pairs
    return pl.DataFrame(rows, schema={name: _TYPES.get(name, float) for name in names})


def to_csv(rows: list[Row], separator: str = ",") -> str:
    """A table in which no name is a formula to a spreadsheet."""
    safe = [
        {name: csv_text(printable(v)) if isinstance(v, str) else v for name, v in row.items()}
        for row in rows
    ]
    return to_frame(safe).write_csv(separator=separator, float_precision=6)


def interval_key(name: str) -> str:
    """The key of a quantity's half-width."""
    return "ci95" if name == "points_per_deal" else f"{name}_ci95"


def reversed_pair(pair: Row) -> Row:
    """A pair that met, from the other side."""
    signed = pair.keys() & {"difference", "head_to_head", "luck_adjusted"}
    names = {"agent": pair["opponent"], "opponent": pair["agent"]}
    gaps = {key: -pair[key] for key in signed}
    return pair | names | gaps | {"ahead_rate": 1 - pair["ahead_rate"]}


def _estimates(quantities: Mapping[str, Ratios | Ratings]) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for name, quantity in quantities.items():
        estimate = quantity.estimate()
        columns |= {name: estimate.value, interval_key(name): estimate.half_width}
    return columns


def _row(columns: dict[str, Floats], index: int) -> Row:
    return {name: _number(values[index]) for name, values in columns.items()}


def _number(value: Any) -> float | None:
    # Rounding removes the last bits, in which linear algebra libraries differ, and the sign of 0.
    return round(float(value), 10) + 0.0 if math.isfinite(value) else None


def _standings(tally: Tally, order: list[int], merits: Floats) -> list[Row]:
    columns = _estimates({**tally.by_agent, "rating": tally.ratings})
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
    bases = {"difference": tally.differences, "head_to_head": tally.head_to_head}

    @functools.cache
    def estimate(basis: str, by: str, alpha: float = ALPHA) -> Estimate:
        return bases[basis][by].estimate(alpha)

    rows = []
    for agent, opponent in combinations(order, 2):
        index = tally.pair_of[agent, opponent]
        sign = 1 if agent < opponent else -1
        row: Row = {"agent": schedule.labels[agent], "opponent": schedule.labels[opponent]}
        for name in bases:
            row[name] = _number(sign * estimate(name, "merit").value[index])
            row[f"{name}_ci95"] = _number(estimate(name, "merit").half_width[index])
        meetings = tally.ratings.meetings[index]
        ahead = tally.ratings.wins[index] / meetings if meetings else math.nan
        row["ahead_rate"] = _number(ahead if sign > 0 else 1 - ahead)
        # A challenger and its field face different opponents, so their totals do not compare.
        duel = len(order) == schedule.rules.players == 2 and meetings > 0
        challenged = schedule.kind == "challenger" and 0 in (agent, opponent)
        row["basis"] = basis = "head_to_head" if duel or challenged else "difference"
        strict = estimate(basis, "merit", strict_alpha)
        gap, width = abs(strict.value[index]), strict.half_width[index]
        row["told_apart"] = bool(gap > width)
        needed = _deals_needed(tally.shuffles, gap, width, strict_alpha)
        row["deals_needed"] = None if row["told_apart"] else needed
        if tally.adjusts_merit:
            usual = estimate(basis, "luck_adjusted")
            wide = estimate(basis, "luck_adjusted", strict_alpha)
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


def _commonest_failures(failures: pl.LazyFrame) -> list[Row]:
    counts = failures.group_by("agent", "reason").agg(count=pl.len(), first_game=pl.min("game"))
    commonest = counts.sort(-pl.col("count").cast(pl.Int64), "first_game", "agent", "reason")
    return commonest.head(MOST_REASONS).collect(engine="streaming").to_dicts()


def _timing(blocks: pl.DataFrame, label: str) -> Row:
    own = blocks.filter(agent=label)
    decisions, seconds = int(own["decisions"].sum()), float(own["seconds"].sum())
    return {
        "agent": label,
        "decisions": decisions,
        "seconds_per_decision": seconds / decisions if decisions else None,
        # An earlier release stored no such column, and replaced no reply.
        "unusable": int(own["unusable"].sum()) if "unusable" in own else 0,
    }


def _extreme_shuffles(tally: Tally, order: list[int]) -> list[Row]:
    """The best shuffle for each side of the highest pair that met, with a challenger in it."""
    labels, has_challenger = tally.schedule.labels, tally.schedule.kind == "challenger"
    for pair in combinations(order, 2):
        index = tally.pair_of[pair]
        if tally.ratings.meetings[index] and (0 in pair or not has_challenger):
            return [
                {"shuffle": shuffle, "agent": labels[agent], "opponent": labels[opponent]}
                for agent, opponent in (pair, pair[::-1])
                if (shuffle := int(tally.extreme_shuffles[int(agent > opponent), index])) >= 0
            ]
    return []
