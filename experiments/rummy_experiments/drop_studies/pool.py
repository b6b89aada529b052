"""The first drop in a two-player pool, by the chance of winning the match.

Single deals played in each zone of the scores give the chance of every ending, by the first
hand's distance. The chance of the match then follows for every pair of scores, from the highest
down, with the player choosing the better of dropping and playing on at each distance.
"""

from typing import Any

import numpy as np

from rummy_agents.stats import unseen_effect
from rummy_env import Rules
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.estimates import (
    FARTHEST,
    FEWEST_IN_CELL,
    Finding,
    threshold,
    with_interval,
)
from rummy_experiments.drop_studies.forks import Forks

_RESAMPLES = 80
_UNASKED = 0  # in place of a distance: the opponent dropped before the player's first turn


def pool_thresholds(forks: Forks, rules: Rules, scores: list[int]) -> list[Finding]:
    """For each pair of `scores`: the break-even distance, and the chance of the match."""
    limit, price = rules.pool_limit, rules.first_drop
    assert limit is not None and price is not None
    counts = _endings(forks, scores, min(rules.largest_penalty, limit))
    rng = np.random.default_rng(0)
    resampled = rng.poisson(counts, (_RESAMPLES, *counts.shape))
    samples = np.concatenate([counts[None], resampled]).astype(np.float32)
    margins, chances = _solve(samples, limit, price, scores)
    found = []
    for own, other in np.ndindex(len(scores), len(scores)):
        hands = counts[own, other].sum(axis=1)
        distances = np.flatnonzero(hands[1:] >= FEWEST_IN_CELL) + 1
        entry: dict[str, Any] = {"own_score": scores[own], "opponent_score": scores[other]}
        entry["break_even"] = None
        if scores[own] + price >= limit:  # a drop loses the match, so this needs no deals
            entry["break_even"] = dict.fromkeys(("distance", "low", "high"), "never")
        elif len(distances) > 1:
            margin = margins[own, other][:, distances]
            widths = _half_width(margin, hands[distances])
            entry["break_even"] = threshold(distances, margin[0], widths)
        chance = chances[:, scores[own], scores[other]]
        entry["match_chance"] = with_interval(chance[0], float(_half_width(chance, hands.sum())))
        found.append(entry | {"deals": int(hands.sum())})
    return found


def _half_width(samples: Array, deals: Array) -> Array:
    """Of a chance, from its estimate and then its resamples. It is no mean, so `Ratios` is out.

    Choosing the better branch on noisy counts flatters the player, and the resamples show by how
    much. Deals that all ended alike resample alike, so an ending not yet seen is allowed for.
    """
    error, bias = samples[1:].std(axis=0, ddof=1), samples[1:].mean(axis=0) - samples[0]
    unseen = unseen_effect(1, error * np.sqrt(deals), np.maximum(deals, 1))
    widths: Array = np.maximum(2 * error + np.abs(bias), unseen)
    return widths


def _endings(forks: Forks, scores: list[int], worst: int) -> Array:
    """Deals by both zones, distance and ending: own loss 1 to `worst`, then the opponent's."""
    first = forks["turn"] == 1
    payoffs = forks.results(forks["drops_fitted"] & ~first, "settlement").round().astype(int)
    distances = np.full(len(payoffs), _UNASKED)
    distances[forks.deal_of[first]] = forks["distance"][first].clip(1, FARTHEST)
    zones = [np.searchsorted(scores, forks.deals[name]) for name in ("own_score", "opponent_score")]
    endings = np.minimum(np.abs(payoffs), worst) - 1 + worst * (payoffs > 0)
    counts = np.zeros((len(scores), len(scores), FARTHEST + 1, 2 * worst))
    # A deal in which nobody scores leaves the match as it was.
    np.add.at(counts, (*zones, distances, endings), payoffs != 0)
    return counts


def _solve(counts: Array, limit: int, price: int, scores: list[int]) -> tuple[Array, Array]:
    """For each sample of counts: the margins of playing on at `scores`, and all match chances."""
    worst = counts.shape[-1] // 2
    hands = counts.sum(axis=-1)
    endings = counts / np.maximum(hands, 1)[..., None]
    shares = hands / np.maximum(hands.sum(axis=-1, keepdims=True), 1)
    size = limit + max(worst, price)
    chances = np.zeros((len(counts), size, size), np.float32)
    chances[:, :limit, limit:] = 1
    zone_of = np.abs(np.arange(limit)[:, None] - np.array(scores)).argmin(axis=1)
    margins = np.zeros((len(scores), len(scores), len(counts), FARTHEST + 1))
    for own in reversed(range(limit)):
        for other in reversed(range(limit)):
            zones = zone_of[own], zone_of[other]
            lost = chances[:, own + 1 : own + 1 + worst, other]
            won = chances[:, own, other + 1 : other + 1 + worst]
            playing = (endings[:, *zones] @ np.hstack([lost, won])[..., None])[..., 0]
            dropping = chances[:, own + max(price, 1), other, None]  # a free drop must still end
            if (own, other) == (scores[zones[0]], scores[zones[1]]):
                margins[zones] = playing - dropping
            playing[:, 1:] = np.maximum(playing[:, 1:], dropping)
            chances[:, own, other] = (shares[:, *zones] * playing).sum(axis=1)
    return margins, chances
