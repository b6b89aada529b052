"""The HTML report: one file that loads nothing else. Jinja escapes every name."""

import math
from dataclasses import dataclass

import jinja2

from rummy_env.files import printable
from rummy_experiments.tournaments import notes, wording
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Row, Summary
from rummy_experiments.tournaments.telling import telling_games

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
    telling = telling_games(run, summary)
    return environment.get_template("report.html").render(
        notes=notes,
        summary=summary,
        manifest=run.manifest,
        match=summary.schedule.rules.match,
        precision=wording.precision_text(summary),
        points=wording.points_heading(summary),
        description=wording.describe(summary),
        verdicts=wording.verdicts(summary),
        challenge=wording.challenge_grid(summary),
        standings=wording.standings_grid(summary),
        habits=wording.habits_grid(summary),
        fates=wording.fates_grid(summary),
        pairs=wording.pairs_grid(summary),
        places=wording.places_grid(summary),
        failures=wording.failures_grid(summary),
        standings_plot=_standings_plot(summary),
        pairs_plot=_pairs_plot(summary),
        matrix=_matrix(summary),
        telling=telling,
        pages={replay.game: replay.page for one in telling for replay in one.replays},
    )


def _standings_plot(summary: Summary) -> Plot:
    value, width = summary.merit
    items = [(row["agent"], row[value], row[width], False) for row in summary.totals]
    if summary.schedule.rules.match:
        return interval_plot(
            items, 1 / summary.schedule.rules.players, ".1%", wording.unit(summary), (0, 1)
        )
    return interval_plot(items, 0, "+.2f", wording.unit(summary))


def _pairs_plot(summary: Summary) -> Plot | None:
    """The figures that the verdicts rest on. With a challenger, only its own."""
    pairs, match = summary.challenges or summary.pairs, summary.schedule.rules.match
    if not 1 <= len(pairs) <= _MOST_PAIRS_PLOTTED:
        return None
    basis = pairs[0]["basis"]  # the same for all of these
    link, axis = ("v", "head to head") if basis == "head_to_head" else ("−", "gap in standings")
    items = [
        (
            f"{row['agent']} {link} {row['opponent']}",
            row[basis],
            row[f"{basis}_ci95"],
            not row["told_apart"],
        )
        for row in pairs
    ]
    bounds = (-1, 1) if match else (-math.inf, math.inf)
    return interval_plot(
        items, 0, wording.gap_style(summary), f"{wording.unit(summary)}, {axis}", bounds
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
