"""The HTML report: one file that loads nothing else. Jinja escapes every name."""

import math
from dataclasses import dataclass
from typing import Any

import jinja2
import polars as pl

from rummy_env.files import printable
from rummy_experiments.replay import replay_page
from rummy_experiments.tournaments import wording
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Row, Summary

_MOST_PAIRS_PLOTTED = 28


@dataclass(frozen=True)
class Bar:
    """One interval of a plot. Positions are in per cent of the plot's width."""

    name: str
    text: str
    low: float
    middle: float
    high: float
    faint: bool


@dataclass(frozen=True)
class Plot:
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    level: float  # where a result that favours nobody lies
    axis: str


def report_page(run: StoredRun, summary: Summary) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rummy_experiments.tournaments"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment.get_template("report.html").render(
        summary=summary,
        manifest=run.manifest,
        match=summary.schedule.rules.match,
        unit=wording.unit(summary),
        description=wording.describe(summary),
        verdicts=wording.verdicts(summary),
        standings=wording.standings_grid(summary),
        habits=wording.habits_grid(summary),
        fates=wording.fates_grid(summary),
        pairs=wording.pairs_grid(summary),
        places=wording.places_grid(summary),
        failures=wording.failures_grid(summary),
        standings_plot=_standings_plot(summary),
        pairs_plot=_pairs_plot(summary),
        matrix=_matrix(summary),
        telling=_telling_games(run, summary),
    )


def _standings_plot(summary: Summary) -> Plot:
    value, width = summary.merit
    items = [(row["agent"], row[value], row[width], False) for row in summary.standings]
    if summary.schedule.rules.match:
        return interval_plot(
            items, 1 / summary.schedule.rules.players, ".1%", wording.unit(summary), (0, 1)
        )
    return interval_plot(items, 0, "+.2f", wording.unit(summary))


def _pairs_plot(summary: Summary) -> Plot | None:
    items = [
        (
            f"{row['agent']} − {row['opponent']}",
            row["difference"],
            row["difference_ci95"],
            not row["told_apart"],
        )
        for row in summary.pairs
    ]
    if not 1 <= len(items) <= _MOST_PAIRS_PLOTTED:
        return None
    return interval_plot(
        items, 0, wording.gap_style(summary), f"difference in {wording.unit(summary)}"
    )


def interval_plot(
    items: list[tuple[str, float, float | None, bool]],
    level: float,
    style: str,
    axis: str,
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> Plot:
    low = max(bounds[0], min(level, *(value - (width or 0) for _, value, width, _ in items)))
    high = min(bounds[1], max(level, *(value + (width or 0) for _, value, width, _ in items)))
    margin = 0.06 * (high - low) or 1.0
    low, high = low - margin, high + margin

    def position(value: float) -> float:
        return round(100 * (value - low) / (high - low), 2)

    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= (high - low) / 6)
    ticks = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    bars = [
        Bar(
            name,
            wording.measured(value, width, style),
            0 if width is None else position(max(value - width, bounds[0])),
            position(value),
            100 if width is None else position(min(value + width, bounds[1])),
            faint,
        )
        for name, value, width, faint in items
    ]
    texts = [f"{100 * tick:g}%" if "%" in style else f"{tick:g}" for tick in ticks]
    return Plot(bars, list(zip(map(position, ticks), texts, strict=True)), position(level), axis)


def _matrix(summary: Summary) -> list[list[Row | None]]:
    """For each agent and opponent, in the order of the standings: a cell, unless they never met."""
    met = [row for row in summary.pairs if row["head_to_head"] is not None]
    largest = max((abs(row["head_to_head"]) for row in met), default=0) or 1
    cells = {}
    for row in met:
        width = row["head_to_head_ci95"]
        for sign, key in ((1, ("agent", "opponent")), (-1, ("opponent", "agent"))):
            lead = sign * row["head_to_head"]
            clear = width is not None and abs(lead) > width
            cells[row[key[0]], row[key[1]]] = {
                "text": wording.measured(lead, width, wording.gap_style(summary)),
                "ahead": f"{row['ahead_rate'] if sign > 0 else 1 - row['ahead_rate']:.0%}",
                "side": "level" if not clear else "ahead" if lead > 0 else "behind",
                "strength": round(0.12 + 0.33 * abs(lead) / largest, 2),
            }
    names = [row["agent"] for row in summary.standings]
    return [[cells.get((agent, opponent)) for opponent in names] for agent in names]


def _telling_games(run: StoredRun, summary: Summary) -> list[dict[str, Any]]:
    """For each telling shuffle, the seatings of one line-up, with replays of single deals."""
    schedule = summary.schedule
    per_shuffle, seats = schedule.games_per_shuffle, schedule.rules.players
    found = []
    for telling in summary.telling_shuffles:
        first = telling["shuffle"] * per_shuffle
        rows = run.of_games("rows", range(first, first + per_shuffle))
        merit = pl.col("match_won" if schedule.rules.match else "payoff").cast(pl.Float64)

        def mean_of(label: str, merit: pl.Expr = merit) -> pl.Expr:
            return merit.filter((pl.col("agent") == label) & (pl.col("deal") == 0)).mean()

        lead = (mean_of(telling["agent"]) - mean_of(telling["opponent"])).alias("lead")
        leads = rows.group_by("lineup").agg(lead).drop_nulls()
        rows = rows.filter(lineup=leads.sort("lead", "lineup")["lineup"][-1])
        games = rows.group_by("game").agg(lead).sort("lead", "game")["game"].to_list()[::-1]
        # Two seatings show the same cards played two ways. A match is too long to embed.
        replayed = [] if schedule.rules.match else games[:2]
        last = rows.unique(["game", "seat"], keep="last", maintain_order=True).sort("game", "seat")
        grid = wording.Grid(
            ["Game", *(f"Seat {seat}" for seat in range(seats))],
            [
                [str(game["game"][0]), *map(_seat_text, game.iter_rows(named=True))]
                for game in last.iter_slices(seats)
            ],
            names=tuple(range(seats + 1)),
        )
        replays = [(game, replay_page(run.record(game))) for game in sorted(replayed)]
        found.append(telling | {"grid": grid, "replays": replays})
    return found


def _seat_text(row: Row) -> str:
    if row["match_won"] is not None:
        fate = "won" if row["match_won"] else "lost"
        return f"{row['agent']}: {fate}, on {row['score']:g}"
    return f"{row['agent']}: {row['fate'].replace('_', ' ')}, {row['payoff']:+zg}"
