"""Sorts a log's rows by game on disk, so that memory stays level however they are interleaved."""

import sqlite3
import unicodedata
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from rummy_env import InputError
from rummy_env.files import csv_text, quote
from rummy_experiments.logs.words import OPTIONAL, REQUIRED, Vocabulary
from rummy_experiments.sheets.reading import Row

ROWS_IN_A_BLOCK = 6000
MAX_GAME_ROWS = 1_000_000
_GAMES_IN_PROGRESS = 100_000

_INDEX = f"""
create index by_part on rows (game, part, row);
create table parts as
    select game, part, first, size,
        (sum(size) over (order by first) - size) / {ROWS_IN_A_BLOCK} as stretch
    from (select game, part, min(row) as first, count(*) as size from rows group by game, part);
create table blocks as
    select game, part, first, dense_rank() over (order by stretch) - 1 as block from parts;
create index by_block on blocks (block);
create index by_game on blocks (game);
"""
_SELECT = """
select blocks.first, rows.game, fault, reviewed_as, time, sequence, helped,
    row, deal, player, event, detail, cards, score
from blocks join rows using (game, part) where {} = ? order by blocks.first, row
"""
_STORED = [column for column in (*REQUIRED, *OPTIONAL) if column not in ("game", "deal", "match")]


def store_rows(
    rows: Iterable[Row],
    words: Vocabulary,
    database: Path,
    keeps_games_whole: bool,
    tell: Callable[[int], None],
) -> int:
    """Returns the number of blocks. Outside a match, a game's deals may go to different ones."""
    names = "row", "game", "part", "deal", "fault", *_STORED
    try:
        with closing(sqlite3.connect(database)) as store:
            store.executescript("pragma journal_mode = off; pragma synchronous = off")
            store.execute(f"create table rows ({', '.join(names)})")
            insert = f"insert into rows values ({', '.join('?' * len(names))})"
            store.executemany(insert, _values(rows, words, keeps_games_whole, tell))
            store.executescript(_INDEX)
            for (game,) in store.execute("select game from parts where size > ?", [MAX_GAME_ROWS]):
                raise InputError(f"The game {quote(game)} has over {MAX_GAME_ROWS:,} rows.")
            return int(store.execute("select count(distinct block) from blocks").fetchone()[0])
    except sqlite3.OperationalError as error:
        raise OSError(
            f"Cannot sort the log in {database.parent.parent} ({error}). "
            "Free some space there, or set TMPDIR to a folder that has room."
        ) from None


def _values(
    rows: Iterable[Row], words: Vocabulary, keeps_games_whole: bool, tell: Callable[[int], None]
) -> Iterator[tuple[Any, ...]]:
    latest: OrderedDict[str, str] = OrderedDict()  # an empty `deal` cell means the game's last
    above = "", ""
    for count, row in enumerate(rows):
        if not count % 10_000:
            tell(count)
        try:
            cells, fault = {name: _storable(text) for name, text in row.cells.items()}, row.fault
        except InputError as error:
            cells, fault = (
                {p.column: _storable(p.text(row.texts)) for p in row.places if not p.keys},
                str(error),
            )
        match, game = cells.get("match", ""), cells.get("game", "")
        if not game and words.meaning(cells.get("event", ""), cells.get("detail", "")):
            match, game = match or above[0], above[1]  # a sheet may name a game only once
        elif game == above[1]:
            match = match or above[0]
        above = (match, game) if game else above
        deal = cells.get("deal", "").removesuffix(".0")
        if deal:
            latest[game] = deal
            latest.move_to_end(game)
            if len(latest) > _GAMES_IN_PROGRESS:
                latest.popitem(last=False)
        deal = deal or latest.get(game, "")
        if match and match != game:  # what such a log calls a game is a deal of the match
            game, deal = match, f"{game}/{deal}" if deal else game
        # A row without a game stands alone, to be refused or ignored.
        part = str(row.line) if not game else "" if keeps_games_whole else deal
        stored = (cells.get(column, "") for column in _STORED)
        yield row.line, game, part, deal, fault and _storable(fault), *stored


def _storable(text: str) -> str:
    """With one spelling of each accent, and without the half characters that JSON can spell.

    It also loses the mark that we put before text which a spreadsheet would run.
    """
    if text.startswith("'") and csv_text(text[1:]) == text:
        text = text[1:]
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).encode(errors="backslashreplace").decode()


def stored_parts(database: Path, key: int | str) -> Iterator[list[Any]]:
    """The rows of each game, or deal, in a block or with a game's name."""
    with closing(sqlite3.connect(database)) as store:
        query = _SELECT.format("block" if isinstance(key, int) else "blocks.game")
        for _, rows in groupby(store.execute(query, [key]), lambda row: row[0]):
            yield list(rows)


def some_games(database: Path, count: int) -> list[str]:
    """The names of up to so many games, scattered over the log in the same way each time."""
    query = "select game from parts group by game order by min(first) * 2654435761 % 4294967296"
    with closing(sqlite3.connect(database)) as store:
        return [game for (game,) in store.execute(f"{query} limit ?", [count])]
