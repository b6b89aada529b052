"""The belief network's inputs, and the belief state that follows from its answers.

The inputs are what an opponent's moves say about their hand, and about each card in it. The state
is a position as its seat estimates it, from the observation and that network alone.
"""

import math
from typing import NamedTuple

import numpy as np

from rummy_agents.values.card_sets import (
    AROUND,
    FACE,
    PADDED,
    in_runs,
    members,
    rival_seats,
    run_ways,
    set_ways,
    weight_of,
)
from rummy_agents.values.hand_features import CardProbabilities
from rummy_agents.values.rules import HOUSE_RULE_FEATURES, write_house_rules, write_rules
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.jit.simd import more_than
from rummy_env.lowlevel import (
    RULE_SET,
    Array,
    Observation,
    RuleSet,
    Solver,
    Struct,
    as_observation,
    card_count,
    joker_cards,
    load_hand,
    local_record,
    loser_pays,
    lowest_card,
    new_solver,
    points_after,
    read_rules,
    slot,
    solve_distance,
    solve_points,
)

V1_SEAT_FEATURES, CARD_FEATURES = 40, 40
SEAT_FEATURES = V1_SEAT_FEATURES + HOUSE_RULE_FEATURES
PRIOR = 0  # a seat's column with the log odds that it holds a given unseen card, by counting alone
TURNS = 23  # and the one that grows with its turns
UNSEEN, KNOWN, THREW, JUST_THREW, PASSED, JUST_PASSED, JOKERS, PLANES = range(8)
LAST_DISCARDS = 3
# The belief network's outputs. For a card: the probability that the seat holds a given unseen
# copy, and any copy; its expected `spareness`; and the probability that it is an out.
SHARE, ANY_COPY, SPARE, OUT = range(4)
# For a hand: the probabilities of a distance up to 1, up to 2, and of a pure sequence; its distance
# divided by 4; and its score if it lost now, divided by 40.
READY, NEARLY_READY, PURE, FAR, SCORE = range(5)


class Beliefs(NamedTuple):
    """A row for each opponent who was dealt in. `pairs[position, seat]` is that row, or -1."""

    pairs: Array
    seats: Array  # the features
    cards: Array
    by_hand: Array  # the network's answers
    by_card: Array


class Evidence(Struct):
    """Planes by card, about one opponent."""

    planes: Array = slot(np.float32, PADDED, PLANES + 1)
    possible: Array = slot(np.float32, PADDED)  # odds of being in the hand, roughly
    in_run: Array = slot(np.float32, PADDED)  # how well it would explain the cards taken
    in_set: Array = slot(np.float32, PADDED)
    depths: Array = slot(np.int64, LAST_DISCARDS)
    rules: RuleSet = slot(RULE_SET)


new_evidence = local_record(Evidence.dtype)


@compiled
def _table_size(seen: Observation, version: int) -> int:
    """Version 1 also counts those who are out of a pool, and so misjudges a pool's late deals."""
    size = int(seen.players)
    for seat in range(size if version > 1 else 0):
        size -= seen.status[seat] == Status.ELIMINATED
    return size


@compiled
def _gather(seen: Observation, seat: int, playing: int, evidence: Evidence) -> None:
    evidence.planes[CARD_KINDS][:] = 0
    evidence.possible[CARD_KINDS] = 0
    for card in range(CARD_KINDS):
        planes, depth = evidence.planes[card], seen.open_depth[card]
        recent = 1 / (1 + 0.7 * (depth - 1) / playing) if depth else 0.5
        threw, passed = min(seen.threw[seat, card], 1), min(seen.passed[seat, card], 1)
        planes[UNSEEN], planes[JOKERS] = seen.unseen[card] / seen.decks, seen.jokers[card]
        planes[KNOWN] = seen.known[seat, card] * (1 - seen.jokers[card])
        planes[THREW], planes[JUST_THREW] = threw, threw * recent
        planes[PASSED], planes[JUST_PASSED] = passed, passed * recent
        odds = planes[UNSEEN] * (0.3 if threw else 1.0)
        evidence.possible[card] = 4.0 if seen.known[seat, card] else odds


