"""From what one seat knows back to a table: replay the public moves, and check the hand."""

from collections.abc import Sequence

import numpy as np

from rummy_env.cards import CARD_KINDS, CARD_NAMES, HAND_SIZE, NO_CARD
from rummy_env.engine import state
from rummy_env.engine.events import CODES, Event
from rummy_env.engine.public_moves import (
    can_take_open,
    drop_price,
    needs_reshuffle,
    note_discard,
    note_draw,
    note_drop,
    note_ending,
    note_exit,
    note_forfeit,
    note_reshuffle,
    note_take,
    open_card,
    open_deal,
    take_seats,
)
from rummy_env.engine.standing import Standing, write_sheet
from rummy_env.engine.state import DRAW, DREW, OVER, TOOK, Public, Table
from rummy_env.engine.turn import legal_actions, log_move
from rummy_env.errors import InputError
from rummy_env.jit import Array, compiled, kernel
from rummy_env.rules import Rules
from rummy_env.solver.melds import new_solver

FAULTS = (
    "",
    "the deal is already over",
    "it is another seat's turn",
    "it comes at the wrong point of the turn",
    "that is not the open card, or it may not be taken",
    "that card was just taken from the open deck",
    "the seat cannot hold that card",
    "the rules forbid it",
)
FINE, TOO_LATE, OUT_OF_TURN, WRONG_PHASE, NOT_OPEN, JUST_TAKEN, NOT_HELD, FORBIDDEN = range(8)


@compiled
def _discard_fault(public: Public, card: int) -> int:
    if card == public.taken_card:
        return JUST_TAKEN
    known = public.known[public.to_move]
    if known[card] == 0 and (public.unplaced[card] <= 0 or known.sum() > HAND_SIZE):
        return NOT_HELD
    return FINE


@compiled
def _fault(public: Public, seat: int, code: int) -> int:
    if public.phase == OVER:
        return TOO_LATE
    if seat != public.to_move:
        return OUT_OF_TURN
    if code == state.WAS_FORFEITED:
        return FINE
    if code == state.RESHUFFLED or (DREW <= code <= state.DROPPED) != (public.phase == DRAW):
        return WRONG_PHASE
    if code < DREW:
        return _discard_fault(public, code)
    if TOOK <= code < state.DROPPED:
        return FINE if can_take_open(public) and code - TOOK == open_card(public) else NOT_OPEN
    if code == state.DROPPED and drop_price(public, seat) == state.FORBIDDEN:
        return FORBIDDEN
    if code == state.DECLARED_WRONG and public.rules.mask_wrong_declarations:
        return FORBIDDEN
    return FINE


@compiled
def note_move(public: Public, code: int) -> None:
    if code < DREW:
        note_discard(public, code)
    elif code < TOOK:
        note_draw(public)
    elif code < state.DROPPED:
        note_take(public)
    elif code == state.DROPPED:
        note_drop(public)
    elif code == state.DECLARED_RIGHT:
        note_ending(public, state.DECLARED)
    elif code == state.DECLARED_WRONG:
        note_exit(public, state.WRONG_DECLARATION, public.rules.wrong_declaration)
    else:
        note_forfeit(public)


@kernel
def _replay(
    tables: Array, viewer: int, opening: tuple[int, int, int], seats: Array, codes: Array
) -> tuple[int, int]:
    """Returns the first event that cannot have happened, with its fault."""
    table = tables[0]
    public = table.public
    take_seats(public)
    open_deal(public, opening[0], opening[1], opening[2])
    table.finish_card = NO_CARD
    just_reshuffled = False
    for index in range(len(codes)):
        code = codes[index]
        if code == state.RESHUFFLED and just_reshuffled:  # a user's log may leave these out
            just_reshuffled = False
            continue
        fault = _fault(public, seats[index], code)
        if fault:
            return index, fault
        if DREW <= code < DREW + CARD_KINDS:
            table.drawn[viewer, code - DREW] += 1
        log_move(table, code)
        note_move(public, code)
        just_reshuffled = needs_reshuffle(public)
        if just_reshuffled:
            note_reshuffle(public)
            table.drawn[viewer][:] = 0
            log_move(table, state.RESHUFFLED)
    return -1, FINE


@kernel
def _offer_actions(tables: Array, viewer: int) -> None:
    table = tables[0]
    if table.public.to_move == viewer:
        table.legal = legal_actions(table.public, table.hands[viewer], new_solver())


def rebuild(
    rules: Rules,
    standing: Standing | None,
    seat: int,
    hand: Sequence[int],
    opening: tuple[int, int, int],
    events: Sequence[Event],
) -> Array:
    """One table with all that `seat` knows filled in, if the position can arise.

    `opening` is the cut card, the first open card and the first seat. All ids must be checked.
    """
    tables = np.zeros(1, Table.dtype)
    tables["public"]["rules"] = state.rule_set(rules)
    write_sheet(tables["opening"], standing)
    tables["public"]["sheet"] = tables["opening"]
    if tables["opening"]["eliminated"][0, opening[2]]:
        raise InputError(f"Seat {opening[2]} is out of the match, and cannot be first.")
    seats = np.array([event.seat for event in events], np.int64)
    codes = np.array([CODES[event.kind, event.card] for event in events], np.int64)
    index, fault = _replay(tables, seat, opening, seats, codes)
    if fault:
        raise InputError(f"{_describe(events, index)} is impossible: {FAULTS[fault]}.")
    tables["hands"][0, seat] = np.bincount(np.array(hand, int), minlength=CARD_KINDS)
    _check_hand(tables[0], seat, events)
    _offer_actions(tables, seat)
    return tables


def _describe(events: Sequence[Event], index: int) -> str:
    seat, kind, card = events[index]
    name = "" if card is None else f" {CARD_NAMES[card]}"
    return f"Event {index + 1} (seat {seat}: {kind}{name})"


def _check_hand(table: np.void, seat: int, events: Sequence[Event]) -> None:
    public, hand = table["public"], table["hands"][seat]
    own = [index for index, event in enumerate(events) if event.seat == seat]
    kinds = [events[index].kind for index in own]
    size = 0 if public["status"][seat] == state.ELIMINATED else HAND_SIZE
    size += int(public["turns"][seat]) - kinds.count("discard") - kinds.count("declare")
    if hand.sum() != size:
        raise InputError(f"The hand has {hand.sum()} cards, where these events leave {size}.")
    unseen = public["unplaced"] + public["known"][seat] - hand
    if unseen.min() < 0:
        raise InputError(
            f"{CARD_NAMES[unseen.argmin()]} appears more often than the decks hold it, "
            "counting the hand, the cut card, the open deck and what others took."
            + " For a game with two decks, set decks=2."
            * int(public["rules"]["decks"] == 1)
        )
    if "declare" in kinds:  # the finish card lies face down, so the hand cannot be traced back
        return
    held = hand.tolist()
    for index in reversed(own):
        _, kind, card = events[index]
        if card is not None:
            held[card] += 1 if kind == "discard" else -1
            if held[card] < 0:
                raise InputError(f"{_describe(events, index)}: neither discarded nor in the hand.")
    left = np.minimum(public["reshuffled"] - table["drawn"][seat], unseen)
    if public["reshuffles"] and (left.min() < 0 or left.sum() < public["closed_size"]):
        raise InputError("The draws since the last reshuffle do not fit the cards shuffled in.")
