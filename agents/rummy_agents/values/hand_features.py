"""Thirteen cards as a row of features, given the probabilities of the cards that may come."""

import math

import numpy as np

from rummy_agents.values.card_sets import (
    ACES,
    AROUND,
    FACE,
    PADDED,
    SUITED,
    in_pairs,
    in_runs,
    members,
    one_down,
    one_up,
    ranks_held,
    run_outs,
    run_ways,
    set_ways,
    weight_of,
)
from rummy_agents.values.rules import cap_of, capped_price
from rummy_env.jit import compiled
from rummy_env.lowlevel import Array, RuleSet, Struct, card_count, loser_pays, slot

HAND_FEATURES, PAIR_FEATURES = 60, 36
BEST_PAIRS = 3
NEARBY = np.array([sum(1 << int(other) for other in set(row)) & SUITED for row in AROUND])


class SolvedHand(Struct):
    """A solved hand of 13 cards."""

    once: int = slot(np.int64)
    twice: int = slot(np.int64)
    outs: int = slot(np.int64)
    known: int = slot(np.int64)  # taken in sight of the others
    refused: int = slot(np.int64)  # discarded or passed over, so the others think them safe
    jokers: int = slot(np.int16)
    distance: int = slot(np.int16)
    points: int = slot(np.int16)  # before the cap


class CardProbabilities(Struct):
    """By card, for one seat. A player estimates them, and the critic knows them."""

    wild: int = slot(np.int64)  # the set of jokers
    draw: Array = slot(np.float32, PADDED)  # that it is the next closed card
    offer: Array = slot(np.float32, PADDED)  # the seat before holds it, times its `spareness`
    danger: Array = slot(np.float32, PADDED)  # that it is an out of the seat after


@compiled
def write_spareness(held: SolvedHand, wild: int, spareness: Array) -> None:
    """How readily each card would be thrown: a rough rule, which the networks learn to read."""
    spareness[:] = 0
    cards = held.once & ~wild
    loose = cards & ~in_runs(held.once & SUITED) & ~ranks_held(cards)[1]
    paired = in_pairs(loose) & ~held.twice
    for card in members(loose | held.twice & ~wild):
        spareness[card] = FACE[card] * (0.4 if paired >> card & 1 else 1.0)


@compiled
def _write_loose(loose: int, unmelded: int, probs: CardProbabilities, out: Array) -> None:
    """The cards in no whole meld: how near each is to one, and what they cost meanwhile."""
    out[:24] = 0
    new_runs, set_pairs = run_outs(unmelded), ranks_held(loose)[0]
    first = second = third = 0.0
    for card in members(loose):
        around, face = AROUND[card], FACE[card]
        run_cards = new_runs & ~run_outs(unmelded & ~(1 << card))
        by_run, by_set = 8.0 * weight_of(run_cards, probs.draw), 0.0
        in_set_pair = set_pairs >> card & 1
        for column in range(4, 4 + 3 * in_set_pair):
            by_set += 8.0 * probs.draw[around[column]] * (1 - (loose >> around[column] & 1))
        probability, hope = by_run + by_set, 150 * run_ways(card, probs.draw)
        kind = 0 if run_cards else 2 if in_set_pair else 4
        out[kind] += 0.3
        out[kind + 1] += 0.4 * face
        out[6] += 0.5 * by_run
        out[7] += 0.5 * by_set
        out[8] += 0.6 * by_run * face
        out[9] += 0.6 * by_set * face
        out[10] += 0.4 * math.sqrt(probability)
        out[11] = max(out[11], probability)
        out[12] += 0.5 * (run_cards != 0 and in_set_pair != 0)
        out[13] += 0.5 * face * (kind < 4 and probability < 0.05)  # a pair with no live out
        out[14 + (kind == 4)] += 0.5 * hope
        out[16] += 75 * set_ways(card, probs.draw) * (kind == 4)
        out[17] += probs.danger[card] * (1.0 if kind == 4 else 0.4)
        out[18] += probs.danger[card] * face
        out[19] = max(out[19], face * (kind == 4))
        out[20] = max(out[20], face * (kind < 4))
        third, second = max(third, min(second, face)), max(second, min(first, face))
        first = max(first, face)
    out[21], out[22], out[23] = first, second, third