@compiled
def _explain_takes(evidence: Evidence) -> None:
    """A card is taken for a meld: share the credit among the melds that are still possible."""
    evidence.in_run[:] = 0
    evidence.in_set[:] = 0
    possible, planes = evidence.possible, evidence.planes
    for card in range(PRINTED_JOKER):
        if not planes[card, KNOWN]:
            continue
        around = AROUND[card]
        rank_refused = suit_refused = 0.0
        for column in range(7):
            refused = planes[around[column], THREW] + 0.5 * planes[around[column], PASSED]
            rank_refused += refused * (column >= 4)
            suit_refused += refused * (column in (1, 2))
        runs, sets = 1.5 / (1 + 2 * suit_refused), 1 / (1 + 3 * rank_refused)
        total = runs * run_ways(card, possible) + sets * set_ways(card, possible) + 0.7
        for low in range(3):
            a, b = around[low], around[low + 1]
            share = runs * possible[a] * possible[b] / total * (low != 1 or card % 13 != 0)
            evidence.in_run[a] += share
            evidence.in_run[b] += share
            a, b = around[4 + low], around[4 + (low + 1) % 3]
            share = sets * possible[a] * possible[b] / total
            evidence.in_set[a] += share
            evidence.in_set[b] += share


@compiled
def _write_card(seen: Observation, card: int, evidence: Evidence, out: Array) -> None:
    planes, around = evidence.planes, AROUND[card]
    for plane in range(PLANES):
        out[plane] = planes[card, plane]
        out[PLANES + plane] = planes[around[1], plane] + planes[around[2], plane]
        out[2 * PLANES + plane] = planes[around[0], plane] + planes[around[3], plane]
        of_rank = planes[around[4], plane] + planes[around[5], plane] + planes[around[6], plane]
        out[3 * PLANES + plane] = of_rank
    out[PLANES + UNSEEN] -= 1
    out[2 * PLANES + UNSEEN] -= 1
    out[3 * PLANES + UNSEEN] -= 1.5
    in_run, in_set = evidence.in_run, evidence.in_set
    out[28] = math.sqrt(run_ways(card, evidence.possible)) - 1
    out[29] = math.sqrt(set_ways(card, evidence.possible)) - 1
    out[30], out[31] = 2 * in_run[card], 2 * in_set[card]
    out[32] = 2 * (in_run[around[1]] + in_run[around[2]])
    out[33] = in_set[around[4]] + in_set[around[5]] + in_set[around[6]]
    out[34], out[35] = 3 * FACE[card] - 2, abs(card % 13 - 6.5) / 3 - 1
    out[36], out[37] = card % 13 == 0, card == PRINTED_JOKER
    out[38] = min(seen.reshuffled[card], 2)
    out[39] = seen.threw[0, card] > 0


@compiled
def _write_seat(seen: Observation, seat: int, playing: int, evidence: Evidence, out: Array) -> None:
    out[:] = 0
    evidence.depths[:] = 1000
    known = unseen = thrown = 0
    for card in range(CARD_KINDS):
        known += seen.known[seat, card]
        unseen += seen.unseen[card]
        face, around, planes = FACE[card], AROUND[card], evidence.planes
        out[1] += seen.unseen[card] * seen.jokers[card] / seen.decks / 2
        if seen.took[seat, card]:
            out[2] += seen.known[seat, card] * seen.jokers[card]
            out[3] += seen.known[seat, card] * face / 2
            out[4] += seen.took[seat, card] - seen.known[seat, card]
            out[5] += (evidence.in_run[card] + evidence.in_set[card]) / 2
            out[6] += evidence.in_run[around[1]] + evidence.in_run[around[2]]
        if seen.passed[seat, card]:
            out[7] += face < 0.45
            out[8] += planes[card, JUST_PASSED] * (1 - face)
        if seen.threw[seat, card]:
            thrown += 1
            out[9] += face
            out[10] += seen.jokers[card]
            out[11] += (face < 0.55) / 2
            out[12] += planes[card, JUST_THREW] * (1 - face)
            for column in range(7):  # broken pairs, and cards that would have melded
                out[13 + (column >= 4)] += planes[around[column], THREW] / 4
                out[15] += planes[around[column], KNOWN] / 2
            depth = seen.open_depth[card] or 1000
            for place in range(LAST_DISCARDS):
                if depth < evidence.depths[place]:
                    depth, evidence.depths[place] = evidence.depths[place], depth
                    face, out[16 + place] = out[16 + place], face
    out[9] = 3 * out[9] / thrown - 2 if thrown else 0.0
    hidden = min(max(HAND_SIZE - known, 0.1), unseen - 0.1) if unseen else 0.0
    out[PRIOR] = math.log(hidden / (unseen - hidden)) if unseen else 0.0
    turns = seen.turns[seat]
    out[19], out[20], out[21] = turns == 0, turns == 1, turns == 2
    out[22], out[TURNS] = min(turns, 15) / 4 - 1, math.sqrt(min(turns, 30)) - 1.5
    out[24], out[25] = known / 2, known > 0
    out[26] = seen.status[seat] == Status.FIRST_DROP
    out[27] = seen.status[seat] > Status.FIRST_DROP
    version = 2 if len(out) == SEAT_FEATURES else 1
    out[28], out[29] = seen.reshuffles > 0, (_table_size(seen, version) - 2) / 2
    order = before = 0
    for place in range((seat - seen.first_seat) % seen.players):
        status = seen.status[(seen.first_seat + place) % seen.players]
        if version == 1 or status != Status.ELIMINATED:
            order += 1
            before += status != Status.FIRST_DROP  # who had stayed when this seat chose to
    out[30], out[31] = order / 2, before / 2
    write_rules(evidence.rules, playing, out[32:])
    if version > 1:
        write_house_rules(evidence.rules, out[V1_SEAT_FEATURES:])


