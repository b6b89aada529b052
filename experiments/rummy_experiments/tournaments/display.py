"""The standings in a notebook: what the terminal shows."""

import polars as pl

from rummy_env.display import note, tag
from rummy_experiments.reporting.notebooks import frame_html, table_parts
from rummy_experiments.reporting.wording import INTERVALS
from rummy_experiments.tournaments import tables, wording
from rummy_experiments.tournaments.summary import Summary


def standings_html(summary: Summary, frame: pl.DataFrame) -> str:
    parts: list[str] = [note(f"{wording.describe(summary)} {INTERVALS}")]
    for shown in tables.terminal_tables(summary, details=False):
        parts += table_parts(shown)
    parts += [tag("div", "margin:4px 0", sentence) for sentence in wording.verdicts(summary)]
    return frame_html(frame, parts)
