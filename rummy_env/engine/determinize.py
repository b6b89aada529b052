"""Deals anew all that one seat cannot see, leaving no trace of the true cards."""

import numpy as np

from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.engine import state
from rummy_env.engine.chance import below, lay_out, seed_deal, shuffle
from rummy_env.engine.state import DREW, ELIMINATED, MAX_CARDS, TOOK, Table
from rummy_env.engine.turn import legal_actions
from rummy_env.jit import Array, Struct, compiled, kernel, local_record, slot
from rummy_env.rules import MAX_SEATS
from rummy_env.solver.melds import new_solver


class Guess(Struct):
    """Working memory for one table."""

    pool: Array = slot(np.int8, CARD_KINDS)  # unseen cards not placed yet
    counts: Array = slot(np.int8, CARD_KINDS)
    cards: Array = slot(np.int8, MAX_CARDS)
    missing: Array = slot(np.int64, MAX_SEATS)  # unknown cards in each hand
    draws: Array = slot(np.int64, MAX_SEATS)  # from the closed deck since the last reshuffle


new_guess = local_record(Guess.dtype)


@compiled
def _forget_draws(table: Table, viewer: int, guess: Guess) -> None:
    """Blank what the others drew, and count from the log what each of them holds."""
    public = table.public
    gone = 0
    for seat in range(public.rules.players):
        gone |= int(public.status[seat] == ELIMINATED) << seat
        guess.missing[seat] = 0 if gone >> seat & 1 else HAND_SIZE
    guess.draws[:] = 0
    seat = public.first_seat
    for index in range(table.move_count):
        move = table.moves[index]
        if move == state.RESHUFFLED:
            guess.draws[:] = 0
        elif DREW <= move < state.DROPPED:
            guess.missing[seat] += 1
            if move < TOOK and seat != viewer:
                guess.draws[seat] += 1
                table.moves[index] = DREW + state.UNKNOWN_CARD
        else:
            guess.missing[seat] -= move < DREW
            gone |= int(move >= state.DROPPED) << seat
            seat = (seat + 1) % public.rules.players
            while gone >> seat & 1:
                seat = (seat + 1) % public.rules.players


@compiled
def _give(table: Table, seat: int, card: int, guess: Guess) -> None:
    table.hands[seat, card] += 1
    guess.pool[card] -= 1
    guess.missing[seat] -= 1


@compiled
def _deal_reshuffled(table: Table, viewer: int, guess: Guess) -> int:
    """Fill the closed deck from the cards shuffled into it; those who drew get the rest."""
    public = table.public
    for card in range(CARD_KINDS):
        left = public.reshuffled[card] - table.drawn[viewer, card]
        guess.counts[card] = min(guess.pool[card], left)
    candidates = lay_out(guess.counts, table.closed_deck)
    shuffle(table, table.closed_deck, candidates)
    for position in range(public.closed_size):
        guess.pool[table.closed_deck[position]] -= 1
    for position in range(public.closed_size, candidates):
        room = 0
        for seat in range(public.rules.players):
            room += min(guess.draws[seat], guess.missing[seat])
        pick = below(table, max(room, 1))
        for seat in range(public.rules.players if room else 0):
            pick -= min(guess.draws[seat], guess.missing[seat])
            if pick < 0:
                _give(table, seat, table.closed_deck[position], guess)
                guess.draws[seat] -= 1
                break
    return public.closed_size


@compiled
def _deal_hidden(table: Table, viewer: int, guess: Guess) -> None:
    public = table.public
    _forget_draws(table, viewer, guess)
    guess.missing[viewer] = 0
    for card in range(CARD_KINDS):
        seen = table.hands[viewer, card] - public.known[viewer, card]
        guess.pool[card] = public.unplaced[card] - seen
        for seat in range(public.rules.players):
            if seat != viewer:
                table.hands[seat, card] = public.known[seat, card]
                table.drawn[seat, card] = 0
                guess.missing[seat] -= public.known[seat, card]
    filled = _deal_reshuffled(table, viewer, guess) if public.reshuffles else 0
    left = lay_out(guess.pool, guess.cards)
    shuffle(table, guess.cards, left)
    for seat in range(public.rules.players):
        for _ in range(guess.missing[seat]):
            left -= 1
            _give(table, seat, guess.cards[left], guess)
    for position in range(filled, MAX_CARDS):
        table.closed_deck[position] = guess.cards[position] if position < left else 0


@kernel
def determinize(tables: Array, viewers: Array) -> None:
    """The new cards are a function of what each viewer knows, the seed and the deal id."""
    solver, guess = new_solver(), new_guess()
    for index in range(len(tables)):
        table = tables[index]
        seed_deal(table)
        _deal_hidden(table, viewers[index], guess)
        table.legal = legal_actions(table.public, table.hands[table.public.to_move], solver)
