"""The HTML report."""

from pathlib import Path

from rummy_experiments.reporting.pages import render_page
from rummy_experiments.reporting.plots import HeatCell, Plot, interval_plot, side_of
from rummy_experiments.reporting.wording import measured
from rummy_experiments.tournaments import captions, tables, wording
from rummy_experiments.tournaments.highlights import highlights
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Summary, reversed_pair


def report_page(run: StoredRun, summary: Summary) -> str:
    shown = highlights(run, summary)
    return render_page(
        Path(__file__).with_name("templates") / "report.html",
        captions=captions,
        tables=tables,
        wording=wording,
        summary=summary,
        manifest=run.manifest,
        standings_plot=_standings_plot(summary),
        pairs_plot=_pairs_plot(summary),
        matrix=_matrix(summary),
        highlights=shown,
        pages=dict(sorted((replay.game, replay.page) for one in shown for replay in one.replays)),
    )


def _standings_plot(summary: Summary) -> Plot:
    value, width = summary.merit
    items = [(row["agent"], row[value], row[width], False) for row in summary.totals]
    level, style = (1 / summary.rules.players, ".1%") if summary.rules.match else (0, "+.2f")
    return interval_plot(items, level, style, wording.unit(summary))


def _pairs_plot(summary: Summary) -> Plot | None:
    """The figures that the verdicts rest on. With a challenger, only its own."""
    pairs = summary.challenges or summary.pairs
    if not 1 <= len(pairs) <= tables.MOST_PAIRS_SHOWN:
        return None
    basis = pairs[0]["basis"]  # the same for all of these
    link, axis = ("v", "head to head") if basis == "head_to_head" else ("−", "gap in standings")
    items = [
        (f"{p['agent']} {link} {p['opponent']}", p[basis], p[f"{basis}_ci95"], not p["told_apart"])
        for p in pairs
    ]
    return interval_plot(items, 0, wording.gap_style(summary), f"{wording.unit(summary)}, {axis}")


def _matrix(summary: Summary) -> dict[str, list[HeatCell | None]]:
    """For each agent and opponent, in the order of the standings: a cell, unless they never met."""
    met = [row for row in summary.pairs if row["head_to_head"] is not None]
    largest = max((abs(row["head_to_head"]) for row in met), default=0) or 1
    cells = {}
    for row in (*met, *map(reversed_pair, met)):
        lead, width = row["head_to_head"], row["head_to_head_ci95"]
        cells[row["agent"], row["opponent"]] = HeatCell(
            measured(lead, width, wording.gap_style(summary)),
            f"{row['ahead_rate']:.0%}",
            side_of(lead, width),
            round(0.12 + 0.33 * abs(lead) / largest, 2),
        )
    names = [row["agent"] for row in summary.standings]
    return {agent: [cells.get((agent, opponent)) for opponent in names] for agent in names}
