"""`rummy_env.files.read_csv`: the rows of a user's table, as cells by name."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rummy_env import InputError
from rummy_env.files import field_name, printable
from rummy_experiments.sheets.column_report import ColumnReport
from rummy_experiments.sheets.columns import Columns
from rummy_experiments.sheets.reading import MAX_ROWS, cell_number, read_rows


class CsvRow(NamedTuple):
    """One row: the line where it starts, and its cells by column name, stripped of spaces."""

    line: int
    cells: dict[str, str]

    def whole_number(self, column: str, default: int | None = None) -> int:
        """A cell as an integer, which may be written `2.0`. An empty one gives `default`."""
        text = self.cells.get(column, "")
        return default if not text and default is not None else cell_number(column, text)


def read_csv(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] | None = None,
    max_rows: int = MAX_ROWS,
) -> Iterator[CsvRow]:
    """Yield the rows below the header that names the `required` columns, one at a time.

    Headings are read by `field_name`, then through `aliases` (other name to column). Other columns
    are passed on, unless one looks like a misspelling of an `optional` column that is missing.
    """
    aliases, names = aliases or {}, None
    for row in read_rows(
        path, Columns(required, optional, aliases=aliases), ColumnReport(), max_rows
    ):
        if row.fault:
            raise InputError(f"{printable(path)}, line {row.line}: {row.fault}")
        names = names or [aliases.get(name, name) for name in map(field_name, row.headings)]
        cells = {name: text for name, text in zip(names, row.texts, strict=True) if name}
        yield CsvRow(row.line, cells | row.cells)
