"""The rows of a table as text, whether it is CSV, JSON lines, Parquet or a workbook."""

import functools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl
import python_calamine

from rummy_env import InputError
from rummy_env.checks import one_of
from rummy_env.files import open_text, parse_json, printable, quote, read_json, read_lines
from rummy_env.render import listed
from rummy_experiments.sheets.columns import ColumnReport, Columns
from rummy_experiments.sheets.reading import (
    MAX_LINE_CHARACTERS,
    MAX_LINES_ABOVE_HEADER,
    MAX_ROWS,
    Row,
    read_rows,
)

MAX_WORKBOOK_BYTES = 100 * 2**20  # a workbook is read whole
_PARQUET, _WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE = 1000  # rows in which the keys of JSON lines are looked for


def read_table(
    path: Path, columns: Columns, report: ColumnReport, sheet: str | None = None
) -> Iterator[Row]:
    """The format goes by what the file holds, not by its name."""
    try:
        with path.open("rb") as file:
            mark = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {printable(path)}: {error.strerror}.") from None
    if mark == _PARQUET:
        rows = _parquet_rows(path, columns, report)
    elif mark in _WORKBOOKS:
        rows = _workbook_rows(path, columns, report, sheet)
    elif objects := _json_objects(path):
        rows = _json_rows(objects, printable(path), columns, report)
    else:
        rows = read_rows(path, columns, report)
    yield from islice(rows, MAX_ROWS)
    if next(rows, None) is not None:
        raise InputError(f"{printable(path)} has too many rows: the limit is {MAX_ROWS:,}.")


def _text(value: Any) -> str:
    """A list of lists is divided by bars, as groups of cards are."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        is_nested = any(isinstance(item, list) for item in value)
        return (" | " if is_nested else " ").join(_text(item) or "?" for item in value)
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        return "" if math.isnan(value) else str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return "" if value is None else str(value)


def _under(
    headings: list[str],
    lines: Iterable[tuple[int, Sequence[Any]]],
    source: str,
    columns: Columns,
    report: ColumnReport,
) -> Iterator[Row]:
    texts = ((number, list(map(_text, cells))) for number, cells in lines)
    head = list(islice(texts, MAX_LINES_ABOVE_HEADER))
    columns.check(headings, [cells for _, cells in head], source)
    places = columns.places(headings, source)
    report.header(headings, places)
    for number, cells in chain(head, texts):
        if any(cells) and cells != headings:
            yield Row(number, headings, cells, places, None)


def _parquet_rows(path: Path, columns: Columns, report: ColumnReport) -> Iterator[Row]:
    try:
        table = pl.scan_parquet(path.absolute(), glob=False)
        cells = (row for batch in table.collect_batches(chunk_size=8192) for row in batch.rows())
        headings = table.collect_schema().names()
        yield from _under(headings, enumerate(cells, 1), printable(path), columns, report)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{printable(path)} is damaged Parquet: {quote(str(error))}.") from None


def _workbook_rows(
    path: Path, columns: Columns, report: ColumnReport, sheet: str | None
) -> Iterator[Row]:
    source = printable(path)
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{source} is over {MAX_WORKBOOK_BYTES // 2**20} MiB. Save it as CSV.")
    try:
        with path.open("rb") as file:
            book = python_calamine.CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        names = names if sheet is None else [one_of("The sheet", sheet, names)]
        grids = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in names}
    except python_calamine.CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook: {quote(str(error))}.") from None
    headers = [
        (columns.likeness(list(map(_text, cells))), -at, name)
        for name, grid in grids.items()
        for at, cells in enumerate(grid[: MAX_LINES_ABOVE_HEADER + 1])
    ]
    if not headers:
        raise InputError(f"{source} is empty.")
    if len(fitting := dict.fromkeys(name for likeness, _, name in headers if likeness[0])) > 1:
        raise InputError(
            f"{source} has such a table on the sheets {listed(map(quote, fitting))}. "
            'Choose one with a line like sheet = "NAME" in the file for --columns.'
        )
    _, above, name = max(headers)
    grid, start = grids[name], 1 - above
    report.skipped_lines += sum(any(cells) for cells in grid[:-above])
    headings = list(map(_text, grid[-above]))
    yield from _under(headings, enumerate(grid[start:], start + 1), source, columns, report)


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(("#", "//", "```"))


def _json_objects(path: Path) -> Iterator[tuple[int, Any]] | None:
    """By line, or by place in one list. None if the file is not JSON."""
    with open_text(path) as file:
        head = list(filter(_is_content, file.read(10_000).splitlines()))
    if re.match(r"\s*\[\s*\{", "".join(head[:2])):
        return enumerate(read_json(path), 1)
    if not any(re.match(r'\s*\{\s*"', line) for line in head[:3]):
        return None
    return _json_lines(path)


def _json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_lines(path, MAX_LINE_CHARACTERS), 1):
        try:
            if _is_content(line):
                yield number, parse_json(line.strip().rstrip(","), "The line")
        except InputError as error:
            yield number, error


def _flat(values: Mapping[str, Any]) -> dict[str, Any]:
    """An inner object's keys are `outer.inner`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": each for inner, each in _flat(value).items()}
        else:
            flat[key] = value
    return flat


def _json_rows(
    objects: Iterator[tuple[int, Any]], source: str, columns: Columns, report: ColumnReport
) -> Iterator[Row]:
    """A line may leave out any key."""
    flat = ((number, _flat(each) if isinstance(each, dict) else each) for number, each in objects)
    head = list(islice(flat, _SAMPLE))
    sample = [each for _, each in head if isinstance(each, dict)]
    keys = list(dict.fromkeys(key for each in sample for key in each))
    columns.check(keys, [[_text(each.get(key)) for key in keys] for each in sample], source)

    @functools.lru_cache(maxsize=1024)
    def places_among(headings: tuple[str, ...]) -> dict[str, int]:
        report.header(headings, places := columns.places(headings, source))
        return places

    for number, each in chain(head, flat):
        if isinstance(each, dict):
            texts = list(map(_text, each.values()))
            yield Row(number, list(each), texts, places_among(tuple(each)), None)
        else:
            fault = str(each) if isinstance(each, InputError) else "The line is not an object."
            yield Row(number, [], [], {}, fault)
