"""`expert`: the strongest heuristic.

It rates 13 cards by their distance, their live outs, the points that they would lose, and
whether they hold a pure sequence or how many live cards would make one. Points count for more
as the deal goes on and as opponents take open cards. It discards for the best rating, less a
charge for cards near those that the next player took, and a credit for cards near those that
player threw or passed over. It takes the open card when that gains more than a closed card is
likely to. It drops when a small fitted model (`outlook`) values playing on below the price; in
a match, when dropping leaves the better chance of the match (`stakes`).
"""

import math
from typing import Any

import numpy as np

from rummy_agents.agent import with_hints
from rummy_agents.neighbours import FACE_VALUES, NEIGHBOURS
from rummy_agents.outlook import OUTLOOK, Model, Outlook, estimate, shipped_model, total
from rummy_agents.stakes import should_drop
from rummy_env.actions import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import CARD_KINDS
from rummy_env.checks import one_of
from rummy_env.engine.state import PLAYING
from rummy_env.jit import Array, Struct, compiled, kernel, slot
from rummy_env.observation import Observation, as_observation

# What each consideration weighs. experiments/recipes/tune_expert.py finds them.
TUNED = {
    "distance": 12.4,
    "nearly_valid": 0.943,
    "outs": 21.1,
    "last_outs": 24.5,
    "points": 0.581,
    "points_late": 0.326,
    "points_crowded": 0.0801,
    "points_far": 0.0113,
    "pure": 20.3,
    "pure_outs": 48.5,
    "run_outs": 3.47,
    "card_points": -0.0235,
    "card_points_impure": 0.0117,
    "joker": 14.7,
    "melded": 0.933,
    "partners": 1.86,
    "prospects": 0.39,
    "feeds": 4.77,
    "safe": 0.699,
    "live_neighbours": 1.05,
    "take": 2.28,
    "take_outs": 10.3,
    "take_pure_outs": 55.6,
    "take_points": 0.0932,
    "take_joker": 7.62,
    "take_crowded": 4.59,
    "far": 0,
    "far_outs": 0,
    "pure_near": 0,
    "any_pure_outs": 0,
    "points_near": 0,
    "points_over": 0,
    "hope": 0,
    "hope_points": 0,
    "hope_impure": 0,
    "twin": 0,
    "feeds_pair": 0,
    "feeds_low": 0,
    "take_closer": 0,
    "take_late": 0,
    "take_impure": 0,
}
WEIGHTS = np.array([tuple(TUNED.values())], [(name, np.float64) for name in TUNED])
Weights = Any  # the record in WEIGHTS


# For each column of NEIGHBOURS, the columns that make a meld with it and the card, as bits.
PARTNERS = np.array([0b0010, 0b0101, 0b1010, 0b0100, 0b1100000, 0b1010000, 0b0110000])


class Setting(Struct):
    """What the ratings of one decision have in common."""

    unseen: float = slot(np.float64)
    lateness: float = slot(np.float64)
    risk: float = slot(np.float64)  # the weight of a point
    rivals: int = slot(np.int64)
    follower: int = slot(np.int64)  # the next seat still in
    ratings: Array = slot(np.float64, DECLARE + 1)  # by action


SETTING = Setting.dtype


@compiled
def _read_table(seen: Observation, weights: Weights, setting: Setting) -> None:
    setting.unseen = total(seen.unseen)
    setting.rivals = most_known = 0
    for seat in range(seen.players - 1, 0, -1):
        if seen.status[seat] == PLAYING:
            setting.rivals += 1
            setting.follower = seat
            most_known = max(most_known, total(seen.known[seat]))
    lateness = (min(seen.turns[0] + (seen.phase == 0), 8) + 2 * min(most_known, 4)) / 8
    setting.lateness = lateness
    setting.risk = weights.points + weights.points_late * lateness
    setting.risk += weights.points_crowded * math.log(max(setting.rivals, 1))


@compiled
def _rate_hand(seen: Observation, card: int, weights: Weights, setting: Setting) -> float:
    """The 13 cards that discarding `card` leaves."""
    distance = seen.discard_distance[card]
    outs = math.sqrt(seen.discard_live_outs[card] / setting.unseen)
    run_outs = seen.discard_run_outs[card] / setting.unseen
    points = min(seen.discard_points[card], seen.max_points)
    rating = weights.outs * outs - weights.distance * distance
    rating -= (setting.risk + weights.points_far * distance) * points
    rating -= weights.points_over * (seen.discard_points[card] - points)
    rating += (weights.far + weights.far_outs * outs) * max(distance - 2, 0)
    if distance <= 1:
        rating += weights.nearly_valid + weights.last_outs * outs + weights.points_near * points
    if seen.discard_pure[card]:
        return float(
            rating + weights.pure + weights.pure_near * (3 - distance) + weights.run_outs * run_outs
        )
    return float(
        rating + weights.pure_outs * run_outs + weights.any_pure_outs * math.sqrt(run_outs)
    )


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
def _rate_card(seen: Observation, card: int, weights: Weights, setting: Setting) -> float:
    """What it is worth to be rid of `card`, apart from the hints."""
    if seen.jokers[card]:
        return -weights.joker
    partners = suited = live = 0
    for column in range(NEIGHBOURS.shape[1]):
        other = NEIGHBOURS[card, column]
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
        hope = _completions(seen, card) / setting.unseen
        rating -= hope * (weights.hope + weights.hope_points * value)
        rating -= hope * weights.hope_impure * (1 - seen.discard_pure[card])
        rating -= weights.partners * min(partners, 2) + weights.prospects * live / seen.decks
        if not seen.discard_pure[card]:  # points hide behind the missing pure sequence
            melded = partners - suited > 1
            rating += weights.card_points_impure * value * (partners == 0) - weights.melded * melded
    return float(rating)


