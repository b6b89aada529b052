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
from rummy_agents.frozen.expert import Expert, Weights, Workspace, look, new_workspace, play_on
from rummy_agents.processes import stop_if_asked
from rummy_agents.values.card_sets import FACE_VALUES, NEIGHBOURS
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Phase, Status
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD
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


class Belief(Struct):
    """What the determinizations of one observation share, and their working memory."""

    odds: Array = slot(np.float64, MAX_SEATS, CARD_KINDS)
    draws: Array = slot(np.int64, MAX_SEATS)
    pool: Array = slot(np.int8, CARD_KINDS)
    counts: Array = slot(np.int8, CARD_KINDS)


new_belief = local_record(Belief.dtype)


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
def _deal_hand(seen: Observation, place: int, size: int, table: Table, belief: Belief) -> None:
    hand = table.hands[(table.public.to_move + place) % seen.players]
    for card in range(CARD_KINDS):
        hand[card] = seen.known[place, card]
        size -= seen.known[place, card]
    for _ in range(size):
        _draw_weighted(table, hand, belief.odds[place], belief.pool)


@compiled
def weigh_cards(seen: Observation, belief: Belief) -> None:
    for seat in range(1, seen.players):
        belief.draws[seat] = seen.turns[seat]
        for card in range(CARD_KINDS):
            belief.draws[seat] -= seen.took[seat, card]
            odds = 1.0
            for other in NEIGHBOURS[card]:
                if other != NO_CARD and not seen.jokers[other] and not seen.jokers[card]:
                    odds *= NEAR_TAKEN if seen.known[seat, other] else 1.0
                    odds *= NEAR_THROWN if seen.threw[seat, other] else 1.0
                    odds *= NEAR_PASSED if seen.passed[seat, other] else 1.0
            belief.odds[seat, card] = odds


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
def deal_hidden(seen: Observation, table: Table, belief: Belief, solver: Solver) -> None:
    """Deal the closed deck and the hands in play, where `seen` is of the table's seat to move."""
    pool = belief.pool
    for card in range(CARD_KINDS):
        pool[card], belief.counts[card] = seen.unseen[card], seen.reshuffled[card]
    if seen.reshuffles:
        _stack_closed_deck(table, belief.counts, pool)
    for place in range(1, seen.players):
        if seen.status[place] == Status.PLAYING:
            _deal_hand(seen, place, HAND_SIZE, table, belief)
            hand = table.hands[(table.public.to_move + place) % seen.players]
            replayed = min(round(REPLAYED_SHARE * belief.draws[place]), MOST_REPLAYED)
            for _ in range(0 if seen.reshuffles or not seen.closed_size else replayed):
                _draw_weighted(table, hand, belief.odds[place], pool)
                _put_back_worst(hand, seen.known[place], seen.wild_rank, pool, solver)
    if not seen.reshuffles:
        _stack_closed_deck(table, pool, pool)


@kernel
def weigh_hands(tables: Array) -> None:
    """Deal the hidden cards of these tables again. The hands that left play get what remains."""
    work, belief = new_workspace(), new_belief()
    for table in tables:
        seen = look(table, work)
        weigh_cards(seen, belief)
        deal_hidden(seen, table, belief, work.solver)
        for place in range(1, seen.players):
            if seen.status[place] != Status.PLAYING:
                size = table.hands[(table.public.to_move + place) % seen.players].sum()
                _deal_hand(seen, place, size, table, belief)


CHOICES = 4
CLOSE = 16.0  # in the expert's rating: how far behind a choice may be, and still be tried
POINTS_PER_RATING = 0.17
PRIOR_SPREAD = 1.3  # in points: how wrong the expert's rating usually is
ROUND = 16  # samples between two looks at who is behind
HORIZON = 2  # own turns played on
RIVAL = 0.8  # how much a lone rival's value, which sees the other hand, adds to our own
DOUBT = 1.5  # standard errors
LEAST_VARIANCE = 25.0  # so that a few equal roll-outs settle nothing


class Trial(Struct):
    """The choices being tried. Gains are over the first, which is the expert's."""

    count: int = slot(np.int64)
    leader: int = slot(np.int64)
    actions: Array = slot(np.int64, CHOICES)
    priors: Array = slot(np.float64, CHOICES)
    gains: Array = slot(np.float64, CHOICES)
    squares: Array = slot(np.float64, CHOICES)
    means: Array = slot(np.float64, CHOICES)  # posterior
    doubts: Array = slot(np.float64, CHOICES)  # DOUBT posterior standard deviations
    running: Array = slot(np.bool_, CHOICES)


