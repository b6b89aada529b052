"""A position as its seat estimates it, from the observation and the belief network alone."""

import math

import numpy as np

from rummy_agents.values.belief_features import (
    ANY_COPY,
    CARD_FEATURES,
    FAR,
    NEARLY_READY,
    OUT,
    PURE,
    READY,
    SCORE,
    SHARE,
    SPARE,
    seats_playing,
    table_size,
)
from rummy_agents.values.card_sets import (
    AROUND,
    PADDED,
    cards_in,
    in_runs,
    run_ways,
    set_ways,
    weight_of,
)
from rummy_agents.values.hand_features import CardProbabilities
from rummy_agents.values.rule_features import HOUSE_RULE_FEATURES, write_house_rules, write_rules
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.lowlevel import (
    RULE_SET,
    Array,
    Observation,
    RuleSet,
    Solver,
    Struct,
    as_observation,
    joker_cards,
    load_hand,
    loser_pays,
    lowest_card,
    new_solver,
    points_after,
    read_rules,
    slot,
    solve_distance,
    solve_points,
)

V1_TABLE_FEATURES = 32
TABLE_FEATURES = V1_TABLE_FEATURES + HOUSE_RULE_FEATURES
FEED_FEATURES = CARD_FEATURES + 16 + TABLE_FEATURES
STAKE = 8  # the table's column with what a declaration would win now, in hundreds
TAKEABLE = CARD_FEATURES  # a feed's column that is 0 where the rules forbid taking the card


class BeliefState(Struct):
    probs: CardProbabilities = slot(CardProbabilities)
    table: Array = slot(np.float32, TABLE_FEATURES)
    summary: Array = slot(np.float32, 3)  # of the seat's own hand
    held_next: Array = slot(np.float32, PADDED)  # the probability that the next seat holds a card
    stake: float = slot(np.float32)
    hand: Array = slot(np.int8, CARD_KINDS)
    unseen: Array = slot(np.int8, CARD_KINDS)
    known: int = slot(np.int64)
    refused: int = slot(np.int64)
    next_row: int = slot(np.int64)  # in the beliefs
    wild_rank: int = slot(np.int8)
    taken_card: int = slot(np.int8)
    rules: RuleSet = slot(RULE_SET)


@compiled
def _write_draws(seen: Observation, rows: Array, by_card: Array, draw: Array) -> None:
    total = 0.0
    for card in range(CARD_KINDS):
        free = 1.0
        for seat in range(1, seen.players):
            free -= by_card[rows[seat], card, SHARE] if rows[seat] >= 0 else 0.0
        copies = seen.unseen[card] * max(free, 0.02)
        draw[card] = seen.reshuffled[card] if seen.reshuffles else copies
        total += draw[card]
    for card in range(CARD_KINDS):
        draw[card] /= max(total, 1e-6)


@compiled
def _write_table(seen: Observation, rows: Array, by_hand: Array, state: BeliefState) -> None:
    out, pot, stake = state.table, 0.0, 0.0
    for seat in range(1, seen.players):
        pot += seen.penalties[seat]
        if seen.status[seat] == Status.PLAYING:
            hand = by_hand[rows[seat]]
            if state.rules.flat_loss:
                stake += loser_pays(state.rules, 0, seen.turns[seat], True)
            else:
                stake += min(max(40 * hand[SCORE], seen.min_points), seen.max_points)
            out[9] += 3 * hand[READY]
            out[10] += 1.5 * hand[NEARLY_READY]
            out[11] += hand[PURE]
            out[12] += seen.turns[seat] == 0
            out[13] += 2 * (hand[FAR] - 0.7)
    state.stake = pot + stake
    write_rules(state.rules, seats_playing(seen), out)
    write_house_rules(state.rules, out[V1_TABLE_FEATURES:])
    out[STAKE], out[14] = state.stake / 100, pot / 50
    # These read the same before the draw and after it.
    turn = seen.turns[0] + (seen.phase == 0)
    closed = seen.closed_size + (seen.phase != 0 and seen.taken_card == NO_CARD)
    out[15], out[16], out[17] = turn == 1, turn == 2, math.sqrt(min(turn, 30)) - 2
    out[18], out[19] = closed / 20 - 1, seen.reshuffles > 0
    out[20] = 10 * weight_of(state.probs.wild, state.probs.draw) - 1


