"""Hidden hands from the belief network: the cards that it expects, at the strength that it expects.

Cards drawn one by one would seldom meld. So each hand is given a distance, and a pure sequence or
none, by the network's probabilities. It then trades cards with the closed deck and the other hidden
hands until it has them. Jokers are never traded, so that they lie where the network expects them.
"""

import math

import numpy as np

from rummy_agents.values.belief_features import FAR, NEARLY_READY, PURE, READY, SHARE
from rummy_agents.values.card_sets import FACE, SUITED, in_runs, members, run_outs
from rummy_agents.values.model import load_value_model
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.jit.simd import more_than
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    Struct,
    Table,
    as_observation,
    card_count,
    joker_cards,
    load_hand,
    local_record,
    lowest_card,
    new_solver,
    outs_after,
    random_below,
    shuffle_cards,
    slot,
    solve_distance,
    solve_outs,
)
from rummy_env.positions import observations_of
from rummy_env.rules import MAX_SEATS

CLOSED = 0  # the observer's place, which has no hidden hand, stands for the closed deck
ROUNDS, TRADES = 6, 12  # a hand makes so many trades at most, before the next hand has its turn
# These were tuned so that dealt hands match real ones in their points and outs.
TAKES_AN_OUT, FOLLOWS_JOKERS, PURE_FOLLOWS_DISTANCE = 0.9, 0.3, 0.9  # probabilities
CARELESSNESS, EARLY_DISLIKE_OF_POINTS, LATE_DISLIKE_OF_POINTS = 4.0, -8.0, 20.0  # in outs
LATE_TURNS, LATE_WEIGHT_OF_OUTS = 6, 0.4
# Late hands are a little nearer than the network says: by this share for each turn after the third,
# up to the seventh.
NEARER_BY_TURN = 0.008


class Dealing(Struct):
    """The hidden cards while they are being placed. Arrays are by place, from the observer."""

    odds: Array = slot(np.float32, MAX_SEATS, CARD_KINDS)
    held: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)
    hand: Array = slot(np.int8, CARD_KINDS)  # one of those, with the cards known to be in it
    wanted_distance: Array = slot(np.int8, MAX_SEATS)  # 0 where any hand will do
    wants_pure: Array = slot(np.int8, MAX_SEATS)
    is_settled: Array = slot(np.int8, MAX_SEATS)  # it has had a turn to trade


new_dealing = local_record(Dealing.dtype)


@compiled
def _uniform(table: Table) -> float:
    return (random_below(table, 128) * 128 + random_below(table, 128) + 0.5) / 128**2


@compiled
def _draw(table: Table, dealing: Dealing, place: int, cards: int, sources: int) -> tuple[int, int]:
    """One of `cards` by the odds of `place`, and which of the first `sources` places holds it."""
    total, left = 0.0, 0.0
    for is_choosing in range(2):
        for card in members(cards):
            for source in range(sources):
                weight = dealing.held[source, card] * dealing.odds[place, card] * (source != place)
                total, left = total + weight, left - weight
                if is_choosing and left < 0:
                    return card, source
        left = total * _uniform(table)
    return NO_CARD, CLOSED


@compiled
def _move(dealing: Dealing, card: int, source: int, target: int) -> None:
    dealing.held[source, card] -= 1
    dealing.held[target, card] += 1


@compiled
def _load(seen: Observation, dealing: Dealing, place: int, extra: int, solver: Solver) -> int:
    """Load a whole hand into the solver. Returns its cards, without the `extra` one."""
    for card in range(CARD_KINDS):
        dealing.hand[card] = dealing.held[place, card] + seen.known[place, card]
    load_hand(solver, dealing.hand, extra, seen.wild_rank)
    return int(more_than(dealing.hand, 0))


@compiled
def _misfit(seen: Observation, dealing: Dealing, place: int, solver: Solver) -> int:
    """How far a hand is from the strength that it was given."""
    if not dealing.wanted_distance[place]:
        return 0
    is_pure = in_runs(_load(seen, dealing, place, PRINTED_JOKER, solver) & SUITED) != 0
    distance = solve_distance(solver, 1 << PRINTED_JOKER)[0]
    cards_off = abs(distance - dealing.wanted_distance[place])
    return int(2 * cards_off + (is_pure != dealing.wants_pure[place]))