@compiled
def _feeding(seen: Observation, card: int, weights: Weights, setting: Setting) -> float:
    """The charge for offering `card` to the next player."""
    seat = setting.follower
    wanted = unwanted = live = 0
    for column in range(NEIGHBOURS.shape[1]):
        other = NEIGHBOURS[card, column]
        if other >= 0 and not seen.jokers[other]:
            wanted += seen.known[seat, other] > 0
            unwanted += seen.threw[seat, other] + seen.passed[seat, other] > 0
            live += seen.unseen[other]
    charge = weights.feeds * wanted + weights.feeds_pair * (wanted > 1) - weights.safe * unwanted
    charge += weights.feeds_low * (10 - FACE_VALUES[card]) * setting.lateness
    return float(charge + weights.live_neighbours * live / seen.decks) / max(setting.rivals, 1)


@compiled
def _rate_discards(seen: Observation, banned: int, weights: Weights, setting: Setting) -> int:
    best = banned
    for card in range(CARD_KINDS):
        setting.ratings[card] = -math.inf
        if seen.hand[card] and card != banned:
            rating = _rate_hand(seen, card, weights, setting)
            rating += _rate_card(seen, card, weights, setting)
            setting.ratings[card] = rating - _feeding(seen, card, weights, setting)
            if best == banned or setting.ratings[card] > setting.ratings[best]:
                best = card
    return best


@compiled
def _gain_from_taking(seen: Observation, weights: Weights, setting: Setting) -> float:
    card = seen.open_card
    after = setting.ratings[_rate_discards(seen, card, weights, setting)]
    now = _rate_hand(seen, card, weights, setting) + _rate_card(seen, card, weights, setting)
    closed = weights.take + weights.take_outs * seen.live_outs / setting.unseen
    closed += weights.take_crowded * math.log(max(setting.rivals, 1))
    closed += weights.take_late * setting.lateness
    closed -= weights.take_closer * (seen.take_distance < seen.distance)
    if seen.pure:
        closed += weights.take_points * min(seen.points, seen.max_points)
    else:
        closed += weights.take_impure + weights.take_pure_outs * seen.run_outs / setting.unseen
    return float(after - now - closed + weights.take_joker * seen.jokers[card])


@compiled
def play_on(seen: Observation, weights: Weights, setting: Setting) -> int:
    """The best action but a drop. `setting.ratings` rates the choices, if there are any."""
    if seen.phase and seen.distance == 0:
        return DECLARE
    if not seen.phase and (seen.take_distance == 0 or not seen.can_take):
        return TAKE_OPEN if seen.can_take else DRAW_CLOSED
    _read_table(seen, weights, setting)
    if seen.phase:
        return _rate_discards(seen, seen.taken_card, weights, setting)
    setting.ratings[DRAW_CLOSED] = 0
    setting.ratings[TAKE_OPEN] = _gain_from_taking(seen, weights, setting)
    return TAKE_OPEN if setting.ratings[TAKE_OPEN] > 0 else DRAW_CLOSED


@compiled
def wants_to_drop(seen: Observation, model: Model, outlook: Outlook, heeds: bool) -> bool:
    estimate(seen, model, outlook)
    return should_drop(seen, outlook.values, heeds)


@kernel
def _choose(
    rows: Array, masks: Array, weights: Array, models: Array, heeds: bool, actions: Array
) -> None:
    setting, outlook = np.empty(1, SETTING)[0], np.empty(1, OUTLOOK)[0]
    for index in range(len(rows)):
        seen = as_observation(rows[index], 0)
        if seen.to_move != 0:
            actions[index] = DRAW_CLOSED
        elif masks[index, DROP] and wants_to_drop(seen, models[0], outlook, heeds):
            actions[index] = DROP
        else:
            actions[index] = play_on(seen, weights[0], setting)


class Expert:
    """With `standing="blind"` it drops in a match as it would in a single deal."""

    uses_hints = True

    def __init__(self, standing: str = "heeded") -> None:
        self.heeds = one_of("standing", standing, ("heeded", "blind")) == "heeded"
        self.weights, self.model = WEIGHTS, shipped_model()

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator | None) -> Array:
        actions = np.empty(len(observation), np.int64)
        _choose(with_hints(observation), action_mask, self.weights, self.model, self.heeds, actions)
        return actions


def expert_drops(observation: Array, model: Array | None = None) -> Array:
    """The drop rule of `expert`, with its own model or another."""
    expert = Expert()
    expert.model = expert.model if model is None else model
    drops: Array = expert.act(observation, np.ones((len(observation), 57), np.int8), None) == DROP
    return drops
