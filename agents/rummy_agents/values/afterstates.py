"""Afterstates: the hands of 13 cards that each discard would leave, now or after a draw.

The value of each action follows from theirs.
"""

import math
from typing import NamedTuple

import numpy as np

from rummy_agents.values.belief_features import TABLE_FEATURES, V1_TABLE_FEATURES, BeliefState
from rummy_agents.values.card_sets import ANY_CARD, SUITED, fewest_points, in_runs, members
from rummy_agents.values.hand_features import (
    HAND_FEATURES,
    PAIR_FEATURES,
    SolvedHand,
    write_hand,
    write_pair_features,
)
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.jit.simd import more_than
from rummy_env.layout import FLAT_WITHOUT_PURE
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    Struct,
    as_observation,
    card_count,
    distance_after,
    joker_cards,
    load_hand,
    local_record,
    new_solver,
    outs_after,
    points_after,
    slot,
    solve_distance,
    solve_outs,
    solve_points,
)
from rummy_env.rules import MAX_HAND_POINTS

MAX_AFTERSTATES = HAND_SIZE + 1
AFTERSTATE_FEATURES = HAND_FEATURES + TABLE_FEATURES + PAIR_FEATURES
HAND_WIDTH = {1: HAND_FEATURES + V1_TABLE_FEATURES, 2: AFTERSTATE_FEATURES}  # by version
# A value has three parts: the payoff, the probability of winning the deal, and the points lost.
PAYOFF, WIN, PENALTY, PARTS = range(4)
AT_RISK = PARTS  # after a move's parts: the points of the hand that it leaves, before the cap
# The hand network values 13 cards twice: as just left by a discard, and as about to draw.
KEPT, DRAWING = range(2)
# Which discards get a row. The fewer, the quicker.
EVERY_DISCARD, PLAUSIBLE, LIKELIEST, EXTRA_CARD = range(4)

new_solved_hand = local_record(SolvedHand.dtype)


class Query(Struct):
    """The hand of one state, with an `extra` card unless that is -1."""

    state: int = slot(np.int64)
    extra: int = slot(np.int8)
    is_taken: bool = slot(np.bool_)  # from the open deck, so it must be kept unless `throw_back`
    is_unseen: bool = slot(np.bool_)  # so far, so one copy fewer may come


class Afterstates(NamedTuple):
    """A row for each discard. Those of query `i` are `starts[i]` to `starts[i + 1]`."""

    starts: Array
    cards: Array
    hands_kept: Array
    features: Array
    estimates: Array  # (rows, KEPT or DRAWING, PARTS), without the feed
    best: Array  # by query, its best row
    values: Array  # by query, that row's value with the feed, or the declaration's


@kernel
def write_queries(observations: Array, queries: Array, held: Array) -> None:
    """Each position's own query, and which cards it holds. A joker pads 13 cards to 14."""
    for index in range(len(observations)):
        seen, query = as_observation(observations[index], 0), queries[index]
        query.state, query.is_taken, query.is_unseen = index, seen.can_take, False
        query.extra = seen.open_card if seen.can_take else NO_CARD if seen.phase else PRINTED_JOKER
        for card in range(CARD_KINDS):
            held[index, card] = seen.hand[card] > 0


@compiled
def load_held(solver: Solver, hand: Array, extra: int, wild_rank: int, held: SolvedHand) -> None:
    """Load 14 cards, and note them in `held`."""
    held.once, held.twice = load_hand(solver, hand, extra, wild_rank), more_than(hand, 1)
    if extra != NO_CARD and hand[extra]:
        held.twice |= 1 << extra
    held.jokers = 0
    for card in members(joker_cards(wild_rank)):
        held.jokers += hand[card] + (card == extra)


@compiled
def discard(solver: Solver, card: int, wild: int, held: SolvedHand) -> None:
    """Take `card` out of the 14 that are `held`, once the solver has its outs and points."""
    held.once &= ~(1 << card & ~held.twice)
    held.twice &= ~(1 << card)
    held.known, held.refused = held.known & ~(1 << card), held.refused | 1 << card
    held.jokers -= wild >> card & 1
    held.distance, held.points = distance_after(solver, card), points_after(solver, card)
    held.outs = outs_after(solver, card) if held.distance else ANY_CARD


@compiled
def _banned(state: BeliefState, query: Query) -> int:
    if state.rules.throw_back:
        return NO_CARD
    return int(query.extra if query.is_taken else state.taken_card)


@compiled
def _plausible(solver: Solver, cards: int, wild: int) -> int:
    """Those that leave the lowest distance, and those that give one up to save points."""
    best = 1 << 20
    for card in members(cards):
        best = min(best, distance_after(solver, card) << 8 | points_after(solver, card))
    found = 0
    for card in members(cards):
        behind = distance_after(solver, card) - (best >> 8)
        saves = points_after(solver, card) <= (best & 0xFF) + 2
        found |= int(behind == 0 or (behind == 1 and saves and best >> 8 > 0)) << card
    return found if best >> 8 == 0 else found & ~wild or found


@compiled
def _likeliest(solver: Solver, cards: int, wild: int, two_sequences: int) -> int:
    """Solve only those that leave the fewest points, or the most outs at the lowest distance."""
    solve_points(solver, cards, two_sequences)
    distance, nearest = solve_distance(solver, cards)
    if distance == 0:
        solve_outs(solver, nearest)
        return int(nearest)
    cheapest = fewest_points(solver, cards & ~wild or cards, MAX_HAND_POINTS)[1]
    nearest = nearest & ~wild or nearest
    solve_outs(solver, nearest | cheapest)
    most_outs, widest = -1, 0
    for card in members(nearest):
        outs = card_count(outs_after(solver, card))
        if outs > most_outs:
            most_outs, widest = outs, 0
        widest |= int(outs == most_outs) << card
    return cheapest | widest


