"""Writes users' rows out again beside our own columns, so that their text stays text."""

import csv
import functools
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from rummy_env.files import csv_text, field_name, printable

_NUMBER = re.compile(r"[+-]([₹$€£]?[\d., ]+(e[+-]?\d+)?%?)?", re.IGNORECASE)
_CONTROL_CODE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@functools.lru_cache(maxsize=64)
def beside(headings: tuple[str, ...], ours: tuple[str, ...]) -> tuple[str, ...]:
    """The user's headings. One that has a name of ours is kept under another."""
    renamed = []
    for heading in headings:
        if field_name(heading) in ours:
            while (heading := f"given_{heading}") in headings:
                pass
        renamed.append(heading)
    return tuple(renamed)


def as_object(headings: Sequence[str], values: Iterable[Any]) -> dict[str, Any]:
    """A row by heading. A repeated heading is numbered, so that no cell is lost."""
    row: dict[str, Any] = {}
    for heading, value in zip(headings, values, strict=True):
        key, number = heading, 1
        while key in row:
            key = f"{heading}_{(number := number + 1)}"
        row[key] = value
    return row


def separator_for(path: Path | None) -> str:
    return "\t" if path is not None and path.suffix.lower() == ".tsv" else ","


class RowWriter:
    """Writes rows as JSON lines, or as CSV under the first row's headings.

    `path` is where the text will end up, and `begun` says that the file has its header already.
    """

    def __init__(
        self, file: TextIO, path: Path | None = None, as_json: bool = False, begun: bool = False
    ) -> None:
        self._file, self._as_json, self._begun = file, as_json, begun
        self._csv = csv.writer(file, delimiter=separator_for(path), lineterminator="\n")

    def write(self, headings: Sequence[str], values: Iterable[Any]) -> None:
        if self._as_json:
            self._file.write(json.dumps(as_object(headings, values), separators=(",", ":")) + "\n")
            return
        if not self._begun:
            self._csv.writerow(map(_cell, headings))
            self._begun = True
        self._csv.writerow(map(_cell, values))


def _cell(value: Any) -> Any:
    """Text that neither a terminal nor a spreadsheet acts on. A signed amount stays as it is."""
    if not isinstance(value, str):
        return str(value).lower() if isinstance(value, bool) else value
    if not value.isprintable():
        value = _CONTROL_CODE.sub(lambda found: printable(found[0]), value)
    return value if _NUMBER.fullmatch(value) else csv_text(value)