@compiled
def _sort_cards(held: SolvedHand, wild: int) -> tuple[int, int, int]:
    """The cards in whole runs, those in whole sets, and the naturals that are in neither."""
    naturals = held.once & ~wild
    runs, sets = in_runs(held.once & SUITED), naturals & ranks_held(naturals)[1]
    return runs, sets, naturals & ~runs & ~sets | held.twice & naturals & (runs ^ sets)


@compiled
def write_hand(held: SolvedHand, probs: CardProbabilities, out: Array) -> None:
    cards, outs, twins = held.once & SUITED, held.outs & ~probs.wild, held.twice & ~probs.wild
    runs, sets, loose = _sort_cards(held, probs.wild)
    unmelded = cards & ~runs & ~sets | loose
    any_runs, new_runs = run_outs(cards), run_outs(unmelded)
    new_sets = ranks_held(loose)[0] & ~loose
    extensions = run_outs(runs) | ranks_held(sets)[1] & ~sets
    out[0], out[1] = held.distance / 2 - 1.5, min(held.points, 80) / 25 - 1.5
    for level in range(4):
        out[2 + level] = held.distance <= level
    out[6], out[7] = max(held.points - 70, 0) / 20, math.sqrt(min(held.points, 25)) / 2.5 - 1.5
    out[8], out[9], out[10] = held.jokers - 1, held.jokers > 0, held.jokers > 1
    out[11], out[12] = runs != 0, card_count(runs) / 3 - 1
    out[13], out[14] = card_count(sets & ~runs) / 3, card_count(sets & runs)
    out[15], out[16] = card_count(runs & probs.wild), card_count(runs) >= 6
    out[17], out[18] = card_count(twins) / 2, weight_of(twins & ~runs & ~sets, FACE)
    out[19] = weight_of(sets & ~runs, FACE) / 2
    by_natural = weight_of(outs, probs.draw)
    by_joker = weight_of(held.outs & probs.wild, probs.draw)
    out[20], out[21] = 4 * by_natural - 1, 10 * by_joker
    out[22] = 4 * math.sqrt(by_natural + by_joker) - 2
    by_run = weight_of(any_runs, probs.draw)
    out[23], out[24] = 8 * by_run - 1, 4 * math.sqrt(by_run) * (runs == 0)
    out[25], out[26] = 8 * weight_of(new_runs, probs.draw), 8 * weight_of(new_sets, probs.draw)
    out[27] = 8 * weight_of(extensions & ~probs.wild, probs.draw)
    out[28] = 8 * weight_of(outs & new_runs, probs.draw)
    out[29] = 8 * weight_of(outs & new_sets, probs.draw)
    out[30] = 8 * weight_of(outs & extensions, probs.draw)
    out[31], out[32] = weight_of(outs, probs.offer), 2 * weight_of(any_runs, probs.offer)
    out[33] = 2 * weight_of(new_runs | new_sets, probs.offer)
    given_away = 0
    for card in members(held.known & ~probs.wild):
        given_away |= NEARBY[card]
    out[34], out[35] = card_count(held.known) / 2, 2 * weight_of(outs & given_away, probs.offer)
    _write_loose(loose, unmelded, probs, out[36:])


@compiled
def _same_ranks(cards: int) -> int:
    return ((cards | cards >> 13 | cards >> 26 | cards >> 39) & 0x1FFF) * ACES


