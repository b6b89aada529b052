"""Shuffling and dealing, at random or by a script that fixes some of the cards."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD
from rummy_env.checks import by_seat, known_keys, whole_number
from rummy_env.engine.legality import allowed_actions
from rummy_env.engine.public_moves import count_cards, next_seat, open_deal, players_in, take_seats
from rummy_env.engine.rng import random_below, seed_deal, shuffle_cards
from rummy_env.engine.standing import Standing
from rummy_env.engine.state import CHIP, MAX_DEAL_ID, NO_SEAT, PLAYING, Outcome, Table
from rummy_env.errors import InputError
from rummy_env.jit import Array, compiled
from rummy_env.rules import MAX_SEATS, Rules
from rummy_env.text.typed_cards import as_card, as_cards, check_copies

# A script lists cards in the order that they leave the deck, with NO_CARD for a random card:
# the cut card, the open card, 13 cards for each seat that is in, then the closed deck.
CUT, OPEN, FIRST_HAND = 0, 1, 2
NO_SCRIPT = np.zeros(0, np.int8), NO_SEAT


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


@compiled
def continue_match(table: Table, outcome: Outcome) -> None:
    """Enter a finished deal on the score sheet, and deal the next."""
    public = table.public
    public.sheet.deals_played += 1
    for seat in range(MAX_SEATS):
        public.sheet.scores[seat] = round(outcome.score[seat] * CHIP)
        public.sheet.eliminated[seat] = outcome.eliminated[seat]
    first_seat = (public.first_seat + 1) % public.rules.players
    while public.sheet.eliminated[first_seat]:
        first_seat = (first_seat + 1) % public.rules.players
    deal(table, table.closed_deck[:0], first_seat)


@compiled
def next_episode(table: Table, stride: int) -> None:
    table.deal_id = (table.deal_id + stride) & MAX_DEAL_ID
    table.public.sheet = table.opening
    deal(table, table.closed_deck[:0], NO_SEAT)


def read_script(
    deal: Mapping[str, Any], rules: Rules, standing: Standing | None
) -> tuple[Array, int]:
    """Check a scripted deal. Returns the script that `deal` takes, and the first seat."""
    if not isinstance(deal, Mapping):
        raise InputError(f"A scripted deal must be a mapping, not {deal!r:.60}.")
    known_keys("key in a scripted deal", deal, ("hands", "cut", "open", "closed", "first"))
    given = {key: value for key, value in deal.items() if value is not None}
    out = standing.eliminated if standing and standing.eliminated else [False] * rules.players

    script = [as_card(given[key]) if key in given else NO_CARD for key in ("cut", "open")]
    hands = by_seat("The deal's hands", given.get("hands", []))
    if len(hands) > rules.players:
        raise InputError(f"The deal has {len(hands)} hands for {rules.players} players.")
    for seat, listed in zip_longest(range(rules.players), hands):
        hand = [] if listed is None else as_cards(listed)
        if len(hand) > HAND_SIZE:
            raise InputError(f"Seat {seat}'s hand has {len(hand)} cards; a hand has {HAND_SIZE}.")
        if hand and out[seat]:
            raise InputError(f"Seat {seat} is out of the match, and cannot be dealt a hand.")
        script += [] if out[seat] else hand + [NO_CARD] * (HAND_SIZE - len(hand))
    closed = as_cards(given.get("closed", []))
    room = rules.closed_deck_size(list(out).count(False))
    if len(closed) > room:
        raise InputError(f"The closed deck holds {room} cards, but the deal lists {len(closed)}.")
    script += closed
    check_copies([card for card in script if card != NO_CARD], rules)

    first = NO_SEAT
    if "first" in given:
        first = whole_number("The deal's first seat", given["first"], 0, rules.players - 1)
        if out[first]:
            raise InputError(f"Seat {first} is out of the match, and cannot be first.")
    return np.array(script, np.int8), first
