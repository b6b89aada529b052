"""A table in readable form: the result of its deal, and the whole truth, which no agent gets."""

from dataclasses import dataclass, fields
from typing import Any

from rummy_env.engine.events import Event
from rummy_env.engine.standing import Standing
from rummy_env.engine.state import Ending, Phase, Status
from rummy_env.rules import Rules


@dataclass(frozen=True)
class DealResult:
    """How a deal came out. All tuples but `winners` are by seat."""

    ending: Ending
    winners: tuple[int, ...]
    points: tuple[int, ...]
    payoffs: tuple[float, ...]  # the settlement, in points
    status: tuple[Status, ...]
    turns: tuple[int, ...]
    finish_card: int | None
    scores: tuple[float, ...] | None  # the standing after the deal, in a match
    match_winners: tuple[int, ...] = ()  # if the deal ended a match


@dataclass(frozen=True)
class Snapshot:
    """For rendering and analysis. Fields that `View` has too mean the same here."""

    rules: Rules
    standing: Standing | None
    hands: tuple[tuple[int, ...], ...]  # by seat, also of those who have left the deal
    closed_deck: tuple[int, ...]  # the next card first
    open_deck: tuple[int, ...]
    cut_card: int
    wild_rank: int
    first_seat: int
    to_move: int | None
    phase: Phase
    taken_card: int | None
    status: tuple[Status, ...]
    turns: tuple[int, ...]
    points: tuple[int, ...]  # scored so far in this deal
    events: tuple[Event, ...]
    finish_card: int | None
    result: DealResult | None  # once the deal is over

    @classmethod
    def from_view(cls, view: Any, **given: Any) -> "Snapshot":
        """With the fields that are not `given` taken from a seat's view of the table."""
        public = {f.name: getattr(view, f.name) for f in fields(cls) if f.name not in given}
        return cls(**public, **given)


def read_result(outcome: Any, rules: Rules) -> DealResult:
    """One of the engine's outcome records, in readable form."""

    def by_seat(name: str) -> tuple[Any, ...]:
        return tuple(outcome[name][: rules.players].tolist())

    return DealResult(
        ending=Ending(int(outcome["ending"])),
        winners=tuple(seat for seat, won in enumerate(by_seat("won")) if won),
        points=by_seat("points"),
        payoffs=by_seat("payoff"),
        status=tuple(map(Status, by_seat("status"))),
        turns=by_seat("turns"),
        finish_card=None if outcome["finish_card"] < 0 else int(outcome["finish_card"]),
        scores=by_seat("score") if rules.match else None,
        match_winners=tuple(seat for seat, won in enumerate(by_seat("match_won")) if won),
    )
