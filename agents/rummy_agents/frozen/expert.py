"""`expert`: the strongest heuristic.

It rates 13 cards by their distance, their live outs, the points that they would lose, and whether
they hold a pure sequence or how many live cards would make one. Points count for more as the deal
goes on and as opponents take open cards. It discards for the best rating, less a charge for cards
near those that the next player took, and a credit for cards near those that player threw or
passed over. It takes the open card when that gains more than a closed card is likely to. It drops
when a small value network values playing on clearly below the price; in a match, when
dropping leaves the better match equity.
"""

import math
from typing import Any

import numpy as np

from rummy_agents.agent import built_in
from rummy_agents.frozen.drop_network import FEATURES, prefers_drop, shipped_model, write_features
from rummy_agents.values.card_sets import FACE_VALUES, NEIGHBOURS, members, rival_seats
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import ACTION_COUNT, CARD_KINDS
from rummy_env.checks import one_of
from rummy_env.jit import compiled, kernel
from rummy_env.layout import HINTED
from rummy_env.lowlevel import (
    Array,
    Observation,
    Struct,
    as_observation,
    checked_masks,
    checked_observations,
    local_record,
    slot,
    without_later_rules,
)

# What each consideration weighs. experiments/recipes/tune_expert.py finds them.
TUNED = {
    "distance": 22.6,
    "nearly_valid": 9.44,
    "outs": 57.1,
    "last_outs": 36.5,
    "points": 0.783,
    "points_late": 0.794,
    "points_crowded": -0.277,
    "points_far": 0.218,
    "pure": 39.9,
    "pure_outs": 174,
    "run_outs": 13.6,
    "card_points": -0.0152,
    "card_points_impure": 0.0713,
    "joker": 21.6,
    "melded": 3.85,
    "partners": 3,
    "prospects": 0.705,
    "feeds": 6.32,
    "safe": 0.907,
    "live_neighbours": 2.6,
    "take": 0.881,
    "take_outs": 21.3,
    "take_pure_outs": 106,
    "take_points": 0.25,
    "take_joker": 11.7,
    "take_crowded": 11.1,
    "far": -5.36,
    "far_outs": 3.41,
    "pure_near": 6,
    "any_pure_outs": -18.7,
    "points_near": 0.0824,
    "points_over": 0.452,
    "hope": -53.3,
    "hope_points": 6.86,
    "hope_impure": 25.4,
    "twin": -0.192,
    "feeds_pair": 6.74,
    "feeds_low": 0.499,
    "take_closer": -5.01,
    "take_late": 4.08,
    "take_impure": 7.78,
}
WEIGHTS = np.array([tuple(TUNED.values())], [(name, np.float64) for name in TUNED])
Weights = Any  # the record in WEIGHTS
# The model expects experts in the other seats. Playing on in close calls costs almost nothing
# against them, and gains against anyone weaker.
DARING = 0.05
# For each column of NEIGHBOURS, the columns that make a meld with it and the card, as bits.
PARTNERS = np.array([0b0010, 0b0101, 0b1010, 0b0100, 0b1100000, 0b1010000, 0b0110000])


class Context(Struct):
    """What the ratings of one decision have in common."""

    unseen: float = slot(np.float64)
    lateness: float = slot(np.float64)
    risk: float = slot(np.float64)  # the weight of a point
    rivals: int = slot(np.int64)
    follower: int = slot(np.int64)  # the next seat still in
    ratings: Array = slot(np.float64, DECLARE + 1)  # by action


new_context = local_record(Context.dtype)


@compiled
def _read_table(seen: Observation, weights: Weights, context: Context) -> None:
    context.unseen = seen.unseen.sum()
    rivals = follower = most_known = 0
    for seat in members(rival_seats(seen)):
        rivals, follower = rivals + 1, follower or seat
        most_known = max(most_known, seen.known[seat].sum())
    context.rivals, context.follower = max(rivals, 1), follower or 1
    lateness = (min(seen.turns[0] + (seen.phase == 0), 8) + 2 * min(most_known, 4)) / 8
    context.lateness = lateness
    context.risk = weights.points + weights.points_late * lateness
    context.risk += weights.points_crowded * math.log(context.rivals)


