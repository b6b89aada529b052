"""Reads logged decisions: a CSV file of hands, or JSON lines of positions."""

import functools
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rummy_agents.rollouts.positions import Position, read_position, typed_position
from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, Rules
from rummy_env.errors import InputError
from rummy_env.files import CsvRow, field_name, parse_json, printable, quote, read_json, suggest
from rummy_env.files.csv_rows import MAX_ROWS, read_whole_rows
from rummy_env.files.reading import mend_text, open_text, plain_values
from rummy_experiments.advice.adviser import drop_price

MAX_LINE_CHARACTERS = 1_000_000
_OPTIONAL = ("action", "players", "seat", "turn", "opponents_dropped", "scores")
# Common columns that look like misspellings of those, and are not.
_LOOKALIKES = ("player", "player_id", "player_no", "playerid", "score", "opponent", "return")
_ALIASES = {
    **dict.fromkeys(("cards", "hands"), "hand"),
    **dict.fromkeys(("wild_rank", "wild_card", "wild_joker", "cut", "cut_card"), "wild"),
    **dict.fromkeys(("open_card", "up_card", "upcard"), "open"),
    **dict.fromkeys(("did", "decision", "choice", "player_action"), "action"),
    "table_size": "players",
}
_DROPS = f"drop dropped first_drop middle_drop pack packed fold folded {DROP}"
_PLAYS = "play played play_on played_on stay stayed continue continued draw drew draw_closed take"
_ACTIONS = dict.fromkeys(_DROPS.split(), "drop") | dict.fromkeys(
    [*_PLAYS.split(), "took", "take_open", str(DRAW_CLOSED), str(TAKE_OPEN)], "play"
)


class Entry(NamedTuple):
    """One logged decision. It has a `position`, or else an `error`."""

    line: int
    headings: list[str]
    values: list[Any]  # as given, one for each heading
    position: Position | None = None
    action: str | None = None  # "play" or "drop", if the log says
    error: str | None = None


class Log:
    """`defaults` holds texts for the columns that a row of a hand leaves empty."""

    def __init__(self, path: Path, rules: Rules, defaults: Mapping[str, str]) -> None:
        self.path, self.rules, self.defaults = path, rules, dict(defaults)
        with open_text(path) as file:
            head = mend_text(file.read(10_000))
        texts = (text for line in head.splitlines() if (text := _content(line)))
        first = next(texts, "")
        self.is_json = first.startswith("{") or path.suffix.lower() in (
            ".json",
            ".jsonl",
            ".ndjson",
        )
        self._whole_json = first == "{" or re.match(r"\[\s*(\{|$)", first) is not None
        self._at_size = functools.cache(lambda players: rules.replace(players=players))

    def __iter__(self) -> Iterator[Entry]:
        entries = self._json_entries() if self.is_json else self._csv_entries()
        first = next(entries, None)
        if first is None:
            raise InputError(f"{printable(self.path)} holds no decisions.")
        return chain([first], entries)

    def _csv_entries(self) -> Iterator[Entry]:
        required = ["hand", *(name for name in ("wild", "open") if name not in self.defaults)]
        optional = [name for name in ("wild", "open", *_OPTIONAL) if name not in required]
        # Renamed, so that they are neither refused as misspellings nor missed when absent.
        aliases = _ALIASES | {name: f"#{at}" for at, name in enumerate(_LOOKALIKES)}
        for row, headings, texts, fault in read_whole_rows(
            self.path, required, optional, aliases=aliases
        ):
            if fault:
                yield Entry(row.line, headings, texts, error=fault)
                continue
            try:
                decision = _decision(self._typed(row), row.cells.get("action"))
            except ValueError as error:
                yield Entry(row.line, headings, texts, error=str(error))
            else:
                yield Entry(row.line, headings, texts, *decision)

    def _typed(self, row: CsvRow) -> Position:
        if self.defaults:
            row = CsvRow(row.line, self.defaults | {k: v for k, v in row.cells.items() if v})
        for column in ("hand", "wild", "open"):
            if not row.cells.get(column):
                raise InputError(f"The row has no {column}.")
        return typed_position(
            row.cells["hand"],
            row.cells["wild"],
            row.cells["open"],
            self._at_size(row.whole_number("players", self.rules.players)),
            row.whole_number("seat", 0),
            row.whole_number("turn", 1),
            row.whole_number("opponents_dropped", 0),
            parse_scores(row.cells.get("scores")),
        )

    def _json_entries(self) -> Iterator[Entry]:
        if self._whole_json:
            whole = read_json(self.path)
            for number, given in enumerate(whole if isinstance(whole, list) else [whole], 1):
                yield self._json_entry(number, given)
            return
        with open_text(self.path) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS or number > MAX_ROWS:
                    raise InputError(f"{printable(self.path)} is too long at line {number}.")
                if text := _content(mend_text(line)):
                    try:
                        yield self._json_entry(number, parse_json(text.rstrip(","), "The line"))
                    except ValueError as error:
                        yield Entry(number, ["line"], [number], error=str(error))

    def _json_entry(self, line: int, given: Any) -> Entry:
        if not isinstance(given, dict):
            return Entry(line, ["line"], [line], error=f"Expected an object, not {quote(given)}.")
        entry = Entry(line, list(given), list(given.values()))
        named = {_column(key): value for key, value in given.items() if value is not None}
        try:
            position, action = _decision(self._json_position(line, named), named.get("action"))
        except ValueError as error:
            return entry._replace(error=str(error))
        return entry._replace(position=position, action=action)

    def _json_position(self, line: int, named: dict[str, Any]) -> Position:
        if "position" in named:
            given = named["position"]
            given = parse_json(given, "The position") if isinstance(given, str) else given
            try:
                return read_position(given, self.rules)
            except ValueError:  # perhaps only its keys or numbers are spelled another way
                return read_position(plain_values(given), self.rules)
        if "hand" not in named or not named.keys().isdisjoint(("events", "turns", "rules")):
            raise InputError('Put the position under the key "position".')
        texts = {
            key: " ".join(map(str, value)) if isinstance(value, list) else str(value)
            for key, value in named.items()
        }
        return self._typed(CsvRow(line, texts))


def _content(line: str) -> str:
    text = line.strip().strip("\x1a\x1e")
    return "" if text.startswith(("#", "//", "```")) else text


@functools.lru_cache(maxsize=1024)
def _column(key: str) -> str:
    return _ALIASES.get(field_name(key), field_name(key))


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


def _decision(position: Position, given: Any) -> tuple[Position, str | None]:
    price = drop_price(position)
    action = None if given is None or given == "" else _action(str(given))
    if action == "drop" and price is None:
        raise InputError("The player dropped, but the rules forbid this drop.")
    return position, action


@functools.lru_cache(maxsize=1024)
def _action(text: str) -> str:
    word = field_name(text).removesuffix(".0")
    if word not in _ACTIONS:
        hint = suggest(word, ("play", "drop"))
        raise InputError(f"The action must be play or drop, not {quote(text)}.{hint}")
    return _ACTIONS[word]
