"""The HTML report: its plots, and replays of the shuffles that went best for each side."""

import math
from pathlib import Path

import polars as pl

from rummy_env import Rules
from rummy_env.render import counted, number
from rummy_experiments.replay import opening_page
from rummy_experiments.reporting.figures import bounds_of, measured
from rummy_experiments.reporting.pages import render_page
from rummy_experiments.reporting.tables import tabulate
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Row, Summary, interval_key, reversed_pair
from rummy_experiments.tournaments.text import MOST_PAIRS_SHOWN, ResultsText

# For each replay. It keeps a report small and quick to write, however long the matches are.
MOST_MOVES = 1000


def report_page(run: StoredRun, summary: Summary) -> str:
    text, ranked_by = ResultsText(summary), summary.ranked_by
    level, style = (1 / summary.rules.players, ".1%") if summary.rules.match else (0, "+.2f")
    highlights = [each | _highlight(run, **each) for each in summary.extreme_shuffles]
    return render_page(
        Path(__file__).with_name("templates") / "report.html",
        text=text,
        summary=summary,
        manifest=run.manifest,
        standings_plot=_plot(summary.totals, "{agent}", ranked_by, level, style, text.unit),
        pairs_plot=_pairs_plot(summary.challenges or summary.pairs, text),
        matrix=_matrix(summary, text.gap_style),
        highlights=highlights,
        pages={f"game={r['game']}": r["page"] for each in highlights for r in each["replays"]},
    )


def _pairs_plot(pairs: list[Row], text: ResultsText) -> Row | None:
    """The figures that the verdicts rest on."""
    if not 1 <= len(pairs) <= MOST_PAIRS_SHOWN:
        return None
    basis = pairs[0]["basis"]  # the same for all of these
    link, axis = ("v", "head to head") if basis == "head_to_head" else ("−", "gap in standings")
    name = f"{{agent}} {link} {{opponent}}"
    return _plot(pairs, name, basis, 0, text.gap_style, f"{text.unit}, {axis}")


def _plot(rows: list[Row], name: str, quantity: str, level: float, style: str, axis: str) -> Row:
    """A bar for each row's interval, with positions in per cent of the plot's width.

    `name` is filled in from the row. `level` is where a result that favours nobody lies.
    """
    least, most = bounds_of(style)
    intervals = [(row[quantity], row[interval_key(quantity)]) for row in rows]
    low = max(least, min(level, *(value - (width or 0) for value, width in intervals)))
    high = min(most, max(level, *(value + (width or 0) for value, width in intervals)))
    margin = 0.06 * (high - low) or 1.0
    low, high = low - margin, high + margin

    def position(value: float) -> float:
        return round(100 * (value - low) / (high - low), 2)

    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= (high - low) / 6)
    marks = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    ticks = [(position(at), f"{100 * at:g}%" if "%" in style else f"{at:g}") for at in marks]
    bars = [
        {
            "name": name.format_map(row),
            "text": measured(value, width, style),
            "low": 0 if width is None else position(max(value - width, least)),
            "middle": position(value),
            "high": 100 if width is None else position(min(value + width, most)),
            "faint": row.get("told_apart") is False,
        }
        for row, (value, width) in zip(rows, intervals, strict=True)
    ]
    return {"bars": bars, "ticks": ticks, "level": position(level), "axis": axis}


def _matrix(summary: Summary, style: str) -> dict[str, list[Row | None]]:
    """For each agent and opponent, in the order of the standings: a cell, unless they never met."""
    met = [row for row in summary.pairs if row["head_to_head"] is not None]
    largest = max((abs(row["head_to_head"]) for row in met), default=0) or 1
    cells = {}
    for row in (*met, *map(reversed_pair, met)):
        lead, width = row["head_to_head"], row["head_to_head_ci95"]
        side = "ahead" if lead > 0 else "behind"
        cells[row["agent"], row["opponent"]] = {
            "text": measured(lead, width, style),
            "detail": f"{row['ahead_rate']:.0%}",  # in small print
            "side": "level" if width is None or abs(lead) <= width else side,
            "strength": round(0.12 + 0.33 * abs(lead) / largest, 2),  # the opacity of its colour
        }
    names = [row["agent"] for row in summary.standings]
    return {agent: [cells.get((agent, opponent)) for opponent in names] for agent in names}


def _highlight(run: StoredRun, shuffle: int, agent: str, opponent: str) -> Row:
    """The results and replays of the line-up that went best for `agent` against `opponent`."""
    rules, per_shuffle = run.schedule.rules, run.schedule.games_per_shuffle
    rows = run.of_games("rows", range(shuffle * per_shuffle, (shuffle + 1) * per_shuffle))
    merit = pl.col("match_won" if rules.match else "payoff").cast(pl.Float64)
    own, theirs = (merit.filter(agent=label, deal=0).mean() for label in (agent, opponent))
    leads = rows.group_by("lineup").agg(lead=own - theirs).drop_nulls()
    rows = rows.filter(lineup=leads.sort("lead", "lineup")["lineup"][-1])
    last = rows.unique(["game", "seat"], keep="last", maintain_order=True).sort("game", "seat")
    results = (_results(game.to_dicts(), rules) for game in last.iter_slices(rules.players))
    # Two seatings show the same cards played two ways.
    games = rows.group_by("game").agg(lead=own - theirs, deals=pl.n_unique("deal"))
    shown = games.sort("lead", "game").tail(2).sort("game")
    return {
        "table": tabulate(results, names=tuple(range(rules.players + 1))),
        "replays": [_replay(run, game, deals) for game, _, deals in shown.rows()],
    }


def _replay(run: StoredRun, game: int, deals: int) -> Row:
    """`cut_short` says what the page holds, unless that is the whole game."""
    stored = run.game(game)
    # A whole match may have more moves than a record holds.
    page, part = opening_page(run.record(stored, MOST_MOVES + 1), MOST_MOVES)
    whole = counted(deals, "deal") if deals > 1 else counted(len(stored["moves"]), "move")
    return {"game": game, "page": page, "cut_short": part and f"{part} of its {whole}"}


def _results(seats: list[Row], rules: Rules) -> dict[str, str]:
    """How one game ended for each seat."""
    cells = {"Game": str(seats[0]["game"])}
    won = "shared the win" if sum(bool(seat["match_won"]) for seat in seats) > 1 else "won"
    for seat in seats:
        fate = won if seat["match_won"] else "lost"
        if rules.pool_limit:
            result = f"{fate}, on {counted(int(seat['score']), 'point')}"
        elif rules.match:
            result = f"{fate}, {number(seat['score'], signed=True)} in chips"
        else:
            result = f"{seat['fate'].replace('_', ' ')}, {number(seat['payoff'], signed=True)}"
        cells[f"Seat {seat['seat']}"] = f"{seat['agent']}: {result}"
    return cells