@compiled
def _rate_hand(seen: Observation, card: int, weights: Weights, context: Context) -> float:
    """The 13 cards that discarding `card` leaves."""
    distance = seen.discard_distance[card]
    outs = math.sqrt(seen.discard_live_outs[card] / context.unseen)
    run_outs = seen.discard_run_outs[card] / context.unseen
    points = min(seen.discard_points[card], seen.max_points)
    rating = weights.outs * outs - weights.distance * distance
    rating -= (context.risk + weights.points_far * distance) * points
    rating -= weights.points_over * (seen.discard_points[card] - points)
    rating += (weights.far + weights.far_outs * outs) * max(distance - 2, 0)
    if distance <= 1:
        rating += weights.nearly_valid + weights.last_outs * outs + weights.points_near * points
    if seen.discard_pure[card]:
        rating = rating + weights.pure + weights.pure_near * (3 - distance)
        return float(rating + weights.run_outs * run_outs)
    rating += weights.pure_outs * run_outs
    return float(rating + weights.any_pure_outs * math.sqrt(run_outs))


@compiled
def _completions(seen: Observation, card: int) -> int:
    """Unseen copies of the cards that would make a meld of `card` and one that is held."""
    around = NEIGHBOURS[card]
    held = live = 0
    for column in range(len(around)):
        held |= int(around[column] >= 0 and seen.hand[around[column]] > 0) << column
    for column in range(len(around)):
        if around[column] >= 0 and not held >> column & 1 and held & PARTNERS[column]:
            live += seen.unseen[around[column]]
    return live


@compiled
def _rate_card(seen: Observation, card: int, weights: Weights, context: Context) -> float:
    """What it is worth to be rid of `card`, apart from the hints."""
    if seen.jokers[card]:
        return float(-weights.joker)
    partners = suited = live = 0
    for column, other in enumerate(NEIGHBOURS[card]):
        if other >= 0 and not seen.jokers[other]:
            held = seen.hand[other] > 0
            partners += held
            suited += held and column < 4
            live += seen.unseen[other]
    value = FACE_VALUES[card]
    rating = weights.card_points * value
    if seen.hand[card] + (seen.phase == 0 and card == seen.open_card) > 1:
        rating += weights.twin
    else:
        hope = _completions(seen, card) / context.unseen
        rating -= hope * (weights.hope + weights.hope_points * value)
        rating -= hope * weights.hope_impure * (1 - seen.discard_pure[card])
        rating -= weights.partners * min(partners, 2) + weights.prospects * live / seen.decks
        if not seen.discard_pure[card]:  # points hide behind the missing pure sequence
            melded = partners - suited > 1
            rating += weights.card_points_impure * value * (partners == 0) - weights.melded * melded
    return float(rating)


@compiled
def _feeding(seen: Observation, card: int, weights: Weights, context: Context) -> float:
    """The charge for offering `card` to the next player."""
    seat = context.follower
    wanted = unwanted = live = 0
    for other in NEIGHBOURS[card]:
        if other >= 0 and not seen.jokers[other]:
            wanted += seen.known[seat, other] > 0
            unwanted += seen.threw[seat, other] + seen.passed[seat, other] > 0
            live += seen.unseen[other]
    charge = weights.feeds * wanted + weights.feeds_pair * (wanted > 1) - weights.safe * unwanted
    charge += weights.feeds_low * (10 - FACE_VALUES[card]) * context.lateness
    return float(charge + weights.live_neighbours * live / seen.decks) / context.rivals


@compiled
def _rate_discards(seen: Observation, banned: int, weights: Weights, context: Context) -> int:
    best = banned
    for card in range(CARD_KINDS):
        context.ratings[card] = -math.inf
        if seen.hand[card] and card != banned:
            rating = _rate_hand(seen, card, weights, context)
            rating += _rate_card(seen, card, weights, context)
            context.ratings[card] = rating - _feeding(seen, card, weights, context)
            if best == banned or context.ratings[card] > context.ratings[best]:
                best = card
    return best


