"""`rummy replay`."""

import hashlib
import re
from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments.cli import common
from rummy_experiments.cli.errors import fail


def command(
    source: Annotated[
        Path, typer.Argument(help="A record, an event log, or a tournament's or a review's folder.")
    ],
    game: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Which game of the log, or of the tournament, from 0."),
    ] = None,
    deal: Annotated[
        int | None, typer.Option(min=1, help="Only this deal of a match, from 1.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="The page. By default, beside its source."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Also save the game as a record.")
    ] = None,
    rules: common.RulesName = None,
    settings: common.Settings = None,
    columns: common.LogColumns = None,
    choices: common.ColumnChoices = None,
    as_json: common.Json = False,
) -> None:
    """Turn a record, or a game of a log or a tournament, into one HTML page to step through."""
    from rummy_env import Record
    from rummy_env.files import check_results, printable, write_atomic
    from rummy_env.text import parse_settings
    from rummy_experiments.logs.sources import is_record, open_source
    from rummy_experiments.replay import replay_page
    from rummy_experiments.reviews import replays
    from rummy_experiments.tournaments.stored import load_record

    is_log = source.is_file() and not is_record(source)
    is_log &= source.suffix.lower() != ".json" or game is not None  # or else a damaged record
    if not is_log and (rules or settings or columns or choices) and source.exists():
        fail(f"{printable(source)} has its own rules and columns: leave those out.")
    record = None
    if is_log or replays.holds_a_review(source):
        if save is not None:
            fail("A logged game has no seed, so it cannot be saved as a record.")
    elif source.is_dir():
        if game is None or not re.fullmatch(r"[+-]?\d{1,18}", game.strip()):
            fail("Say which game of the tournament to replay, as in --game 0.")
        record = load_record(source, int(game))
    elif game is not None and source.exists():
        fail("--game goes with a tournament's folder or a log. For a match, use --deal.")
    else:
        record = Record.load(source)
    stem = source.stem if game is None else _file_stem(game)
    name = f"{stem}.html" if deal is None else f"{stem}-deal-{deal}.html"
    page = out or (source if source.is_dir() else source.parent) / name
    if page.is_dir():
        page /= name
    inputs = [source, source / "manifest.json", rules, columns]
    check_results([(save, "JSON"), (page, "HTML")], inputs)
    if record is not None:
        text, moves = replay_page(record, deal=deal), len(record.moves)
    elif is_log:
        changes = parse_settings(settings or ())
        with open_source(source, rules, changes, columns, choices or ()) as log:
            text, moves = replays.game_page(replays.logged_game(log, game, deal), deal)
    else:
        text, moves = replays.game_page(replays.reviewed_game(source, game), deal)
    write_atomic(page, text)
    if record is not None and save is not None:
        record.save(save)
    if as_json:
        common.print_json({"page": page, "record": save, "moves": moves})
    else:
        print(f"Wrote {printable(page)}. Open it in a browser.")


def _file_stem(game: str) -> str:
    """A hash tells apart the games whose names differ only in what a file's name leaves out."""
    safe = re.sub(r"[^\w.-]", "_", game)[:50]
    digest = hashlib.sha256(game.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"game-{safe}" if safe == game else f"game-{safe}-{digest}"
