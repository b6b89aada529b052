"""A table of plain text, built once for the terminal, Markdown and HTML."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rummy_env.files import printable


class Table(NamedTuple):
    """The columns in `names` hold words, such as agents' names, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]
    names: tuple[int, ...] = (0,)
    title: str = ""
    caption: str = ""  # what must be said so that it is not misread


def tabulate(rows: Iterable[Mapping[str, str]], names: tuple[int, ...] = (0,)) -> Table:
    """A table from rows that all map the same headings to their texts."""
    rows = list(rows)
    return Table(list(rows[0]) if rows else [], [list(row.values()) for row in rows], names)


def markdown_table(table: Table, trusted: bool = False) -> str:
    """Names are escaped, unless they are `trusted` to be our own words."""
    left, escaped = ("---", ()) if trusted else (":--", table.names)
    rule = [left if i in table.names else "--:" for i in range(len(table.headings))]
    rows = [
        [markdown_text(text) if i in escaped else text for i, text in enumerate(row)]
        for row in table.rows
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (table.headings, rule, *rows))


def markdown_text(text: str) -> str:
    """Text in which nothing is markup."""
    marked = re.sub(r"[\\`*_\[\]|~$]|^[#+-]", r"\\\g<0>", printable(text).replace("&", "&amp;"))
    return marked.replace("<", "&lt;").replace(">", "&gt;")