@compiled
def _gain_from_taking(seen: Observation, weights: Weights, context: Context) -> float:
    card = seen.open_card
    after = context.ratings[_rate_discards(seen, card, weights, context)]
    now = _rate_hand(seen, card, weights, context) + _rate_card(seen, card, weights, context)
    closed = weights.take + weights.take_outs * seen.live_outs / context.unseen
    closed += weights.take_crowded * math.log(context.rivals)
    closed += weights.take_late * context.lateness
    closed -= weights.take_closer * (seen.take_distance < seen.distance)
    if seen.pure:
        closed += weights.take_points * min(seen.points, seen.max_points)
    else:
        closed += weights.take_impure + weights.take_pure_outs * seen.run_outs / context.unseen
    return float(after - now - closed + weights.take_joker * seen.jokers[card])


@compiled
def play_on(seen: Observation, weights: Weights, context: Context) -> int:
    """The best action but a drop. `context.ratings` rates the choices, if there are any."""
    if seen.phase and seen.distance == 0:
        return DECLARE
    if not seen.phase and (seen.take_distance == 0 or not seen.can_take):
        return TAKE_OPEN if seen.can_take else DRAW_CLOSED
    _read_table(seen, weights, context)
    if seen.phase:
        return _rate_discards(seen, seen.taken_card, weights, context)
    context.ratings[DRAW_CLOSED] = 0
    context.ratings[TAKE_OPEN] = _gain_from_taking(seen, weights, context)
    return TAKE_OPEN if context.ratings[TAKE_OPEN] > 0 else DRAW_CLOSED


@kernel
def _choose(
    rows: Array, masks: Array, weights: Array, models: Array, heeds: bool, daring: float
) -> Array:
    actions = np.empty(len(rows), np.int64)
    context = new_context()
    for index in range(len(rows)):
        seen = as_observation(rows[index], 0)
        if seen.to_move != 0:
            actions[index] = DRAW_CLOSED
        elif masks[index, DROP] and prefers_drop(seen, models[0], heeds, daring):
            actions[index] = DROP
        else:
            actions[index] = play_on(seen, weights[0], context)
    return actions


@built_in
class Expert:
    """With `standing="blind"` it drops in a match as it would in a single deal."""

    uses_hints = checks_input = True

    def __init__(self, standing: str = "heeded") -> None:
        self.heeds = one_of("standing", standing, ("heeded", "blind")) == "heeded"
        self.weights, self.model, self.daring = WEIGHTS, shipped_model(), DARING

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator | None) -> Array:
        rows = without_later_rules(checked_observations(observation, HINTED, "rivals"))
        masks = checked_masks(action_mask, observation)
        return _choose(rows, masks, self.weights, self.model, self.heeds, self.daring)


def expert_drops(observation: Array, model: Array | None = None) -> Array:
    """The drop rule of `expert`, or the same by another model, taken at its word."""
    expert = Expert()
    if model is not None:
        expert.model, expert.daring = model, 0.0
    masks = np.ones((len(observation), ACTION_COUNT), np.int8)
    drops: Array = expert.act(observation, masks, None) == DROP
    return drops


def fitted_drops(observation: Array) -> Array:
    """Drop where a study among `expert-v0` players values playing on below the price."""
    return expert_drops(observation, shipped_model("drop-fitted-v0"))


@kernel
def _write_features(rows: Array, features: Array) -> None:
    for index in range(len(rows)):
        write_features(as_observation(rows[index], 0), features[index])


def model_features(observations: Array) -> Array:
    """What a drop model reads of each of the engine's observations before the draw."""
    rows = without_later_rules(checked_observations(observations, HINTED))
    features = np.empty((len(rows), FEATURES), np.float32)
    _write_features(rows, features)
    return features
