"""`rummy review`."""

from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments import lasting_imports
from rummy_experiments.cli.common import (
    ColumnChoices,
    Json,
    LogColumns,
    RulesName,
    Settings,
    console,
    note,
    print_json,
    progress,
)

MOST_PLAYERS, MOST_ROWS, MOST_HABITS, MOST_MOVES = 20, 10, 3, 5


def command(
    source: Annotated[
        Path, typer.Argument(help="An event log, a record, or the folder of a tournament.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the tables and a page. The same command resumes."),
    ] = None,
    rules: RulesName = None,
    settings: Settings = None,
    columns: LogColumns = None,
    choices: ColumnChoices = None,
    opponents: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Judge drops against this agent, by slow roll-outs."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Local processes. By default, one for each core.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find who loses most in real games, by which habits and moves, and why."""
    with lasting_imports():
        from rummy_env.files import printable
        from rummy_env.text import parse_settings
        from rummy_experiments.logs.sources import open_source
        from rummy_experiments.reporting.tables import show_results
        from rummy_experiments.reviews import tables
        from rummy_experiments.reviews.running import PAGE, require_games, reviewed

    changes = parse_settings(settings or ())
    with (
        progress("Rows read") as update,
        open_source(source, rules, changes, columns, choices or (), update) as games,
        reviewed(games, out, workers, opponents, update) as (_, summary),
    ):
        report = games.report
    if as_json:
        print_json(summary.to_json() | (report.to_dict() if report else {}))
    else:
        worst = [move for row in summary.players for move in row["costliest"]]
        worst.sort(key=lambda move: -move["points_lost"])
        shown = [
            tables.players(summary, MOST_PLAYERS),
            tables.habits(summary.players[:MOST_MOVES], MOST_HABITS),
            tables.moves(summary, worst[:MOST_MOVES]),
            tables.refused(summary, MOST_ROWS),
            tables.mismatches(summary, MOST_ROWS),
        ]
        said = [*tables.remarks(summary), tables.describe(summary)]
        said += report.sentences() if report else ()
        opening = [tables.verdict(summary)] if summary.games else []
        show_results(console(), opening, [table for table in shown if table.rows], said)
    require_games(summary)
    if out is not None:
        note(f"Page: {printable(out / PAGE)}")
    elif not as_json:
        note("Add --out DIR for a page that shows the cards at each bad move.")
