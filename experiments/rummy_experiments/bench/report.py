"""The benchmark's results as tables, for the terminal or in Markdown."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table


class Column(NamedTuple):
    key: str
    heading: str
    show: Callable[[Any], str] = str
    is_number: bool = True
    missing: str = ""


def _figure(value: float) -> str:
    """Three significant digits, which is more than two runs agree on."""
    digits = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{round(value, digits):,.{max(digits, 0)}f}"


def _scaled(key: str, heading: str, unit: float) -> Column:
    return Column(key, heading, lambda value: _figure(value / unit))


def _text(key: str, missing: str = "") -> Column:
    return Column(key, key, str, False, missing)


def _count(key: str) -> Column:
    return Column(key, key, "{:,}".format)


HINTS = Column("hints", "hints", lambda hints: "on" if hints else "off", False)
RATE = _scaled("decisions_per_second", "decisions/s", 1)
COST = Column("relative_cost", "cost of a decision", "{:.2f}×".format)

TITLES = {
    "speed": "Speed on one core",
    "threads": "Threads",
    "scaling": "Number of tables",
    "match": "Matches",
    "memory": "Memory",
    "growth": "Memory over a long run",
    "solver": "The solver on one hand",
    "startup": "Start-up",
}
COLUMNS: dict[str, Sequence[Column]] = {
    "speed": (
        _text("workload"),
        _count("players"),
        _text("play"),
        HINTS,
        RATE,
        _scaled("times_openspiel", "× OpenSpiel", 1),
        _scaled("times_rlcard", "× RLCard", 1),
    ),
    "threads": (
        _count("tables"),
        HINTS,
        _count("threads"),
        RATE,
        Column("speed_up", "speed-up", "{:.2f}×".format),
    ),
    "scaling": (HINTS, _count("tables"), RATE, COST),
    "match": (HINTS, _text("match", "single deals"), RATE, COST),
    "memory": (
        _text("simulator"),
        _scaled("process_bytes", "process, MB", 1e6),
        _scaled("bytes_per_game", "each dealt game, bytes", 1),
    ),
    "growth": (
        _text("workload"),
        _count("decisions"),
        Column("growth_bytes", "growth, MB", lambda grown: f"{grown / 1e6:z.1f}"),
    ),
    "solver": (
        _text("case"),
        _count("hands"),
        _scaled("seconds", "µs", 1e-6),
        _text("cards"),
        _text("wild"),
        _text("scoring"),
    ),
    "startup": (_text("case"), Column("seconds", "seconds", "{:.2f}".format)),
}


def _cell(column: Column, value: Any) -> str:
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return column.missing if is_missing else column.show(value)


def _tables(result: Mapping[str, Any]) -> Iterator[tuple[str, Sequence[Column], list[list[str]]]]:
    for part, columns in COLUMNS.items():
        if part in result:
            rows = [[_cell(column, row[column.key]) for column in columns] for row in result[part]]
            yield TITLES[part], columns, rows


def _setting(result: Mapping[str, Any]) -> str:
    machine = result["machine"]
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    rough = " This was a quick run, so the figures are rough." if result["quick"] else ""
    hardware = f"{machine['processor']}, {machine['cores']} cores, {machine['system']}"
    return f"Measured on {hardware}, with {versions}.{rough}"


def markdown(result: Mapping[str, Any]) -> str:
    """The part of docs/performance.md that lies between its markers."""
    lines = [_setting(result)]
    for title, columns, rows in _tables(result):
        headings = [column.heading for column in columns]
        rule = ["--:" if column.is_number else "---" for column in columns]
        lines += ["", f"### {title}", ""]
        lines += [f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows)]
    return "\n".join(lines)


def show(result: Mapping[str, Any], console: Console) -> None:
    console.print(_setting(result))
    for title, columns, rows in _tables(result):
        table = Table(title=title, title_justify="left", title_style="bold", box=None)
        for column in columns:
            justify: Any = "right" if column.is_number else "left"
            table.add_column(column.heading, justify=justify, overflow="fold")
        for row in rows:
            table.add_row(*row)
        console.print()
        console.print(table)
