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
from rummy_env.files import quote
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
"""
_SELECT = """
select blocks.first, rows.game, fault, reviewed_as, row, deal, player, event, cards, score
from blocks join rows using (game, part) where {} = ? order by blocks.first, row
"""


def store_rows(
    rows: Iterable[Row], database: Path, keeps_games_whole: bool, tell: Callable[[int], None]
) -> int:
    """Returns the number of blocks. Outside a match, a game's deals may go to different ones."""
    with closing(sqlite3.connect(database)) as store:
        store.executescript(
            "pragma journal_mode = off; pragma synchronous = off; create table rows "
            "(row, game, part, deal, player, event, cards, score, reviewed_as, fault)"
        )
        values = _values(rows, keeps_games_whole, tell)
        store.executemany("insert into rows values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        store.executescript(_INDEX)
        for (game,) in store.execute("select game from parts where size > ?", [MAX_GAME_ROWS]):
            raise InputError(f"The game {quote(game)} has over {MAX_GAME_ROWS:,} rows.")
        return int(store.execute("select count(distinct block) from blocks").fetchone()[0])


def _values(
    rows: Iterable[Row], keeps_games_whole: bool, tell: Callable[[int], None]
) -> Iterator[tuple[Any, ...]]:
    latest: OrderedDict[str, str] = OrderedDict()  # an empty `deal` cell means the game's last
    for count, row in enumerate(rows):
        if not count % 10_000:
            tell(count)
        cells = {column: _storable(text) for column, text in row.cells.items()}
        game, deal = cells.get("game", ""), cells.get("deal", "").removesuffix(".0")
        if deal:
            latest[game] = deal
            latest.move_to_end(game)
            if len(latest) > _GAMES_IN_PROGRESS:
                latest.popitem(last=False)
        deal = deal or latest.get(game, "")
        # A row without a game stands alone, to be refused or ignored.
        part = str(row.line) if not game else "" if keeps_games_whole else deal
        rest = (cells.get(column, "") for column in ("player", "event", "cards", "score"))
        fault = row.fault and _storable(row.fault)
        yield row.line, game, part, deal, *rest, cells.get("reviewed_as", ""), fault


def _storable(text: str) -> str:
    """With one spelling of each accent, and without the half characters that JSON can spell."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).encode(errors="backslashreplace").decode()


def stored_parts(database: Path, key: int | str) -> Iterator[list[Any]]:
    """The rows of each game, or deal, in a block or with a game's name."""
    with closing(sqlite3.connect(database)) as store:
        query = _SELECT.format("block" if isinstance(key, int) else "blocks.game")
        for _, rows in groupby(store.execute(query, [key]), lambda row: row[0]):
            yield list(rows)
