"""Fits the value network, and the thresholds of the plain rules, to stored decisions."""

import itertools
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from rummy_agents.drop.study_rules import NEVER, DistanceRule, ShortRule
from rummy_agents.frozen.drop_network import HIDDEN, PAYOFF, make_model
from rummy_env import InputError
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.forks import Forks

# Learning rates. After each, the model's own later drops give the targets for the next.
_FRESH = (1e-2, 6e-3, 3e-3, 1e-3, 3e-4)
_REFIT = (2e-3, 1e-3, 2e-4)
_FRESH_STEPS, _REFIT_STEPS = 3_000, 500  # at each rate, or a few passes over little data
_MOST_PASSES = 12
_BATCH = 512
_LIMITS = (NEVER, *range(8, -2, -1))  # of equal gains, the rule that drops least wins


def predicted(model: Array, forks: Forks) -> Array:
    """By decision: what the model says that playing on is worth, in points."""
    weights, features = model[0], forks["features"]
    values = [
        np.maximum(part @ weights["first"] + weights["first_bias"], 0)
        @ weights["second"][:, PAYOFF]
        for part in np.array_split(features, len(features) // 65_536 + 1)
    ]
    units = np.concatenate(values) + weights["second_bias"][PAYOFF]
    points: Array = units * forks.by_decision("max_points")
    return points


def model_drops(model: Array, forks: Forks) -> Array:
    drops: Array = (predicted(model, forks) < -forks["price"]) & (forks["distance"] > 0)
    return drops


def fit_model(forks: Forks, objective: str, seed: int, start: Array | None = None) -> Array:
    """Policy iteration, as in least-squares Monte Carlo for optimal stopping."""
    features, model = forks["features"], start
    if not len(features):
        raise InputError("The player never had a decision on a drop, so there is nothing to fit.")
    rng = np.random.default_rng(seed)
    rates, steps = (_FRESH, _FRESH_STEPS) if start is None else (_REFIT, _REFIT_STEPS)
    for rate in rates:
        drops = np.zeros(len(features), bool) if model is None else model_drops(model, forks)
        targets = _targets(forks, drops, objective)
        # Mostly the decisions that a player meets, but never only those: it may have erred.
        share = np.where(forks["turn"] == 1, 4.0, np.where(forks.reached(drops), 1.5, 0.5))
        size = min(steps * _BATCH, _MOST_PASSES * len(features))
        chosen = _spread_sample(share, size, rng)
        model = _descend(model, features[chosen], targets[chosen], rate, rng)
    assert model is not None
    return model


def _spread_sample(share: Array, size: int, rng: np.random.Generator) -> Array:
    """Rows in proportion to their share, with no more repeats than that needs."""
    edges = np.cumsum(share)
    return rng.permutation(np.searchsorted(edges, (np.arange(size) + 0.5) * edges[-1] / size))


def _targets(forks: Forks, drops: Array, objective: str) -> Array:
    cap = forks.by_decision("max_points")
    wins = forks.by_decision("won") & np.isnan(forks.later_prices(drops))
    value, penalty = forks.playing_on(drops, objective), -forks.playing_on(drops, "penalty")
    return np.column_stack([value / cap, wins, penalty / cap]).astype(np.float32)


def _descend(
    model: Array | None, features: Array, targets: Array, rate: float, rng: np.random.Generator
) -> Array:
    network = MLPRegressor(
        hidden_layer_sizes=(HIDDEN,),
        batch_size=min(_BATCH, len(features)),
        learning_rate_init=rate,
        shuffle=False,
        random_state=int(rng.integers(2**32)),
    )
    names = ("first", "second", "first_bias", "second_bias")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.partial_fit(features[:_BATCH], targets[:_BATCH])  # makes the arrays
        arrays = dict(zip(names, (*network.coefs_, *network.intercepts_), strict=True))
        if model is not None:
            for name, array in arrays.items():
                array[...] = model[name][0]
        network.partial_fit(features, targets)
    return make_model(dict(zip(names, (*network.coefs_, *network.intercepts_), strict=True)))


def fit_distance(forks: Forks) -> DistanceRule:
    """The best pair of thresholds for each table size."""
    limits = {}
    for players, gains in _gains_by_size(forks, forks.measures.distance).items():
        first, middle = np.unravel_index(gains.argmax(), gains.shape)
        limits[players] = _LIMITS[first], _LIMITS[middle]
    return DistanceRule(_without_repeats(limits))


def fit_short(forks: Forks) -> ShortRule:
    """The best rule of the short form, with one threshold for middle drops at every size."""
    options = []
    for no_pure, per_joker in itertools.product(range(3), repeat=2):
        gains = _gains_by_size(forks, ShortRule(no_pure, per_joker, {}).count(forks.measures))
        totals = np.sum([each.max(axis=0) for each in gains.values()], axis=0)
        middle = totals.argmax()
        limits = {
            players: (_LIMITS[each[:, middle].argmax()], _LIMITS[middle])
            for players, each in gains.items()
        }
        options.append((totals[middle], ShortRule(no_pure, per_joker, _without_repeats(limits))))
    return max(options, key=lambda option: option[0])[1]


def _without_repeats(limits: dict[int, tuple[int, int]]) -> dict[int, tuple[int, int]]:
    return {size: pair for size, pair in limits.items() if limits.get(size - 1) != pair}


def _gains_by_size(forks: Forks, count: Array) -> dict[int, Array]:
    """The gain over never dropping, by the thresholds for a first and for a middle drop."""
    hand, size = forks.measures, len(_LIMITS)
    gain = -forks["price"] - forks.endings("settlement")[forks.deal_of]
    gains = {players: np.zeros((size, size)) for players in np.unique(hand.players).tolist()}
    for column, middle in enumerate(_LIMITS):
        drops = ~hand.first & (count >= middle) & (hand.distance > 0)
        later = gain * (drops & forks.reached(drops))
        instead = gain - np.bincount(forks.deal_of, later)[forks.deal_of]
        for players, table in gains.items():
            first = (hand.players == players) & hand.first & (hand.distance > 0)
            counts, extra = count[first], instead[first]
            table[:, column] = [extra[counts >= limit].sum() for limit in _LIMITS]
            table[:, column] += later[hand.players == players].sum()
    return gains