@compiled
def _likeliest_pair(cards: int, draw: Array) -> tuple[int, int]:
    """The two of these cards that are likeliest to become a meld, and the cards that would do."""
    most, pair, outs = -1.0, 0, 0
    for first in members(cards):
        cards &= ~(1 << first)  # so that each pair comes once
        for second in members(NEARBY[first] & cards):
            both = 1 << first | 1 << second
            completions = _same_ranks(both) & ~both if first % 13 == second % 13 else run_outs(both)
            probability = float(weight_of(completions, draw))
            if probability > most:
                most, pair, outs = probability, both, completions
    return pair, outs


@compiled
def _write_pairs(held: SolvedHand, loose: int, probs: CardProbabilities, out: Array) -> None:
    """Loose cards as separate pairs, the likeliest first, and the singles that they leave."""
    out[:17] = 0
    pairs = 0
    for place in range(BEST_PAIRS):
        pair, outs = _likeliest_pair(loose, probs.draw)
        if not pair:
            break
        loose, pairs = loose & ~pair, pairs + 1
        probability, faces = 8 * weight_of(outs, probs.draw), weight_of(pair, FACE)
        out[place], out[3 + place] = probability, faces / 2
        out[6 + place] = 2 * weight_of(outs, probs.offer)
        out[9] += probability * faces / 2
        out[10] += 0.5 * ((_same_ranks(pair) & outs) == 0)  # one that can become a sequence
    out[11], out[12] = card_count(loose) / 2, weight_of(loose, FACE) / 2
    out[13] = (pairs - held.jokers) / 2
    partners = 0
    for card in members(loose):
        partners |= NEARBY[card]
        out[14] = max(out[14], 1 - 4 * probs.danger[card])  # a safe discard for the next turn
        out[15] = max(out[15], FACE[card])
    out[16] = 3 * weight_of(partners & ~probs.wild, probs.draw)


@compiled
def write_pair_features(
    held: SolvedHand, probs: CardProbabilities, rules: RuleSet, out: Array
) -> None:
    """The columns that version 2 added: the loss under the rules, the pairs and the bait."""
    runs, sets, loose = _sort_cards(held, probs.wild)
    loss, cap = loser_pays(rules, held.points, 1, runs != 0), cap_of(rules)
    out[0], out[1] = loss / 40 - 1, 2 * loss / cap - 1
    out[2] = max(loss - capped_price(rules.middle_drop, rules), 0) / 30
    out[3] = (loss - min(held.points, 80)) / 30
    out[4] = rules.flat_without_pure and not runs

    # Opponents let go of cards that lie beside those that this seat has refused.
    outs, refused = held.outs & ~probs.wild, held.refused & SUITED
    by_rank, by_suit = _same_ranks(refused), one_up(refused) | one_down(refused)
    out[5] = 2 * weight_of(outs & by_rank, probs.offer)
    out[6] = 2 * weight_of(outs & by_suit, probs.offer)
    out[7] = 3 * weight_of(outs & (by_rank & by_suit | refused), probs.offer)

    drawn, offered = weight_of(held.outs, probs.draw), weight_of(outs, probs.offer)
    out[8], out[9] = card_count(outs) / 10 - 1, math.log(drawn + 0.02) + 1.2
    out[10:14] = 0
    if 1 <= held.distance <= 2:
        out[8 + 2 * held.distance], out[9 + 2 * held.distance] = 4 * drawn, 2 * offered

    # A long run can give up an end card, and a loose card may join a run across one gap.
    inner = runs & one_up(runs) & one_down(runs)
    out[14], out[15] = card_count(runs & ~one_up(runs)) - 1, card_count(inner & one_up(inner))
    bridges = one_up(runs) & one_down(loose) | one_down(runs) & one_up(loose)
    out[16] = 12 * weight_of(bridges & ~held.once, probs.draw)
    out[17] = 8 * weight_of(run_outs(sets | loose) & ~run_outs(loose) & outs, probs.draw)
    out[18] = card_count(held.once & probs.wild & (one_up(loose) | one_down(loose)))
    _write_pairs(held, loose, probs, out[19:])
