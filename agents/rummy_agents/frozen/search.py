"""`search-v0`: determinized Monte Carlo roll-outs, with `expert` as its guide.

Where `expert` finds a draw or a discard close, `search` tries the close choices on the same
determinizations. Experts play each on for a few turns, and the value network values what is left.
The choice with the best posterior mean wins, with the expert's rating as the prior, and choices
that fall clearly behind stop early. It drops as `expert` does.

Its belief is a quick one, from an observation alone: each unseen card has odds of being in each
hand. Hands are not random by the middle of a deal. Each opponent gets the cards it is known to
hold, then unseen ones, more often those near what it took and less often those near what it threw
or passed over. Some of its draws from the closed deck are then played again, keeping what helps.
"""

import math
from typing import Any

import numpy as np

from rummy_agents.agent import built_in
from rummy_agents.frozen.drop_network import PAYOFF, ValueNetwork, evaluate
from rummy_agents.frozen.expert import Context, Expert, Weights, play_on
from rummy_agents.processes import stop_if_asked
from rummy_agents.values.card_sets import FACE_VALUES, NEIGHBOURS, members, rival_seats
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Phase, Status
from rummy_env.cards import ACTION_COUNT, CARD_KINDS, HAND_SIZE, NO_CARD
from rummy_env.checks import whole_number
from rummy_env.jit import compiled, kernel
from rummy_env.layout import HINTED
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    Struct,
    Table,
    as_observation,
    checked_masks,
    checked_observations,
    decode,
    joker_cards,
    load_hand,
    local_record,
    lowest_card,
    observe,
    payoff,
    play,
    random_below,
    reseed,
    shuffle_cards,
    slot,
    solve_distance,
    without_later_rules,
)
from rummy_env.rules import MAX_SEATS

NEAR_TAKEN, NEAR_THROWN, NEAR_PASSED = 1.5, 0.7, 0.85  # odds, for each such neighbour
REPLAYED_SHARE, MOST_REPLAYED = 0.7, 6  # of closed draws; the odds above explain the rest
FINE = 128  # the resolution of a weighted draw


class Workspace(Struct):
    """Working memory for one decision."""

    solver: Solver = slot(Solver)
    context: Context = slot(Context)
    row: Array = slot(np.int16, HINTED.size)
    mask: Array = slot(np.int8, ACTION_COUNT)
    odds: Array = slot(np.float64, MAX_SEATS, CARD_KINDS)  # the belief, by place and card
    pool: Array = slot(np.int8, CARD_KINDS)  # the unseen cards that are yet to be dealt


new_workspace = local_record(Workspace.dtype)


@compiled
def look(table: Table, work: Workspace) -> Observation:
    """The observation of the seat to move."""
    observe(table, int(table.public.to_move), True, work.solver, work.row[:], work.mask[:])
    return as_observation(work.row[:], 0)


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
def _deal_hand(seen: Observation, place: int, size: int, table: Table, work: Workspace) -> None:
    hand = table.hands[(table.public.to_move + place) % seen.players]
    for card in range(CARD_KINDS):
        hand[card] = seen.known[place, card]
        size -= seen.known[place, card]
    for _ in range(size):
        _draw_weighted(table, hand, work.odds[place], work.pool)


@compiled
def _weigh_cards(seen: Observation, work: Workspace) -> None:
    for seat in range(1, seen.players):
        for card in range(CARD_KINDS):
            odds = 1.0
            for other in NEIGHBOURS[card]:
                if other != NO_CARD and not seen.jokers[other] and not seen.jokers[card]:
                    odds *= NEAR_TAKEN if seen.known[seat, other] else 1.0
                    odds *= NEAR_THROWN if seen.threw[seat, other] else 1.0
                    odds *= NEAR_PASSED if seen.passed[seat, other] else 1.0
            work.odds[seat, card] = odds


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
def _deal_hidden(seen: Observation, table: Table, work: Workspace) -> None:
    """Deal the closed deck and the hands in play, where `seen` is of the table's seat to move."""
    for card in range(CARD_KINDS):
        work.pool[card] = seen.unseen[card]
    if seen.reshuffles:
        _stack_closed_deck(table, seen.reshuffled, work.pool)
    for place in members(rival_seats(seen)):
        _deal_hand(seen, place, HAND_SIZE, table, work)
        hand = table.hands[(table.public.to_move + place) % seen.players]
        draws = seen.turns[place] - seen.took[place].sum()
        replayed = min(round(REPLAYED_SHARE * draws), MOST_REPLAYED)
        for _ in range(0 if seen.reshuffles or not seen.closed_size else replayed):
            _draw_weighted(table, hand, work.odds[place], work.pool)
            _put_back_worst(hand, seen.known[place], seen.wild_rank, work.pool, work.solver)
    if not seen.reshuffles:
        _stack_closed_deck(table, work.pool, work.pool)


@kernel
def weigh_hands(tables: Array) -> None:
    """Deal the hidden cards of these tables again. The hands that left play get what remains."""
    work = new_workspace()
    for table in tables:
        seen = look(table, work)
        _weigh_cards(seen, work)
        _deal_hidden(seen, table, work)
        for place in range(1, seen.players):
            if seen.status[place] != Status.PLAYING:
                size = table.hands[(table.public.to_move + place) % seen.players].sum()
                _deal_hand(seen, place, size, table, work)


CHOICES = 4
CLOSE = 16.0  # in the expert's rating: how far behind a choice may be, and still be tried
POINTS_PER_RATING = 0.17
PRIOR_SPREAD = 1.3  # in points: how wrong the expert's rating usually is
ROUND = 16  # samples between two looks at who is behind
HORIZON = 2  # own turns played on
RIVAL = 0.8  # how much a lone rival's value, which sees the other hand, adds to our own
DOUBT = 1.5  # standard errors
LEAST_VARIANCE = 25.0  # so that a few equal roll-outs settle nothing


