"""The hidden side of each move: what it does to the hands and the closed deck."""

from rummy_env.cards import DECLARE, DRAW_CLOSED, DROP, PRINTED_JOKER, TAKE_OPEN
from rummy_env.engine import state
from rummy_env.engine.legality import legal_actions, load_discards, open_card
from rummy_env.engine.public_moves import needs_reshuffle, note_move, note_reshuffle
from rummy_env.engine.rng import shuffle_cards
from rummy_env.engine.scoring import score_deal
from rummy_env.engine.state import NO_SEAT, OVER, Table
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
def _declare(table: Table, solver: Solver) -> int:
    """Lay down the finish card, if one leaves a valid hand. Returns the move to log."""
    hand = table.hands[table.public.to_move]
    choices = finish_cards(solver, load_discards(table.public, hand, solver))
    if not choices:
        return state.DECLARED_WRONG
    table.finish_card = CARD_OF[lowest(choices)]
    hand[table.finish_card] -= 1
    return state.DECLARED_RIGHT


@compiled
def log_reshuffle(table: Table) -> None:
    """All of a reshuffle but the order of the new closed deck."""
    note_reshuffle(table.public)
    for seat in range(MAX_SEATS):
        table.drawn[seat][:] = 0
    log_move(table, state.RESHUFFLED)


@compiled
def play(table: Table, action: int, solver: Solver) -> None:
    """Play a legal action, or FORFEIT, for the seat to move."""
    public = table.public
    seat = public.to_move
    if action <= PRINTED_JOKER:
        table.hands[seat, action] -= 1
        move = state.DISCARDED + action
    elif action == DRAW_CLOSED:
        card = table.closed_deck[public.closed_size - 1]
        table.hands[seat, card] += 1
        table.drawn[seat, card] += 1
        move = state.DREW + card
    elif action == TAKE_OPEN:
        table.hands[seat, open_card(public)] += 1
        move = state.TOOK + open_card(public)
    elif action == DECLARE:
        move = _declare(table, solver)
    else:
        move = state.DROPPED if action == DROP else state.WAS_FORFEITED
    log_move(table, move)
    note_move(public, move)
    if needs_reshuffle(public):
        log_reshuffle(table)
        shuffle_cards(table, public.reshuffled, table.closed_deck)
    if public.phase == OVER:
        score_deal(table, seat if public.ending == state.DECLARED else NO_SEAT, solver)
    table.legal = legal_actions(public, table.hands[public.to_move], solver)