@compiled
def _write_neighbour(seen: Observation, seat: int, hand: Array, out: Array) -> None:
    out[0], out[1], out[2] = 3 * hand[READY], 2 * hand[NEARLY_READY], 4 * hand[FAR] - 3
    out[3], out[4] = 2 * hand[SCORE] - 2, seen.turns[seat] == 0


@compiled
def _summarise(seen: Observation, solver: Solver, out: Array) -> None:
    cards = load_hand(solver, seen.hand, NO_CARD if seen.phase else PRINTED_JOKER, seen.wild_rank)
    distance, best = solve_distance(solver, cards if seen.phase else 1 << PRINTED_JOKER)
    card = lowest_card(best)
    solve_points(solver, 1 << card, seen.two_sequences)
    out[0], out[1] = distance / 2 - 1.5, min(points_after(solver, card), 80) / 25 - 1.5
    out[2] = in_runs(cards & ~(1 << PRINTED_JOKER)) != 0


@kernel
def write_belief_states(
    observations: Array, pairs: Array, by_hand: Array, by_card: Array, version: int, states: Array
) -> None:
    """Into zeroed `states`, for seats that are to move and have an opponent."""
    solver = new_solver()
    for index in range(len(observations)):
        seen, rows, state = as_observation(observations[index], 0), pairs[index], states[index]
        after = before = 0
        for seat in range(1, seen.players):
            if seen.status[seat] == Status.PLAYING:
                after, before = after or seat, seat
        probs = state.probs
        probs.wild, state.known = joker_cards(seen.wild_rank), cards_in(seen.known[0], 0)
        state.wild_rank, state.taken_card = seen.wild_rank, seen.taken_card
        state.refused = cards_in(seen.threw[0], 0) | cards_in(seen.passed[0], 0)
        read_rules(seen, state.rules)
        state.next_row = rows[after]
        _write_draws(seen, rows, by_card, probs.draw)
        for card in range(CARD_KINDS):
            state.hand[card], state.unseen[card] = seen.hand[card], seen.unseen[card]
            may_hold = seen.unseen[card] + seen.known[before, card] > 0
            probs.offer[card] = by_card[rows[before], card, SPARE] * may_hold
            probs.danger[card] = by_card[rows[after], card, OUT]
            hidden = by_card[rows[after], card, ANY_COPY] * (seen.unseen[card] > 0)
            state.held_next[card] = 1.0 if seen.known[after, card] else hidden
        _write_table(seen, rows, by_hand, state)
        state.table[21] = (table_size(seen, version) - 2) / 2
        _write_neighbour(seen, after, by_hand[rows[after]], state.table[22:])
        _write_neighbour(seen, before, by_hand[rows[before]], state.table[27:])
        _summarise(seen, solver, state.summary)


@compiled
def _write_feed(state: BeliefState, card: int, out: Array) -> None:
    held, danger, around = state.held_next, state.probs.danger, AROUND[card]
    out[0] = state.rules.take_open_joker or not state.probs.wild >> card & 1
    out[1], out[2] = 2 * held[card], 5 * danger[card] - 1
    out[3], out[4] = 3 * run_ways(card, held), 3 * set_ways(card, held)
    out[5] = 2 * max(held[around[1]], held[around[2]])
    out[6] = 2 * min(held[around[1]], held[around[2]])
    out[7] = held[around[0]] + held[around[3]]
    out[8] = held[around[4]] + held[around[5]] + held[around[6]]
    out[9] = 2 * (danger[around[1]] + danger[around[2]])
    out[10] = 3 * weight_of(state.probs.wild, held) / 5
    offer = state.probs.offer
    out[11] = 3 * (offer[around[1]] + offer[around[2]])
    out[12] = 3 * (offer[around[4]] + offer[around[5]] + offer[around[6]])
    for column in range(3):
        out[13 + column] = state.summary[column]
    for column in range(len(out) - 16):
        out[16 + column] = state.table[column]


@kernel
def write_feeds(states: Array, evidence: Array, wanted: Array, rows: Array, places: Array) -> int:
    """A row for each `wanted` card of each state, and its place among all their cards."""
    row = 0
    for index in range(len(states)):
        state = states[index]
        for card in range(CARD_KINDS):
            if wanted[index, card]:
                for column in range(CARD_FEATURES):
                    rows[row, column] = evidence[state.next_row, card, column]
                _write_feed(state, card, rows[row, CARD_FEATURES:])
                places[row] = index * CARD_KINDS + card
                row += 1
    return row
