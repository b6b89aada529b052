"""Writes users' rows out again beside our own columns, so that their text stays text."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from rummy_env.files import csv_text, field_name, printable

_NUMBER = re.compile(r"[+-]([₹$€£]?[\d., ]+(e[+-]?\d+)?%?)?", re.IGNORECASE)
_CONTROL_CODE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def beside(headings: Sequence[str], ours: Collection[str]) -> list[str]:
    """The user's headings. One that has a name of ours is kept under another."""
    renamed = []
    for heading in headings:
        if field_name(heading) in ours:
            while (heading := f"given_{heading}") in headings:
                pass
        renamed.append(heading)
    return renamed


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


class CsvWriter:
    """`path` is where the text will end up."""

    def __init__(self, file: TextIO, path: Path | None = None) -> None:
        self._writer = csv.writer(file, delimiter=separator_for(path), lineterminator="\n")

    def write(self, values: Iterable[Any]) -> None:
        self._writer.writerow(map(_cell, values))


def _cell(value: Any) -> Any:
    """Text that neither a terminal nor a spreadsheet acts on. A signed amount stays as it is."""
    if not isinstance(value, str):
        return str(value).lower() if isinstance(value, bool) else value
    if not value.isprintable():
        value = _CONTROL_CODE.sub(lambda found: printable(found[0]), value)
    return value if _NUMBER.fullmatch(value) else csv_text(value)
