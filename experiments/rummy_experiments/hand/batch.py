"""Verdicts on a CSV file of hands."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rummy_env import InputError, Rules
from rummy_env.files import errors_from, printable
from rummy_experiments.hand.verdict import judge, verdict_fields
from rummy_experiments.sheets.columns import Columns
from rummy_experiments.sheets.reading import read_rows
from rummy_experiments.sheets.writing import RowWriter, beside

Judged = tuple[dict[str, Any], list[str], list[str]]  # a verdict, and the other headings and cells


def judge_file(path: Path, wild: str | None, rules: Rules, columns: Columns) -> Iterator[Judged]:
    """A verdict for each row, with its `line`. `wild` fills in for blanks."""
    row = None
    for row in read_rows(path, columns):
        cells = row.cells
        with errors_from(f"{path}, line {row.line}"):
            if row.fault:
                raise InputError(row.fault)
            if not cells.get("wild"):
                if not wild:
                    raise InputError("The row has no wild. Fill it in, or give --wild.")
                cells["wild"] = wild
                columns.report.assumed[f"wild {wild}"] += 1
            fields = {"line": row.line} | verdict_fields(judge(cells["hand"], cells["wild"], rules))
        others = [at for at in range(len(row.texts)) if all(at != p.at for p in row.places)]
        yield fields, [row.headings[at] for at in others], [row.texts[at] for at in others]
    if row is None:
        raise InputError(f"{printable(path)} has no hands below its header.")


def write_verdicts(rows: Iterable[Judged], writer: RowWriter) -> int:
    """Write verdicts one at a time, and return how many there were."""
    count = 0
    for fields, headings, texts in rows:
        ours = {
            "hand": " ".join(fields["cards"]),
            "wild": fields["wild_rank"],
            "discard": fields["discards"][0]["card"] if "discards" in fields else "",
            **{name: fields[name] for name in ("valid", "points", "distance")},
            "groups": " | ".join(map(" ".join, fields["groups"])),
            "ungrouped": " ".join(fields["ungrouped"]),
            "outs": " ".join(fields["outs"]),
            "reason": fields["reason"],
            "own_groups_reason": fields.get("own_groups", {}).get("reason"),
        }
        writer.write((*ours, *beside(tuple(headings), tuple(ours))), (*ours.values(), *texts))
        count += 1
    return count
