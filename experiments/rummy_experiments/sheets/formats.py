"""The rows of a table as text, whether it is CSV, JSON lines, Parquet or a workbook."""

import functools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import polars.selectors as cs
import python_calamine

from rummy_env import InputError
from rummy_env.checks import one_of
from rummy_env.files import printable, quote
from rummy_env.render import listed
from rummy_experiments.sheets.cells import cell_text
from rummy_experiments.sheets.columns import MAX_LINES_ABOVE_HEADER, Columns, Place
from rummy_experiments.sheets.reading import Row, first_lines, json_lines, limited, read_rows

MAX_WORKBOOK_BYTES = 100 * 2**20
_PARQUET, _WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
Sheet = Callable[[], Iterator[Sequence[Any]]]  # gives its rows, from the first
_SAMPLE = 1000  # rows in which the keys of JSON lines are looked for


def read_table(path: Path, columns: Columns, sheet: str | None = None) -> Iterator[Row]:
    """The format goes by what the file holds, not by its name."""
    try:
        with path.open("rb") as file:
            mark = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {printable(path)}: {error.strerror}.") from None
    if mark == _PARQUET:
        return limited(_parquet_rows(path, columns), path)
    if mark in _WORKBOOKS:
        return limited(_workbook_rows(path, columns, sheet), path)
    head = first_lines(path)
    if re.match(r"\[\s*\{", "".join(head[:2])) or any(re.match(r'\{\s*"', s) for s in head[:3]):
        return _json_rows(json_lines(path, head, columns.report), printable(path), columns)
    return read_rows(path, columns)


def _under(
    headings: list[str], lines: Iterable[tuple[int, Sequence[Any]]], source: str, columns: Columns
) -> Iterator[Row]:
    texts = ((number, list(map(cell_text, cells))) for number, cells in lines)
    head = list(islice(texts, MAX_LINES_ABOVE_HEADER))
    places = columns.check(headings, [cells for _, cells in head], source)
    columns.report.header(headings, places)
    for number, cells in chain(head, texts):
        if any(cells) and cells != headings:
            yield Row(number, headings, cells, places, None)


def _parquet_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """It reads only the columns that are used, and times as numbers: some are beyond Python's."""
    try:
        table = pl.scan_parquet(path.absolute(), glob=False)
        headings = table.collect_schema().names()
        unused = [heading for heading in headings if not columns.column_of(heading)]
        table = table.with_columns(pl.lit(None).alias(heading) for heading in unused)
        table = table.with_columns(cs.temporal().to_physical(), cs.struct().struct.json_encode())
        cells = (row for batch in table.collect_batches(chunk_size=8192) for row in batch.rows())
        yield from _under(headings, enumerate(cells, 1), printable(path), columns)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OverflowError) as error:
        raise InputError(f"{printable(path)} is damaged Parquet: {quote(str(error))}.") from None


def _sheets(file: BinaryIO) -> dict[str, Sheet]:
    """Calamine holds a sheet as one grid, which a stray cell far away makes too large for memory.

    So it reads only the formats that openpyxl, which streams the rows, cannot.
    """
    if zipfile.is_zipfile(file) and "xl/workbook.xml" in zipfile.ZipFile(file).namelist():
        import openpyxl  # slow to import

        with warnings.catch_warnings(action="ignore"):  # of styles, which we do not read
            sheets: Any = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()
        return {each.title: functools.partial(each.iter_rows, values_only=True) for each in sheets}
    file.seek(0)
    book = python_calamine.CalamineWorkbook.from_filelike(file)

    def rows(name: str) -> Iterator[Sequence[Any]]:
        return iter(book.get_sheet_by_name(name).to_python(skip_empty_area=False))

    return {name: functools.partial(rows, name) for name in book.sheet_names}


def _workbook_rows(path: Path, columns: Columns, sheet: str | None) -> Iterator[Row]:
    source = printable(path)
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{source} is over {MAX_WORKBOOK_BYTES // 2**20} MiB. Save it as CSV.")
    try:
        with path.open("rb") as file:
            sheets = _sheets(file)
            names = list(sheets) if sheet is None else [one_of("The sheet", sheet, list(sheets))]
            yield from _sheet_rows({name: sheets[name] for name in names}, source, columns)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(f"{source} cannot be read as a workbook: {quote(str(error))}.") from None


def _sheet_rows(sheets: dict[str, Sheet], source: str, columns: Columns) -> Iterator[Row]:
    headers = [
        (columns.likeness([cell_text(cell) for cell in cells if cell]), -at, name)
        for name, rows in sheets.items()
        for at, cells in enumerate(islice(rows(), MAX_LINES_ABOVE_HEADER + 1))
    ]
    if not headers:
        raise InputError(f"{source} is empty.")
    if len(fitting := dict.fromkeys(name for likeness, _, name in headers if likeness[0])) > 1:
        raise InputError(
            f"{source} has such a table on the sheets {listed(map(quote, fitting))}. "
            'Choose one with a line like sheet = "NAME" in the file for --columns.'
        )
    _, above, name = max(headers)
    rows = sheets[name]()
    columns.report.skipped_lines += sum(any(cells) for cells in islice(rows, -above))
    headings = list(map(cell_text, next(rows)))
    blank = [None] * len(headings)
    lines = (
        (at, [*cells, *blank][: len(blank)]) for at, cells in enumerate(rows, 2 - above) if cells
    )
    yield from _under(headings, lines, source, columns)


def _json_rows(
    lines: Iterator[tuple[int, str, Any]], source: str, columns: Columns
) -> Iterator[Row]:
    """A line may leave out any key."""
    head = list(islice(lines, _SAMPLE))
    sample = [each for _, _, each in head if isinstance(each, dict)]
    if not sample and isinstance(head[0][2], InputError):
        raise InputError(f"{source}, line {head[0][0]}: {head[0][2]}")
    keys = list(dict.fromkeys(key for each in sample for key in each))
    columns.check(keys, [[cell_text(each.get(key)) for key in keys] for each in sample], source)

    @functools.lru_cache(maxsize=1024)
    def places_among(headings: tuple[str, ...]) -> list[Place]:
        places = columns.places(headings, source)
        columns.report.header(headings, places)
        return places

    for number, _, each in chain(head, lines):
        if isinstance(each, dict):
            texts = list(map(cell_text, each.values()))
            yield Row(number, list(each), texts, places_among(tuple(each)), None)
        else:
            fault = str(each) if isinstance(each, InputError) else "The line is not an object."
            yield Row(number, [], [], [], fault)
