"""A streaming reader for CSV files that have been through a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

from rummy_env.errors import InputError
from rummy_env.files.reading import field_name, mend_text, open_text
from rummy_env.files.user_text import nearest, printable, quote

MAX_ROWS = 20_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_LINES_ABOVE_HEADER = 100

_DELIMITERS = ",;\t|"
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[,;\s]*$', re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"'?([+-]?\d{1,18})(?:[.,]0{1,2})?")
# How like a missing optional column a heading must be to count as a misspelling of it.
_MISSPELLING = 0.75


class CsvRow(NamedTuple):
    """One row: the line where it starts, and its cells by column name, stripped of spaces."""

    line: int
    cells: dict[str, str]

    def whole_number(self, column: str, default: int | None = None) -> int:
        """A cell as an integer, which may be written `2.0`. An empty one gives `default`."""
        text = self.cells.get(column, "")
        if not text and default is not None:
            return default
        match = _WHOLE_NUMBER.fullmatch(text)
        if match is None:
            raise InputError(f"{column} must be a whole number, not {quote(text)}.")
        return int(match[1])


class WholeRow(NamedTuple):
    """A row with all that is needed to write it out again."""

    row: CsvRow
    headings: list[str]  # as typed
    texts: list[str]  # one for each heading
    fault: str | None  # why its cells cannot be trusted


def _lines(file: TextIO) -> Iterator[str]:
    number = 0
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_LINE_CHARACTERS:
            raise csv.Error(f"line {number} is over {MAX_LINE_CHARACTERS:,} characters long")
        yield mend_text(line).removesuffix("\x1a")


class _Columns(NamedTuple):
    """The columns that a caller reads."""

    required: Sequence[str]
    optional: Sequence[str]
    aliases: Mapping[str, str]

    def names(self, headings: list[str]) -> list[str]:
        return [self.aliases.get(name, name) for name in map(field_name, headings)]

    def likeness(self, names: list[str]) -> tuple[bool, int, int]:
        """How much a line looks like the header; the greatest wins."""
        known = (*self.required, *self.optional)
        return (
            all(column in names for column in self.required),
            sum(column in names for column in known),
            sum(nearest(column, names) is not None for column in known if column not in names),
        )

    def check(self, names: list[str], source: str) -> None:
        known = (*self.required, *self.optional)
        others = [name for name in names if name and name not in known]
        for column in known:
            if names.count(column) > 1:
                raise InputError(f"{source} has two columns for '{column}'.")
            if column in names:
                continue
            needed = column in self.required
            if slip := nearest(column, others, 0.6 if needed else _MISSPELLING):
                raise InputError(
                    f"{source} has a column {quote(slip)}. Did you mean '{column}'? "
                    "If not, give it another name."
                )
            if needed:
                raise InputError(
                    f"{source} has no column '{column}'. It needs a header row with: "
                    f"{', '.join(self.required)}."
                )


def _find_header(head: list[str], columns: _Columns) -> tuple[int, str, list[str]]:
    """The index, delimiter and headings of the line that looks most like the header."""
    declared = _DELIMITER_LINE.match(head[0])
    candidates = [
        (index, delimiter, cells)
        for index, line in enumerate(head)
        for delimiter in (declared[1] if declared and declared[1] != '"' else _DELIMITERS)
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    index, delimiter, cells = max(candidates, key=lambda at: columns.likeness(columns.names(at[2])))
    # Under a single heading nothing divides cells, and the commas in a hand belong to it.
    return index, delimiter if len(cells) > 1 else "\x1f", [cell.strip() for cell in cells]


def _rows(file: TextIO, source: str, columns: _Columns, max_rows: int) -> Iterator[WholeRow]:
    rest = _lines(file)
    head = list(islice(rest, MAX_LINES_ABOVE_HEADER + 1))
    if not any(line.strip() for line in head):
        raise InputError(f"{source} is empty.")
    index, delimiter, headings = _find_header(head, columns)
    names = columns.names(headings)
    columns.check(names, source)
    key = names.index(columns.required[0])

    # The reader asks for a line past the last in mid-row only inside an open quotation.
    past_the_end = False

    def body() -> Iterator[str]:
        nonlocal past_the_end
        yield from chain(head[index + 1 :], rest)
        past_the_end = True

    reader = csv.reader(body(), delimiter=delimiter, skipinitialspace=True)
    next_line, count = index + 2, 0
    for raw in reader:
        line, next_line = next_line, index + 2 + reader.line_num
        if past_the_end:
            raise InputError(f"{source}, line {line}: a quotation mark is never closed.")
        cells = [cell.strip() for cell in raw]
        if not any(cells) or (cells[0].startswith(("#", "```")) and not any(cells[1:])):
            continue
        fault = None
        if any(cells[len(names) :]):
            fault = (
                f"{len(cells)} cells under {len(names)} headings. "
                f"Put quotation marks round a cell that holds {quote(delimiter)}."
            )
        cells += [""] * (len(names) - len(cells))
        # Files joined end to end repeat their header. The length test keeps real rows fast.
        if len(cells[key]) < 24 and columns.names([cells[key]]) == [names[key]]:
            continue
        count += 1
        if count > max_rows:
            raise InputError(f"{source} has too many rows: the limit is {max_rows:,}.")
        named = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        yield WholeRow(CsvRow(line, named), headings, cells[: len(names)], fault)


def read_csv(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] | None = None,
    max_rows: int = MAX_ROWS,
) -> Iterator[CsvRow]:
    """Yield the rows of a CSV file, one at a time.

    The header is the line that names the `required` columns (at least one), so titles above it
    are skipped, and it also shows the delimiter. Headings are read by `field_name`, then through
    `aliases` (other name to column). Other columns are passed on, unless one looks like a
    misspelling of an `optional` column that is missing. Empty rows are skipped.
    """
    for whole in read_whole_rows(path, required, optional, aliases=aliases, max_rows=max_rows):
        if whole.fault:
            raise InputError(f"{printable(path)}, line {whole.row.line}: {whole.fault}")
        yield whole.row


def read_whole_rows(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] | None = None,
    max_rows: int = MAX_ROWS,
) -> Iterator[WholeRow]:
    """As `read_csv`, for a caller that copies rows out, and goes on after one that is too long."""
    source = printable(path)
    with open_text(path) as file:
        try:
            yield from _rows(file, source, _Columns(required, optional, aliases or {}), max_rows)
        except csv.Error as error:
            raise InputError(f"{source} cannot be read as CSV: {error}.") from None
