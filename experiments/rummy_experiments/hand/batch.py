"""Verdicts on a CSV file of hands."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rummy_env import InputError, Rules
from rummy_env.files import errors_from, printable
from rummy_experiments.hand.verdict import judge, verdict_fields
from rummy_experiments.sheets.columns import ColumnReport, Columns
from rummy_experiments.sheets.reading import read_rows
from rummy_experiments.sheets.writing import RowWriter, as_object, beside


class Judged(NamedTuple):
    """A row's verdict, and its other cells."""

    line: int
    fields: dict[str, Any]
    headings: list[str]
    texts: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"line": self.line, **self.fields, "other": as_object(self.headings, self.texts)}


def judge_file(
    path: Path, wild: str | None, rules: Rules, choices: Iterable[str], report: ColumnReport
) -> Iterator[Judged]:
    """A verdict for each row. `wild` fills in for blanks."""
    required, optional = (["hand"], ["wild"]) if wild else (["hand", "wild"], [])
    row = None
    for row in read_rows(path, Columns(required, optional, choices), report):
        cells = row.cells
        if wild and not cells.get("wild"):
            report.assumed[f"wild {wild}"] += 1
        with errors_from(f"{path}, line {row.line}"):
            if row.fault:
                raise InputError(row.fault)
            if not (wild or cells["wild"]):
                raise InputError("The row has no wild. Fill it in, or give --wild.")
            verdict = judge(cells["hand"], cells.get("wild") or wild or "", rules)
        others = [at for at in range(len(row.texts)) if all(at != p.at for p in row.places)]
        headings, texts = [row.headings[at] for at in others], [row.texts[at] for at in others]
        yield Judged(row.line, verdict_fields(verdict), headings, texts)
    if row is None:
        raise InputError(f"{printable(path)} has no hands below its header.")


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "hand": " ".join(fields["cards"]),
        "wild": fields["wild_rank"],
        "discard": fields["discards"][0]["card"] if "discards" in fields else "",
        "valid": fields["valid"],
        "points": fields["points"],
        "distance": fields["distance"],
        "groups": " | ".join(map(" ".join, fields["groups"])),
        "ungrouped": " ".join(fields["ungrouped"]),
        "outs": " ".join(fields["outs"]),
        "reason": fields["reason"],
        "own_groups_reason": fields.get("own_groups", {}).get("reason"),
    }


def write_verdicts(rows: Iterable[Judged], writer: RowWriter) -> int:
    """Write verdicts one at a time, and return how many there were."""
    count = 0
    for row in rows:
        ours, count = _flat(row.fields), count + 1
        theirs = beside(tuple(row.headings), tuple(ours))
        writer.write((*ours, *theirs), (*ours.values(), *row.texts))
    return count
