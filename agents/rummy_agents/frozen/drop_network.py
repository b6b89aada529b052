"""A value network for the position before the draw, small enough to run in compiled code.

It estimates what playing on is worth (with the right to drop later), the probability of winning the
deal, and the penalty points to expect. A model is a JSON file, which docs/formats.md describes.

The format's version fixes the features. They come from the observation with hints. Points and
prices are divided by `max_points`, and "closer" means that taking the open card lowers the
distance.

    0, 1, 2     distance / 4; closer; distance at most 1, counting the open card
    3, 4        points up to the cap; the same, counting the open card
    5, 6        a pure sequence; the same, counting the open card
    7, 8        2 × live outs / unseen cards; the same after taking the open card, if closer
    9, 10       4 × run outs / unseen cards; the greater of that and the same after taking
    11, 12, 13  jokers / 3; the open card is a joker that can be taken; it makes the hand valid
    14, 15      own turns up to 12, / 6; no turn yet
    16, 17      opponents still in / 3; 1 / their number
    18, 19      opponents with no turn yet / 3; opponents who left / 3
    20          what those who left pay, up to 4, / 2
    21, 22      cards known to be held by opponents still in: the most by one, up to 6, / 3;
                by all, up to 15, / 6
    23, 24      decks - 1; scoring is not `one_pure`
    25, 26      the first and the middle drop's price, up to 1, and 1 if forbidden
    27          `take_open_joker`
"""

import functools
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from rummy_agents import weights
from rummy_agents.values.card_sets import members, rival_seats
from rummy_env import InputError, Status
from rummy_env.checks import check_version
from rummy_env.files import read_json, write_atomic
from rummy_env.jit import compiled
from rummy_env.lowlevel import Array, Observation, Struct, card_count, local_record, slot

FORMAT, FORMAT_VERSION = "rummy-outlook", 1
FEATURES, HIDDEN = 28, 32
PAYOFF, WIN_PROBABILITY, PENALTY, OUTPUTS = range(4)


class ValueNetwork(Struct):
    """One hidden layer with ReLU. Payoff and penalty come out in units of `max_points`."""

    first: Array = slot(np.float32, FEATURES, HIDDEN)
    first_bias: Array = slot(np.float32, HIDDEN)
    second: Array = slot(np.float32, HIDDEN, OUTPUTS)
    second_bias: Array = slot(np.float32, OUTPUTS)


class Estimate(Struct):
    """Working memory for one evaluation."""

    features: Array = slot(np.float32, FEATURES)
    hidden: Array = slot(np.float32, HIDDEN)
    values: Array = slot(np.float32, OUTPUTS)


ARRAYS = ValueNetwork.dtype.names or ()
new_estimate = local_record(Estimate.dtype)


@compiled
def write_features(seen: Observation, x: Array) -> None:
    unseen, cap, takes = seen.unseen.sum(), seen.max_points, seen.can_take
    closer = takes and seen.take_distance < seen.distance
    x[0] = seen.distance / 4
    x[1] = closer
    x[2] = (seen.take_distance if closer else seen.distance) <= 1
    x[3] = min(seen.points, cap) / cap
    x[4] = min(seen.take_points if takes else cap, seen.points, cap) / cap
    x[5] = seen.pure
    x[6] = seen.pure or seen.take_pure == 1
    x[7] = 2 * seen.live_outs / unseen
    x[8] = 2 * (seen.take_live_outs if closer else seen.live_outs) / unseen
    x[9] = 4 * seen.run_outs / unseen
    x[10] = 4 * max(seen.take_run_outs, seen.run_outs) / unseen
    x[11] = seen.joker_count / 3
    x[12] = takes and seen.jokers[seen.open_card]
    x[13] = seen.take_distance == 0

    rivals = card_count(rival_seats(seen))
    undecided = most_known = all_known = gone = 0
    for seat in range(1, seen.players):
        gone += Status.PLAYING < seen.status[seat] < Status.ELIMINATED
    for seat in members(rival_seats(seen)):
        known = seen.known[seat].sum()
        undecided += seen.turns[seat] == 0
        most_known, all_known = max(most_known, known), all_known + known
    x[14] = min(seen.turns[0], 12) / 6
    x[15] = seen.turns[0] == 0
    x[16] = rivals / 3
    x[17] = 1 / max(rivals, 1)
    x[18] = undecided / 3
    x[19] = gone / 3
    x[20] = min(seen.penalties[1:].sum() / cap, 4) / 2
    x[21] = min(most_known, 6) / 3
    x[22] = min(all_known, 15) / 6
    x[23] = seen.decks - 1
    x[24] = seen.two_sequences != 0
    x[25] = 1 if seen.first_drop < 0 else min(seen.first_drop / cap, 1)
    x[26] = 1 if seen.middle_drop < 0 else min(seen.middle_drop / cap, 1)
    x[27] = seen.take_open_joker


