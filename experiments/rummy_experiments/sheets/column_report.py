"""What a command made of a user's table: the columns it used or passed on, and what it assumed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rummy_env.files import printable, quote
from rummy_env.render import counted

_MOST_LISTED = 100


@dataclass
class ColumnReport:
    used: dict[str, str] = field(default_factory=dict)  # by the user's heading: our column
    passed: dict[str, None] = field(default_factory=dict)
    assumed: Counter[str] = field(default_factory=Counter)  # and in how many rows
    skipped_lines: int = 0  # titles and comments

    def header(self, headings: Sequence[str], places: Mapping[str, int]) -> None:
        self.used |= {headings[at]: column for column, at in places.items()}
        if len(self.passed) < _MOST_LISTED:
            self.passed |= {h: None for at, h in enumerate(headings) if at not in places.values()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns_used": self.used,
            "columns_passed_through": list(self.passed),
            "assumed": dict(self.assumed),
            "lines_skipped": self.skipped_lines,
        }

    def sentences(self) -> list[str]:
        used = (c if h == c else f"{quote(h)} as {c}" for h, c in self.used.items())
        assumed = (f"{what} ({counted(rows, 'row')})" for what, rows in self.assumed.items())
        lines = [
            f"Columns used: {_listed(used)}.",
            f"Passed through, not read: {_listed(map(quote, self.passed))}."
            + " To have one read, add --column NAME=HEADING." * bool(self.passed and self.assumed),
            f"Assumed: {_listed(assumed, '; ')}.",
        ]
        if self.skipped_lines:
            lines.append(f"Left out: {counted(self.skipped_lines, 'line')} of titles or comments.")
        return [printable(line) for line in lines]


def _listed(items: Iterable[str], separator: str = ", ") -> str:
    return separator.join(items) or "none"
