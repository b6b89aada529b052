"""Reads a file of logged drop decisions, and the words in which it says what each player did."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, InputError
from rummy_env.checks import one_of
from rummy_env.files import FORMATS, field_name, parse_json, plain_values, printable, quote
from rummy_env.positions import Position, read_position, typed_position
from rummy_env.rules import MAX_SEATS
from rummy_env.text import make_rules
from rummy_experiments.sheets.cells import squashed
from rummy_experiments.sheets.columns import Columns, parse_pairs
from rummy_experiments.sheets.reading import (
    Row,
    cell_number,
    first_lines,
    json_lines,
    read_rows,
    refuse_pipe,
)

_DROP = "(drop|dropped|pack|packed|fold|folded)"
_PATTERNS = {
    "drop": f"{_DROP}|{DROP}",
    "first_drop": f"(first|1st|initial){_DROP}",
    "middle_drop": f"(middle|mid){_DROP}",
    "play": (
        "(play|played|stay|stayed|continue|continued|draw|drew|drawn|take|took|pick|picked)"
        "(on|in|up|from|the|a|card|open|closed|close|discard|stock|deck|pile)*"
        f"|(open|closed)(draw|pick)|(no|not){_DROP}|{DRAW_CLOSED}|{TAKE_OPEN}"
    ),
}


class ActionWords:
    """`choices` are the user's texts `WORD=MEANING`."""

    def __init__(self, choices: Iterable[str] = ()) -> None:
        self._chosen = {
            _plain(word): one_of("The meaning after = in --word", meaning, _PATTERNS)
            for word, meaning in parse_pairs("--word", choices, "quit=drop")
        }

    def meaning(self, text: str) -> str:
        meaning = self._chosen.get(_plain(text)) or _usual_meaning(_plain(text))
        if meaning is None:
            raise InputError(
                f"The action must be play or drop, not {quote(text)}. "
                "Say what a word means with --word WORD=play or --word WORD=drop."
            )
        return meaning

    def read(self, given: Any, position: Position) -> str | None:
        """As "play" or "drop", if the log says. A named drop must be the one that was open."""
        if position.has_drawn:
            raise InputError("The seat has already drawn: a drop is decided before the draw.")
        if given is None or given == "":
            return None
        meaning, turn = self.meaning(str(given)), position.turns + 1
        if meaning == "play":
            return meaning
        if meaning not in ("drop", "first_drop" if turn == 1 else "middle_drop"):
            raise InputError(
                f"The action is {quote(str(given))}, but at turn {turn} a drop is a "
                + ("first drop. Give the player's turn, from 2." if turn == 1 else "middle drop.")
            )
        if position.rules.drop_price(position.turns) is None:
            raise InputError("The player dropped, but the rules forbid this drop.")
        return "drop"


def _plain(text: str) -> str:
    return squashed(text).removesuffix(".0")


@functools.lru_cache(maxsize=1024)
def _usual_meaning(word: str) -> str | None:
    return next((name for name, pattern in _PATTERNS.items() if re.fullmatch(pattern, word)), None)


_ROWS_TO_SCAN = 100
_IDENTIFIER = re.compile(r"id$|^(game|deal|player|line)(no|num|number)?$")
_CARDS = ("hand", "wild", "open")
_NUMBERS = ("players", "seat", "turn", "opponents_dropped")
_OPTIONAL = ("action", *_NUMBERS, "scores")
_OF_A_VIEW = {"events", "turns", "rules"}


class Entry(NamedTuple):
    """One logged decision. It has a `position`, or else an `error`."""

    line: int
    headings: list[str]
    values: list[Any]  # as given, one for each heading
    position: Position | None = None
    action: str | None = None  # "play" or "drop", if the log says
    error: str | None = None
    assumed: tuple[str, ...] = ()  # what the row did not say


