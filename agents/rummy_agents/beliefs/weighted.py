"""Builds a table that fits an observation, with likely cards in the hidden places.

Hands are not random by the middle of a deal. Each opponent gets the cards it is known to hold,
then unseen ones, more often those near what it took and less often those near what it threw or
passed over. Some of its draws from the closed deck are then played again, keeping what helps.
"""

import numpy as np

from rummy_agents.players.neighbours import NEIGHBOURS
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD
from rummy_env.engine.chance import below, lay_out, shuffle
from rummy_env.engine.state import CHIP, MAX_CARDS, PLAYING, UNFINISHED, Table
from rummy_env.engine.state import ELIMINATED as OUT_OF_MATCH
from rummy_env.lowlevel import Array, Struct, compiled, local_record, slot
from rummy_env.observation.encode import Observation, copy_rules
from rummy_env.rules import MAX_SEATS
from rummy_env.solver.bitboards import CARD_OF, POINTS_OF, lowest
from rummy_env.solver.distance import solve_distance
from rummy_env.solver.melds import Solver, load_hand

NEAR_TAKEN, NEAR_THROWN, NEAR_PASSED = 1.5, 0.7, 0.85  # odds, for each such neighbour
REPLAYED_SHARE, MOST_REPLAYED = 0.7, 6  # of closed draws; the odds above explain the rest
FINE = 128  # the resolution of a weighted draw


class Guess(Struct):
    """What the guesses for one observation share, and their working memory."""

    odds: Array = slot(np.float64, MAX_SEATS, CARD_KINDS)
    draws: Array = slot(np.int64, MAX_SEATS)
    pool: Array = slot(np.int8, CARD_KINDS)
    counts: Array = slot(np.int8, CARD_KINDS)


new_guess = local_record(Guess.dtype)


@compiled
def _read_open_deck(seen: Observation, table: Table) -> None:
    deck, size = table.public.open_deck, seen.open_size
    deck[:] = CARD_KINDS - 1  # what no depth names is a third or fourth printed joker
    for card in range(CARD_KINDS):
        for depth in (seen.open_depth[card], seen.twin_depth[card]):
            if 0 < depth <= size:
                deck[size - depth] = card


@compiled
def read_table(seen: Observation, table: Table) -> None:
    """Fill a zeroed table with what the observer knows. The observer becomes seat 0."""
    public = table.public
    copy_rules(seen, public.rules)
    _read_open_deck(seen, table)
    public.phase, public.ending, public.to_move = seen.phase, UNFINISHED, 0
    public.first_seat, public.first_open_remains = seen.first_seat, seen.first_open_remains
    public.cut_card, public.wild_rank = seen.cut_card, seen.wild_rank
    public.taken_card, public.reshuffles = seen.taken_card, seen.reshuffles
    public.open_size, public.closed_size = seen.open_size, seen.closed_size
    public.sheet.deals_played = seen.deals_played
    for card in range(CARD_KINDS):
        table.hands[0, card] = seen.hand[card]
        public.unplaced[card] = seen.unseen[card] + seen.hand[card] - seen.known[0, card]
        public.reshuffled[card] = seen.reshuffled[card]
    for seat in range(seen.players):
        public.status[seat], public.turns[seat] = seen.status[seat], seen.turns[seat]
        public.penalties[seat] = seen.penalties[seat]
        public.sheet.scores[seat] = seen.scores[seat] * CHIP + seen.score_sixtieths[seat]
        public.sheet.eliminated[seat] = seen.status[seat] == OUT_OF_MATCH
        for card in range(CARD_KINDS):
            public.took[seat, card] = seen.took[seat, card]
            public.threw[seat, card] = seen.threw[seat, card]
            public.passed[seat, card] = seen.passed[seat, card]
            public.known[seat, card] = seen.known[seat, card]


@compiled
def weigh_cards(seen: Observation, guess: Guess) -> None:
    for seat in range(1, seen.players):
        guess.draws[seat] = seen.turns[seat]
        for card in range(CARD_KINDS):
            guess.draws[seat] -= seen.took[seat, card]
            odds = 1.0
            for other in NEIGHBOURS[card]:
                if other != NO_CARD and not seen.jokers[other] and not seen.jokers[card]:
                    odds *= NEAR_TAKEN if seen.known[seat, other] else 1.0
                    odds *= NEAR_THROWN if seen.threw[seat, other] else 1.0
                    odds *= NEAR_PASSED if seen.passed[seat, other] else 1.0
            guess.odds[seat, card] = odds


@compiled
def _draw(table: Table, seat: int, guess: Guess) -> None:
    weight = 0.0
    for card in range(CARD_KINDS):
        weight += guess.pool[card] * guess.odds[seat, card]
    left = weight * (below(table, FINE) * FINE + below(table, FINE) + 0.5) / FINE**2
    for card in range(CARD_KINDS):
        left -= guess.pool[card] * guess.odds[seat, card]
        if left < 0:
            guess.pool[card] -= 1
            table.hands[seat, card] += 1
            return


@compiled
def _put_back_worst(table: Table, seat: int, guess: Guess, solver: Solver) -> None:
    hand = table.hands[seat]
    load_hand(solver, hand, NO_CARD, table.public.wild_rank)
    unknown, cards = 0, solver.once
    while cards:
        bit = lowest(cards)
        cards &= cards - 1
        unknown |= int(hand[CARD_OF[bit]] > table.public.known[seat, CARD_OF[bit]]) << bit
    solve_distance(solver, unknown & ~solver.jokers or unknown)
    worst, cards = lowest(solver.best_discards), solver.best_discards
    while cards:
        worst = lowest(cards) if POINTS_OF[lowest(cards)] > POINTS_OF[worst] else worst
        cards &= cards - 1
    hand[CARD_OF[worst]] -= 1
    guess.pool[CARD_OF[worst]] += 1


@compiled
def _stack_closed_deck(table: Table, cards: Array, guess: Guess) -> None:
    shuffle(table, table.closed_deck, lay_out(cards, table.closed_deck))
    for position in range(min(table.public.closed_size, MAX_CARDS)):
        guess.pool[table.closed_deck[position]] -= 1


@compiled
def guess_hidden(seen: Observation, table: Table, guess: Guess, solver: Solver) -> None:
    """Deal the hidden cards of a table from `read_table`, with the table's own generator."""
    for card in range(CARD_KINDS):
        guess.pool[card], guess.counts[card] = seen.unseen[card], seen.reshuffled[card]
    if seen.reshuffles:
        _stack_closed_deck(table, guess.counts, guess)
    for seat in range(1, seen.players):
        if seen.status[seat] != PLAYING:
            continue  # a hand that has left play is whatever remains
        missing = HAND_SIZE
        for card in range(CARD_KINDS):
            table.hands[seat, card] = seen.known[seat, card]
            missing -= seen.known[seat, card]
        for _ in range(missing):
            _draw(table, seat, guess)
        replayed = min(round(REPLAYED_SHARE * guess.draws[seat]), MOST_REPLAYED)
        for _ in range(0 if seen.reshuffles or not seen.closed_size else replayed):
            _draw(table, seat, guess)
            _put_back_worst(table, seat, guess, solver)
    if not seen.reshuffles:
        _stack_closed_deck(table, guess.pool, guess)
