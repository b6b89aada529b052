"""`rummy tournament`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from rummy_experiments import lasting_imports
from rummy_experiments.cli import common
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
    players: common.Players = None,
    rules: common.RulesName = None,
    settings: common.Settings = None,
    seed: Annotated[int | None, common.SEED_OPTION] = None,
    workers: Annotated[int | None, typer.Option(help="Local processes to play in.")] = None,
    cluster: common.Cluster = None,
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
    files: common.Files = None,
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
    as_json: common.Json = False,
) -> None:
    """Rank agents on duplicate deals, with 95% intervals."""
    options = dict(locals())
    with lasting_imports():
        from rummy_env.files import printable, write_atomic
        from rummy_env.text import parse_settings
        from rummy_experiments.reporting.tables import show_results
        from rummy_experiments.sheets.writing import separator_for
        from rummy_experiments.tournaments.config import KEYWORDS
        from rummy_experiments.tournaments.play import AgentFailedError
        from rummy_experiments.tournaments.running import REPORT, results
        from rummy_experiments.tournaments.summary import to_csv
        from rummy_experiments.tournaments.text import ResultsText

    changes = parse_settings(settings or ())
    if lineup and not 2 <= len(agents) <= 6:
        fail(f"--lineup needs an agent for each of 2 to 6 seats, not {len(agents)}.")
    entered = list(dict.fromkeys(agents)) if lineup else agents
    given = {name: options.get(name) for name in KEYWORDS}
    given |= {"luck": luck or None, "lineups": [agents] if lineup else None}
    files_out = [(log_drops, "JSON lines"), (csv, "CSV"), (markdown, "Markdown")]
    files_out.append((log_events, "an event log"))
    try:
        with (
            common.progress("Shuffles") as update,
            results(entered, given, changes, files_out, block, update) as (run, summary),
        ):
            if log_drops is not None:
                run.write_drop_log(log_drops)
            if log_events is not None:
                from rummy_experiments.logs import write_log

                write_log(run.folder, log_events)
    except AgentFailedError as failure:
        failure.repeat = f"To repeat it: {_command_for_block(options, failure.details['block'])}"
        raise
    text = ResultsText(summary)
    if csv is not None:
        write_atomic(csv, to_csv(summary.standings, separator_for(csv)))
    if markdown is not None:
        write_atomic(markdown, text.markdown())
    if as_json:
        common.print_json(text.to_json())
    else:
        tables = text.terminal_tables(details)
        show_results(common.console(), [text.describe()], tables, text.verdicts())
    if (run.folder / REPORT).is_file():
        common.note(f"Report: {printable(run.folder / REPORT)}")


def _command_for_block(options: dict[str, Any], block: int) -> str:
    """With only the options that decide how the block is played."""
    names = "deals precision challenger players rules seed on_failure move_timeout block_size"
    flags = [(f"--{name.replace('_', '-')}", options[name]) for name in names.split()]
    flags += [("--set", setting) for setting in options["settings"] or ()]
    flags += [("--file", path) for path in options["files"] or ()]
    words = [str(word) for flag in flags if flag[1] is not None for word in flag]
    words += ["--lineup"] if options["lineup"] else []
    return shlex.join(["rummy", "tournament", *options["agents"], *words, "--block", str(block)])
