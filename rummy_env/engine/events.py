"""The moves of a deal: as the engine logs them, and as people read them."""

import sys
from typing import Any, NamedTuple

from rummy_env.cards import CARD_KINDS, CARD_NAMES, DECLARE, DRAW_CLOSED, DROP, FORFEIT, TAKE_OPEN
from rummy_env.engine import state
from rummy_env.jit import compiled
from rummy_env.rules import MAX_SEATS


class Event(NamedTuple):
    """One move. `card` is None where there is none, and for a draw that the reader did not see.

    `kind` is "draw", "take", "discard", "drop", "declare", "wrong_declaration", "forfeit" or
    "reshuffle". A reshuffle carries the seat whose turn it opens.
    """

    seat: int
    kind: str
    card: int | None = None


_WITH_CARD = {"discard": state.DISCARDED, "draw": state.DREW, "take": state.TOOK}
CODES: dict[tuple[str, int | None], int] = {
    **{
        (kind, card): code + card for kind, code in _WITH_CARD.items() for card in range(CARD_KINDS)
    },
    ("draw", None): state.DREW + state.UNKNOWN_CARD,
    ("drop", None): state.DROPPED,
    ("declare", None): state.DECLARED_RIGHT,
    ("wrong_declaration", None): state.DECLARED_WRONG,
    ("forfeit", None): state.WAS_FORFEITED,
    ("reshuffle", None): state.RESHUFFLED,
}
KINDS = tuple(dict.fromkeys(kind for kind, _ in CODES))
_MOVES = {code: move for move, code in CODES.items()}
# By a move's code and its seat, as two bytes that are read as one number.
EVENTS = {
    int.from_bytes([code, seat], sys.byteorder): Event(seat, *move)
    for code, move in _MOVES.items()
    for seat in range(MAX_SEATS)
}
# The action behind each kind of move, but for a discard, whose action is its card.
ACTIONS = {
    "draw": DRAW_CLOSED,
    "take": TAKE_OPEN,
    "drop": DROP,
    "declare": DECLARE,
    "wrong_declaration": DECLARE,
    "forfeit": FORFEIT,
}


def event_line(event: Event) -> str:
    """A move in short, as in `1 discard KS`."""
    card = "" if event.card is None else f" {CARD_NAMES[event.card]}"
    return f"{event.seat} {event.kind}{card}"


@compiled
def action_of(code: int) -> int:
    """The action behind a logged move, other than a reshuffle."""
    if code < state.DROPPED:
        return int(code) if code < state.DREW else DRAW_CLOSED if code < state.TOOK else TAKE_OPEN
    return DROP if code == state.DROPPED else FORFEIT if code == state.WAS_FORFEITED else DECLARE


@compiled
def eliminated_seats(public: state.Public) -> int:
    """A bit for each seat that was not dealt in, for `seat_after` to start from."""
    gone = 0
    for seat in range(public.rules.players):
        gone |= int(public.status[seat] == state.ELIMINATED) << seat
    return gone


@compiled
def seat_after(code: int, seat: int, gone: int, players: int) -> tuple[int, int]:
    """The log names no seats. Who moves after this move, and a bit for each seat that has left."""
    if state.DREW <= code < state.DROPPED or code in (state.RESHUFFLED, state.DECLARED_RIGHT):
        return seat, gone
    gone |= int(code >= state.DROPPED) << seat
    seat = (seat + 1) % players
    while gone >> seat & 1:
        seat = (seat + 1) % players
    return seat, gone


def read_events(table: Any) -> tuple[Event, ...]:
    """Decode a table's log, with every drawn card shown."""
    status = table["public"]["status"].tolist()
    absent = (state.EMPTY, state.ELIMINATED)
    gone = sum(1 << seat for seat in range(MAX_SEATS) if status[seat] in absent)
    seat, events = int(table["public"]["first_seat"]), []
    for code in table["moves"][: table["move_count"]].tolist():
        events.append(Event(seat, *_MOVES[code]))
        seat, gone = seat_after(code, seat, gone, MAX_SEATS)
    return tuple(events)
