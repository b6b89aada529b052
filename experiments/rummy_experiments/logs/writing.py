"""Writes games as an event log."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from rummy_env import InputError, format_cards
from rummy_env.files import atomic_path, check_results, user_path
from rummy_experiments.logs.sources import Game, Source, open_source
from rummy_experiments.sheets.writing import RowWriter
from rummy_experiments.tournaments.stored import stored_files


def write_log(source: Any, path: str | os.PathLike[str]) -> None:
    """Write games as an event log.

    Args:
        source: A `Record`, its file, or a tournament's folder.
        path: Ends in .csv, .tsv, .jsonl or .parquet, which chooses the format.
    """
    target = user_path(path)
    with open_source(source) as games:
        if games.report is not None:
            raise InputError("That is an event log already.")
        if games.start is not None and games.start.deals_played:
            raise InputError("A log cannot hold a match that starts from a standing.")
        check_results([(target, "an event log")], [games.path, *stored_files(games.path)])
        every = (game for block in range(games.blocks) for game in games.games(block))
        write_rows((row for game in every for row in rows_of(game, games)), target)


def rows_of(game: Game, source: Source) -> Iterator[dict[str, str]]:
    """A row for each of a game's entries."""
    is_match = source.usual_rules.match is not None
    for entry in game.entries:
        cards = format_cards(entry.cards) if entry.score is None else f"{entry.score:g}"
        row = {"game": game.name} | ({"deal": entry.deal} if is_match else {})
        row |= {"player": entry.player, "event": entry.event, "cards": cards}
        if source.pools_seats:
            row["reviewed_as"] = game.reviewed_as.get(entry.player, "")
        yield row


def write_rows(rows: Iterable[Mapping[str, str]], target: Path) -> None:
    """Replace a file, in the format that its suffix names."""
    with atomic_path(target) as temporary, ExitStack() as stack:
        suffix, text = target.suffix.lower(), temporary
        if suffix == ".parquet":
            text = temporary.with_suffix(".jsonl")
            stack.callback(text.unlink, missing_ok=True)
        with text.open("w", encoding="utf-8", newline="") as file:
            writer = RowWriter(file, target, suffix in (".jsonl", ".ndjson", ".parquet"))
            for row in rows:
                writer.write(list(row), row.values())
        if text != temporary:
            pl.scan_ndjson(stack.enter_context(text.open("rb"))).sink_parquet(temporary)
