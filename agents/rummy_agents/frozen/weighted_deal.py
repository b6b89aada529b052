"""Deals unseen cards to the opponents, each card with its own odds of being in each hand."""

import numpy as np

from rummy_env.cards import CARD_KINDS
from rummy_env.jit import compiled
from rummy_env.lowlevel import (
    Array,
    Observation,
    Struct,
    Table,
    local_record,
    random_below,
    shuffle_cards,
    slot,
)
from rummy_env.rules import MAX_SEATS

FINE = 128  # the resolution of a weighted draw


class Belief(Struct):
    """What the determinizations of one observation share, and their working memory."""

    odds: Array = slot(np.float64, MAX_SEATS, CARD_KINDS)
    draws: Array = slot(np.int64, MAX_SEATS)
    pool: Array = slot(np.int8, CARD_KINDS)
    counts: Array = slot(np.int8, CARD_KINDS)


new_belief = local_record(Belief.dtype)


@compiled
def draw_weighted(table: Table, hand: Array, odds: Array, pool: Array) -> None:
    weight = 0.0
    for card in range(CARD_KINDS):
        weight += pool[card] * odds[card]
    left = weight * (random_below(table, FINE) * FINE + random_below(table, FINE) + 0.5) / FINE**2
    for card in range(CARD_KINDS):
        left -= pool[card] * odds[card]
        if left < 0:
            pool[card] -= 1
            hand[card] += 1
            return


@compiled
def stack_closed_deck(table: Table, cards: Array, pool: Array) -> None:
    shuffle_cards(table, cards, table.closed_deck)
    for position in range(table.public.closed_size):
        pool[table.closed_deck[position]] -= 1


@compiled
def deal_hand(seen: Observation, place: int, size: int, table: Table, belief: Belief) -> None:
    hand = table.hands[(table.public.to_move + place) % seen.players]
    for card in range(CARD_KINDS):
        hand[card] = seen.known[place, card]
        size -= seen.known[place, card]
    for _ in range(size):
        draw_weighted(table, hand, belief.odds[place], belief.pool)
