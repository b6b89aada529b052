"""The tables of a result, as HTML for a notebook."""

import weakref
from collections.abc import Callable, Iterable

import polars as pl

from rummy_env.render.html import heading, note, panel, table, tag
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


def displayed(frame: pl.DataFrame, html: Callable[[pl.DataFrame], str]) -> pl.DataFrame:
    """The same frame, shown by `html` for as long as it holds what it does now.

    The hook is an attribute of this one object. Polars builds every derived frame, copy and pickle
    from the columns alone, so those are plain; a subclass would pass to some of them.
    """
    # The clone shares the columns. A strong reference would keep them until the collector runs.
    original, alive = frame.clone(), weakref.ref(frame)

    def repr_html() -> str:
        now = alive()
        if now is None or (now.schema == original.schema and now.equals(original)):
            return html(original)
        return pl.DataFrame._repr_html_(now)  # it was changed in place

    vars(frame)["_repr_html_"] = repr_html
    return frame
