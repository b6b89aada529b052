"""Verdicts on a CSV file of hands."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from rummy_env.errors import InputError
from rummy_env.files import csv_text, printable, read_csv
from rummy_env.rules import Rules
from rummy_experiments.hand.verdict import judge, verdict_fields

ALIASES = {
    "cards": "hand",
    "hands": "hand",
    **dict.fromkeys(("wild_rank", "wild_card", "wild_joker", "cut", "cut_card"), "wild"),
}


def judge_file(path: Path, wild: str | None, rules: Rules) -> Iterator[dict[str, Any]]:
    """A verdict for each row, with its `line` and its `other` cells. `wild` fills in for blanks."""
    required, optional = (["hand"], ["wild"]) if wild else (["hand", "wild"], [])
    empty = True
    for line, cells in read_csv(path, required, optional, aliases=ALIASES):
        try:
            verdict = judge(cells.pop("hand"), cells.pop("wild", "") or wild or "", rules)
        except InputError as error:
            raise InputError(f"{printable(path)}, line {line}: {error}") from None
        empty = False
        yield {"line": line, **verdict_fields(verdict), "other": cells}
    if empty:
        raise InputError(f"{printable(path)} has no hands below its header.")


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    row = {
        "hand": " ".join(fields["cards"]),
        "wild": fields["wild_rank"],
        "discard": fields["discards"][0]["card"] if "discards" in fields else "",
        "valid": str(fields["valid"]).lower(),
        "points": fields["points"],
        "distance": fields["distance"],
        "groups": " | ".join(map(" ".join, fields["groups"])),
        "ungrouped": " ".join(fields["ungrouped"]),
        "outs": " ".join(fields["outs"]),
        "reason": fields["reason"],
        "own_groups_reason": fields.get("own_groups", {}).get("reason"),
    }
    for name, cell in fields["other"].items():
        heading = f"given_{name}" if name in row else name
        row[csv_text(printable(heading))] = csv_text(printable(cell))
    return row


def write_verdicts(verdicts: Iterable[dict[str, Any]], file: TextIO) -> int:
    """Write verdicts as CSV, one at a time, and return how many there were."""
    writer, count = csv.writer(file, lineterminator="\n"), 0
    for count, row in enumerate(map(_flat, verdicts), 1):
        if count == 1:
            writer.writerow(row)
        writer.writerow(row.values())
    return count
