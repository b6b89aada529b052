"""Fits a drop model, which says what playing on is worth, to stored decisions."""

import warnings

import numpy as np
from sklearn.neural_network import MLPRegressor

from rummy_agents.drop import HIDDEN, PAYOFF, make_model
from rummy_env import InputError
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.forks import Forks

# Learning rates. After each, the model's own later drops give the targets for the next.
_FRESH = (1e-2, 6e-3, 3e-3, 1e-3, 3e-4)
_REFIT = (2e-3, 1e-3, 2e-4)
_FRESH_STEPS, _REFIT_STEPS = 3_000, 500  # at each rate, or a few passes over little data
_MOST_PASSES = 12
_BATCH = 512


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


def fit_model(forks: Forks, seed: int, start: Array | None = None) -> Array:
    """Policy iteration, as in least-squares Monte Carlo for optimal stopping."""
    features, model = forks["features"], start
    if not len(features):
        raise InputError("The player never had a decision on a drop, so there is nothing to fit.")
    rng = np.random.default_rng(seed)
    rates, steps = (_FRESH, _FRESH_STEPS) if start is None else (_REFIT, _REFIT_STEPS)
    for rate in rates:
        drops = np.zeros(len(features), bool) if model is None else model_drops(model, forks)
        targets = _targets(forks, drops)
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


def _targets(forks: Forks, drops: Array) -> Array:
    cap = forks.by_decision("max_points")
    wins = forks.by_decision("won") & np.isnan(forks.later_prices(drops))
    value, penalty = forks.playing_on(drops), -forks.playing_on(drops, "penalty")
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
        # scikit-learn turns Ctrl-C into this warning, and would return a half-fitted model.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            network.partial_fit(features[:_BATCH], targets[:_BATCH])  # makes the arrays
            arrays = dict(zip(names, (*network.coefs_, *network.intercepts_), strict=True))
            if model is not None:
                for name, array in arrays.items():
                    array[...] = model[name][0]
            network.partial_fit(features, targets)  # changes them in place
        except UserWarning as warning:
            raise (warning.__context__ or warning) from None
    return make_model(arrays)