@compiled
def evaluate(seen: Observation, model: ValueNetwork) -> tuple[float, float, float]:
    """For an observation with hints: the payoff, the probability of winning, and the penalty."""
    estimate = new_estimate()
    write_features(seen, estimate.features)
    for unit in range(HIDDEN):
        estimate.hidden[unit] = model.first_bias[unit]
    for feature in range(FEATURES):
        value = estimate.features[feature]
        for unit in range(HIDDEN):
            estimate.hidden[unit] += value * model.first[feature, unit]
    for output in range(OUTPUTS):
        value = model.second_bias[output]
        for unit in range(HIDDEN):
            value += max(estimate.hidden[unit], np.float32(0)) * model.second[unit, output]
        estimate.values[output] = value
    values = estimate.values
    values[PAYOFF] *= seen.max_points
    values[WIN_PROBABILITY] = min(max(values[WIN_PROBABILITY], 0), 1)
    values[PENALTY] = min(max(values[PENALTY], 0), 1) * seen.max_points
    return values[PAYOFF], values[WIN_PROBABILITY], values[PENALTY]


def make_model(arrays: dict[str, Any]) -> Array:
    """A model from its four arrays, by the names in `ValueNetwork`."""
    model = np.zeros(1, ValueNetwork.dtype)
    for name in ARRAYS:
        shape = ValueNetwork.dtype[name].shape
        try:
            values = np.asarray(arrays.get(name), np.float32)
        except (TypeError, ValueError):
            values = np.zeros(0, np.float32)
        if values.shape != shape or not np.isfinite(values).all():
            raise InputError(f"The model's {name!r} must be finite numbers of shape {shape}.")
        model[name] = values
    return model


def read_model(path: Path, encoding: str | None = None) -> Array:
    stored = read_json(path, encoding)
    check_version(path, stored, FORMAT_VERSION, FORMAT)
    return make_model(stored)


def write_model(path: Path, model: Array) -> None:
    arrays = {name: model[name][0].astype(float).round(5).tolist() for name in ARRAYS}
    write_atomic(path, json.dumps({"format": FORMAT, "version": FORMAT_VERSION} | arrays) + "\n")


@functools.cache
def shipped_model(name: str = "outlook-v0") -> Array:
    """By default, the model that `expert-v0` drops by."""
    return read_model(weights.FOLDER / f"{name}.json", "utf-8")


# A pool player's strength grows with the room left under the limit. It starts above nothing,
# since one point of room still lets a player win every deal.
ROOM_BONUS, ROOM_POWER = 45.0, 1.6
CHIP_SPREAD = 0.33  # of `max_points`, for each deal left: how fast a lead in chips becomes safe
LOSS_STEPS = 8  # a loss is spread over this many levels


@compiled
def _strength(seen: Observation, seat: int, loss: float) -> float:
    if seen.status[seat] == Status.ELIMINATED:
        return 0.0
    if seen.pool_limit:
        room = seen.pool_limit - seen.scores[seat] - loss
        return float((room + ROOM_BONUS) ** ROOM_POWER) if room > 0 else 0.0
    deals_left = max(seen.match_deals - seen.deals_played - 1, 0)
    spread = 2 * CHIP_SPREAD * seen.max_points * math.sqrt(deals_left) + 2
    return math.exp(min(max((seen.scores[seat] - loss - seen.scores[0]) / spread, -50), 50))


@compiled
def _match_equity(seen: Observation, winner: int, own_loss: float, rival_loss: float) -> float:
    """Our share of all strength, if `winner` takes the deal and the others lose as given."""
    pot = 0.0 if winner == 0 else own_loss
    for seat in range(1, seen.players):
        if seat != winner:
            pot += rival_loss if seen.status[seat] == Status.PLAYING else seen.penalties[seat]
    own = everyone = 0.0
    for seat in range(seen.players):
        loss = rival_loss if seen.status[seat] == Status.PLAYING else seen.penalties[seat]
        if seat == winner:
            loss = 0.0 if seen.pool_limit else -pot
        elif seat == 0:
            loss = own_loss
        strength = _strength(seen, seat, loss)
        everyone += strength
        own += strength if seat == 0 else 0.0
    return own / everyone


@compiled
def _loss_at(step: int, mean: float, cap: int) -> float:
    """Evenly spaced quantiles of a loss with this mean: the cap times a power of a uniform."""
    share = min(max(mean / cap, 0.05), 0.95)
    return float(cap * ((step + 0.5) / LOSS_STEPS) ** (1 / share - 1))


@compiled
def _drop_helps_match(seen: Observation, payoff: float, win: float, penalty: float) -> bool:
    cap, rivals, paid = seen.max_points, card_count(rival_seats(seen)), seen.penalties[1:].sum()
    own_mean = penalty / max(1 - win, 0.05)
    rival_mean = ((payoff + penalty) / max(win, 0.05) - paid) / max(rivals, 1)
    playing = dropping = 0.0
    for step in range(LOSS_STEPS):
        own_loss, rival_loss = _loss_at(step, own_mean, cap), _loss_at(step, rival_mean, cap)
        playing += win * _match_equity(seen, 0, 0.0, rival_loss)
        for seat in members(rival_seats(seen)):
            playing += (1 - win) / rivals * _match_equity(seen, seat, own_loss, rival_loss)
            dropping += _match_equity(seen, seat, float(seen.drop_price), rival_loss) / rivals
    return dropping > playing


@compiled
def prefers_drop(seen: Observation, model: ValueNetwork, heeds_match: bool, daring: float) -> bool:
    """`daring` favours playing on, as a share of `max_points`."""
    if seen.take_distance == 0:
        return False
    payoff, win, penalty = evaluate(seen, model)
    if seen.match_deals and heeds_match:
        return _drop_helps_match(seen, payoff, win, penalty)
    return bool(payoff + daring * seen.max_points < -seen.drop_price)
