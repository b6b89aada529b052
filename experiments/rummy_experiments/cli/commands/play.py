"""`rummy play`."""

import secrets
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments.cli import common
from rummy_experiments.cli.errors import fail, uninterrupted

DEFAULT_OPPONENT = "expert"


def command(
    agents: Annotated[
        list[str] | None,
        typer.Argument(help=f"Your opponents, repeated to fill the table. [{DEFAULT_OPPONENT}]"),
    ] = None,
    players: common.Players = None,
    rules: common.RulesName = None,
    settings: common.Settings = None,
    seed: Annotated[int | None, common.SEED_OPTION] = None,
    seat: Annotated[int, typer.Option(min=0, help="Your seat. A toss picks who starts.")] = 0,
    hints: Annotated[bool, typer.Option("--hints", help="Show hints without being asked.")] = False,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Save a record (.json), or add to an event log (.csv, .jsonl or .parquet).",
        ),
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser, with a tutor.")] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The table's port. [any that is free]")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the table's address, but do not open it.")
    ] = False,
) -> None:
    """Play a deal or a match against agents, in the terminal or in the browser."""
    import rummy_agents
    from rummy_env import Record
    from rummy_env.checks import require_extra
    from rummy_env.rules import MAX_SEATS
    from rummy_env.text import make_rules, parse_settings, rule_fields
    from rummy_experiments.play.game import Game
    from rummy_experiments.play.saving import Saver
    from rummy_experiments.play.terminal import Terminal
    from rummy_experiments.play.web.sitting import Sitting

    names = agents or [DEFAULT_OPPONENT]
    enough = {"players": min(len(names) + 1, MAX_SEATS)}
    game = make_rules(enough, rule_fields(rules), parse_settings(settings or ()), players=players)
    if len(names) >= game.players:
        fail(f"A table of {game.players} has no room for you and {len(names)} agents.")
    if seat >= game.players:
        fail(f"--seat must be from 0 to {game.players - 1}, not {seat}.")
    if not web and (port is not None or no_browser):
        fail("--port and --no-browser go with --web.")
    start = Record(game, secrets.randbelow(10**9) if seed is None else seed)
    with redirect_stdout(sys.stderr):  # a bot may print as it loads, and the address comes first
        opponents = [rummy_agents.load(name) for name in names]
        saver = None if save is None else Saver(save, game, [rules, *common.agent_files(*names)])
        if web:
            server = require_extra("rummy_experiments.play.web.server", "web").Server(port or 0)
            sitting = Sitting(start, opponents, seat, hints, saver)
            sitting.rehearse()
    games = sitting.games if web else [Game(start, opponents, seat)]
    try:
        if web:
            with suppress(KeyboardInterrupt):  # the usual way to close the table
                print(f"{server.address}\nThe table is open. Press Ctrl-C to close it.", flush=True)
                server.run(sitting, not no_browser)
        else:
            with suppress(ImportError):  # Gives the prompt arrow keys and history, where it exists.
                import readline  # noqa: F401
            Terminal(games[0], common.console(), hints).play()
    except EOFError:
        print("\nThe input has ended.")
    finally:
        with uninterrupted():
            saved = [saver.finish(games)] if saver else []  # first, since the terminal may be gone
        print(f"\nTo start again with the same deals, add --seed {start.seed}.", *saved, sep="\n")
