"""Which of a user's headings stands for which column that we read, and a report of that."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rummy_env import InputError
from rummy_env.checks import one_of
from rummy_env.files import field_name, nearest, printable, quote
from rummy_env.render import counted, listed
from rummy_experiments.sheets.cells import inner_text, squashed

# Other names for a column. Its own name wins over these, and an earlier list over a later one.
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
    "game": ("game_id game_no game_number", "table_id"),
    "match": ("match_id",),
    "time": ("timestamp", "event_time", "created_at", "ts", "datetime"),
    "sequence": ("seq", "seq_no", "sequence_no", "event_no", "event_id"),
    "detail": ("pile", "source", "from"),
    "player": ("player_name", "player_id user user_id user_name"),
    "event": ("event_type event_name", "action move"),
    "cards": ("card", ""),
    "deal": ("deal_no deal_num deal_number", "deal_id"),
    "score": ("points", ""),
    "opponents_dropped": ("", "players_dropped dropped_players dropped_opponents num_dropped"),
}
# Common columns that look like misspellings of ours, and are not.
_LOOKALIKES = {"player", "playerid", "playerno", "score", "opponent", "return"}
MAX_LINES_ABOVE_HEADER = 100
_MOST_LISTED = 100
_MISSPELLING = 0.75  # how like a missing column a heading must be


def parse_pairs(option: str, texts: Iterable[str], example: str) -> list[tuple[str, str]]:
    pairs = []
    for text in texts:
        left, equals, right = text.partition("=")
        if not equals:
            raise InputError(f"{option} takes a pair, as in {example}, not {quote(text)}.")
        pairs.append((left.strip(), right.strip()))
    return pairs


class Place(NamedTuple):
    """Where a column's text is: in a cell, or under some `keys` of the JSON in that cell."""

    column: str
    at: int
    keys: tuple[str, ...] = ()

    def text(self, cells: Sequence[str]) -> str:
        return inner_text(cells[self.at], self.keys) if self.keys else cells[self.at]


