"""`Snapshot`: the whole truth about a table, for rendering and analysis. No agent gets one."""

from dataclasses import dataclass
from typing import Any

from rummy_env.engine.events import Event
from rummy_env.engine.standing import Standing
from rummy_env.engine.status import DealResult, Ending, Phase, Status
from rummy_env.rules import Rules


@dataclass(frozen=True)
class Snapshot:
    """Fields that `View` has too mean the same here."""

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
