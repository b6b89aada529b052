"""Plays the moves of a real game, in which cards may be unknown and players may miss a turn.

So a logged game is not a `Record`: it has no seed, and some of its moves are not actions.
"""

from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD
from rummy_env.engine import state
from rummy_env.engine.hidden_moves import log_move
from rummy_env.engine.legality import legal_actions, open_card
from rummy_env.engine.public_moves import (
    end_turn,
    needs_reshuffle,
    note_ending,
    note_reshuffle,
    open_deal,
    players_in,
    take_seats,
)
from rummy_env.engine.replay import FINE, ILLEGAL, MASKED, OUT_OF_TURN, move_fault, note_move
from rummy_env.engine.state import (
    DREW,
    DROPPED,
    FORBIDDEN,
    OVER,
    PLAYING,
    TOOK,
    Public,
    Table,
    drop_price,
    largest_penalty,
)
from rummy_env.jit import Array, compiled, kernel
from rummy_env.rules import MAX_SEATS
from rummy_env.solver.melds import new_solver

SKIPPED = state.RESHUFFLED + 1  # a table's own log never holds it
END = -1  # the code after a deal's last move
Seen = tuple[int, int, int, int, int, int]


@compiled
def _is_exit(code: int) -> bool:
    return code in (DROPPED, state.WAS_FORFEITED)


@compiled
def _fault(public: Public, seat: int, code: int) -> int:
    """A player may leave at any time, and a real table lets anyone declare wrongly."""
    if code == state.RESHUFFLED:
        return FINE
    if _is_exit(code) and public.phase != OVER:
        is_forbidden = drop_price(public.rules, public.turns[seat]) == FORBIDDEN
        if public.status[seat] != PLAYING:
            return OUT_OF_TURN
        return ILLEGAL if code == DROPPED and is_forbidden else FINE
    fault = move_fault(public, seat, DREW if code == SKIPPED else code)
    return FINE if fault == MASKED else fault


@compiled
def _leave_out_of_turn(public: Public, seat: int, code: int) -> None:
    turns = public.turns[seat]
    if code == DROPPED:
        public.status[seat] = state.MIDDLE_DROP if turns else state.FIRST_DROP
        public.penalties[seat] = drop_price(public.rules, turns)
    else:
        public.status[seat], public.penalties[seat] = state.FORFEITED, largest_penalty(public.rules)
    if players_in(public) == 1:
        note_ending(public, state.LAST_PLAYER)


@compiled
def _play(table: Table, seat: int, code: int) -> None:
    """The public side of a move that `_fault` allows."""
    public = table.public
    if code == SKIPPED:
        end_turn(public)
    elif _is_exit(code) and seat != public.to_move:
        _leave_out_of_turn(public, seat, code)
    elif code != state.RESHUFFLED:
        log_move(table, code)
        note_move(public, code)
    if code == state.RESHUFFLED or needs_reshuffle(public):
        note_reshuffle(public)
        log_move(table, state.RESHUFFLED)
        for other in range(MAX_SEATS):
            table.drawn[other][:] = 0


@kernel
def open_tables(tables: Array) -> None:
    """From the rules, the sheet, the two cards turned up and the first seat."""
    for table in tables:
        public = table.public
        take_seats(public)
        open_deal(public, public.cut_card, public.first_open, public.first_seat)
        table.finish_card = NO_CARD


@kernel
def try_move(tables: Array, seat: int, code: int) -> Seen:
    """Play it at the first table, unless it has a fault. That comes first in the answer."""
    table = tables[0]
    public = table.public
    fault = FINE if code == END else _fault(public, seat, code)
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
        public, hand = table.public, table.hands[seat]
        has_drawn = seat == public.to_move and public.phase == state.DISCARD
        is_known[index] = hand.sum() == HAND_SIZE + has_drawn
        is_mover = is_known[index] and seat == public.to_move
        table.legal = legal_actions(public, hand, solver) if is_mover else 0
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
