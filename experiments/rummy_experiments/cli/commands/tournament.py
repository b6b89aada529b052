"""`rummy tournament`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from rummy_experiments import lasting_imports
from rummy_experiments.cli.common import (
    SEED_OPTION,
    Cluster,
    Files,
    Json,
    Players,
    RulesName,
    Settings,
    console,
    note,
    print_json,
    progress,
)
from rummy_experiments.cli.errors import fail


def command(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help='Agents such as mindist, run/policy.onnx, my_bot.py:MyBot or cmd:"./bot". '
            "Or one .toml file, or the folder of a finished run.",
        ),
    ],
    deals: Annotated[
        int | None,
        typer.Option(help="Shuffles for each line-up, each played from every seat. Default 1000."),
    ] = None,
    precision: Annotated[
        float | None, typer.Option(help="Play until each agent's interval is ± this.")
    ] = None,
    challenger: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Seat this agent at every table, against the others."),
    ] = None,
    lineup: Annotated[
        bool, typer.Option("--lineup", help="The agents are the seats of one table, in order.")
    ] = False,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    seed: Annotated[int | None, SEED_OPTION] = None,
    workers: Annotated[int | None, typer.Option(help="Local processes to play in.")] = None,
    cluster: Cluster = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Keep the deals and a report. The same command resumes."),
    ] = None,
    on_failure: Annotated[
        str | None,
        typer.Option(metavar="stop|forfeit", help="What a failing agent causes. Default stop."),
    ] = None,
    move_timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="For your agents. Default 30; 0 is no limit."),
    ] = None,
    files: Files = None,
    log_drops: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each decision on a drop, as JSON lines."),
    ] = None,
    log_events: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write every game as an event log: .csv, .jsonl, .parquet."
        ),
    ] = None,
    luck: Annotated[
        bool, typer.Option("--luck", help="Also give the margins without the luck of the cards.")
    ] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Export the standings.")] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Export the tables.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also print drops, deal length, seats and times.")
    ] = False,
    block_size: Annotated[
        int | None, typer.Option(help="Shuffles in a block, the unit that is shared and stored.")
    ] = None,
    block: Annotated[
        int | None, typer.Option(help="Play only this block, to repeat a failure.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Rank agents on duplicate deals, with 95% intervals."""
    with lasting_imports():
        from rummy_env.files import printable, write_atomic
        from rummy_env.text import parse_settings
        from rummy_experiments.reporting.tables import show_results
        from rummy_experiments.sheets.writing import separator_for
        from rummy_experiments.tournaments import exports, sentences, tables
        from rummy_experiments.tournaments.play import AgentFailedError
        from rummy_experiments.tournaments.running import REPORT, results

    given: dict[str, Any] = {
        "deals": deals,
        "precision": precision,
        "challenger": challenger,
        "players": players,
        "rules": rules,
        "seed": seed,
        "on_failure": on_failure,
        "move_timeout": move_timeout,
        "block_size": block_size,
    }
    flags = _flags(given | {"set": settings, "file": files})
    if lineup:
        flags.append("--lineup")
    given["luck"] = luck or None
    given |= {"workers": workers, "cluster": cluster, "out": out, "files": files}
    changes = parse_settings(settings or ())
    files_out = [(log_drops, "JSON lines"), (csv, "CSV"), (markdown, "Markdown")]
    files_out.append((log_events, "an event log"))
    if lineup and not 2 <= len(agents) <= 6:
        fail(f"--lineup needs an agent for each of 2 to 6 seats, not {len(agents)}.")
    entered = list(dict.fromkeys(agents)) if lineup else agents
    given["lineups"] = [agents] if lineup else None

    try:
        with (
            progress("Shuffles") as update,
            results(entered, given, changes, files_out, block, update) as (run, summary),
        ):
            if log_drops is not None:
                exports.write_drop_log(run, log_drops)
            if log_events is not None:
                from rummy_experiments.logs import write_log

                write_log(run.folder, log_events)
            report = run.folder / REPORT if (run.folder / REPORT).is_file() else None
    except AgentFailedError as failure:
        words = ["rummy", "tournament", *agents, *flags, "--block", str(failure.details["block"])]
        failure.repeat = f"To repeat it: {shlex.join(words)}"
        raise
    if csv is not None:
        write_atomic(csv, exports.to_csv(summary.standings, separator_for(csv)))
    if markdown is not None:
        write_atomic(markdown, exports.to_markdown(summary))
    if as_json:
        print_json(exports.to_json(summary))
    else:
        shown = tables.terminal_tables(summary, details)
        show_results(console(), [sentences.describe(summary)], shown, sentences.verdicts(summary))
    if report is not None:
        note(f"Report: {printable(report)}")


def _flags(options: dict[str, Any]) -> list[str]:
    words = []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
    return words
