"""The benchmark's results as tables, for the terminal or in Markdown."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from rich.console import Console

from rummy_experiments.reporting.tables import Table, markdown_table, rich_table


def significant(value: float) -> str:
    """Three significant digits."""
    digits = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{round(value, digits):,.{max(digits, 0)}f}"


class Column(NamedTuple):
    heading: str
    show: Callable[[Any], str] = str
    is_number: bool = True
    missing: str = ""


# A part's title, and the keys that its table shows.
_PARTS = {
    "speed": (
        "Speed on one core",
        "workload players play hints decisions_per_second times_openspiel times_rlcard",
    ),
    "threads": ("Threads", "tables hints threads decisions_per_second speed_up"),
    "scaling": ("Number of tables", "hints tables decisions_per_second relative_cost"),
    "match": ("Matches", "hints match decisions_per_second relative_cost"),
    "memory": ("Memory", "simulator process_bytes bytes_per_game"),
    "growth": ("Memory over a long run", "workload decisions growth_bytes"),
    "solver": ("The solver on one hand", "case hands seconds cards wild scoring"),
    "startup": ("Start-up", "case seconds"),
    "table": ("The table in the browser", "opponents players match reply replies median slowest"),
    "waits": ("Waits", "work unit figure figure_range other speed_up speed_up_range"),
}
_COUNTS = ("players", "tables", "threads", "decisions", "hands", "replies")
# By key. Any other key is a column of text. Three digits are more than two runs agree on.
_COLUMNS = {key: Column(key, "{:,}".format) for key in _COUNTS} | {
    "hints": Column("hints", lambda hints: "on" if hints else "off", is_number=False),
    "match": Column("match", is_number=False, missing="single deals"),
    "decisions_per_second": Column("decisions/s", significant),
    "times_openspiel": Column("× OpenSpiel", significant),
    "times_rlcard": Column("× RLCard", significant),
    "speed_up": Column("speed-up", "{:.2f}×".format),
    "relative_cost": Column("cost of a decision", "{:.2f}×".format),
    "process_bytes": Column("process, MB", lambda size: significant(size / 1e6)),
    "bytes_per_game": Column("each dealt game, bytes", significant),
    "growth_bytes": Column("growth, MB", lambda grown: f"{grown / 1e6:z.1f}"),
    "solver.seconds": Column("µs", lambda seconds: significant(seconds / 1e-6)),
    "startup.seconds": Column("seconds", "{:.2f}".format),
    "reply": Column("reply to", is_number=False),
    "median": Column("median, ms", lambda seconds: significant(seconds / 1e-3)),
    "slowest": Column("slowest, ms", lambda seconds: significant(seconds / 1e-3)),
    "figure": Column("median", significant),
    "figure_range": Column("range", lambda ends: " to ".join(map(significant, ends))),
    "other": Column("other release", significant),
    "speed_up_range": Column("its range", lambda ends: "{:.2f} to {:.2f}".format(*ends)),
}


def _column(part: str, key: str) -> Column:
    return _COLUMNS.get(f"{part}.{key}") or _COLUMNS.get(key, Column(key, is_number=False))


def _cell(column: Column, value: Any) -> str:
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return column.missing if is_missing else column.show(value)


def _tables(result: Mapping[str, Any]) -> Iterator[Table]:
    for part, (title, keys) in _PARTS.items():
        if part in result:
            columns = {key: _column(part, key) for key in keys.split()}
            rows = [[_cell(columns[key], row[key]) for key in columns] for row in result[part]]
            texts = tuple(at for at, column in enumerate(columns.values()) if not column.is_number)
            yield Table([column.heading for column in columns.values()], rows, texts, title)


def _setting(result: Mapping[str, Any]) -> str:
    machine = result["machine"]
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    rough = " This was a quick run, so the figures are rough." if result["quick"] else ""
    hardware = f"{machine['processor']}, {machine['cores']} cores, {machine['system']}"
    return f"Measured on {hardware}, with {versions}.{rough}"


def markdown(result: Mapping[str, Any]) -> str:
    """The part of experiments/results/speed.md that lies between its markers."""
    parts = (f"### {t.title}\n\n{markdown_table(t, trusted=True)}" for t in _tables(result))
    return "\n\n".join([_setting(result), *parts])


def show(result: Mapping[str, Any], console: Console) -> None:
    console.print(_setting(result))
    looks = {"title_justify": "left", "title_style": "bold", "box": None}
    for table in _tables(result):
        console.print()
        console.print(rich_table(table, title=table.title, **looks))
