"""Replays the public moves of a deal in which cards may be unknown: a view's, or a real game's.

That also checks them. In a real game, players may miss a turn or leave out of turn. So a logged
game is not a `Record`: it has no seed, and some of its moves are not actions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rummy_env.cards import CARD_KINDS, CARD_NAMES, FORFEIT, HAND_SIZE, NO_CARD, TAKE_OPEN
from rummy_env.engine import state
from rummy_env.engine.events import CODES, Event, action_of
from rummy_env.engine.hidden_moves import log_move, log_reshuffle
from rummy_env.engine.legality import allowed_actions, legal_actions, open_card, why_illegal
from rummy_env.engine.public_moves import (
    end_turn,
    needs_reshuffle,
    note_ending,
    note_exit,
    note_move,
    open_deal,
    players_in,
    take_seats,
)
from rummy_env.engine.standing import Standing, write_sheet
from rummy_env.engine.state import DREW, DROPPED, OVER, TOOK, Public, Table, rule_set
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

SKIPPED = state.RESHUFFLED + 1  # a table's own log never holds it
END = -1  # the code after a deal's last move
Seen = tuple[int, int, int, int, int, int]


@compiled
def _move_fault(public: Public, seat: int, code: int) -> int:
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


@compiled
def _is_exit(code: int) -> bool:
    return code in (DROPPED, state.WAS_FORFEITED)


@compiled
def _play(table: Table, seat: int, code: int) -> None:
    """The public side of a move that has no fault."""
    public = table.public
    if code == SKIPPED:
        end_turn(public)
    elif _is_exit(code) and seat != public.to_move:
        note_exit(public, seat, code)
        if players_in(public) == 1:
            note_ending(public, state.LAST_PLAYER)
    elif code != state.RESHUFFLED:
        log_move(table, code)
        note_move(public, code)
    if code == state.RESHUFFLED or needs_reshuffle(public):
        log_reshuffle(table)


def opened(openings: Sequence[tuple[Rules, Standing | None, int, int, int]]) -> Array:
    """Tables without hands, from rules, standing, cut card, open card and first seat."""
    tables = np.zeros(len(openings), Table.dtype)
    public, (rules, standings, *cards) = tables["public"], zip(*openings, strict=True)
    public["rules"] = list(map(rule_set, rules))
    public["cut_card"], public["first_open"], public["first_seat"] = cards
    for row, standing in enumerate(standings):
        if standing is not None:
            write_sheet(public["sheet"][row : row + 1], standing)
    _open_tables(tables)
    return tables


@kernel
def _open_tables(tables: Array) -> None:
    for table in tables:
        rewind(table)
        table.finish_card = NO_CARD


@compiled
def _offer_actions(table: Table, seat: int, solver: Solver) -> bool:
    """Returns whether the seat's hand is whole. Only then, and on its turn, has it any actions."""
    public, hand = table.public, table.hands[seat]
    is_mover = seat == public.to_move
    is_whole: bool = hand.sum() == HAND_SIZE + (is_mover and public.phase == state.DISCARD)
    table.legal = legal_actions(public, hand, solver) if is_mover and is_whole else 0
    return is_whole


@kernel
def _replay(tables: Array, viewer: int, seats: Array, codes: Array) -> tuple[int, int]:
    """Returns the first event that cannot have happened, with its fault."""
    table, just_reshuffled = tables[0], False
    for index in range(len(codes)):
        code, reshuffles = codes[index], table.public.reshuffles
        if code != state.RESHUFFLED or not just_reshuffled:  # a user's log may leave these out
            fault = _move_fault(table.public, seats[index], code)
            if fault:
                return index, fault
            if DREW <= code < DREW + CARD_KINDS:
                table.drawn[viewer, code - DREW] += 1
            _play(table, seats[index], code)
        just_reshuffled = table.public.reshuffles != reshuffles
    _offer_actions(table, viewer, new_solver())
    return -1, FINE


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
    tables = opened([(rules, standing, *opening)])
    tables["opening"] = tables["public"]["sheet"]
    if tables["opening"]["eliminated"][0, opening[2]]:
        raise InputError(f"Seat {opening[2]} is out of the match, and cannot be first.")
    seats = np.array([event.seat for event in events], np.int64)
    codes = np.array([CODES[event.kind, event.card] for event in events], np.int64)
    tables["hands"][0, seat] = np.bincount(np.array(hand, int), minlength=CARD_KINDS)
    index, fault = _replay(tables, seat, seats, codes)
    if fault:
        cause = FAULTS[fault] or why_not(tables[0]["public"], int(codes[index]))
        raise InputError(f"{_describe(events, index)} is impossible: {cause}.")
    _check_hand(tables[0], seat, events)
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


@compiled
def _logged_fault(public: Public, seat: int, code: int) -> int:
    """A player may leave at any time, and a real table lets anyone declare wrongly."""
    if code == state.RESHUFFLED:
        return FINE
    if _is_exit(code) and public.phase != OVER:
        is_forbidden = state.drop_price(public.rules, public.turns[seat]) == state.FORBIDDEN
        if public.status[seat] != state.PLAYING:
            return OUT_OF_TURN
        return ILLEGAL if code == DROPPED and is_forbidden else FINE
    fault = _move_fault(public, seat, DREW if code == SKIPPED else code)
    return FINE if fault == MASKED else fault


@kernel
def try_move(tables: Array, seat: int, code: int) -> Seen:
    """Play it at the first table, unless it has a fault. That comes first in the answer."""
    table = tables[0]
    public = table.public
    fault = FINE if code == END else _logged_fault(public, seat, code)
    if code != END and not fault:
        _play(table, seat, code)
    mover, phase, closed = int(public.to_move), int(public.phase), int(public.closed_size)
    return fault, mover, phase, open_card(public), closed, int(public.reshuffles)


@compiled
def _stack_closed_deck(table: Table) -> None:
    """What no hand holds, by id. That is the closed deck if every hand is known."""
    public, size = table.public, 0
    for card in range(CARD_KINDS):
        left = int(public.unplaced[card])
        for seat in range(public.rules.players):
            left -= table.hands[seat, card] - public.known[seat, card]
        for _ in range(min(left, public.closed_size - size)):
            table.closed_deck[size] = card
            size += 1


@kernel
def write_positions(openings: Array, moves: Array, tables: Array, is_known: Array) -> None:
    """The table before each of some checked moves: a seat, a code and a card. END ends a deal.

    A hand holds only the cards that are known. `is_known` says that the mover's is whole.
    """
    solver, deal = new_solver(), 0
    for index in range(len(moves)):
        seat, code, card = moves[index, 0], moves[index, 1], moves[index, 2]
        table = openings[deal]
        hand = table.hands[seat]
        is_known[index] = _offer_actions(table, seat, solver)
        _stack_closed_deck(table)
        tables[index] = table
        if code == END:
            deal += 1
            continue
        if card != NO_CARD and DREW <= code < DROPPED:
            hand[card] += 1
            table.drawn[seat, card] += code < TOOK
        elif card != NO_CARD and code != state.DECLARED_WRONG:
            hand[card] = max(hand[card] - 1, 0)
        _play(table, seat, code)
