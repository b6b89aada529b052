"""Each player's results, mistakes and habits, as means over a review's deals."""

import math
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.evaluation import ERROR_KINDS, Habit
from rummy_agents.stats import Ratios
from rummy_experiments.reviews.blocks import HABITS

# Whether a log gives a card or a score often depends on how the deal went, so a mean over the deals
# that do would be biased. With at most this share missing, the interval is widened to allow for it.
MOST_MISSING = 0.01
BLUNDER = 0.5  # of the largest penalty
# By judge: the share by which a mean of errors may miss their true cost, however many deals it has.
# The largest miss seen against real margins was 24%.
JUDGE_ERROR = {"values-v1": 0.0, "values-v2": 0.25}

LEAST_HABIT = 0.05  # points a deal
FEWEST_FOR_NEVER = 10  # deals without a drop

Row = dict[str, Any]


def player_rows(deals: pl.LazyFrame, penalty: int, judge_error: float) -> list[Row]:
    """Worst first. `penalty` is the most that a deal can cost."""
    counts = deals.group_by("player").agg(
        deals=pl.len(),
        judged=pl.sum("judged"),
        missed_turns=pl.sum("missed_turns"),
        drops=pl.sum("dropped"),
    )
    players = counts.sort("deals", "player", descending=[True, False]).collect(engine="streaming")
    keyed = players.with_row_index("at").select(
        "player", "at", nearly_all=pl.col("judged") >= (1 - MOST_MISSING) * pl.col("deals")
    )
    deals = deals.join(keyed.lazy(), "player")
    # That a hand is given is settled before it is played, so those deals are a fair sample.
    judged = deals.filter(pl.col("nearly_all") | pl.col("hand_given"))

    def means(some: pl.LazyFrame, value: pl.Expr) -> list[Row]:
        return _means(some, value, len(players), penalty, some is judged)

    points = means(deals, pl.col("payoff"))
    adjusted = means(deals, pl.col("payoff") - pl.col("luck"))
    errors = means(judged, pl.sum_horizontal(ERROR_KINDS, ignore_nulls=False))
    habits = {habit: means(judged, pl.col(column)) for habit, column in HABITS.items()}
    for row in chain(errors, *habits.values()):
        if row["ci95"] is not None and judge_error:
            row["ci95"] = round(math.hypot(row["ci95"], judge_error * row["mean"]), 6)
    by_kind = {kind: means(judged, pl.col(kind)) for kind in ERROR_KINDS}
    rows = [
        {
            "player": row["player"],
            "deals": row["deals"],
            "points_per_deal": points[at]["mean"],
            "points_ci95": points[at]["ci95"],
            "error_per_deal": errors[at]["mean"],
            "error_ci95": errors[at]["ci95"],
            "errors_by_kind": {kind: by_kind[kind][at]["mean"] for kind in ERROR_KINDS},
            "luck_adjusted": adjusted[at]["mean"],
            "luck_adjusted_ci95": adjusted[at]["ci95"],
            "deals_judged": errors[at]["known"],
            "deals_scored": points[at]["known"],
            "deals_with_all_cards": adjusted[at]["known"],
            "missed_turns": row["missed_turns"],
            "habits": _habits({habit: habits[habit][at] for habit in habits}, row["drops"]),
        }
        for at, row in enumerate(players.iter_rows(named=True))
    ]
    return sorted(
        rows, key=lambda row: 1 if row["error_per_deal"] is None else -row["error_per_deal"]
    )


def _habits(costs: dict[Habit, Row], drops: int) -> list[Row]:
    """The costliest first."""
    names = {habit: habit.value for habit in costs}
    if not drops and costs[Habit.DROPS_TOO_SELDOM]["known"] >= FEWEST_FOR_NEVER:
        names[Habit.DROPS_TOO_SELDOM] = "never drops"
    found = [
        {"habit": names[habit], "cost_per_deal": cost["mean"], "ci95": cost["ci95"]}
        for habit, cost in costs.items()
        if (cost["mean"] or 0) >= LEAST_HABIT
    ]
    return sorted(found, key=lambda row: -row["cost_per_deal"])


def _means(
    deals: pl.LazyFrame, value: pl.Expr, size: int, penalty: int, of_errors: bool
) -> list[Row]:
    by_shuffle = deals.group_by("at", "shuffle").agg(
        total=value.sum(), known=value.count(), deals=pl.len()
    )
    sums = by_shuffle.sort("at", "shuffle").collect(engine="streaming")
    # What may be too rare to have been seen: a shuffle's swing, or one deal's blunder.
    per_shuffle = sums.group_by("at").agg(pl.mean("deals"))
    blunders = np.zeros(size)
    blunders[per_shuffle["at"]] = BLUNDER * penalty / per_shuffle["deals"].to_numpy()
    ratios, shares = Ratios(size, blunders if of_errors else penalty), Ratios(size, 0)
    ratios.add_to(sums["at"], sums["total"], sums["known"])
    shares.add_to(sums["at"], sums["deals"] - sums["known"], sums["deals"])
    found, rows = ratios.estimate(), []
    for at, missing in enumerate(shares.estimate().value.tolist()):
        is_fair, width = missing <= MOST_MISSING, found.half_width[at] + missing * penalty
        rows.append(
            {
                "mean": round(float(found.value[at]), 6) + 0.0 if is_fair else None,
                "ci95": round(float(width), 6) if is_fair and math.isfinite(width) else None,
                "known": int(ratios.counts[at]),
            }
        )
    return rows
