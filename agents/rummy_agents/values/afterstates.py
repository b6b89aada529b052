"""Afterstates: the hands of 13 cards that each discard would leave, now or after a draw."""

import math

import numpy as np

from rummy_agents.values.belief_features import TABLE_FEATURES, V1_TABLE_FEATURES, BeliefState
from rummy_agents.values.hand_features import (
    HAND_FEATURES,
    PAIR_FEATURES,
    SolvedHand,
    hold,
    write_hand,
    write_pair_features,
)
from rummy_env.cards import HAND_SIZE, NO_CARD
from rummy_env.jit import compiled, kernel
from rummy_env.jit.simd import more_than
from rummy_env.lowlevel import (
    Array,
    Solver,
    Struct,
    card_count,
    distance_after,
    load_hand,
    local_record,
    lowest_card,
    new_solver,
    outs_after,
    points_after,
    slot,
    solve_distance,
    solve_outs,
    solve_points,
)

MAX_AFTERSTATES = HAND_SIZE + 1
V1_AFTERSTATE_FEATURES = HAND_FEATURES + V1_TABLE_FEATURES
AFTERSTATE_FEATURES = HAND_FEATURES + TABLE_FEATURES + PAIR_FEATURES
# A value has three parts: the payoff, the probability of winning the deal, and the points lost.
PAYOFF, WIN, PENALTY, PARTS = range(4)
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


@compiled
def solve_hand(
    solver: Solver, hand: Array, extra: int, wild_rank: int, wild: int, of_14: SolvedHand
) -> None:
    """Load 14 cards, and note them in `of_14`."""
    of_14.once = load_hand(solver, hand, extra, wild_rank)
    of_14.twice, jokers = more_than(hand, 1), 0
    if extra != NO_CARD:
        of_14.twice |= int(hand[extra] > 0) << extra
        jokers = wild >> extra & 1
    while wild:
        jokers += hand[lowest_card(wild)]
        wild &= wild - 1
    of_14.jokers = jokers


@compiled
def _banned(state: BeliefState, query: Query) -> int:
    if state.rules.throw_back:
        return NO_CARD
    return int(query.extra if query.is_taken else state.taken_card)


@compiled
def _plausible(solver: Solver, cards: int, wild: int) -> int:
    """Those that leave the lowest distance, and those that give one up to save points."""
    best, rest = 1 << 20, cards
    while rest:
        card = lowest_card(rest)
        rest &= rest - 1
        best = min(best, distance_after(solver, card) << 8 | points_after(solver, card))
    found = 0
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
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
    cards = cards & ~wild or cards
    fewest_points, cheapest = 1 << 20, 0
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        if points_after(solver, card) < fewest_points:
            fewest_points, cheapest = points_after(solver, card), 0
        cheapest |= int(points_after(solver, card) == fewest_points) << card
    nearest = nearest & ~wild or nearest
    solve_outs(solver, nearest | cheapest)
    most_outs, widest = -1, 0
    while nearest:
        card = lowest_card(nearest)
        nearest &= nearest - 1
        outs = card_count(outs_after(solver, card))
        if outs > most_outs:
            most_outs, widest = outs, 0
        widest |= int(outs == most_outs) << card
    return cheapest | widest


@compiled
def _write_row(held: SolvedHand, state: BeliefState, out: Array) -> None:
    write_hand(held, state.probs, out)
    for column in range(min(TABLE_FEATURES, len(out) - HAND_FEATURES)):
        out[HAND_FEATURES + column] = state.table[column]
    if len(out) == AFTERSTATE_FEATURES:
        write_pair_features(held, state.probs, state.rules, out[-PAIR_FEATURES:])


@kernel
def write_afterstates(
    states: Array,
    queries: Array,
    prune: int,
    starts: Array,
    cards: Array,
    hands_kept: Array,
    rows: Array,
) -> int:
    """A row for each discard of each query, or for those legal ones that `prune` names."""
    solver, of_14, row = new_solver(), new_solved_hand(), 0
    for index in range(len(queries)):
        query = queries[index]
        state, extra = states[query.state], int(query.extra)
        probs, starts[index] = state.probs, row
        solve_hand(solver, state.hand, extra, state.wild_rank, probs.wild, of_14)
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
        while wanted:
            card = cards[row] = lowest_card(wanted)
            wanted &= wanted - 1
            hold(solver, card, of_14, probs.wild, hands_kept[row])
            _write_row(hands_kept[row], state, rows[row])
            row += 1
        probs.draw[extra], probs.offer[extra] = draw, offer
    starts[len(queries)] = row
    return row


@kernel
def pick_afterstates(
    states: Array,
    feeds: Array,
    queries: Array,
    starts: Array,
    cards: Array,
    hands_kept: Array,
    estimates: Array,
    best: Array,
    values: Array,
) -> None:
    """Each query's best row and its value. Where that row is a valid hand, it is declared."""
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