@kernel
def write_afterstates(states: Array, queries: Array, prune: int, out: tuple[Array, ...]) -> int:
    """A row for each discard of each query, or for those legal ones that `prune` names."""
    starts, cards, hands_kept, rows = out
    solver, of_14, row = new_solver(), new_solved_hand(), 0
    for index in range(len(queries)):
        query = queries[index]
        state, extra = states[query.state], int(query.extra)
        probs, starts[index] = state.probs, row
        load_held(solver, state.hand, extra, state.wild_rank, of_14)
        of_14.known = state.known | (1 << extra if query.is_taken else 0)
        of_14.refused = state.refused
        wanted, banned = of_14.once, _banned(state, query)
        if prune == EXTRA_CARD:
            wanted = 1 << extra
        elif prune != EVERY_DISCARD and banned != NO_CARD:
            wanted &= ~(1 << banned)
        if prune == LIKELIEST:
            wanted = _likeliest(solver, wanted, probs.wild, state.rules.two_sequences)
        else:
            solve_outs(solver, wanted)
            solve_points(solver, wanted, state.rules.two_sequences)
        if prune == PLAUSIBLE:
            wanted = _plausible(solver, wanted, probs.wild)
        draw, offer = probs.draw[extra], probs.offer[extra]  # -1 is the padding
        if query.is_unseen:
            left = 1 - 1 / max(state.unseen[extra], 1)
            probs.draw[extra], probs.offer[extra] = draw * left, offer * left
        for card in members(wanted):
            cards[row], hands_kept[row] = card, of_14
            held, features = hands_kept[row], rows[row]
            discard(solver, card, probs.wild, held)
            write_hand(held, probs, features)
            for column in range(min(TABLE_FEATURES, len(features) - HAND_FEATURES)):
                features[HAND_FEATURES + column] = state.table[column]
            if len(features) == AFTERSTATE_FEATURES:
                write_pair_features(held, probs, state.rules, features[-PAIR_FEATURES:])
            row += 1
        probs.draw[extra], probs.offer[extra] = draw, offer
    starts[len(queries)] = row
    return row


@kernel
def pick_afterstates(states: Array, feeds: Array, queries: Array, found: Afterstates) -> None:
    """Each query's best row and its value. Where that row is a valid hand, it is declared."""
    starts, cards, hands_kept, _, estimates, best, values = found
    for index in range(len(queries)):
        at = queries[index].state
        banned, most = _banned(states[at], queries[index]), -math.inf
        best[index] = starts[index]
        for row in range(starts[index], starts[index + 1]):
            value = estimates[row, KEPT, PAYOFF] + feeds[at, cards[row], PAYOFF]
            value = math.inf if hands_kept[row].distance == 0 else value
            if cards[row] != banned and value > most:
                best[index], most = row, value
        row = best[index]
        for part in range(PARTS):
            values[index, part] = estimates[row, KEPT, part] + feeds[at, cards[row], part]
        if most == math.inf:
            values[index, PAYOFF] = states[at].stake
            values[index, WIN], values[index, PENALTY] = 1, 0


@compiled
def _write_sure(parts: Array, payoff: float, wins: bool) -> None:
    parts[PAYOFF], parts[WIN] = payoff, wins
    parts[PENALTY] = parts[AT_RISK] = max(-payoff, 0.0)


@compiled
def _at_risk(seen: Observation, held: SolvedHand) -> int:
    is_flat = seen.deal_show & FLAT_WITHOUT_PURE != 0 and in_runs(held.once & SUITED) == 0
    return int(seen.max_points if is_flat else held.points)


@kernel
def write_parts(
    observations: Array, queries: Array, feeds: Array, found: Afterstates, parts: Array
) -> None:
    """The value of each action, from one query for each position. NaN if it is illegal."""
    starts, cards, hands_kept, _, estimates, best, values = found
    for index in range(len(observations)):
        seen, out = as_observation(observations[index], 0), parts[index]
        out[:] = np.nan
        for row in range(starts[index], starts[index + 1]):
            card, points = cards[row], _at_risk(seen, hands_kept[row])
            if card == queries[index].extra:
                for part in range(PARTS):
                    out[DRAW_CLOSED, part] = estimates[row, DRAWING, part]
                out[DRAW_CLOSED, AT_RISK] = points
            elif seen.phase and card != seen.taken_card:
                for part in range(PARTS):
                    out[card, part] = estimates[row, KEPT, part] + feeds[index, card, part]
                out[card, AT_RISK] = points
        kept = hands_kept[best[index]]
        if seen.can_take:
            for part in range(PARTS):
                out[TAKE_OPEN, part] = values[index, part]
            out[TAKE_OPEN, AT_RISK] = _at_risk(seen, kept)
        if not seen.phase and seen.drop_price >= 0:
            _write_sure(out[DROP], -seen.drop_price, False)
        if seen.phase and kept.distance == 0:
            _write_sure(out[DECLARE], values[index, PAYOFF], True)
        elif seen.phase and not seen.mask_wrong_declarations:
            _write_sure(out[DECLARE], -seen.wrong_declaration, False)
