"""The results as JSON, data frames, CSV and Markdown."""

from typing import Any

import polars as pl

from rummy_env.files import csv_text, printable
from rummy_experiments.reporting.tables import markdown_table, markdown_text
from rummy_experiments.reporting.wording import INTERVALS
from rummy_experiments.tournaments import tables, wording
from rummy_experiments.tournaments.summary import Row, Summary

_TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("agent", "opponent", "basis"), pl.String),
    **dict.fromkeys(
        ("rank", "place", "games", "deals", "forfeits", "decisions", "deals_needed"), pl.Int64
    ),
    **dict.fromkeys(("told_apart", "luck_adjusted_told_apart"), pl.Boolean),
}
_PAIR_COLUMNS = (
    *("agent", "opponent", "difference", "difference_ci95", "head_to_head", "head_to_head_ci95"),
    *("ahead_rate", "basis", "told_apart", "deals_needed"),
)


def to_json(summary: Summary) -> dict[str, Any]:
    """All the results. Only `timings` differs between two runs with one seed."""
    schedule = summary.schedule
    result = {
        "standings": summary.standings,
        "pairs": summary.pairs,
        "verdicts": wording.verdicts(summary),
        "places": summary.places,
        "points_by_fate": summary.points_by_fate,
        "failures": summary.failures,
        "ranked_by": summary.merit[0],
        "shuffles": summary.shuffles,
        "games": summary.games,
        "deals_played": summary.deals,
        "seed": schedule.seed,
        "rules": schedule.rules.to_dict(),
        "schedule": schedule.kind,
        "timings": summary.timings,
    }
    if summary.precision is not None:
        result["precision_reached"] = summary.precision_reached
    return result


def to_frame(rows: list[Row]) -> pl.DataFrame:
    """One of a summary's tables, whose types do not depend on which values are missing."""
    names = rows[0] if rows else _PAIR_COLUMNS  # an agent alone makes no pairs
    return pl.DataFrame(rows, schema={name: _TYPES.get(name, pl.Float64) for name in names})


def to_csv(rows: list[Row], separator: str = ",") -> str:
    """A table in which no name is a formula to a spreadsheet."""
    safe = [
        {name: csv_text(printable(v)) if isinstance(v, str) else v for name, v in row.items()}
        for row in rows
    ]
    return to_frame(safe).write_csv(separator=separator, float_precision=6)


def to_markdown(summary: Summary) -> str:
    """The standings and the pairs, ready to paste."""
    blocks = [f"{markdown_text(wording.describe(summary))} {INTERVALS}"]
    for table in tables.main_tables(summary, with_pairs=True):
        blocks += [markdown_table(table), markdown_text(table.caption)]
    blocks.append("\n".join(f"- {markdown_text(line)}" for line in wording.verdicts(summary)))
    return "\n\n".join(filter(None, blocks)) + "\n"
