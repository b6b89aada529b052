"""`rummy play`."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments.cli.common import (
    SEED_OPTION,
    Players,
    RulesName,
    Settings,
    agent_files,
    console,
)
from rummy_experiments.cli.errors import fail

DEFAULT_OPPONENT = "expert"


def command(
    agents: Annotated[
        list[str] | None,
        typer.Argument(help=f"Your opponents, repeated to fill the table. [{DEFAULT_OPPONENT}]"),
    ] = None,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    seed: Annotated[int | None, SEED_OPTION] = None,
    seat: Annotated[int, typer.Option(min=0, help="Your seat. A toss picks who starts.")] = 0,
    hints: Annotated[bool, typer.Option("--hints", help="Show hints without being asked.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Save a record, for rummy replay.")
    ] = None,
) -> None:
    """Play a deal or a match against agents, in the terminal."""
    import rummy_agents
    from rummy_env.files import check_results, printable
    from rummy_env.rules import MAX_SEATS
    from rummy_env.text import make_rules, parse_settings, rule_fields
    from rummy_experiments.play.person import Screen
    from rummy_experiments.play.sitting import Sitting

    with suppress(ImportError):  # Gives the prompt arrow keys and history, where it exists.
        import readline  # noqa: F401

    names = agents or [DEFAULT_OPPONENT]
    enough = {"players": min(len(names) + 1, MAX_SEATS)}
    game = make_rules(enough, rule_fields(rules), parse_settings(settings or ()), players=players)
    if len(names) >= game.players:
        fail(f"A table of {game.players} has no room for you and {len(names)} agents.")
    if seat >= game.players:
        fail(f"--seat must be from 0 to {game.players - 1}, not {seat}.")
    seed = secrets.randbelow(10**9) if seed is None else seed
    sitting = Sitting(game, [rummy_agents.load(name) for name in names], seat, seed)
    screen = Screen(console())
    if save is not None:
        check_results([(save, "JSON")], [rules, *agent_files(*names)])
    try:
        sitting.play(screen, hints)
    except EOFError:
        screen.say("\nThe input has ended.")
    finally:
        print(f"\nThese cards were --seed {seed}.")
        if save is not None:
            sitting.record().save(save)
            print(f"Saved. To watch it with all cards up: rummy replay {printable(save)}")
