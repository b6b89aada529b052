"""Which of a user's headings stands for which column that we read, and a report of that."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rummy_env import InputError
from rummy_env.checks import one_of
from rummy_env.files import field_name, nearest, printable, quote
from rummy_env.render import counted

# Other names for a column. Its own name wins over these, and the first list over the second.
_OTHER_NAMES = {
    "hand": ("cards hands", "hand_cards player_hand player_cards"),
    "wild": ("wild_rank wild_card wild_joker cut cut_card", "cut_joker"),
    "open": ("open_card up_card", "top_card face_up_card open_top"),
    "action": ("did decision choice player_action", "action_taken action_name"),
    "players": (
        "table_size tbl_size tbl_sz",
        "player_count players_count num_players n_players no_of_players number_of_players "
        "total_players players_at_table",
    ),
    "seat": ("", "seat_position seat_pos seat_no seat_num seat_number seat_index seat_idx"),
    "turn": ("", "turn_no turn_num turn_number current_turn"),
    "game": ("game_id game_no game_number", "match_id table_id"),
    "player": ("player_name", "player_id user user_id user_name"),
    "event": ("event_type event_name", "action move"),
    "cards": ("card", ""),
    "deal": ("deal_no deal_num deal_number", "deal_id"),
    "score": ("points", ""),
    "opponents_dropped": ("", "players_dropped dropped_players dropped_opponents num_dropped"),
}
_ALIASES = [
    (name, column, rank)
    for column, lists in _OTHER_NAMES.items()
    for rank, names in enumerate(lists, 1)
    for name in names.split()
]
# Common columns that look like misspellings of ours, and are not.
_LOOKALIKES = {"player", "playerid", "playerno", "score", "opponent", "return"}
_MOST_LISTED = 100
_MISSPELLING = 0.75  # how like a missing column a heading must be


@functools.lru_cache(maxsize=4096)
def squashed(text: str) -> str:
    """`Num Players`, `num_players` and `numPlayers` are one name."""
    return field_name(text).replace("_", "")


def parse_pairs(option: str, texts: Iterable[str], example: str) -> list[tuple[str, str]]:
    pairs = []
    for text in texts:
        left, equals, right = text.partition("=")
        if not equals:
            raise InputError(f"{option} takes a pair, as in {example}, not {quote(text)}.")
        pairs.append((left.strip(), right.strip()))
    return pairs


class Columns:
    """The columns that a command reads.

    `choices` are the user's texts `COLUMN=HEADING`, where no heading means that the file has no
    such column. `fits(column, cell)` says whether a cell could be one of that column. `aliases`
    (other name to column) replace the usual ones.
    """

    def __init__(
        self,
        required: Sequence[str],
        optional: Sequence[str] = (),
        choices: Iterable[str] = (),
        fits: Callable[[str, str], bool] = lambda column, cell: True,
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self.required, self.known, self._fits = required, (*required, *optional), fits
        self.chosen: dict[str, str] = {}
        for column, heading in parse_pairs("--column", choices, "hand=my_cards"):
            if field_name(column) not in self.known and field_name(heading) in self.known:
                column, heading = heading, column
            self.chosen[one_of("The name before = in --column", column, self.known)] = heading
        names = [(column, column, 0) for column in self.known]
        names += _ALIASES if aliases is None else [(*pair, 0) for pair in aliases.items()]
        self._names = {
            squashed(name): (column, rank)
            for name, column, rank in names
            if column in self.known and column not in self.chosen
        }
        self._names |= {squashed(name): (column, 0) for column, name in self.chosen.items() if name}

    def column_of(self, heading: str) -> str | None:
        return self._names.get(squashed(heading), (None,))[0]

    def likeness(self, headings: Sequence[str]) -> tuple[bool, int, int]:
        """How much a line looks like the header; the greatest wins."""
        found = set(map(self.column_of, headings)) - {None}
        slips = (nearest(column, headings) for column in self.known if column not in found)
        return found.issuperset(self.required), len(found), sum(map(bool, slips))

    def places(self, headings: Sequence[str], source: str) -> dict[str, int]:
        """Where among the headings each column is, of those that are there."""
        ranked = sorted(
            (*self._names[name], at)
            for at, name in enumerate(map(squashed, headings))
            if name in self._names
        )
        best: dict[str, tuple[int, int]] = {}
        for column, rank, at in ranked:
            if best.setdefault(column, (rank, at))[1] != at and best[column][0] == rank:
                both = f"{quote(headings[best[column][1]])} and {quote(headings[at])}"
                raise InputError(
                    f"{source} has two columns for '{column}': {both}. "
                    f"Rename one, or choose with --column {column}=HEADING."
                )
        return {column: at for column, (_, at) in sorted(best.items(), key=lambda item: item[1][1])}

    def check(self, headings: Sequence[str], rows: Sequence[Sequence[str]], source: str) -> None:
        """Refuse a header that lacks a column, or misspells one. `rows` are the first few."""
        places = self.places(headings, source)
        others: Mapping[str, int] = {
            heading: at
            for at, heading in enumerate(headings)
            if at not in places.values() and squashed(heading) not in _LOOKALIKES
        }
        for column in (column for column in self.known if column not in places):
            if wanted := self.chosen.get(column):
                raise InputError(f"{source} has no column {quote(wanted)}, which --column names.")
            needed = column in self.required
            slip = nearest(column, others, 0.6 if needed else _MISSPELLING)
            cells = [cell for row in rows if slip for cell in row[others[slip] :][:1] if cell]
            fitting = sum(self._fits(column, cell) for cell in cells)
            if slip and (needed or (column not in self.chosen and 2 * fitting > len(cells))):
                raise InputError(
                    f"{source} has a column {quote(slip)}. Did you mean '{column}'? If so, add "
                    f"--column {quote(f'{column}={slip}')}."
                    + ("" if needed else f" If not, add --column {column}=")
                )
            if needed:
                raise InputError(
                    f"{source} has no column '{column}'. It needs a header row with: "
                    f"{', '.join(self.required)}. Name another with --column {column}=HEADING."
                )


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
        lines = [f"Columns used: {', '.join(used)}."]
        if self.passed:
            lines.append(f"Passed through, not read: {', '.join(map(quote, self.passed))}.")
        if self.assumed:
            lines.append(f"Assumed: {'; '.join(assumed)}.")
        if self.passed and self.assumed:
            lines.append("To have another column read, add --column NAME=HEADING.")
        if self.skipped_lines:
            lines.append(f"Left out: {counted(self.skipped_lines, 'line')} of titles or comments.")
        return [printable(line) for line in lines]
