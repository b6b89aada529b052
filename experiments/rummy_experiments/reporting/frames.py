"""Gives one data frame a display of its own in notebooks."""

import weakref
from collections.abc import Callable

import polars as pl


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