@compiled
def _choose_strength(
    seen: Observation, place: int, expected: Array, shares: Array, table: Table, dealing: Dealing
) -> None:
    """One roll decides both, and it is more often low for a hand that was dealt many jokers."""
    jokers, copies, mean = 0, 0, 0.0
    for card in range(CARD_KINDS):
        jokers += seen.jokers[card] * dealing.held[place, card]
        mean += seen.jokers[card] * seen.unseen[card] * shares[card]
        copies += seen.jokers[card] * seen.unseen[card]
    # The share of hands with more jokers than this one, if each copy lay there independently.
    share = min(max(mean / max(copies, 1), 1e-3), 0.999)
    probability, luck = (1 - share) ** copies, 1.0
    for count in range(jokers):
        luck -= probability
        probability *= (copies - count) / (count + 1) * share / (1 - share)
    luck -= probability * _uniform(table)
    roll = luck if _uniform(table) < FOLLOWS_JOKERS else _uniform(table)
    roll *= 1 - NEARER_BY_TURN * min(max(seen.turns[place] - 3, 0), 4)
    ready, nearly = expected[READY], max(expected[NEARLY_READY], expected[READY])
    beyond = (4 * expected[FAR] + ready - 2 * nearly) / max(1 - nearly, 1e-3)
    far = max(int(min(beyond, 7) + (roll - nearly) / max(1 - nearly, 1e-3)), 3)
    dealing.wanted_distance[place] = 1 if roll < ready else 2 if roll < nearly else far
    roll = roll if _uniform(table) < PURE_FOLLOWS_DISTANCE else _uniform(table)
    dealing.wants_pure[place] = roll < expected[PURE]


@compiled
def _least_useful(table: Table, cards: int, turns: int, solver: Solver) -> int:
    """The discard for the distance. Early in a deal it then goes by outs, and later by points."""
    cards, lateness = solve_outs(solver, cards)[1], min(turns / LATE_TURNS, 1)
    by_outs = 1 + lateness * (LATE_WEIGHT_OF_OUTS - 1)
    by_points = (1 - lateness) * EARLY_DISLIKE_OF_POINTS + lateness * LATE_DISLIKE_OF_POINTS
    worst, most = 0, -math.inf
    for card in members(cards):
        merit = by_outs * card_count(outs_after(solver, card)) + by_points * FACE[card]
        merit += CARELESSNESS * _uniform(table)
        if merit > most:
            worst, most = card, merit
    return worst


@compiled
def _any_of(table: Table, cards: int) -> int:
    for _ in range(random_below(table, card_count(cards))):
        cards &= cards - 1
    return int(lowest_card(cards))


@compiled
def _trade(seen: Observation, place: int, table: Table, dealing: Dealing, solver: Solver) -> bool:
    """Try one trade towards the hand's strength. Returns false if it has that strength already."""
    naturals = SUITED & ~joker_cards(seen.wild_rank)
    cards = _load(seen, dealing, place, PRINTED_JOKER, solver) & SUITED
    too_far = solve_outs(solver, 1 << PRINTED_JOKER)[0] - dealing.wanted_distance[place]
    runs = in_runs(cards)
    lacks_pure = dealing.wants_pure[place] - int(runs != 0)  # -1 if it has one, and should not
    if not too_far and not lacks_pure:
        return False
    helpful = run_outs(cards) if lacks_pure > 0 else outs_after(solver, PRINTED_JOKER)
    improves = lacks_pure > 0 or (too_far > 0 and not lacks_pure)
    wanted = naturals & helpful if improves and _uniform(table) < TAKES_AN_OUT else naturals
    card, source = _draw(table, dealing, place, wanted, seen.players)
    spare = more_than(dealing.held[place], 0) & naturals
    for each in range(CARD_KINDS if source == CLOSED and seen.reshuffles else 0):
        if dealing.held[CLOSED, each] >= seen.reshuffled[each]:  # it cannot be in the closed deck
            spare &= ~(1 << each)
    if card == NO_CARD or not spare:
        return True
    harm = -_misfit(seen, dealing, source, solver) if dealing.is_settled[source] else 0
    if improves:
        _load(seen, dealing, place, card, solver)
        loose = spare & ~in_runs(cards | 1 << card)
        thrown = _least_useful(table, loose or spare, seen.turns[place], solver)
    else:
        thrown = _any_of(table, spare & runs or spare if lacks_pure else spare)
    _move(dealing, card, source, place)
    _move(dealing, thrown, place, source)
    if dealing.is_settled[source] and harm + _misfit(seen, dealing, source, solver) > 0:
        _move(dealing, card, place, source)
        _move(dealing, thrown, source, place)
    return True


