"""The options and helpers that commands share.

A command that plays reads:

    def command(players: Players = None, rules: RulesName = None, settings: Settings = None,
                seed: Seed = 0, as_json: Json = False) -> None:
        game = build_rules(players, rules, settings)

It raises InputError for bad input, and the shell turns that into a sentence and exit status 2.
"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from rummy_experiments.cli.output import console as console
from rummy_experiments.cli.output import note as note
from rummy_experiments.cli.output import print_json as print_json
from rummy_experiments.cli.output import progress as progress
from rummy_experiments.cli.output import stdout_reserved

if TYPE_CHECKING:
    from pathlib import Path

    from rummy_env import Rules

LARGEST_SEED = 2**63 - 1


def _reserve_stdout(context: typer.Context, wanted: bool) -> bool:
    if wanted:
        # On the root context, which is closed even if a later option fails to parse.
        context.find_root().with_resource(stdout_reserved())
    return wanted


def _check_seed(seed: int | None) -> int | None:
    if seed is not None and not 0 <= seed <= LARGEST_SEED:
        raise typer.BadParameter("a seed is a whole number from 0 to 2**63 - 1.")
    return seed


SEED_OPTION = typer.Option("--seed", callback=_check_seed, help="The same seed, the same result.")

Players = Annotated[int | None, typer.Option("--players", help="Seats at the table, 2 to 6.")]
RulesName = Annotated[
    str | None,
    typer.Option("--rules", metavar="PRESET|FILE.toml", help="A preset, or a file of rules."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="FIELD=VALUE", help="Change one rule, as in first_drop=25. Repeatable."
    ),
]
ColumnChoices = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADING",
        help="Read the file's own heading as one of our columns. Repeatable.",
    ),
]
LogColumns = Annotated[
    str | None,
    typer.Option(
        "--columns", metavar="FILE.toml", help="Maps a log's own headings and words onto ours."
    ),
]
Files = Annotated[
    list[str] | None,
    typer.Option("--file", metavar="PATH", help="Data that an agent reads. Repeatable."),
]
Seed = Annotated[int, SEED_OPTION]
Json = Annotated[
    bool, typer.Option("--json", callback=_reserve_stdout, help="Print one JSON object.")
]
Workers = Annotated[int, typer.Option("--workers", min=1, help="Local processes to play in.")]
Cluster = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Play on this Dask scheduler's workers."),
]


def typed_rules(
    players: int | None, rules: str | None, settings: list[str] | None
) -> dict[str, Any]:
    """The fields that `--rules`, then `--set`, then `--players` give."""
    from rummy_env.text import parse_settings, rule_fields

    seats = {} if players is None else {"players": players}
    return rule_fields(rules) | parse_settings(settings or ()) | seats


def build_rules(players: int | None, rules: str | None, settings: list[str] | None) -> "Rules":
    """The rules that those options describe."""
    from rummy_env.text import make_rules

    return make_rules(typed_rules(players, rules, settings))


def agent_files(*names: str) -> "list[Path]":
    """The files that these agents are made of."""
    from rummy_experiments.runner import enter

    return [path for entrant in enter(names) for path in entrant.hashes]