class Columns:
    """The columns that a command reads, and in `report`, what it has made of a file.

    `choices` are the user's texts `COLUMN=HEADING`, where no heading means that the file has no
    such column. Of several headings for one column, each row uses the first that it fills.
    `fits(column, cell)` says whether a cell could be one of that column. `how` tells the user how
    to choose a heading.
    """

    def __init__(
        self,
        required: Sequence[str],
        optional: Sequence[str] = (),
        choices: Iterable[str] = (),
        fits: Callable[[str, str], bool] = lambda column, cell: True,
        how: str = "--column '{}={}'",
    ) -> None:
        self.required, self.known = required, (*required, *optional)
        self.report, self._fits, self._how = ColumnReport(), fits, how.format
        self.chosen: dict[str, list[str]] = {}
        chosen = defaultdict(list)
        for column, heading in parse_pairs("--column", choices, "hand=my_cards"):
            if field_name(column) not in self.known and field_name(heading) in self.known:
                column, heading = heading, column
            column = one_of("The name before = in --column", column, self.known)
            rank = len(headings := self.chosen.setdefault(column, []))
            headings += filter(None, [heading])
            path = heading.split(".")
            for cut in range(1, len(path) + 1) if heading else ():
                chosen[squashed(".".join(path[:cut]))].append((column, rank, tuple(path[cut:])))
        self._names: dict[str, list[tuple[str, int, tuple[str, ...]]]] = {
            squashed(name): [(column, rank, ())]
            for column in self.known
            if column not in self.chosen
            for rank, names in enumerate([column, *_OTHER_NAMES.get(column, ())])
            for name in names.split()
        }
        self._names |= chosen

    def column_of(self, heading: str) -> str | None:
        return next((column for column, _, _ in self._names.get(squashed(heading), ())), None)

    def _claims(self, headings: Sequence[str]) -> list[tuple[int, Place]]:
        """Each place that a column might have, with its rank, best first."""
        claims = [
            (rank, Place(column, at, keys))
            for at, heading in enumerate(headings)
            for column, rank, keys in self._names.get(squashed(heading), ())
        ]
        if "game" not in self.chosen and all(place.column != "game" for _, place in claims):
            # With no other id, a match's is the game's.
            claims = [
                (r, p._replace(column="game") if p.column == "match" else p) for r, p in claims
            ]
        return sorted(set(claims), key=lambda claim: (claim[0], claim[1].keys, claim[1].at))

    def likeness(self, headings: Sequence[str]) -> tuple[bool, int, int]:
        """How much a line looks like the header; the greatest wins."""
        found = {place.column for _, place in self._claims(headings)}
        slips = (nearest(column, headings) for column in self.known if column not in found)
        return found.issuperset(self.required), len(found), sum(map(bool, slips))

    def places(self, headings: Sequence[str], source: str) -> list[Place]:
        """Where among the headings each column is, of those that are there."""
        places: list[Place] = []
        best: dict[str, tuple[int, Place]] = {}
        for rank, place in self._claims(headings):
            least, first = best.setdefault(place.column, (rank, place))
            if place != first and (rank, place.keys) == (least, first.keys):
                raise InputError(
                    f"{source} has two columns for '{place.column}': {quote(headings[first.at])} "
                    f"and {quote(headings[place.at])}. "
                    f"Rename one, or choose with {self._how(place.column, 'HEADING')}."
                )
            if place == first or place.column in self.chosen:
                places.append(place)
        return places

    def check(self, headings: list[str], rows: list[list[str]], source: str) -> list[Place]:
        """`places`, unless the header lacks a column or misspells one. `rows` are the first few."""
        places = self.places(headings, source)
        rows = [[*row, *[""] * (len(headings) - len(row))] for row in rows]
        found = {
            place.column
            for place in places
            if not place.keys or place.column not in self.required or any(map(place.text, rows))
        }
        others: Mapping[str, int] = {
            heading: at
            for at, heading in enumerate(headings)
            if all(at != place.at for place in places) and squashed(heading) not in _LOOKALIKES
        }
        for column in (column for column in self.known if column not in found):
            if wanted := self.chosen.get(column):
                raise InputError(
                    f"{source} has no column {listed(map(quote, wanted))}, "
                    f"which you gave for '{column}'."
                )
            needed = column in self.required
            slip = nearest(column, others, 0.6 if needed else _MISSPELLING)
            cells = [cell for row in rows if slip and (cell := row[others[slip]])]
            fitting = sum(self._fits(column, cell) for cell in cells)
            if slip and (needed or (column not in self.chosen and 2 * fitting > len(cells))):
                raise InputError(
                    f"{source} has a column {quote(slip)}. Did you mean '{column}'? If so, add "
                    f"{self._how(column, printable(slip))}."
                    + ("" if needed else f" If not, add {self._how(column, '')}.")
                )
            if needed:
                raise InputError(
                    f"{source} has no column '{column}'. It needs {listed(self.required)} as "
                    f"headings, within its first {MAX_LINES_ABOVE_HEADER} lines. "
                    f"Name another heading with {self._how(column, 'HEADING')}."
                )
        return places


@dataclass
class ColumnReport:
    used: dict[str, str] = field(default_factory=dict)  # by the user's heading: our column
    passed: dict[str, None] = field(default_factory=dict)
    assumed: Counter[str] = field(default_factory=Counter)  # and in how many rows
    skipped_lines: int = 0  # titles and comments

    def header(self, headings: Sequence[str], places: Sequence[Place]) -> None:
        for column, at, keys in sorted(places, key=lambda place: place.at):
            self.used[".".join([headings[at], *keys])] = column
        if len(self.passed) < _MOST_LISTED:
            read = {place.at for place in places}
            self.passed |= {h: None for at, h in enumerate(headings) if at not in read}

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
        lines = [f"Columns read from the file: {', '.join(used)}."]
        if self.passed:
            lines.append(f"Passed through, not read: {', '.join(map(quote, self.passed))}.")
        if self.assumed:
            lines.append(f"Assumed: {'; '.join(assumed)}.")
        if self.passed and self.assumed:
            lines.append("To have another column read, add --column NAME=HEADING.")
        if self.skipped_lines:
            lines.append(f"Left out: {counted(self.skipped_lines, 'line')} of titles or comments.")
        return [printable(line) for line in lines]
