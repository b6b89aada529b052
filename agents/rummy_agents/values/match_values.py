"""Turns a move's parts into the chance of the match.

The parts give the chance of winning the deal, the mean loss otherwise, and the mean of what each
opponent pays. A loss with a given mean is taken to be its cap times a power of a uniform number.
"""

import functools
from pathlib import Path

import numpy as np

from rummy_agents.values.moves import AT_RISK, FOLDER
from rummy_agents.values.options import PAYOFF, PENALTY, WIN
from rummy_agents.values.standings import Match, chances
from rummy_env import DECLARE, DROP, Status
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array, Observation, as_observation, compiled, kernel

LEVELS = 81  # of the seat's own loss, from nothing to `max_points`
MEANS = 9  # of an opponent's loss, over the same range
USUAL_SHARE = 0.42  # of `max_points`: what a third player loses, on average, when another wins
WINS, LOSSES = 48, 6  # samples of the opponents' losses, for each mean and each level
_KEY = (
    *("pool_limit", "match_deals", "first_drop", "middle_drop", "max_points", "players"),
    *("deals_played", "drop_price", "wrong_declaration"),
    *("status", "penalties", "scores", "score_sixtieths"),
)
_KEY_PLACES = np.hstack([BASE.places[name] for name in _KEY])
_IN_MATCH = BASE.places["match_deals"].item()


def _losses(share: Array, samples: int, seats: int, cap: int) -> Array:
    """(means, samples, seats): evenly spaced quantiles, in another order for each seat."""
    strides = np.array([1, 1, 7, 17, 29, 37])[:seats]
    steps = (np.arange(samples)[:, None] * strides + 2 * np.arange(seats)) % samples
    powers = 1 / share.clip(0.01, 1)[:, None, None] - 1
    losses: Array = np.round(cap * ((steps + 0.5) / samples) ** powers)
    return losses


@functools.lru_cache(maxsize=16384)
def _utilities(key: bytes, folder: Path) -> Array:
    """The chance after losing each level, after each sure penalty, and after winning each mean."""
    numbers = np.frombuffer(key, np.int16)
    *rules, seats, played, drop_price, wrong = numbers[:9].tolist()
    match, (status, paid, whole, sixtieths) = Match(*rules), numbers[9:].reshape(4, -1)[:, :seats]
    playing, cap = status == Status.PLAYING, match.max_points
    rivals = np.flatnonzero(playing[1:]) + 1
    samples = 1 if len(rivals) == 1 else LOSSES * len(rivals)
    own = np.r_[np.linspace(0, cap, LEVELS), max(drop_price, 0), wrong]
    lost = _losses(np.full(len(own), USUAL_SHARE), samples, seats, cap)
    lost[..., 0] = own[:, None]
    won = _losses(np.linspace(0, 1, MEANS), WINS, seats, cap)
    points = np.where(
        playing, np.concatenate([lost.reshape(-1, seats), won.reshape(-1, seats)]), paid
    )
    winners = np.r_[np.resize(rivals, len(own) * samples), np.zeros(MEANS * WINS, int)]
    is_winner = np.arange(seats) == winners[:, None]
    points[is_winner] = 0
    change = points if match.pool_limit else is_winner * points.sum(axis=1, keepdims=True) - points
    alive = np.broadcast_to(status != Status.ELIMINATED, points.shape)
    found = chances(match, whole + sixtieths / 60 + change, alive, played + 1, folder)[:, 0]
    after_loss, after_win = np.split(found, [len(own) * samples])
    return np.hstack([after_loss.reshape(-1, samples).mean(1), after_win.reshape(-1, WINS).mean(1)])


@compiled
def _after_loss(mean: float, most: float, utilities: Array) -> float:
    """Both in levels. A hand's points seldom rise, so they bound the loss."""
    mean = min(max(mean, 0.1), LEVELS - 1.1)
    most = min(max(most + 4, 1.25 * mean), LEVELS - 1)
    power, total, below = mean / (most - mean), 0.0, 0.0
    for level in range(LEVELS):
        up_to = min((level + 0.5) / most, 1.0) ** power
        total, below = total + (up_to - below) * utilities[level], up_to
        if below == 1:
            break
    return total


@compiled
def _chance(seen: Observation, parts: Array, utilities: Array) -> float:
    win, pot, rivals = min(max(parts[WIN], 0.002), 1.0), 0, 0
    for seat in range(1, seen.players):
        pot += seen.penalties[seat]
        rivals += seen.status[seat] == Status.PLAYING
    each_pays = ((parts[PAYOFF] + parts[PENALTY]) / win - pot) / rivals
    place = min(max(each_pays / seen.max_points, 0.0), 0.9999) * (MEANS - 1)
    low, high = utilities[LEVELS + 2 + int(place)], utilities[LEVELS + 3 + int(place)]
    levels = (LEVELS - 1) / seen.max_points
    loss = parts[PENALTY] / max(1 - win, 0.002)
    losing = _after_loss(loss * levels, parts[AT_RISK] * levels, utilities)
    return float(win * (low + (high - low) * (place % 1)) + (1 - win) * losing)


@kernel
def _write_chances(observation: Array, parts: Array, utilities: Array, values: Array) -> None:
    seen = as_observation(observation, 0)
    for action in range(len(values)):
        if np.isnan(parts[action, PAYOFF]):
            continue
        if action == DROP or (action == DECLARE and not parts[action, WIN]):
            values[action] = utilities[LEVELS + (action == DECLARE)]
        else:
            values[action] = _chance(seen, parts[action], utilities)


def in_match(observations: Array) -> Array:
    found: Array = observations[:, _IN_MATCH] != 0
    return found


def own_units(observations: Array, parts: Array, folder: Path = FOLDER) -> Array:
    """(n, 57) values: the payoff in a single deal, and in a match the chance of winning it."""
    values = parts[..., PAYOFF].astype(np.float64)
    for row in observations[:, _IN_MATCH].nonzero()[0]:
        utilities = _utilities(observations[row, _KEY_PLACES].tobytes(), folder)
        _write_chances(observations[row], parts[row], utilities, values[row])
    return values
