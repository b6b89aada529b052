"""The columns of a hand that version 2 added: its loss under the rules, its pairs and its bait."""

import math

from rummy_agents.values.card_sets import ACES, FACE, SUITED, one_down, one_up, run_outs, weight_of
from rummy_agents.values.hand_features import NEARBY, CardProbabilities, SolvedHand, sort_cards
from rummy_agents.values.rule_features import cap_of, capped_price
from rummy_env.jit import compiled
from rummy_env.lowlevel import Array, RuleSet, card_count, loser_pays, lowest_card

PAIR_FEATURES = 36
BEST_PAIRS = 3


@compiled
def _same_ranks(cards: int) -> int:
    return ((cards | cards >> 13 | cards >> 26 | cards >> 39) & 0x1FFF) * ACES


@compiled
def _completions(first: int, second: int) -> int:
    pair = 1 << first | 1 << second
    if first % 13 == second % 13:
        return _same_ranks(pair) & ~pair
    return run_outs(pair)


@compiled
def _likeliest_pair(cards: int, draw: Array) -> tuple[int, int]:
    """The two of these cards that are likeliest to become a meld, and the cards that would do."""
    most, pair, outs = -1.0, 0, 0
    while cards:
        first = lowest_card(cards)
        cards &= cards - 1
        partners = NEARBY[first] & cards
        while partners:
            second = lowest_card(partners)
            partners &= partners - 1
            completions = _completions(first, second)
            probability = float(weight_of(completions, draw))
            if probability > most:
                most, pair, outs = probability, 1 << first | 1 << second, completions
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
    while loose:
        card = lowest_card(loose)
        loose &= loose - 1
        partners |= NEARBY[card]
        out[14] = max(out[14], 1 - 4 * probs.danger[card])  # a safe discard for the next turn
        out[15] = max(out[15], FACE[card])
    out[16] = 3 * weight_of(partners & ~probs.wild, probs.draw)


@compiled
def write_pair_features(
    held: SolvedHand, probs: CardProbabilities, rules: RuleSet, out: Array
) -> None:
    runs, sets, loose = sort_cards(held, probs.wild)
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
    for level in range(2):
        if held.distance == level + 1:
            out[10 + 2 * level], out[11 + 2 * level] = 4 * drawn, 2 * offered
        else:
            out[10 + 2 * level] = out[11 + 2 * level] = 0

    # A long run can give up an end card, and a loose card may join a run across one gap.
    inner = runs & one_up(runs) & one_down(runs)
    out[14], out[15] = card_count(runs & ~one_up(runs)) - 1, card_count(inner & one_up(inner))
    bridges = one_up(runs) & one_down(loose) | one_down(runs) & one_up(loose)
    out[16] = 12 * weight_of(bridges & ~held.once, probs.draw)
    out[17] = 8 * weight_of(run_outs(sets | loose) & ~run_outs(loose) & outs, probs.draw)
    out[18] = card_count(held.once & probs.wild & (one_up(loose) | one_down(loose)))
    _write_pairs(held, loose, probs, out[19:])