@kernel
def write_evidence(observations: Array, pairs: Array, seats: Array, cards: Array) -> int:
    """A row for each opponent who was dealt in. `pairs[position, seat]` is that row, or -1."""
    evidence, row = new_evidence(), 0
    for index in range(len(observations)):
        seen = as_observation(observations[index], 0)
        playing = max(card_count(rival_seats(seen)) + (seen.status[0] == Status.PLAYING), 2)
        pairs[index] = -1
        read_rules(seen, evidence.rules)
        for seat in range(1, seen.players):
            if seen.status[seat] != Status.EMPTY and seen.status[seat] != Status.ELIMINATED:
                _gather(seen, seat, playing, evidence)
                _explain_takes(evidence)
                _write_seat(seen, seat, playing, evidence, seats[row])
                for card in range(CARD_KINDS):
                    _write_card(seen, card, evidence, cards[row, card])
                pairs[index, seat] = row
                row += 1
    return row


V1_TABLE_FEATURES = 32
TABLE_FEATURES = V1_TABLE_FEATURES + HOUSE_RULE_FEATURES
FEED_FEATURES = CARD_FEATURES + 16 + TABLE_FEATURES
SEAT_WIDTH = {1: V1_SEAT_FEATURES, 2: SEAT_FEATURES}  # by version
FEED_WIDTH = {1: FEED_FEATURES - HOUSE_RULE_FEATURES, 2: FEED_FEATURES}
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
    out, pot, stake = state.table, seen.penalties[1:].sum(), 0.0
    for seat in members(rival_seats(seen)):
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
    write_rules(state.rules, card_count(rival_seats(seen)) + 1, out)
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
def write_belief_states(observations: Array, beliefs: Beliefs, version: int, states: Array) -> None:
    """Into zeroed `states`, for seats that are to move and have an opponent."""
    solver, by_hand, by_card = new_solver(), beliefs.by_hand, beliefs.by_card
    for index in range(len(observations)):
        seen, state = as_observation(observations[index], 0), states[index]
        rows, after, before = beliefs.pairs[index], 0, 0
        for seat in members(rival_seats(seen)):
            after, before = after or seat, seat
        probs = state.probs
        probs.wild, state.known = joker_cards(seen.wild_rank), more_than(seen.known[0], 0)
        state.wild_rank, state.taken_card = seen.wild_rank, seen.taken_card
        state.refused = more_than(seen.threw[0], 0) | more_than(seen.passed[0], 0)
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
        state.table[21] = (_table_size(seen, version) - 2) / 2
        _write_neighbour(seen, after, by_hand[rows[after]], state.table[22:])
        _write_neighbour(seen, before, by_hand[rows[before]], state.table[27:])
        _summarise(seen, solver, state.summary)


@kernel
def write_feeds(states: Array, evidence: Array, places: Array, rows: Array) -> None:
    """A row for throwing each of `places`, which count through all the cards of all the states."""
    for row, place in enumerate(places):
        state, card = states[place // CARD_KINDS], place % CARD_KINDS
        for column in range(CARD_FEATURES):
            rows[row, column] = evidence[state.next_row, card, column]
        out = rows[row, CARD_FEATURES:]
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


def by_counting(seats: Array, cards: Array) -> tuple[Array, Array]:
    """In place of the belief network: any unseen card is as likely as another."""
    by_hand = seats[:, TURNS, None] * np.array([0.1, 0.2, 0.2, -0.1, -0.3], np.float32)
    by_hand += np.array([0.2, 0.5, 0.7, 0.6, 1.0], np.float32)
    share = 1 / (1 + np.exp(-seats[:, PRIOR, None, None]))
    return by_hand, share * np.full((CARD_KINDS, 4), [1, 1, 0.3, 0.5], np.float32)
