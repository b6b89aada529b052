"""The one place that hides cards.

A seat knows the public state, its own hand and its own draws. Its observation, its view and its
picture are each made from those alone, and its history takes every card through `card_seen_in`.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rummy_env.cards import NO_CARD
from rummy_env.engine.events import Event, read_events
from rummy_env.engine.state import DREW, DROPPED, TOOK, UNKNOWN_CARD, Table
from rummy_env.engine.status import Ending, Status
from rummy_env.jit import Array, compiled
from rummy_env.jit.simd import write_actions
from rummy_env.observation.encode import as_observation, encode
from rummy_env.observation.hints import write_hints
from rummy_env.solver.melds import Solver

if TYPE_CHECKING:
    from rummy_env.observation.snapshot import Snapshot


@compiled
def observe(table: Table, seat: int, hints: bool, solver: Solver, row: Array, mask: Array) -> None:
    """Write a seat's observation to `row`, with or without hints, and its mask."""
    encode(table.public, seat, table.hands[seat], table.drawn[seat], row)
    if hints:
        write_hints(as_observation(row, 0), solver, table.hint_cache)
    write_actions(mask, table.legal if seat == table.public.to_move else 0)


@compiled
def card_seen_in(code: int, mover: int, viewer: int) -> int:
    """The card of a logged move, or NO_CARD if it has none or is another seat's draw."""
    is_hidden = DREW <= code < TOOK and mover != viewer
    return NO_CARD if is_hidden or code >= DROPPED or code % DREW == UNKNOWN_CARD else code % DREW


def hide_draws(events: Iterable[Event], seat: int) -> tuple[Event, ...]:
    """The events without the cards that the other seats drew from the closed deck."""
    return tuple(
        Event(e.seat, "draw") if e.kind == "draw" and e.seat != seat else e for e in events
    )


class Known(NamedTuple):
    public: Any
    hand: Array
    events: tuple[Event, ...]
    legal: int


def known_to(table: Any, seat: int) -> Known:
    """What a view of `seat` is made from."""
    public = table["public"]
    legal = int(table["legal"]) if seat == public["to_move"] else 0
    return Known(public, table["hands"][seat], hide_draws(read_events(table), seat), legal)


def is_laid_down(snapshot: "Snapshot", seat: int) -> bool:
    """Hands are shown to be scored. Those that left play, and the last player's, never are."""
    is_scored = snapshot.result is not None and snapshot.result.ending != Ending.LAST_PLAYER
    return is_scored and snapshot.status[seat] == Status.PLAYING


def seen_by(snapshot: "Snapshot", viewer: int | None) -> "Snapshot":
    """What a picture for `viewer` is drawn from: each card that it cannot see is NO_CARD."""
    if viewer is None:
        return snapshot
    hands = tuple(
        hand if seat == viewer or is_laid_down(snapshot, seat) else (NO_CARD,) * len(hand)
        for seat, hand in enumerate(snapshot.hands)
    )
    closed, events = (NO_CARD,) * len(snapshot.closed_deck), hide_draws(snapshot.events, viewer)
    return replace(snapshot, hands=hands, closed_deck=closed, events=events)
