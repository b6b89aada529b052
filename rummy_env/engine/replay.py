"""Replays the public moves of a deal, which also checks a position that a user gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rummy_env.actions import FORFEIT, TAKE_OPEN
from rummy_env.cards import CARD_KINDS, CARD_NAMES, HAND_SIZE, NO_CARD
from rummy_env.engine import state
from rummy_env.engine.events import CODES, Event, action_of
from rummy_env.engine.hidden_moves import log_move
from rummy_env.engine.legality import allowed_actions, legal_actions, open_card, why_illegal
from rummy_env.engine.public_moves import (
    needs_reshuffle,
    note_discard,
    note_draw,
    note_drop,
    note_ending,
    note_exit,
    note_forfeit,
    note_reshuffle,
    note_take,
    open_deal,
    take_seats,
)
from rummy_env.engine.standing import Standing, write_sheet
from rummy_env.engine.state import DREW, OVER, TOOK, Public, Table, rule_set
from rummy_env.errors import InputError
from rummy_env.jit import Array, compiled, kernel
from rummy_env.rules import Rules
from rummy_env.solver.melds import Solver, new_solver

FAULTS = (
    "",
    "",  # the rules allow it for no hand, and `why_illegal` has the words
    "the deal is already over",
    "it is another seat's turn",
    "the closed deck is not empty",
    "that is not the open card",
    "the seat cannot hold that card",
    "the rules forbid it",
)
FINE, ILLEGAL, TOO_LATE, OUT_OF_TURN, NO_RESHUFFLE, NOT_OPEN, NOT_HELD, MASKED = range(len(FAULTS))


@compiled
def move_fault(public: Public, seat: int, code: int) -> int:
    if public.phase == OVER:
        return TOO_LATE
    if seat != public.to_move:
        return OUT_OF_TURN
    if code == state.RESHUFFLED:
        return NO_RESHUFFLE
    action, known = action_of(code), public.known[seat]
    if action != FORFEIT and not allowed_actions(public) >> action & 1:
        return ILLEGAL
    if action == TAKE_OPEN and code - TOOK != open_card(public):
        return NOT_OPEN
    if code < DREW and not known[code] and (public.unplaced[code] <= 0 or known.sum() > HAND_SIZE):
        return NOT_HELD
    is_masked = code == state.DECLARED_WRONG and public.rules.mask_wrong_declarations
    return MASKED if is_masked else FINE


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


@compiled
def rewind(table: Table) -> None:
    """Take the public state back to the deal. The hands and the log stay, for replaying."""
    public = table.public
    take_seats(public)
    open_deal(public, public.cut_card, public.first_open, public.first_seat)
    table.move_count = 0


@compiled
def next_action(table: Table) -> int:
    """The action that was played next at a rewound table."""
    return action_of(table.moves[table.move_count])


@compiled
def replay_move(table: Table) -> None:
    """Play the public side of `next_action`, up to the first reshuffle."""
    note_move(table.public, table.moves[table.move_count])
    table.move_count += 1


@compiled
def suppose_hand(table: Table, hand: Array, solver: Solver) -> None:
    """Give the seat to move this hand, and the legal actions that go with it."""
    for card in range(CARD_KINDS):
        table.hands[table.public.to_move, card] = hand[card]
    table.legal = legal_actions(table.public, hand, solver)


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
        fault = move_fault(public, seats[index], code)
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
    tables["public"]["rules"] = rule_set(rules)
    write_sheet(tables["opening"], standing)
    tables["public"]["sheet"] = tables["opening"]
    if tables["opening"]["eliminated"][0, opening[2]]:
        raise InputError(f"Seat {opening[2]} is out of the match, and cannot be first.")
    seats = np.array([event.seat for event in events], np.int64)
    codes = np.array([CODES[event.kind, event.card] for event in events], np.int64)
    index, fault = _replay(tables, seat, opening, seats, codes)
    if fault:
        cause = FAULTS[fault] or why_not(tables[0]["public"], int(codes[index]))
        raise InputError(f"{_describe(events, index)} is impossible: {cause}.")
    tables["hands"][0, seat] = np.bincount(np.array(hand, int), minlength=CARD_KINDS)
    _check_hand(tables[0], seat, events)
    _offer_actions(tables, seat)
    return tables


def why_not(public: Any, code: int) -> str:
    top = int(public["open_deck"][public["open_size"] - 1]) if public["open_size"] else None
    turns = public["turns"][public["to_move"]]
    return why_illegal(action_of(code), public["phase"], turns, top, public["taken_card"])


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
        fix = " For a game with two decks, set decks=2." if public["rules"]["decks"] == 1 else ""
        raise InputError(
            f"{CARD_NAMES[unseen.argmin()]} appears more often than the decks hold it, "
            f"counting the hand, the cut card, the open deck and what others took.{fix}"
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