TABLE = Table.dtype
new_trial = local_record(Trial.dtype)
KNOWN, SAMPLED, PLAYED = range(3)


@compiled
def _close_choices(seen: Observation, best: int, ratings: Array, trial: Trial) -> None:
    top, action = ratings[best], best
    first, last = (0, CARD_KINDS) if seen.phase else (DRAW_CLOSED, TAKE_OPEN + 1)
    trial.count = 0
    while trial.count < CHOICES and top - ratings[action] < CLOSE:
        trial.actions[trial.count] = action
        trial.priors[trial.count] = POINTS_PER_RATING * (ratings[action] - top)
        trial.count += 1
        ratings[action] = -math.inf
        for other in range(first, last):
            action = other if ratings[other] > ratings[action] else action
    for choice in range(CHOICES):
        trial.gains[choice] = trial.squares[choice] = 0.0
        trial.means[choice] = trial.doubts[choice] = 0.0
        trial.running[choice] = choice < trial.count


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
            evaluate(seen, model, work.estimate)
            value = float(work.estimate.values[PAYOFF])
            if work.mask[DROP] and value < -seen.drop_price and seen.take_distance != 0:
                action, value = DROP, -seen.drop_price
            if public.to_move:
                rival_view = -value
            elif public.turns[0] >= horizon and seen.take_distance != 0:
                return float(value + RIVAL * rival_view if public.rules.players == 2 else value)
        play(table, action, work.solver)
    return payoff(table, 0)


@compiled
def _review(trial: Trial, samples: int) -> bool:
    """Update the posteriors, and stop the choices that cannot catch up. Is the lead in doubt?"""
    trial.leader = 0
    for choice in range(1, trial.count):
        if trial.running[choice]:
            mean = trial.gains[choice] / samples
            noise = (trial.squares[choice] / samples - mean**2 + LEAST_VARIANCE) / samples
            trust = PRIOR_SPREAD**2 / (PRIOR_SPREAD**2 + noise)
            trial.means[choice] = trust * mean + (1 - trust) * trial.priors[choice]
            trial.doubts[choice] = DOUBT * math.sqrt(trust * noise)
            if trial.means[choice] > trial.means[trial.leader]:
                trial.leader = choice
    lead = trial.means[trial.leader]
    in_doubt = lead < trial.doubts[trial.leader]
    for choice in range(1, trial.count):
        if trial.running[choice] and choice != trial.leader:
            trial.running[choice] = trial.means[choice] + trial.doubts[choice] > lead
            in_doubt |= trial.running[choice] != 0
    return bool(in_doubt)


@kernel
def _search(row: Array, action: int, seed: Any, rollouts: int, tuned: Array, models: Array) -> int:
    """Improve on the expert's `action`."""
    seen, weights, model = as_observation(row, 0), tuned[0], models[0]
    no_choice = not seen.phase and (seen.take_distance == 0 or not seen.can_take)
    if seen.to_move != 0 or action in (DROP, DECLARE) or no_choice:
        return action
    work, belief, trial = new_workspace(), new_belief(), new_trial()
    _close_choices(seen, play_on(seen, weights, work.context), work.context.ratings, trial)
    if trial.count < 2:
        return action
    tables = np.zeros(3, TABLE)
    decode(seen, tables[KNOWN])
    weigh_cards(seen, belief)
    samples = 0
    while rollouts > 0:
        tables[SAMPLED] = tables[KNOWN]
        reseed(tables[SAMPLED], seed + np.uint64(samples))
        deal_hidden(seen, tables[SAMPLED], belief, work.solver)
        baseline = 0.0
        for choice in range(trial.count):
            if trial.running[choice]:
                tables[PLAYED] = tables[SAMPLED]
                value = _roll_out(tables[PLAYED], trial.actions[choice], weights, model, work)
                baseline = baseline if choice else value
                trial.gains[choice] += value - baseline
                trial.squares[choice] += (value - baseline) ** 2
                rollouts -= 1
        samples += 1
        if (samples % ROUND == 0 or rollouts <= 0) and not _review(trial, samples):
            break
    return int(trial.actions[trial.leader])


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