@compiled
def _write_odds(seen: Observation, rows: Array, by_card: Array, dealing: Dealing) -> None:
    """A copy that is drawn at the rate r ends in a hand with the probability 1 - exp(-r)."""
    for card in range(CARD_KINDS):
        in_a_hand = 1e-6
        for place in range(1, seen.players):
            in_a_hand += by_card[rows[place], card, SHARE] if rows[place] >= 0 else 0.0
        rate = -math.log(1 - min(in_a_hand, 0.98))
        for place in range(1, seen.players):
            share = by_card[rows[place], card, SHARE] / in_a_hand
            dealing.odds[place, card] = max(rate * share, 1e-4)


@compiled
def _deal_by_odds(seen: Observation, table: Table, dealing: Dealing) -> None:
    """After a reshuffle, the cards of the closed deck are set aside first."""
    for card in range(CARD_KINDS):
        dealing.held[CLOSED, card], dealing.hand[card] = seen.unseen[card], seen.reshuffled[card]
    aside = seen.closed_size if seen.reshuffles else 0
    if aside:
        shuffle_cards(table, dealing.hand, table.closed_deck)
    for at in range(aside):
        dealing.held[CLOSED, table.closed_deck[at]] -= 1
    for place in range(1, seen.players):
        dealing.held[place][:] = 0
    # A card at a time round the table, so that no hand is left with what the others refused.
    for count in range(HAND_SIZE + 1):
        for place in range(1, seen.players):
            size = table.hands[(table.public.to_move + place) % seen.players].sum()
            if count < size - seen.known[place].sum():
                card = _draw(table, dealing, place, (1 << CARD_KINDS) - 1, CLOSED + 1)[0]
                _move(dealing, card, CLOSED, place)
    for at in range(aside):
        dealing.held[CLOSED, table.closed_deck[at]] += 1


@kernel
def _deal(worlds: Array, observations: Array, pairs: Array, by_hand: Array, by_card: Array) -> None:
    dealing, solver, each = new_dealing(), new_solver(), len(worlds) // len(observations)
    for index in range(len(worlds)):
        table, rows = worlds[index], pairs[index // each]
        seen = as_observation(observations[index // each], 0)
        _write_odds(seen, rows, by_card, dealing)
        _deal_by_odds(seen, table, dealing)
        dealing.wanted_distance[:], dealing.is_settled[:] = 0, 0
        for place in range(1, seen.players):
            if seen.status[place] == Status.PLAYING and seen.turns[place]:
                row = rows[place]
                _choose_strength(seen, place, by_hand[row], by_card[row, :, SHARE], table, dealing)
        for _ in range(ROUNDS):
            for place in range(1, seen.players):
                for _ in range(TRADES if dealing.wanted_distance[place] else 0):
                    if not _trade(seen, place, table, dealing, solver):
                        break
                dealing.is_settled[place] = True
        for place in range(1, seen.players):
            hand = table.hands[(table.public.to_move + place) % seen.players]
            for card in range(CARD_KINDS):
                hand[card] = dealing.held[place, card] + seen.known[place, card]
        shuffle_cards(table, dealing.held[CLOSED], table.closed_deck)


def believe_hands(records: Array, worlds: Array) -> Array:
    """Deal the hidden cards of `worlds` again, in place. They are copies of each record in turn."""
    rows = observations_of(records, records["public"]["to_move"])
    beliefs = load_value_model().beliefs(rows)
    _deal(worlds, rows, beliefs.pairs, beliefs.by_hand, beliefs.by_card)
    return worlds
