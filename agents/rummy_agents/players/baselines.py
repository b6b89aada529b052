"""The baselines. None drops, and each declares exactly when its hand is valid.

`random` makes any other legal draw or discard. `minscore` takes the open card if that wins or
lowers its points by more than 3, and discards for the lowest points. `mindist` takes it if it is
a joker or lowers its distance, and discards for the lowest distance. Those two keep their
jokers, and break ties by throwing the highest card: ace, king, queen, jack, ten and so on down.
"""

from dataclasses import dataclass

import numpy as np

from rummy_agents.agent import built_in
from rummy_agents.values.card_sets import ACES, fewest_points
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    as_observation,
    checked_masks,
    checked_observations,
    finish_cards,
    joker_cards,
    load_hand,
    lowest_card,
    new_solver,
    solve_distance,
    solve_points,
)

RANDOM, MINSCORE, MINDIST = range(3)
WORTH_TAKING = 3  # points


@compiled
def _without(cards: int, card: int) -> int:
    return cards if card == NO_CARD else cards & ~(1 << int(card))


@compiled
def _can_win(seen: Observation, mask: Array, solver: Solver) -> bool:
    """Whether declaring is offered and right."""
    if not mask[DECLARE] or seen.mask_wrong_declarations:
        return bool(mask[DECLARE])
    held = load_hand(solver, seen.hand, NO_CARD, seen.wild_rank)
    return finish_cards(solver, _without(held, seen.taken_card)) != 0


@compiled
def _any_legal(mask: Array, chance: float) -> int:
    skip = int(chance * mask[:DROP].sum())
    for action in range(DROP):
        skip -= mask[action]
        if skip < 0:
            return action
    return DRAW_CLOSED


@compiled
def _highest(cards: int) -> int:
    for rank in range(13, 0, -1):
        if cards & ACES << rank % 13:
            return int(lowest_card(cards & ACES << rank % 13))
    return PRINTED_JOKER


@compiled
def _discard(kind: int, seen: Observation, solver: Solver) -> int:
    discards = _without(load_hand(solver, seen.hand, NO_CARD, seen.wild_rank), seen.taken_card)
    discards = discards & ~joker_cards(seen.wild_rank) or discards
    if kind == MINDIST:
        return _highest(solve_distance(solver, discards)[1])
    solve_points(solver, discards, seen.two_sequences)
    return _highest(fewest_points(solver, discards, seen.max_points)[1])


@compiled
def _takes(kind: int, seen: Observation, solver: Solver) -> bool:
    if kind == MINDIST and seen.jokers[seen.open_card]:
        return True
    held = load_hand(solver, seen.hand, seen.open_card, seen.wild_rank)
    discards = _without(held, seen.open_card)
    as_it_is = held & ~discards  # discarding the open card leaves the hand as it is
    if kind == MINDIST:
        return solve_distance(solver, held)[1] & as_it_is == 0
    solve_points(solver, held, seen.two_sequences)
    after = fewest_points(solver, discards, seen.max_points)[0]
    if fewest_points(solver, as_it_is, seen.max_points)[0] - after > WORTH_TAKING:
        return True
    return after == 0 and finish_cards(solver, discards) != 0


@kernel
def _choose(kind: int, rows: Array, masks: Array, chances: Array, actions: Array) -> None:
    solver = new_solver()
    for index in range(len(rows)):
        seen, mask = as_observation(rows[index], 0), masks[index]
        if seen.to_move != 0:
            actions[index] = DRAW_CLOSED
        elif _can_win(seen, mask, solver):
            actions[index] = DECLARE
        elif kind == RANDOM:
            actions[index] = _any_legal(mask, chances[index])
        elif seen.phase:
            actions[index] = _discard(kind, seen, solver)
        else:
            takes = seen.can_take and mask[TAKE_OPEN] and _takes(kind, seen, solver)
            actions[index] = TAKE_OPEN if takes else DRAW_CLOSED


@dataclass(frozen=True)
@built_in
class Baseline:
    kind: int
    ignores_hints = checks_input = True

    @property
    def uses_solver(self) -> bool:
        return self.kind != RANDOM

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        rows = checked_observations(observation)
        masks = checked_masks(action_mask, observation)
        chances = rng.random(len(rows)) if self.kind == RANDOM else np.empty(0)
        actions = np.empty(len(rows), np.int64)
        _choose(self.kind, rows, masks, chances, actions)
        return actions
