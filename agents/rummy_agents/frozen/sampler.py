"""A quick belief, from an observation alone: each unseen card has odds of being in each hand.

Hands are not random by the middle of a deal. Each opponent gets the cards it is known to hold,
then unseen ones, more often those near what it took and less often those near what it threw or
passed over. Some of its draws from the closed deck are then played again, keeping what helps.
"""

import numpy as np

from rummy_agents.frozen.expert import look, new_workspace
from rummy_agents.values.card_sets import FACE_VALUES, NEIGHBOURS
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD
from rummy_env.jit import compiled, kernel
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    Struct,
    Table,
    joker_cards,
    load_hand,
    local_record,
    lowest_card,
    random_below,
    shuffle_cards,
    slot,
    solve_distance,
)
from rummy_env.rules import MAX_SEATS

NEAR_TAKEN, NEAR_THROWN, NEAR_PASSED = 1.5, 0.7, 0.85  # odds, for each such neighbour
REPLAYED_SHARE, MOST_REPLAYED = 0.7, 6  # of closed draws; the odds above explain the rest
FINE = 128  # the resolution of a weighted draw


class Belief(Struct):
    """What the determinizations of one observation share, and their working memory."""

    odds: Array = slot(np.float64, MAX_SEATS, CARD_KINDS)
    draws: Array = slot(np.int64, MAX_SEATS)
    pool: Array = slot(np.int8, CARD_KINDS)
    counts: Array = slot(np.int8, CARD_KINDS)


new_belief = local_record(Belief.dtype)


@compiled
def _draw_weighted(table: Table, hand: Array, odds: Array, pool: Array) -> None:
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
def _stack_closed_deck(table: Table, cards: Array, pool: Array) -> None:
    shuffle_cards(table, cards, table.closed_deck)
    for position in range(table.public.closed_size):
        pool[table.closed_deck[position]] -= 1


@compiled
def _deal_hand(seen: Observation, place: int, size: int, table: Table, belief: Belief) -> None:
    hand = table.hands[(table.public.to_move + place) % seen.players]
    for card in range(CARD_KINDS):
        hand[card] = seen.known[place, card]
        size -= seen.known[place, card]
    for _ in range(size):
        _draw_weighted(table, hand, belief.odds[place], belief.pool)


@compiled
def weigh_cards(seen: Observation, belief: Belief) -> None:
    for seat in range(1, seen.players):
        belief.draws[seat] = seen.turns[seat]
        for card in range(CARD_KINDS):
            belief.draws[seat] -= seen.took[seat, card]
            odds = 1.0
            for other in NEIGHBOURS[card]:
                if other != NO_CARD and not seen.jokers[other] and not seen.jokers[card]:
                    odds *= NEAR_TAKEN if seen.known[seat, other] else 1.0
                    odds *= NEAR_THROWN if seen.threw[seat, other] else 1.0
                    odds *= NEAR_PASSED if seen.passed[seat, other] else 1.0
            belief.odds[seat, card] = odds


@compiled
def _put_back_worst(hand: Array, known: Array, wild_rank: int, pool: Array, solver: Solver) -> None:
    """Discard as `mindist` would, from among the cards that the seat is not known to hold."""
    load_hand(solver, hand, NO_CARD, wild_rank)
    unknown = 0
    for card in range(CARD_KINDS):
        unknown |= int(hand[card] > known[card]) << card
    cards = solve_distance(solver, unknown & ~joker_cards(wild_rank) or unknown)[1]
    worst = lowest_card(cards)
    while cards:
        card = lowest_card(cards)
        worst = card if FACE_VALUES[card] > FACE_VALUES[worst] else worst
        cards &= cards - 1
    hand[worst] -= 1
    pool[worst] += 1


@compiled
def deal_hidden(seen: Observation, table: Table, belief: Belief, solver: Solver) -> None:
    """Deal the closed deck and the hands in play, where `seen` is of the table's seat to move."""
    pool = belief.pool
    for card in range(CARD_KINDS):
        pool[card], belief.counts[card] = seen.unseen[card], seen.reshuffled[card]
    if seen.reshuffles:
        _stack_closed_deck(table, belief.counts, pool)
    for place in range(1, seen.players):
        if seen.status[place] == Status.PLAYING:
            _deal_hand(seen, place, HAND_SIZE, table, belief)
            hand = table.hands[(table.public.to_move + place) % seen.players]
            replayed = min(round(REPLAYED_SHARE * belief.draws[place]), MOST_REPLAYED)
            for _ in range(0 if seen.reshuffles or not seen.closed_size else replayed):
                _draw_weighted(table, hand, belief.odds[place], pool)
                _put_back_worst(hand, seen.known[place], seen.wild_rank, pool, solver)
    if not seen.reshuffles:
        _stack_closed_deck(table, pool, pool)


@kernel
def weigh_hands(tables: Array) -> None:
    """Deal the hidden cards of these tables again. The hands that left play get what remains."""
    work, belief = new_workspace(), new_belief()
    for table in tables:
        seen = look(table, work)
        weigh_cards(seen, belief)
        deal_hidden(seen, table, belief, work.solver)
        for place in range(1, seen.players):
            if seen.status[place] != Status.PLAYING:
                size = table.hands[(table.public.to_move + place) % seen.players].sum()
                _deal_hand(seen, place, size, table, belief)