class Choice(Struct):
    """A choice being tried. Gains are over the first, which is the expert's."""

    action: int = slot(np.int64)
    prior: float = slot(np.float64)
    gains: float = slot(np.float64)  # their sum
    squares: float = slot(np.float64)
    mean: float = slot(np.float64)  # posterior
    doubt: float = slot(np.float64)  # DOUBT posterior standard deviations
    is_running: bool = slot(np.bool_)


TABLE, CHOICE = Table.dtype, Choice.dtype
KNOWN, SAMPLED, PLAYED = range(3)


@compiled
def _close_choices(seen: Observation, best: int, ratings: Array, choices: Array) -> None:
    """Into zeroed `choices`, best first."""
    top, action = ratings[best], best
    first, last = (0, CARD_KINDS) if seen.phase else (DRAW_CLOSED, TAKE_OPEN + 1)
    for choice in choices:
        choice.action, choice.is_running = action, top - ratings[action] < CLOSE
        choice.prior = POINTS_PER_RATING * (ratings[action] - top)
        ratings[action] = -math.inf
        for other in range(first, last):
            action = other if ratings[other] > ratings[action] else action


@compiled
def _roll_out(
    table: Table, action: int, weights: Weights, model: ValueNetwork, work: Workspace
) -> float:
    """Seat 0's payoff or, at the horizon, its estimate; against one rival, netted with theirs."""
    public = table.public
    horizon = public.turns[0] + HORIZON + (public.phase == Phase.DRAW) - 1
    rival_view = math.nan
    play(table, action, work.solver)
    while public.phase != Phase.OVER and public.status[0] == Status.PLAYING:
        seen = look(table, work)
        action = play_on(seen, weights, work.context)
        if public.phase == Phase.DRAW:
            value = float(evaluate(seen, model)[PAYOFF])
            if work.mask[DROP] and value < -seen.drop_price and seen.take_distance != 0:
                action, value = DROP, -seen.drop_price
            if public.to_move:
                rival_view = -value
            elif public.turns[0] >= horizon and seen.take_distance != 0:
                return float(value + RIVAL * rival_view if public.rules.players == 2 else value)
        play(table, action, work.solver)
    return payoff(table, 0)


@compiled
def _review(choices: Array, samples: int) -> tuple[int, bool]:
    """Stop the choices that cannot catch up. Returns the leader, and whether it is in doubt."""
    leader = 0
    for at, choice in enumerate(choices):
        if at and choice.is_running:
            mean = choice.gains / samples
            noise = (choice.squares / samples - mean**2 + LEAST_VARIANCE) / samples
            trust = PRIOR_SPREAD**2 / (PRIOR_SPREAD**2 + noise)
            choice.mean = trust * mean + (1 - trust) * choice.prior
            choice.doubt = DOUBT * math.sqrt(trust * noise)
            leader = at if choice.mean > choices[leader].mean else leader
    lead = choices[leader].mean
    in_doubt = lead < choices[leader].doubt
    for at, choice in enumerate(choices):
        if at and at != leader and choice.is_running:
            choice.is_running = choice.mean + choice.doubt > lead
            in_doubt |= choice.is_running != 0
    return leader, bool(in_doubt)


@kernel
def _search(row: Array, action: int, seed: Any, rollouts: int, tuned: Array, models: Array) -> int:
    """Improve on the expert's `action`."""
    seen, weights, model = as_observation(row, 0), tuned[0], models[0]
    no_choice = not seen.phase and (seen.take_distance == 0 or not seen.can_take)
    if seen.to_move != 0 or action in (DROP, DECLARE) or no_choice:
        return action
    work, choices = new_workspace(), np.zeros(CHOICES, CHOICE)
    _close_choices(seen, play_on(seen, weights, work.context), work.context.ratings, choices)
    if not choices[1].is_running:
        return action
    tables = np.zeros(3, TABLE)
    decode(seen, tables[KNOWN])
    _weigh_cards(seen, work)
    samples, leader, in_doubt = 0, 0, True
    while rollouts > 0 and in_doubt:
        tables[SAMPLED] = tables[KNOWN]
        reseed(tables[SAMPLED], seed + np.uint64(samples))
        _deal_hidden(seen, tables[SAMPLED], work)
        baseline = 0.0
        for at, choice in enumerate(choices):
            if choice.is_running:
                tables[PLAYED] = tables[SAMPLED]
                value = _roll_out(tables[PLAYED], choice.action, weights, model, work)
                baseline = baseline if at else value
                choice.gains += value - baseline
                choice.squares += (value - baseline) ** 2
                rollouts -= 1
        samples += 1
        if samples % ROUND == 0 or rollouts <= 0:
            leader, in_doubt = _review(choices, samples)
    return int(choices[leader].action)


@built_in
class Search(Expert):
    """`rollouts` is the most that one decision may use."""

    def __init__(self, rollouts: int = 512) -> None:
        super().__init__()
        self.rollouts = whole_number("rollouts", rollouts, 1, 10**7)

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator | None) -> Array:
        rows = without_later_rules(checked_observations(observation, HINTED, "whole"))
        actions = super().act(rows, checked_masks(action_mask, observation), rng)
        seeds = np.random.default_rng(rng).integers(2**63, size=len(rows), dtype=np.uint64)
        for at, (row, seed) in enumerate(zip(rows, seeds, strict=True)):
            stop_if_asked()  # one row at a time, since Ctrl-C waits for compiled code
            actions[at] = _search(row, actions[at], seed, self.rollouts, self.weights, self.model)
        return actions
