"""Means, heat-map cells and thresholds, each with its 95% interval."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.stats import mean_interval
from rummy_env.lowlevel import Array

Finding = dict[str, Any]
FARTHEST = 6  # this distance stands for all greater ones too
FEWEST_IN_CELL = 30
RESAMPLES = 400


def among(rows: Iterable[Finding], **equal: Any) -> list[Finding]:
    return [row for row in rows if all(row[key] == value for key, value in equal.items())]


def plain(value: float, digits: int = 3) -> float | None:
    """A number for a JSON file."""
    return round(float(value), digits) + 0.0 if math.isfinite(value) else None


def mean(totals: Array, jump: float, counts: Array | None = None) -> Finding:
    """The mean of independent values, or the ratio of totals to counts of independent groups."""
    value, half_width = mean_interval(totals, jump, 1.0 if counts is None else counts)
    return with_interval(value, half_width)


def with_interval(value: float, half_width: float) -> Finding:
    """An estimate for a JSON file. Rounding never makes it look exact."""
    shown = max(half_width, 0.001) if half_width > 0 else half_width
    return {"mean": plain(value), "ci95": plain(shown)}


def cells(decisions: pl.DataFrame, row: pl.Expr, jump: float) -> list[Finding]:
    """The mean of `value` by `row` and distance. A deal's decisions count as one observation."""
    by_deal = decisions.group_by(
        row.alias("row"), pl.col("distance").clip(1, FARTHEST), "deal", maintain_order=True
    ).agg(pl.col("value").sum(), pl.len(), pl.col("price").first())
    return [
        {
            "row": name,
            "distance": distance,
            **mean(group["value"].to_numpy(), jump, group["len"].to_numpy()),
            "decisions": int(group["len"].sum()),
            "deals": len(group),
            "price": group["price"][0],
        }
        for (name, distance), group in sorted(
            by_deal.partition_by("row", "distance", as_dict=True).items()
        )
    ]


def crossing(distances: Array, margins: Array) -> Array:
    """For each row of margins over dropping: the distance at which they first fall below 0.

    It is interpolated. Infinity means never, and minus infinity at every distance.
    """
    below = margins < 0
    at = below.argmax(axis=-1)
    after = np.take_along_axis(margins, at[..., None], -1)[..., 0]
    before = np.take_along_axis(margins, at[..., None] - 1, -1)[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        between = distances[at] + (distances[at] - distances[at - 1]) * after / (before - after)
    return np.where(below.any(axis=-1), np.where(at > 0, between, -np.inf), np.inf)


def threshold(distances: Array, margins: Array, half_widths: Array) -> Finding:
    """A break-even distance. Outside `seen`, the distances, it is "always" or "never" (drop)."""
    shape = (RESAMPLES, len(distances))
    resampled = np.random.default_rng(0).normal(margins, half_widths / 1.96, shape)
    low, high = np.quantile(crossing(distances, resampled), (0.025, 0.975), method="nearest")
    words = {-math.inf: "always", math.inf: "never"}
    values = {"distance": crossing(distances, margins), "low": low, "high": high}
    found = {name: words.get(float(at), plain(float(at), 2)) for name, at in values.items()}
    return found | {"seen": [int(distances[0]), int(distances[-1])]}


def break_even(decisions: pl.DataFrame, jump: float) -> Finding | None:
    """The distance at which playing on is worth the price. None if there are too few hands."""
    found = [c for c in cells(decisions, pl.lit(0), jump) if c["deals"] >= FEWEST_IN_CELL]
    if len(found) < 2:
        return None
    distances = np.array([cell["distance"] for cell in found])
    margins = np.array([cell["mean"] + cell["price"] for cell in found])
    return threshold(distances, margins, np.array([cell["ci95"] for cell in found]))
