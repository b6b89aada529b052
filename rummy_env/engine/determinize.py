"""Determinization: deals anew, uniformly, all that a seat cannot see. No true card is left.

Cards that players were seen to take stay with them. After a reshuffle the closed deck is drawn from
the cards shuffled in, and the others of those go to the seats that have drawn since. With two decks
that last step is approximate, because a discard does not show which twin it was.
"""

import numpy as np

from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.engine import state
from rummy_env.engine.events import eliminated_seats, seat_after
from rummy_env.engine.legality import legal_actions
from rummy_env.engine.rng import random_below, seed_deal, shuffle, shuffle_cards
from rummy_env.engine.state import DREW, MAX_CARDS, TOOK, Table
from rummy_env.jit import Array, Struct, compiled, kernel, local_record, slot
from rummy_env.rules import MAX_SEATS
from rummy_env.solver.melds import new_solver


class Unplaced(Struct):
    """Working memory for one table."""

    pool: Array = slot(np.int8, CARD_KINDS)  # unseen cards not placed yet
    counts: Array = slot(np.int8, CARD_KINDS)
    cards: Array = slot(np.int8, MAX_CARDS)
    missing: Array = slot(np.int64, MAX_SEATS)  # unknown cards in each hand
    draws: Array = slot(np.int64, MAX_SEATS)  # from the closed deck since the last reshuffle


new_unplaced = local_record(Unplaced.dtype)


@compiled
def _forget_draws(table: Table, viewer: int, unplaced: Unplaced) -> None:
    """Blank what the others drew, and count from the log what each of them holds."""
    public = table.public
    gone = eliminated_seats(public)
    for seat in range(public.rules.players):
        unplaced.missing[seat] = 0 if gone >> seat & 1 else HAND_SIZE
    unplaced.draws[:] = 0
    seat = int(public.first_seat)
    for index in range(table.move_count):
        move = table.moves[index]
        if move == state.RESHUFFLED:
            unplaced.draws[:] = 0
        elif DREW <= move < state.DROPPED:
            unplaced.missing[seat] += 1
            if move < TOOK and seat != viewer:
                unplaced.draws[seat] += 1
                table.moves[index] = DREW + state.UNKNOWN_CARD
        else:
            unplaced.missing[seat] -= move < DREW
        seat, gone = seat_after(int(move), seat, gone, public.rules.players)


@compiled
def _give(table: Table, seat: int, card: int, unplaced: Unplaced) -> None:
    table.hands[seat, card] += 1
    unplaced.pool[card] -= 1
    unplaced.missing[seat] -= 1


@compiled
def _deal_reshuffled(table: Table, viewer: int, unplaced: Unplaced) -> int:
    """Fill the closed deck from the cards shuffled into it; those who drew get the rest."""
    public = table.public
    for card in range(CARD_KINDS):
        left = public.reshuffled[card] - table.drawn[viewer, card]
        unplaced.counts[card] = min(unplaced.pool[card], left)
    candidates = shuffle_cards(table, unplaced.counts, table.closed_deck)
    for position in range(public.closed_size):
        unplaced.pool[table.closed_deck[position]] -= 1
    for position in range(public.closed_size, candidates):
        room = 0
        for seat in range(public.rules.players):
            room += min(unplaced.draws[seat], unplaced.missing[seat])
        pick = random_below(table, max(room, 1))
        for seat in range(public.rules.players if room else 0):
            pick -= min(unplaced.draws[seat], unplaced.missing[seat])
            if pick < 0:
                _give(table, seat, table.closed_deck[position], unplaced)
                unplaced.draws[seat] -= 1
                break
    return public.closed_size


@compiled
def _deal_hidden(table: Table, viewer: int, unplaced: Unplaced) -> None:
    public = table.public
    _forget_draws(table, viewer, unplaced)
    unplaced.missing[viewer] = 0
    for card in range(CARD_KINDS):
        seen = table.hands[viewer, card] - public.known[viewer, card]
        unplaced.pool[card] = public.unplaced[card] - seen
        for seat in range(public.rules.players):
            if seat != viewer:
                table.hands[seat, card] = public.known[seat, card]
                table.drawn[seat, card] = 0
                unplaced.missing[seat] -= public.known[seat, card]
    filled = _deal_reshuffled(table, viewer, unplaced) if public.reshuffles else 0
    left = shuffle_cards(table, unplaced.pool, unplaced.cards)
    for seat in range(public.rules.players):
        for _ in range(unplaced.missing[seat]):
            left -= 1
            _give(table, seat, unplaced.cards[left], unplaced)
    for position in range(filled, MAX_CARDS):
        table.closed_deck[position] = unplaced.cards[position] if position < left else 0


def determinize(tables: Array, seed: int | np.uint64, viewers: Array | None) -> None:
    """Deal anew what each table's viewer cannot see or, with no viewers, only its closed deck.

    The new cards are a function of what the viewer knows, the seed and the table's place.
    """
    tables["seed"], tables["deal_id"] = seed, np.arange(len(tables))
    if viewers is None:
        _shuffle_closed_decks(tables)
    else:
        _determinize(tables, viewers.astype(np.int64))


@kernel
def _shuffle_closed_decks(tables: Array) -> None:
    for table in tables:
        seed_deal(table)
        shuffle(table, table.closed_deck, table.public.closed_size)


@kernel
def _determinize(tables: Array, viewers: Array) -> None:
    solver, unplaced = new_solver(), new_unplaced()
    for index in range(len(tables)):
        table = tables[index]
        seed_deal(table)
        _deal_hidden(table, viewers[index], unplaced)
        table.legal = legal_actions(table.public, table.hands[table.public.to_move], solver)
