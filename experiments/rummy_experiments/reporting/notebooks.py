"""The tables of a result, as HTML for a notebook."""

from collections.abc import Iterable

import polars as pl

from rummy_env.display import heading, note, panel, table, tag
from rummy_experiments.reporting.tables import Table


def table_parts(shown: Table) -> list[str]:
    title = heading(shown.title) if shown.title else ""
    return [title, table(shown.headings, shown.rows, shown.names), note(shown.caption)]


def frame_html(frame: pl.DataFrame, parts: Iterable[str]) -> str:
    """The parts, and a reminder of the frame that they stand for."""
    rows = f"{frame.height:,} × {frame.width}"
    summary = tag("summary", "cursor:pointer", f"A Polars data frame of {rows}")
    columns = note(f"{', '.join(frame.columns)}. Its .clone() displays as any other frame.")
    return panel(*parts, tag("details", "font-size:12px", summary, columns))
