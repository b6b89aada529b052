"""`rummy dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments.cli.common import (
    ColumnChoices,
    Json,
    LogColumns,
    RulesName,
    Seed,
    Settings,
    print_json,
    progress,
)

_LEFT_OUT = {
    "hand_unknown": "the log does not give the player's hand",
    "made_by_server": "the server moved for an absent player",
    "not_an_action": "the environment has no such action, as for a forfeit or a drop out of turn",
    "history_unknown": "a history cannot hold an earlier move of the deal, such as a missed turn",
}


def command(
    source: Annotated[
        Path, typer.Argument(help="The folder of a tournament, a record, or an event log.")
    ],
    out: Annotated[Path | None, typer.Option(help="A .npz or .parquet file to write.")] = None,
    minari: Annotated[
        str | None, typer.Option(metavar="ID", help="Or a new Minari dataset, as rummy/ppo-v0.")
    ] = None,
    values: Annotated[bool, typer.Option("--values", help="Add the value of each move.")] = False,
    drops: Annotated[
        bool, typer.Option("--drops", help="Only the decisions that allowed a drop, with values.")
    ] = False,
    player: Annotated[
        list[str] | None, typer.Option(help="Only this agent's or player's moves. Repeatable.")
    ] = None,
    part: Annotated[str | None, typer.Option(help="Only the train or the test part.")] = None,
    test_share: Annotated[float, typer.Option(help="Of the shuffles, chosen by --seed.")] = 0.1,
    seed: Seed = 0,
    hints: Annotated[bool, typer.Option(help="Put the hints in the observations.")] = True,
    history: Annotated[int, typer.Option(help="Put so many past moves in them.")] = 0,
    rules: RulesName = None,
    settings: Settings = None,
    columns: LogColumns = None,
    choices: ColumnChoices = None,
    as_json: Json = False,
) -> None:
    """Turn games into arrays to learn from, with a row for each decision."""
    from rummy_env.files import printable
    from rummy_env.render import counted
    from rummy_env.text import parse_settings
    from rummy_experiments.datasets.files import write_dataset
    from rummy_experiments.datasets.rows import Dataset
    from rummy_experiments.logs.sources import open_source

    changes = parse_settings(settings or ())
    with (
        progress("Rows read") as update,
        open_source(source, rules, changes, columns, choices or (), update) as games,
    ):
        options = values, drops, player or (), part, test_share, seed, hints, history
        summary = write_dataset(Dataset(games, *options, update), out, minari, [rules, columns])
    if as_json:
        print_json(summary | (games.report.to_dict() if games.report else {}))
        return
    written = f"{counted(summary['decisions'], 'decision')} of {counted(summary['games'], 'game')}"
    print(f"Wrote {written} to {printable(summary['path'])}")
    for reason, count in summary["left_out"].items():
        if count:
            print(f"Left out {counted(count, 'move')}, because {_LEFT_OUT[reason]}.")
    for sentence in games.report.sentences() if games.report else ():
        print(printable(sentence))
