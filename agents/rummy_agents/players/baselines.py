"""The baselines. None drops, and each declares exactly when its hand is valid.

`random` makes any other legal draw or discard. `minscore` takes the open card if that wins or
lowers its points by more than 3, and discards for the lowest points. `mindist` takes it if it is
a joker or lowers its distance, and discards for the lowest distance. Those two keep their
jokers, and break ties by throwing the highest card: ace, king, queen, jack, ten and so on down.
"""

from dataclasses import dataclass

import numpy as np

from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import NO_CARD
from rummy_env.lowlevel import Array, compiled, kernel
from rummy_env.observation.encode import Observation, as_observation
from rummy_env.observation.validate import checked_batch
from rummy_env.solver.bitboards import ACES, BIT_OF, CARD_OF, lowest
from rummy_env.solver.distance import solve_distance
from rummy_env.solver.melds import Solver, load_hand, new_solver
from rummy_env.solver.points import finish_cards, solve_points

RANDOM, MINSCORE, MINDIST = range(3)
WORTH_TAKING = 3  # points


@compiled
def _without(board: int, card: int) -> int:
    return board if card == NO_CARD else board & ~(1 << int(BIT_OF[card]))


@compiled
def can_win(seen: Observation, mask: Array, solver: Solver) -> bool:
    """Whether declaring is offered and right."""
    if not mask[DECLARE] or seen.mask_wrong_declarations:
        return bool(mask[DECLARE])
    load_hand(solver, seen.hand, NO_CARD, seen.wild_rank)
    return finish_cards(solver, _without(solver.once, seen.taken_card)) != 0


@compiled
def _any_legal(mask: Array, chance: float) -> int:
    choices = 0
    for action in range(DROP):
        choices += mask[action] != 0
    skip = int(chance * choices)
    for action in range(DROP):
        skip -= mask[action] != 0
        if skip < 0:
            return action
    return DRAW_CLOSED


@compiled
def _highest(board: int) -> int:
    for rank in range(13, 0, -1):
        if board & ACES << rank % 13:
            return int(CARD_OF[lowest(board & ACES << rank % 13)])
    return int(CARD_OF[lowest(board)])


@compiled
def _fewest_points(seen: Observation, solver: Solver, discards: int) -> tuple[int, int]:
    """The fewest points after any of `discards`, once solved, and the discards that leave them."""
    fewest, best = seen.max_points, 0
    while discards:
        bit = lowest(discards)
        discards &= discards - 1
        points = min(solver.points[bit], seen.max_points)
        if points < fewest:
            fewest, best = points, 0
        best |= int(points == fewest) << bit
    return fewest, best


@compiled
def _discard(kind: int, seen: Observation, solver: Solver) -> int:
    load_hand(solver, seen.hand, NO_CARD, seen.wild_rank)
    discards = _without(solver.once, seen.taken_card)
    if discards & ~solver.jokers:
        discards &= ~solver.jokers
    if kind == MINDIST:
        solve_distance(solver, discards)
        return _highest(solver.best_discards)
    solve_points(solver, discards, seen.two_sequences)
    return _highest(_fewest_points(seen, solver, discards)[1])


@compiled
def _takes(kind: int, seen: Observation, solver: Solver) -> bool:
    if kind == MINDIST and seen.jokers[seen.open_card]:
        return True
    load_hand(solver, seen.hand, seen.open_card, seen.wild_rank)
    discards = _without(solver.once, seen.open_card)
    as_it_is = solver.once & ~discards  # discarding the open card leaves the hand as it is
    if kind == MINDIST:
        solve_distance(solver, solver.once)
        return solver.best_discards & as_it_is == 0
    solve_points(solver, solver.once, seen.two_sequences)
    after = _fewest_points(seen, solver, discards)[0]
    if _fewest_points(seen, solver, as_it_is)[0] - after > WORTH_TAKING:
        return True
    return after == 0 and finish_cards(solver, discards) != 0


@kernel
def _choose(kind: int, rows: Array, masks: Array, chances: Array, actions: Array) -> None:
    solver = new_solver()
    for index in range(len(rows)):
        seen, mask = as_observation(rows[index], 0), masks[index]
        if seen.to_move != 0:
            actions[index] = DRAW_CLOSED
        elif can_win(seen, mask, solver):
            actions[index] = DECLARE
        elif kind == RANDOM:
            actions[index] = _any_legal(mask, chances[index])
        elif seen.phase:
            actions[index] = _discard(kind, seen, solver)
        else:
            takes = seen.can_take and mask[TAKE_OPEN] and _takes(kind, seen, solver)
            actions[index] = TAKE_OPEN if takes else DRAW_CLOSED


@dataclass(frozen=True)
class Baseline:
    kind: int

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        observation, action_mask = checked_batch(observation, action_mask)
        rows = len(observation)
        chances = rng.random(rows) if self.kind == RANDOM else np.empty(0)
        actions = np.empty(rows, np.int64)
        _choose(self.kind, observation, action_mask, chances, actions)
        return actions
