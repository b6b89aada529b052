"""Means and the best limits for a card, each with its 95% interval."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from rummy_agents.stats import mean_interval
from rummy_env.lowlevel import Array

Finding = dict[str, Any]
FEWEST_IN_CELL = 30
_FEWEST_COUNTS, _FEWEST_AT_AN_END = 6, 5
REACH = 9  # counts on each side of the crossing that the curve is fitted to
RESAMPLES = 400
UNKNOWN: Finding = dict.fromkeys(("best", "low", "high", "least_seen", "most_seen"))


def among(rows: Iterable[Finding], **equal: Any) -> list[Finding]:
    return [row for row in rows if all(row[key] == value for key, value in equal.items())]


def plain(value: float, digits: int = 3) -> float | None:
    """A number for a JSON file."""
    return round(float(value), digits) + 0.0 if math.isfinite(value) else None


def mean(values: Array, largest_swing: float) -> Finding:
    """The mean of independent values and its interval. Rounding never makes it look exact."""
    value, half_width = mean_interval(values, largest_swing)
    shown = max(half_width, 0.001) if half_width > 0 else half_width
    return {"mean": plain(value), "ci95": plain(shown)}


def _crossing(points: Array, curves: Array) -> Array:
    """Where each curve first falls below 0, interpolated. Infinity means that it never does."""
    below = curves < 0
    at = below.argmax(axis=-1)
    after = np.take_along_axis(curves, at[..., None], -1)[..., 0]
    before = np.take_along_axis(curves, at[..., None] - 1, -1)[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        between = points[at] + (points[at] - points[at - 1]) * after / (before - after)
    return np.where(below.any(axis=-1), np.where(at > 0, between, -np.inf), np.inf)


def best_limit(counts: Array, gains: Array) -> Finding:
    """From independent decisions: the `best` limit, which is not rounded, and its interval.

    One count has too few hands to go by, so a parabola is fitted round the crossing. A figure
    at `least_seen` or `most_seen` may lie anywhere beyond it. With too few hands, all are None.
    """
    values, sizes = np.unique(counts, return_counts=True)
    usual = values[sizes >= _FEWEST_AT_AN_END]
    if len(counts) < 2 * FEWEST_IN_CELL or len(usual) < _FEWEST_COUNTS:
        return UNKNOWN
    saved = -np.cumsum(np.bincount(np.searchsorted(values, counts), gains))
    centre = values[saved.argmax()] if saved.max() > 0 else values[0]
    for _ in range(2):
        grid = np.sort(usual[np.argsort(abs(usual - centre), kind="stable")[: 2 * REACH + 1]])
        near = (counts >= grid[0]) & (counts <= grid[-1])
        curves = (
            _parabolas(counts[near] - grid.mean(), gains[near]) @ np.vander(grid - grid.mean(), 3).T
        )
        # From the top down, since hopeless hands all lose alike and their curve is flat.
        limits = 0.5 - _crossing(-grid[::-1].astype(float), curves[:, ::-1])
        centre = np.clip(limits[0], grid[0], grid[-1])
    low, high = np.quantile(limits[1:], (0.025, 0.975), method="nearest")
    ends = int(grid[0]), int(grid[-1]) + 1
    found = [plain(each, 1) for each in np.clip([limits[0], low, high], *ends)]
    return dict(zip(UNKNOWN, (*found, *ends), strict=True))


def _parabolas(x: Array, y: Array) -> Array:
    """The least-squares coefficients, then draws from their sandwich covariance."""
    inputs = np.vander(x, 3)
    solve = np.linalg.pinv(inputs)
    fitted = solve @ y
    spread = solve * (y - inputs @ fitted) / (1 - np.einsum("ij,ji->i", inputs, solve))
    draws = np.random.default_rng(0).multivariate_normal(fitted, spread @ spread.T, RESAMPLES)
    return np.vstack([fitted, draws])