class Log:
    """A file of decisions. `report` says what was made of the rows read so far.

    `fields` are the rules as typed, and `defaults` texts for the columns that a row of a hand
    leaves empty. `columns` and `words` are the texts of `--column` and `--word`.
    """

    def __init__(
        self,
        path: Path,
        fields: Mapping[str, Any],
        defaults: Mapping[str, str],
        columns: Iterable[str] = (),
        words: Iterable[str] = (),
    ) -> None:
        self.path, self.rules = path, make_rules(fields)
        self._at_size = functools.cache(lambda players: make_rules(fields, players=players))
        usual = {"players": self.rules.players, "seat": 0, "turn": 1, "opponents_dropped": 0}
        self._defaults = {column: str(value) for column, value in usual.items()} | dict(defaults)
        self._words = ActionWords(words)
        refuse_pipe(path)
        self._head, suffix = first_lines(path), path.suffix.lower()
        self.is_json = "".join(self._head).startswith("{") or suffix in FORMATS["JSON lines"]
        required = [column for column in _CARDS if column not in defaults]
        optional = [column for column in (*_CARDS, *_OPTIONAL) if column not in required]
        optional += ["position"] if self.is_json else []
        self._columns = Columns(required, optional, columns, self._fits)
        self.report = self._columns.report
        self._knows_players = "players" in fields or "players" in self._columns.chosen
        self._json_places = functools.lru_cache(maxsize=1024)(self._places_among)
        self._seats: set[int] = set()

    def __iter__(self) -> Iterator[Entry]:
        if self.is_json:
            lines = json_lines(self.path, self._head, self.report)
            entries = (self._json_entry(*line) for line in lines)
        else:
            entries = (self._csv_entry(row) for row in read_rows(self.path, self._columns))
        first = list(islice(entries, _ROWS_TO_SCAN))
        if not first:
            raise InputError(f"{printable(self.path)} holds no decisions.")
        if not self._knows_players and "players" not in self.report.used.values():
            self._refuse_unread_table_sizes(first)
        return chain(first, entries)

    def _refuse_unread_table_sizes(self, entries: Sequence[Entry]) -> None:
        """The table's size decides most drops, so it is not assumed while a column may hold it."""
        unread: dict[str, set[str]] = {}
        for entry in entries:
            if entry.error or f"players {self.rules.players}" in entry.assumed:
                for heading, value in zip(entry.headings, entry.values, strict=True):
                    unread.setdefault(heading, set()).add(str(value).removesuffix(".0"))
        for heading, cells in unread.items():
            is_read = heading in self.report.used or _IDENTIFIER.search(squashed(heading))
            if not is_read and cells - {"", "2"} and cells <= {"", *"23456"}:
                raise InputError(
                    f"{printable(self.path)} has no column 'players', but {quote(heading)} could "
                    f"be the table's size. If so, add --column {quote(f'players={heading}')}. "
                    "If not, give the size with --players."
                )

    def doubts(self) -> list[str]:
        """What in the rows read so far suggests that the file means something else."""
        found = [
            f"No row has the key {quote(headings[0])}, which you gave for '{column}'."
            for column, headings in self._columns.chosen.items()
            if headings and column not in self.report.used.values()
        ]
        if len(self._seats) > 1 and 0 not in self._seats:
            found.append("No row has seat 0. Seats count from 0, in the order of play.")
        return found

    def _fits(self, column: str, cell: str) -> bool:
        try:
            if column == "action":
                self._words.meaning(cell)
            elif column == "scores":
                return len(parse_scores(cell) or ()) > 1
            elif column in _NUMBERS:
                return 0 <= cell_number(column, cell) <= (100 if column == "turn" else MAX_SEATS)
        except InputError:
            return False
        return True

    def _csv_entry(self, row: Row) -> Entry:
        entry = Entry(row.line, row.headings, row.texts, error=row.fault)
        return entry if row.fault else self._decided(entry, row.cells)

    def _json_entry(self, line: int, text: str, given: Any) -> Entry:
        if isinstance(given, InputError):
            return Entry(line, ["line", "text"], [line, text], error=str(given))
        if not isinstance(given, dict):
            error = f"Expected an object, not {quote(given)}."
            return Entry(line, ["line", "text"], [line, json.dumps(given)], error=error)
        entry = Entry(line, list(given), list(given.values()))
        try:
            places = self._json_places(tuple(key for key in given if given[key] is not None))
        except InputError as error:
            return entry._replace(error=str(error))
        is_hand = "hand" in places and _OF_A_VIEW.isdisjoint(map(field_name, given))
        if "position" not in places and not is_hand:
            return entry._replace(error='Put the position under the key "position".')
        return self._decided(entry, {column: given[key] for column, key in places.items()})

    def _decided(self, entry: Entry, cells: Mapping[str, Any]) -> Entry:
        """The entry with its position and action, or else with what is wrong with its cells."""
        try:
            if "position" in cells:
                position, defaults = self._json_position(cells["position"]), list[str]()
            else:
                position, defaults = self._typed_position(cells)
            action = self._words.read(cells.get("action"), position)
        except InputError as error:
            return entry._replace(error=str(error))
        assumed = (*defaults, *(each.kind for each in position.assumptions if each.kind))
        self.report.assumed.update(assumed)
        return entry._replace(position=position, action=action, assumed=assumed)

    def _typed_position(self, cells: Mapping[str, Any]) -> tuple[Position, list[str]]:
        """With the defaults that it took."""
        texts = {
            column: " ".join(map(str, value)) if isinstance(value, list) else str(value)
            for column, value in cells.items()
        }
        given = {column: text for column, text in texts.items() if text}
        filled = {column: text for column, text in self._defaults.items() if column not in given}
        values = filled | given
        for column in _CARDS:
            if column not in values:
                raise InputError(f"The row has no {column}.")
        players, seat, turn, dropped = (cell_number(column, values[column]) for column in _NUMBERS)
        self._seats.add(seat if 0 <= seat <= MAX_SEATS else 0)
        rules, scores = self._at_size(players), parse_scores(values.get("scores"))
        try:
            position = typed_position(
                values["hand"], values["wild"], values["open"], rules, seat, turn, dropped, scores
            )
        except InputError as error:
            if "players" in filled and (seat >= players or dropped or len(scores or ()) > players):
                assumed = f"The row gives no players, so {players} is assumed."
                raise InputError(f"{error} {assumed}") from None
            raise
        return position, [f"{name} {text}" for name, text in filled.items()]

    def _places_among(self, keys: tuple[str, ...]) -> dict[str, str]:
        """The key of each column. Beside a position, only the action is read."""
        whole = "position" in map(self._columns.column_of, keys)
        read = [
            k if not whole or self._columns.column_of(k) in ("position", "action") else ""
            for k in keys
        ]
        places = self._columns.places(read, "The line")
        self.report.header(keys, places)
        return {column: keys[at] for column, at, _ in reversed(places)}

    def _json_position(self, given: Any) -> Position:
        given = parse_json(given, "The position") if isinstance(given, str) else given
        try:
            return read_position(given, self.rules)
        except InputError:  # perhaps only its keys or numbers are spelled another way
            return read_position(plain_values(given), self.rules)


def parse_scores(text: str | None) -> list[float] | None:
    """A standing, as in `40 85` or `40,85`."""
    if not text:
        return None
    try:
        return [float(word) for word in re.split(r"[\s,;/|:]+", text.strip("[]() '"))]
    except ValueError:
        raise InputError(
            f"Scores are numbers in turn order, as in 40,85, not {quote(text)}."
        ) from None
