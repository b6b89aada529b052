"""Hidden hands from the belief network: the cards that it expects, at the strength that it expects.

Cards drawn one by one would seldom meld. So each hand is given a distance, and a pure sequence or
none, by the network's probabilities. It then swaps cards as a player would until it is that near.
"""

from rummy_agents.values.belief_features import FAR, NEARLY_READY, PURE, READY, SHARE
from rummy_agents.values.card_sets import SUITED, cards_in, in_runs
from rummy_agents.values.model import load_value_model
from rummy_agents.values.weighted_deal import (
    Belief,
    deal_hand,
    draw_weighted,
    new_belief,
    stack_closed_deck,
)
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    Table,
    as_observation,
    card_count,
    joker_cards,
    load_hand,
    lowest_card,
    new_solver,
    outs_after,
    random_below,
    solve_distance,
    solve_outs,
)
from rummy_env.positions import observations_of

TRIES, MOST_SWAPS = 14, 40
SHARED_ROLL = 0.9


@compiled
def _distance(hand: Array, wild_rank: int, solver: Solver) -> int:
    load_hand(solver, hand, PRINTED_JOKER, wild_rank)
    return solve_distance(solver, 1 << PRINTED_JOKER)[0]


@compiled
def _uniform(table: Table) -> float:
    return random_below(table, 100) / 100 + random_below(table, 100) / 10_000


@compiled
def _drawn_distance(roll: float, rounding: float, expected: Array) -> int:
    ready, nearly = expected[READY], max(expected[NEARLY_READY], expected[READY])
    if roll < nearly:
        return 1 if roll < ready else 2
    beyond = (4 * expected[FAR] + ready - 2 * nearly) / (1 - nearly)
    return max(int(beyond + rounding), 3)


@compiled
def _put_back(
    table: Table, hand: Array, known: Array, wild_rank: int, pool: Array, solver: Solver
) -> int:
    """Discard for the distance, then mostly for outs. The odds already allow for points."""
    load_hand(solver, hand, NO_CARD, wild_rank)
    unknown = 0
    for card in range(CARD_KINDS):
        unknown |= int(hand[card] > known[card]) << card
    distance, cards = solve_outs(solver, unknown & ~joker_cards(wild_rank) or unknown)
    worst, most = 0, -1.0
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        merit = card_count(outs_after(solver, card)) + 4 * _uniform(table)
        worst, most = (card, merit) if merit > most else (worst, most)
    hand[worst] -= 1
    pool[worst] += 1
    return distance


@compiled
def _improve(
    seen: Observation, place: int, wanted: int, table: Table, belief: Belief, solver: Solver
) -> int:
    """Swap cards until the hand is as near as `wanted`. Returns its distance."""
    hand = table.hands[(table.public.to_move + place) % seen.players]
    distance = _distance(hand, seen.wild_rank, solver)
    for _ in range(MOST_SWAPS if belief.pool.sum() else 0):
        if distance <= wanted:
            break
        draw_weighted(table, hand, belief.odds[place], belief.pool)
        distance = _put_back(table, hand, seen.known[place], seen.wild_rank, belief.pool, solver)
    return distance


@compiled
def _deal_played_hand(
    seen: Observation, place: int, expected: Array, table: Table, belief: Belief, solver: Solver
) -> None:
    hand = table.hands[(table.public.to_move + place) % seen.players]
    roll = _uniform(table)
    size, wanted = hand.sum(), _drawn_distance(roll, _uniform(table), expected)
    # Near hands are likelier to hold a pure sequence, so the two often share one roll.
    is_pure = (roll if _uniform(table) < SHARED_ROLL else _uniform(table)) < expected[PURE]
    for attempt in range(TRIES):
        for card in range(CARD_KINDS if attempt else 0):
            belief.pool[card] += hand[card] - seen.known[place, card]
        deal_hand(seen, place, size, table, belief)
        distance = _improve(seen, place, wanted, table, belief, solver)
        if distance == wanted and (in_runs(cards_in(hand, 0) & SUITED) != 0) == is_pure:
            break


@kernel
def _deal(worlds: Array, observations: Array, pairs: Array, by_hand: Array, by_card: Array) -> None:
    belief, solver, each = new_belief(), new_solver(), len(worlds) // len(observations)
    for index in range(len(worlds)):
        table, rows = worlds[index], pairs[index // each]
        seen = as_observation(observations[index // each], 0)
        for card in range(CARD_KINDS):
            belief.pool[card], belief.counts[card] = seen.unseen[card], seen.reshuffled[card]
        if seen.reshuffles:
            stack_closed_deck(table, belief.counts, belief.pool)
        for place in range(1, seen.players):
            if rows[place] < 0:
                continue
            for card in range(CARD_KINDS):
                share = by_card[rows[place], card, SHARE]
                belief.odds[place, card] = max(share / (1 - 0.7 * share), 1e-4)
            if seen.status[place] == Status.PLAYING and seen.turns[place]:
                _deal_played_hand(seen, place, by_hand[rows[place]], table, belief, solver)
            else:
                size = table.hands[(table.public.to_move + place) % seen.players].sum()
                deal_hand(seen, place, size, table, belief)
        if not seen.reshuffles:
            stack_closed_deck(table, belief.pool, belief.pool)


def believe_hands(records: Array, worlds: Array) -> None:
    """Deal the hidden cards of `worlds` again. They are equally many copies of each record."""
    rows = observations_of(records, records["public"]["to_move"])
    beliefs = load_value_model().beliefs(rows)
    _deal(worlds, rows, beliefs.pairs, beliefs.by_hand, beliefs.by_card)
