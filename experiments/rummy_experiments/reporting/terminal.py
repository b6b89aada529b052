"""Results on a terminal."""

from collections.abc import Iterable
from typing import Any

import rich.table
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.text import Text

from rummy_env.files import printable
from rummy_experiments.reporting.tables import Table
from rummy_experiments.reporting.wording import INTERVALS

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
