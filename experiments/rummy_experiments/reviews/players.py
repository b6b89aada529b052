"""Each player's figures, from the deals of a review."""

import math
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.evaluation import ERROR_KINDS
from rummy_agents.stats import Ratios

# Whether a log gives a card or a score often depends on how the deal went, so a mean over the deals
# that do would be biased. With at most this share missing, the interval is widened to allow for it.
MOST_MISSING = 0.01
BLUNDER = 0.5  # of the largest penalty

Row = dict[str, Any]


def player_rows(deals: pl.LazyFrame, penalty: int) -> list[Row]:
    """With the most deals first. `penalty` is the most that a deal can cost."""
    counts = deals.group_by("player").agg(
        deals=pl.len(), judged=pl.sum("judged"), missed_turns=pl.sum("missed_turns")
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
    by_kind = {kind: means(judged, pl.col(kind)) for kind in ERROR_KINDS}
    return [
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
        }
        for at, row in enumerate(players.iter_rows(named=True))
    ]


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
