"""A log's rows, and the deal that they make once it is checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rummy_env.cards import NO_CARD
from rummy_env.engine.standing import Standing, still_in
from rummy_env.engine.state import CHIP, Ending, Status
from rummy_env.errors import InputError
from rummy_env.rules import Rules

LEAVING = ("drop", "forfeit")
DECLARING = ("declare", "wrong_declaration")
PLAYS = ("draw", "take", "discard", "skip", *LEAVING, *DECLARING)
OPENING = ("deal", "cut", "open")
EVENTS = (*OPENING, *PLAYS, "reshuffle", "show", "score")


class Entry(NamedTuple):
    """One row. Its cards are in the groups that the log gives, with NO_CARD for an unknown one."""

    row: int
    deal: str
    player: str
    event: str
    groups: Sequence[Sequence[int]] = ()
    score: float | None = None
    by_server: bool = False  # the log says that the server made this move
    drop: str | None = None  # "first_drop" or "middle_drop", if the log says which
    helped: bool = False  # a tutor advised on this move

    @property
    def cards(self) -> list[int]:
        return [card for group in self.groups for card in group]


class Refusal(InputError):
    """A row that cannot have happened."""

    def __init__(
        self, row: int, reason: str, is_unfinished: bool = False, is_unordered: bool = False
    ) -> None:
        super().__init__(f"Row {row}: {reason}")
        self.row, self.reason = row, reason
        self.is_unfinished, self.is_unordered = is_unfinished, is_unordered


class Move(NamedTuple):
    row: int
    seat: int
    kind: str  # one of PLAYS, or a "reshuffle" that comes before the engine's own
    card: int = NO_CARD
    by_server: bool = False  # after a timeout
    helped: bool = False


class SeatResult(NamedTuple):
    """How a deal ended for a seat. None is unknown."""

    status: Status
    turns: int
    won: bool
    hand: tuple[int, ...]  # the cards that are known
    groups: tuple[tuple[int, ...], ...]  # as the player showed them
    ours: int | None  # the points that it pays by the rules
    logged: float | None
    row: int  # of the logged score

    @property
    def points(self) -> int | None:
        """What it really paid, so the log's word comes before ours."""
        return 0 if self.won else self.ours if self.logged is None else round(abs(self.logged))


@dataclass(frozen=True)
class LoggedDeal:
    """A deal that can have happened. Cards that follow from later rows are filled in."""

    game: str
    label: str  # its name in the `deal` column
    rules: Rules
    standing: Standing | None
    names: tuple[str, ...]
    hands: tuple[tuple[int, ...], ...]  # as dealt, without the unknown cards
    cut_card: int
    first_open: int
    first_seat: int
    moves: tuple[Move, ...]
    ending: Ending
    results: tuple[SeatResult, ...]
    # These two go by the rows alone: whether a card can be inferred depends on how the deal went.
    hand_given: tuple[bool, ...]
    is_complete: bool  # every hand and every draw is given

    @property
    def seats(self) -> list[int]:
        """Those that were dealt in."""
        return [seat for seat, end in enumerate(self.results) if end.status != Status.ELIMINATED]

    def missed_turns(self, seat: int) -> int:
        own = (move for move in self.moves if move.seat == seat)
        return sum(m.kind == "skip" or (m.by_server and m.kind == "discard") for m in own)

    @property
    def payoffs(self) -> list[float | None]:
        points, winners = [end.points for end in self.results], sum(e.won for e in self.results)
        pot = None if None in points else sum(filter(None, points)) / max(winners, 1)
        return [
            pot if end.won else None if paid is None else float(-paid)
            for end, paid in zip(self.results, points, strict=True)
        ]

    @property
    def scores_after(self) -> tuple[float, ...] | None:
        """The totals that it leads to, in a match in which they are known."""
        points = [end.points for end in self.results]
        if self.standing is None or None in points:
            return None
        # A score beyond what the rules allow is reported as a mismatch, and must not end the match.
        changes = paid = [float(min(each or 0, self.rules.largest_penalty)) for each in points]
        if not self.rules.pool_limit:
            share = sum(paid) / max(sum(end.won for end in self.results), 1)
            changes = [share if e.won else -n for e, n in zip(self.results, paid, strict=True)]
        pairs = zip(self.standing.scores, changes, strict=True)
        return tuple(round((score + change) * CHIP) / CHIP for score, change in pairs)

    @property
    def match_winners(self) -> list[int] | None:
        """None unless this deal is known to have ended a match."""
        if self.standing is None or (scores := self.scores_after) is None:
            return None
        played = (self.standing.deals_played or 0) + 1
        left, is_over = still_in(self.seats, scores, played, self.rules)
        return left if is_over else None
