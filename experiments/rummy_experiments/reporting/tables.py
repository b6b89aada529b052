"""A table of plain text, built once for the terminal, Markdown and HTML."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import rich.table
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.text import Text

from rummy_env.files import printable
from rummy_experiments.reporting.figures import INTERVALS


class Table(NamedTuple):
    """The columns in `names` hold words, such as agents' names, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]
    names: tuple[int, ...] = (0,)
    title: str = ""
    caption: str = ""  # what must be said so that it is not misread

    @property
    def characters_across(self) -> int:
        """The least width that it needs, if words wrap and figures do not."""
        width = 0
        for at, (heading, *cells) in enumerate(zip(self.headings, *self.rows, strict=True)):
            pieces = " ".join(cells).split() if at in self.names else cells
            width += 1 + max(map(len, [*heading.split(), *pieces]), default=0)
        return width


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


_COMPACT = {"box": SIMPLE_HEAD, "show_edge": False, "pad_edge": False, "collapse_padding": True}


def show_results(
    console: Console, opening: Iterable[str], tables: Iterable[Table], verdicts: Iterable[str]
) -> None:
    """Print what was played, then the tables, then what they show."""

    def say(*sentences: str, style: str = "") -> None:
        for sentence in filter(None, sentences):
            console.print(Text(printable(sentence), style))

    say(*opening)
    for table in tables:
        console.print()
        say(table.title)
        console.print(rich_table(table, **_COMPACT))
        say(table.caption, style="dim")
    console.print()
    say(*verdicts)
    say(INTERVALS, style="dim")


def rich_table(table: Table, **looks: Any) -> rich.table.Table:
    drawn = rich.table.Table(**looks)
    for at, heading in enumerate(table.headings):
        # Folded, never cut short: half a name or a number misleads.
        drawn.add_column(heading, justify="left" if at in table.names else "right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(text)) for text in row))
    return drawn
