"""The HTML report: its plots, and replays of the shuffles that went best for each side."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from rummy_env import Rules
from rummy_env.render import counted, number
from rummy_experiments.replay import opening_page
from rummy_experiments.reporting.figures import measured
from rummy_experiments.reporting.pages import Plot, interval_plot, render_page
from rummy_experiments.reporting.tables import Table
from rummy_experiments.tournaments import sentences, tables
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Row, Summary, interval_key, reversed_pair


def report_page(run: StoredRun, summary: Summary) -> str:
    shown = [_highlight(run, **shuffle) for shuffle in summary.extreme_shuffles]
    return render_page(
        Path(__file__).with_name("templates") / "report.html",
        tables=tables,
        sentences=sentences,
        summary=summary,
        manifest=run.manifest,
        standings_plot=_standings_plot(summary),
        pairs_plot=_pairs_plot(summary),
        matrix=_matrix(summary),
        highlights=shown,
        pages={f"game={each.game}": each.page for one in shown for each in one.replays},
    )


def _standings_plot(summary: Summary) -> Plot:
    value, width = summary.ranked_by, interval_key(summary.ranked_by)
    items = [(row["agent"], row[value], row[width], False) for row in summary.totals]
    level, style = (1 / summary.rules.players, ".1%") if summary.rules.match else (0, "+.2f")
    return interval_plot(items, level, style, sentences.unit(summary))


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
    return interval_plot(
        items, 0, sentences.gap_style(summary), f"{sentences.unit(summary)}, {axis}"
    )


class HeatCell(NamedTuple):
    text: str
    detail: str  # in small print
    side: str  # where its interval lies: "ahead" of 0, "behind" it, or "level" if it covers 0
    strength: float  # the opacity of its colour


def _matrix(summary: Summary) -> dict[str, list[HeatCell | None]]:
    """For each agent and opponent, in the order of the standings: a cell, unless they never met."""
    met = [row for row in summary.pairs if row["head_to_head"] is not None]
    largest = max((abs(row["head_to_head"]) for row in met), default=0) or 1
    cells = {}
    for row in (*met, *map(reversed_pair, met)):
        lead, width = row["head_to_head"], row["head_to_head_ci95"]
        side = "ahead" if lead > 0 else "behind"
        cells[row["agent"], row["opponent"]] = HeatCell(
            measured(lead, width, sentences.gap_style(summary)),
            f"{row['ahead_rate']:.0%}",
            "level" if width is None or abs(lead) <= width else side,
            round(0.12 + 0.33 * abs(lead) / largest, 2),
        )
    names = [row["agent"] for row in summary.standings]
    return {agent: [cells.get((agent, opponent)) for opponent in names] for agent in names}


# For each replay. It keeps a report small and quick to write, however long the matches are.
MOST_MOVES = 1000


class Replay(NamedTuple):
    game: int
    page: str
    cut_short: str | None  # what the page holds, unless that is the whole game


class Highlight(NamedTuple):
    """The shuffle that went best for `agent` against `opponent`."""

    shuffle: int
    agent: str
    opponent: str
    table: Table
    replays: list[Replay]


def _highlight(run: StoredRun, shuffle: int, agent: str, opponent: str) -> Highlight:
    rules, per_shuffle = run.schedule.rules, run.schedule.games_per_shuffle
    rows = run.of_games("rows", range(shuffle * per_shuffle, (shuffle + 1) * per_shuffle))
    merit = pl.col("match_won" if rules.match else "payoff").cast(pl.Float64)

    def mean_of(label: str) -> pl.Expr:
        return merit.filter((pl.col("agent") == label) & (pl.col("deal") == 0)).mean()

    lead = (mean_of(agent) - mean_of(opponent)).alias("lead")
    leads = rows.group_by("lineup").agg(lead).drop_nulls()
    rows = rows.filter(lineup=leads.sort("lead", "lineup")["lineup"][-1])
    last = rows.unique(["game", "seat"], keep="last", maintain_order=True).sort("game", "seat")
    table = Table(
        ["Game", *(f"Seat {seat}" for seat in range(rules.players))],
        [_game_cells(game.to_dicts(), rules) for game in last.iter_slices(rules.players)],
        names=tuple(range(rules.players + 1)),
    )
    # Two seatings show the same cards played two ways.
    games = rows.group_by("game").agg(lead).sort("lead", "game")["game"].to_list()[-2:]
    replays = [_replay(run, game, rows.filter(game=game)["deal"].n_unique()) for game in games]
    return Highlight(shuffle, agent, opponent, table, sorted(replays))


def _replay(run: StoredRun, game: int, deals: int) -> Replay:
    stored = run.game(game)
    # A whole match may have more moves than a record holds.
    page, part = opening_page(run.record(stored, MOST_MOVES + 1), MOST_MOVES)
    whole = counted(deals, "deal") if deals > 1 else counted(len(stored["moves"]), "move")
    return Replay(game, page, part and f"{part} of its {whole}")


def _game_cells(seats: list[Row], rules: Rules) -> list[str]:
    shared = sum(bool(seat["match_won"]) for seat in seats) > 1
    texts = (f"{seat['agent']}: {_result(seat, rules, shared)}" for seat in seats)
    return [str(seats[0]["game"]), *texts]


def _result(seat: Row, rules: Rules, shared: bool) -> str:
    if not rules.match:
        return f"{seat['fate'].replace('_', ' ')}, {number(seat['payoff'], signed=True)}"
    fate = "lost" if not seat["match_won"] else "shared the win" if shared else "won"
    if rules.pool_limit:
        return f"{fate}, on {counted(int(seat['score']), 'point')}"
    return f"{fate}, {number(seat['score'], signed=True)} in chips"
