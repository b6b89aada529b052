"""Match equity: each seat's chance of a Pool or Deals match, from the standing between deals."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rummy_agents.values.moves import FOLDER
from rummy_agents.values.sessions import Model
from rummy_env import Rules
from rummy_env.lowlevel import Array

STANDING_FEATURES = 20
FULL_HAND = 80  # scores are read in units that make `max_points` this


class Match(NamedTuple):
    """The rules that equity depends on. A forbidden drop costs -1."""

    pool_limit: int  # 0 in a Deals match
    deals: int  # in a pool, the most that it can last
    first_drop: int
    middle_drop: int
    max_points: int

    @classmethod
    def of(cls, rules: Rules) -> "Match":
        first, middle = (-1 if n is None else n for n in (rules.first_drop, rules.middle_drop))
        deals = rules.match_deals or rules.max_deals
        return cls(rules.pool_limit or 0, deals, first, middle, rules.max_points)


def contenders(
    match: Match, scores: Array, alive: Array, played: Array | int
) -> tuple[Array, Array]:
    """Who can still win, and where the scores no longer tell them apart."""
    alive = alive & (scores < match.pool_limit) if match.pool_limit else alive
    merit = np.where(alive, -scores if match.pool_limit else scores, -np.inf)
    is_over = np.broadcast_to(played >= match.deals, len(scores))
    alive = alive & (~is_over[:, None] | (merit >= merit.max(axis=1, keepdims=True) - 1e-6))
    return alive, is_over | (alive.sum(axis=1) < 2)


def standing_features(match: Match, scores: Array, alive: Array, played: Array | int) -> Array:
    """(n, seats, STANDING_FEATURES), for standings with two contenders or more."""
    count, unit = alive.sum(axis=1, keepdims=True), FULL_HAND / match.max_points
    if match.pool_limit:
        room = np.where(alive, match.pool_limit - scores, 1.0)
        merit = np.sqrt(room * unit) / 3
    else:
        left = np.reshape(match.deals - played, (-1, 1))
        merit = scores * unit / (30 * np.sqrt(left * count))
    mean = (merit * alive).sum(axis=1, keepdims=True) / count
    ranked = np.sort(np.where(alive, merit, -np.inf), axis=1)
    lead = merit - np.where(merit == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    columns = [(merit - mean).clip(-6, 6), lead.clip(-6, 6), np.tanh(3 * lead)]
    columns += [count / 2 - 2, count == 2, count == 3, match.first_drop < 0]
    if match.pool_limit:
        first, middle = (n if n >= 0 else np.inf for n in (match.first_drop, match.middle_drop))
        stuck = ((room <= first) & alive).sum(axis=1, keepdims=True) - (room <= first)
        columns += [1, merit - 3, mean - 3, room <= first, room <= 2 * first, room <= 3 * first]
        columns += [room <= middle, room <= match.max_points, stuck / (count - 1), 0, 0, 0, 0]
    else:
        columns += [*[0] * 9, 1 / np.sqrt(left), left == 1, np.sign(lead) * (left == 1), left == 2]
    features = np.empty((*scores.shape, STANDING_FEATURES), np.float32)
    for at, column in enumerate(columns):
        features[..., at] = column
    return features


@functools.cache
def _strengths(folder: Path) -> Model:
    return Model(folder / "standing.onnx")


def chances(
    match: Match, scores: Array, alive: Array, played: Array | int, folder: Path = FOLDER
) -> Array:
    """For standings (n, seats), also ones that end the match. Those who are level share it."""
    alive, is_settled = contenders(match, scores, alive, played)
    logits, on = np.zeros(scores.shape), ~is_settled
    if on.any():
        features = standing_features(
            match, scores[on], alive[on], np.broadcast_to(played, len(on))[on]
        )
        logits[on] = _strengths(folder)(features.reshape(-1, STANDING_FEATURES))[0].reshape(
            -1, scores.shape[1]
        )
    shares = np.exp(logits.clip(-60, 60)) * alive
    found: Array = shares / shares.sum(axis=1, keepdims=True).clip(min=1e-100)
    return found
