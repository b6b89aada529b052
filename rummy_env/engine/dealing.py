"""Shuffling and dealing."""

from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD
from rummy_env.engine.chance import random_below, seed_deal, shuffle_cards
from rummy_env.engine.legality import allowed_actions
from rummy_env.engine.public_moves import count_cards, next_seat, open_deal, players_in, take_seats
from rummy_env.engine.state import PLAYING, Table
from rummy_env.engine.status import NO_SEAT
from rummy_env.jit import Array, compiled
from rummy_env.rules import MAX_SEATS

# A script lists cards in the order that they leave the deck, with NO_CARD where chance decides:
# the cut card, the open card, 13 cards for each seat that is in, then the closed deck.
CUT, OPEN, FIRST_HAND = 0, 1, 2


@compiled
def _stack_deck(table: Table, script: Array) -> int:
    """Shuffle the unscripted cards around the scripted ones. Returns the number of cards."""
    deck, counts = table.closed_deck, table.public.unplaced
    count_cards(table.public.rules, counts)
    scripted = 0
    for position in range(len(script)):
        if script[position] != NO_CARD:
            counts[script[position]] -= 1
            scripted += 1
    free = shuffle_cards(table, counts, deck)
    size = free + scripted
    for position in range(len(script)):
        card = script[position]
        if card == NO_CARD:
            free -= 1
            card = deck[free]
        deck[size - 1 - position] = card
    return size


@compiled
def deal(table: Table, script: Array, first_seat: int) -> None:
    """Start a deal at the table's standing. The toss picks who starts if `first_seat` is -1."""
    public = table.public
    seed_deal(table)
    take_seats(public)
    toss = random_below(table, players_in(public))
    if first_seat == NO_SEAT:
        first_seat = next_seat(public, public.rules.players - 1)
        for _ in range(toss):
            first_seat = next_seat(public, first_seat)
    top = _stack_deck(table, script) - 1
    open_deal(public, table.closed_deck[top - CUT], table.closed_deck[top - OPEN], first_seat)
    top -= FIRST_HAND
    for seat in range(MAX_SEATS):
        for card in range(CARD_KINDS):
            table.hands[seat, card] = table.drawn[seat, card] = 0
        table.points[seat] = table.won[seat] = 0
        if public.status[seat] == PLAYING:
            for _ in range(HAND_SIZE):
                table.hands[seat, table.closed_deck[top]] += 1
                top -= 1
    table.finish_card = NO_CARD
    table.move_count = 0
    table.legal = allowed_actions(public)
