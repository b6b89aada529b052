"""The hidden side of each move: what it does to the hands and the closed deck."""

from rummy_env.actions import DRAW_CLOSED, DROP, FORFEIT, TAKE_OPEN
from rummy_env.cards import PRINTED_JOKER
from rummy_env.engine.end_of_deal import score_deal
from rummy_env.engine.legality import legal_actions, load_discards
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
)
from rummy_env.engine.rng import shuffle_cards
from rummy_env.engine.state import (
    DECLARED,
    DECLARED_RIGHT,
    DECLARED_WRONG,
    DISCARDED,
    DREW,
    DROPPED,
    OVER,
    RESHUFFLED,
    TOOK,
    WAS_FORFEITED,
    WRONG_DECLARATION,
    Table,
)
from rummy_env.engine.status import NO_SEAT
from rummy_env.jit import compiled
from rummy_env.rules import MAX_SEATS
from rummy_env.solver.bitboards import CARD_OF, lowest
from rummy_env.solver.melds import Solver
from rummy_env.solver.points import finish_cards


@compiled
def log_move(table: Table, move: int) -> None:
    table.moves[table.move_count] = move
    table.move_count += 1


@compiled
def _declare(table: Table, solver: Solver) -> None:
    public = table.public
    hand = table.hands[public.to_move]
    choices = finish_cards(solver, load_discards(public, hand, solver))
    if choices:
        table.finish_card = CARD_OF[lowest(choices)]
        hand[table.finish_card] -= 1
        log_move(table, DECLARED_RIGHT)
        note_ending(public, DECLARED)
    else:
        log_move(table, DECLARED_WRONG)
        note_exit(public, WRONG_DECLARATION, public.rules.wrong_declaration)


@compiled
def _reshuffle(table: Table) -> None:
    note_reshuffle(table.public)
    shuffle_cards(table, table.public.reshuffled, table.closed_deck)
    for seat in range(MAX_SEATS):
        table.drawn[seat][:] = 0
    log_move(table, RESHUFFLED)


@compiled
def play(table: Table, action: int, solver: Solver) -> None:
    """Play a legal action, or FORFEIT, for the seat to move."""
    public = table.public
    seat = public.to_move
    if action <= PRINTED_JOKER:
        table.hands[seat, action] -= 1
        log_move(table, DISCARDED + action)
        note_discard(public, action)
    elif action == DRAW_CLOSED:
        note_draw(public)
        card = table.closed_deck[public.closed_size]
        table.hands[seat, card] += 1
        table.drawn[seat, card] += 1
        log_move(table, DREW + card)
    elif action == TAKE_OPEN:
        note_take(public)
        table.hands[seat, public.taken_card] += 1
        log_move(table, TOOK + public.taken_card)
    elif action == DROP:
        log_move(table, DROPPED)
        note_drop(public)
    elif action == FORFEIT:
        log_move(table, WAS_FORFEITED)
        note_forfeit(public)
    else:
        _declare(table, solver)
    if needs_reshuffle(public):
        _reshuffle(table)
    if public.phase == OVER:
        score_deal(table, seat if public.ending == DECLARED else NO_SEAT, solver)
    table.legal = legal_actions(public, table.hands[public.to_move], solver)
