"""`rummy replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rummy_experiments.cli.common import Json, print_json
from rummy_experiments.cli.errors import fail

if TYPE_CHECKING:
    from rummy_env import Record


def _load(source: Path, game: int | None) -> "Record":
    if source.is_dir():
        from rummy_experiments.tournaments import load_record

        if game is None:
            fail("Say which game of the tournament to replay, as in --game 0.")
        return load_record(source, game)
    from rummy_env import Record

    if game is not None and source.exists():
        fail("--game goes with a tournament's folder. For a match, use --deal.")
    return Record.load(source)


def command(
    source: Annotated[Path, typer.Argument(help="A record, or the folder of a tournament.")],
    game: Annotated[
        int | None, typer.Option(min=0, help="Which game of the tournament, from 0.")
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
    as_json: Json = False,
) -> None:
    """Turn a record, or a game of a tournament, into one HTML page to step through."""
    from rummy_env.files import check_results, printable, write_atomic
    from rummy_experiments.replay import replay_page

    record = _load(source, game)
    stem = source.stem if game is None else f"game-{game}"
    name = f"{stem}.html" if deal is None else f"{stem}-deal-{deal}.html"
    page = out or (source.parent if game is None else source) / name
    if page.is_dir():
        page /= name
    check_results([(save, "JSON"), (page, "HTML")], [source, source / "manifest.json"])
    write_atomic(page, replay_page(record, deal=deal))
    if save is not None:
        record.save(save)
    if as_json:
        print_json({"page": page, "record": save, "moves": len(record.moves)})
    else:
        print(f"Wrote {printable(page)}. Open it in a browser.")
