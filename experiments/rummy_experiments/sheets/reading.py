"""Streaming readers for JSON lines, and for CSV files that have been through a spreadsheet."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from rummy_env import InputError
from rummy_env.files import open_text, parse_json, printable, quote, read_json, read_lines
from rummy_experiments.sheets.columns import MAX_LINES_ABOVE_HEADER, ColumnReport, Columns, Place

MAX_ROWS = 20_000_000
MAX_CSV_LINE, MAX_JSON_LINE = 100_000, 1_000_000  # characters

_DELIMITERS = ",;\t|"
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[,;\s]*$', re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"'?([+-]?\d{1,18})(?:[.,]0{1,2})?")
_SCIENTIFIC = re.compile(r"[+-]?\d(?:[.,]\d{1,15})?e\+?0?\d", re.IGNORECASE)


class Row(NamedTuple):
    """One row, with all that is needed to write it out again."""

    line: int  # where it starts
    headings: list[str]  # as typed
    texts: list[str]  # one for each heading
    places: Sequence[Place]  # of the columns that were asked for
    fault: str | None  # why its cells cannot be trusted

    @property
    def cells(self) -> dict[str, str]:
        cells: dict[str, str] = {}
        for place in self.places:
            cells[place.column] = cells.get(place.column) or place.text(self.texts)
        return cells


def cell_number(column: str, text: str) -> int:
    """A cell as an integer, which may be written `2.0` or `2E+00`."""
    if _SCIENTIFIC.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number)
    match = _WHOLE_NUMBER.fullmatch(text)
    if match is None:
        raise InputError(f"{column} must be a whole number, not {quote(text)}.")
    return int(match[1])


def read_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """Yield the rows of a CSV file, one at a time, and skip the empty ones.

    The header is the line that names the required columns (at least one), so titles above it are
    skipped, and it also shows the delimiter.
    """
    try:
        yield from limited(_rows(read_lines(path, MAX_CSV_LINE), printable(path), columns), path)
    except csv.Error as error:
        raise InputError(f"{printable(path)} cannot be read as CSV: {error}.") from None


def limited(rows: Iterator[Any], path: Path) -> Iterator[Any]:
    yield from islice(rows, MAX_ROWS)
    if next(rows, None) is not None:
        raise InputError(f"{printable(path)} has too many rows: the limit is {MAX_ROWS:,}.")


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_header(head: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The index, delimiter and headings of the line that looks most like the header."""
    declared = _DELIMITER_LINE.match(head[0])
    candidates = [
        (index, delimiter, _split(line, delimiter))
        for index, line in enumerate(head)
        for delimiter in (declared[1] if declared and declared[1] != '"' else _DELIMITERS)
    ]
    index, delimiter, cells = max(candidates, key=lambda at: columns.likeness(at[2]))
    # Under a single heading nothing divides cells, and the commas in a hand belong to it.
    return index, delimiter if len(cells) > 1 else "\x1f", cells


def _rows(lines: Iterator[str], source: str, columns: Columns) -> Iterator[Row]:
    head = list(islice(lines, MAX_LINES_ABOVE_HEADER + 1))
    if not any(line.strip() for line in head):
        raise InputError(f"{source} is empty.")
    index, delimiter, headings = _find_header(head, columns)
    width, report = len(headings), columns.report
    places = columns.check(headings, [_split(row, delimiter) for row in head[index + 1 :]], source)
    report.header(headings, places)
    report.skipped_lines += sum(any(_split(line, delimiter)) for line in head[:index])
    key = next(place.at for place in places if place.column == columns.required[0])

    # The reader asks for a line past the last in mid-row only inside an open quotation.
    past_the_end = False

    def body() -> Iterator[str]:
        nonlocal past_the_end
        yield from chain(head[index + 1 :], lines)
        past_the_end = True

    reader = csv.reader(body(), delimiter=delimiter, skipinitialspace=True)
    next_line = index + 2
    for raw in reader:
        line, next_line = next_line, index + 2 + reader.line_num
        if past_the_end:
            raise InputError(f"{source}, line {line}: a quotation mark is never closed.")
        cells = [cell.strip() for cell in raw]
        if not any(cells) or (cells[0].startswith(("#", "```")) and not any(cells[1:])):
            report.skipped_lines += any(cells)
            continue
        cells += [""] * (width - len(cells))
        # Files joined end to end repeat their header. The length test keeps real rows fast.
        if len(cells[key]) < 26 and columns.column_of(cells[key]):
            if columns.places(cells, source) != places:
                raise InputError(f"{source}, line {line}: a second header, with other columns.")
            continue
        fault = None
        if any(cells[width:]):
            fault = (
                f"{len(cells)} cells under {width} headings. Put quotation marks round a cell "
                f"that holds {quote(delimiter)}. The cells left over: {' | '.join(cells[width:])}"
            )
        yield Row(line, headings, cells[:width], places, fault)


def _content(line: str) -> str:
    text = line.replace("\ufeff", "").strip().strip("\x1a\x1e")
    return "" if text.startswith(("#", "//", "```")) else text


def refuse_pipe(path: Path) -> None:
    if path.is_fifo():
        raise InputError(f"{printable(path)} is a pipe, which cannot be reread. Save it to a file.")


def first_lines(path: Path) -> list[str]:
    """Those at the start of a text file that are neither blank nor comments."""
    with open_text(path) as file:
        return list(filter(None, map(_content, file.read(10_000).splitlines())))


def json_lines(path: Path, head: list[str], report: ColumnReport) -> Iterator[tuple[int, str, Any]]:
    """Each line's number and text, with its value or else the `InputError` that it causes.

    If its `first_lines`, the `head`, show one list or one indented object, each item is a line.
    """
    if head and re.match(r"\{$|\[\s*(\{|$)", head[0]):
        whole = read_json(path)
        items = limited(iter(whole if isinstance(whole, list) else [whole]), path)
        yield from ((number, "", value) for number, value in enumerate(items, 1))
        return
    for number, line in enumerate(limited(read_lines(path, MAX_JSON_LINE), path), 1):
        if not (text := _content(line)):
            report.skipped_lines += bool(line.strip())
            continue
        try:
            yield number, text, parse_json(text.rstrip(","), "The line")
        except InputError as error:
            yield number, text, error
