"""The one place that hides cards.

A seat knows the public state, its own hand and its own draws. Its observation, its view and its
picture are each made from those alone, and its history takes every card through `card_seen_in`.
"""

from collections.abc import Iterable
from dataclasses import replace

from rummy_env.cards import NO_CARD
from rummy_env.engine.events import Event, eliminated_seats, seat_after
from rummy_env.engine.state import DREW, DROPPED, NO_SEAT, TOOK, UNKNOWN_CARD, Ending, Status, Table
from rummy_env.jit import Array, atomic_kernel, compiled, lean_kernel
from rummy_env.jit.lists import END, put, put_bits, put_counted, put_list
from rummy_env.jit.simd import write_actions
from rummy_env.observation.encode import as_observation, encode
from rummy_env.observation.hints import write_hints
from rummy_env.observation.snapshot import Snapshot
from rummy_env.solver.melds import Solver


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


@atomic_kernel
def write_known(tables: Array, row: int, seat: int, buffer: bytearray) -> int:
    """Write the lists that `make_view` reads, and return their size."""
    table = tables[row]
    public, players = table.public, table.public.rules.players
    buffer[0], buffer[1], buffer[2] = public.cut_card, public.wild_rank, public.first_open
    buffer[3], buffer[4], buffer[5] = public.first_seat, public.closed_size, public.phase
    buffer[6], buffer[7] = public.to_move + 1, public.taken_card + 1  # either may be -1
    at = put_counted(buffer, put(buffer, 8, END), table.hands[seat])
    at = put_list(buffer, at, public.open_deck, public.open_size)
    at = put_list(buffer, at, public.status, players)
    at = put_list(buffer, at, public.turns, players)
    at = put_bits(buffer, at, table.legal if seat == public.to_move else 0)
    mover, gone = int(public.first_seat), eliminated_seats(public)
    for index in range(table.move_count):  # two bytes each: see `EVENTS`
        code = int(table.moves[index])
        is_hidden = code < DROPPED and card_seen_in(code, mover, seat) == NO_CARD
        at = put(buffer, put(buffer, at, DREW + UNKNOWN_CARD if is_hidden else code), mover)
        mover, gone = seat_after(code, mover, gone, players)
    return put(buffer, at, END)


def is_laid_down(snapshot: Snapshot, seat: int) -> bool:
    """Hands are shown to be scored. Those that left play, and the last player's, never are."""
    is_scored = snapshot.result is not None and snapshot.result.ending != Ending.LAST_PLAYER
    return is_scored and snapshot.status[seat] == Status.PLAYING


def seen_by(snapshot: Snapshot, viewer: int | None) -> Snapshot:
    """What a picture for `viewer` is drawn from: each card that it cannot see is NO_CARD."""
    if viewer is None:
        return snapshot
    hands = tuple(
        hand if seat == viewer or is_laid_down(snapshot, seat) else (NO_CARD,) * len(hand)
        for seat, hand in enumerate(snapshot.hands)
    )
    closed, events = (NO_CARD,) * len(snapshot.closed_deck), hide_draws(snapshot.events, viewer)
    return replace(snapshot, hands=hands, closed_deck=closed, events=events)


@compiled
def _write_history(table: Table, viewer: int, kinds: Array, seats: Array, cards: Array) -> None:
    players, gone = table.public.rules.players, eliminated_seats(table.public)
    start = len(kinds) - table.move_count  # below 0 once the oldest moves no longer fit
    for place in range(start):
        kinds[place], seats[place], cards[place] = 0, NO_SEAT, NO_CARD
    mover = int(table.public.first_seat)
    for index in range(table.move_count):
        code, place = int(table.moves[index]), start + index
        if place >= 0:
            kinds[place] = 1 + code // DREW + (code - DROPPED if code > DROPPED else 0)
            seats[place] = (mover - viewer) % players
            cards[place] = card_seen_in(code, mover, viewer)
        mover, gone = seat_after(code, mover, gone, players)


@lean_kernel
def write_histories(
    tables: Array, rows: Array, viewers: Array, length: int, observations: Array
) -> None:
    """End each observation with the deal's last moves, in order, as its viewer saw them.

    A viewer of -1 is seat 0, as in a step. The block's last item is its length, which tells a
    history from any other array of that width. In a determinization, the other seats' past draws
    have no card even for themselves.
    """
    for index in range(len(rows)):
        block = observations[index, observations.shape[1] - 3 * length - 1 :]
        kinds, seats, cards = block[:length], block[length : 2 * length], block[2 * length : -1]
        _write_history(tables[rows[index]], max(viewers[index], 0), kinds, seats, cards)
        block[-1] = length
