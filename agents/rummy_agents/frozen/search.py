"""`search-v0`: determinized Monte Carlo roll-outs, with `expert` as its guide.

Where `expert` finds a draw or a discard close, `search` tries the close choices on the same
determinizations (`sampler.py`). Experts play each on for a few turns, and the value
network values what is left. The choice with the best posterior mean wins, with the expert's rating
as the prior, and choices that fall clearly behind stop early. It drops as `expert` does.
"""

import math
from typing import Any

import numpy as np

from rummy_agents.agent import built_in
from rummy_agents.frozen.drop_network import PAYOFF, ValueNetwork, evaluate
from rummy_agents.frozen.expert import Expert, Weights, Workspace, look, new_workspace, play_on
from rummy_agents.frozen.sampler import deal_hidden, new_belief, weigh_cards
from rummy_agents.processes import stop_if_asked
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Phase, Status
from rummy_env.cards import CARD_KINDS
from rummy_env.checks import whole_number
from rummy_env.jit import compiled, kernel
from rummy_env.layout import HINTED
from rummy_env.lowlevel import (
    Array,
    Observation,
    Struct,
    Table,
    as_observation,
    checked_masks,
    checked_observations,
    decode,
    local_record,
    payoff,
    play,
    reseed,
    slot,
    without_later_rules,
)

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
