"""Fits a drop model to stored decisions, and then a card's weights and limits to its values."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPRegressor

from rummy_agents import drop
from rummy_agents.drop import LATE_TURN, NEVER, Card, Counts, Limits, Priced
from rummy_env import InputError
from rummy_env.cards import CARD_KINDS
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.estimates import best_limit
from rummy_experiments.drop_studies.forks import EARLY_TURN, Forks

# Learning rates. After each, the model's own later drops give the targets for the next.
_FRESH = (1e-2, 6e-3, 3e-3, 1e-3, 3e-4)
_REFIT = (2e-3, 1e-3, 2e-4)
_FRESH_STEPS, _REFIT_STEPS = 3_000, 500  # at each rate, or a few passes over little data
_MOST_PASSES = 12
_BATCH = 512

LARGEST_WEIGHT = 6  # fine enough to weigh a near pair, and easy to add up
_MOST_TO_WEIGH = 100_000
SAVES_POINTS = pl.col("price") < pl.col("hand_points")  # or else the card never drops


def predicted(model: Array, forks: Forks) -> Array:
    """By decision: what the model says that playing on is worth, in points."""
    weights, features = model[0], forks["features"]
    values = [
        np.maximum(part @ weights["first"] + weights["first_bias"], 0)
        @ weights["second"][:, drop.PAYOFF]
        for part in np.array_split(features, len(features) // 65_536 + 1)
    ]
    units = np.concatenate(values) + weights["second_bias"][drop.PAYOFF]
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
        hidden_layer_sizes=(drop.HIDDEN,),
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
    return drop.make_model(arrays)


def hands_of(decisions: pl.DataFrame) -> Array:
    """As counts by card id."""
    hands = np.zeros((len(decisions), CARD_KINDS), np.int8)
    for cards in decisions["hand"].to_numpy().T:
        hands[np.arange(len(hands)), cards] += 1
    return hands


def counts_of(decisions: pl.DataFrame) -> Counts:
    """The decisions need a column `players`."""
    hands, cuts = hands_of(decisions), decisions["cut_card"].to_numpy()
    jokers, open_cards = drop.JOKERS_BY_CUT[cuts], decisions["open_card"].to_numpy()
    # Only a joker can be out of reach, and `jokers` counts one that is not.
    is_joker = jokers[np.arange(len(cuts)), open_cards]
    out_of_reach = is_joker & (decisions["jokers"].to_numpy() == (hands * jokers).sum(axis=1))
    dropped = (decisions["players"] - 1 - decisions["opponents_in"]).to_numpy()
    return drop.met_counts(hands, cuts, np.where(out_of_reach, -1, open_cards), dropped)


def counted(decisions: pl.DataFrame, card: Card) -> pl.DataFrame:
    """With each decision's `count` and `limit`, and whether the card drops."""
    limits = card.limit(*(decisions[n].to_numpy() for n in ("players", "place", "turn", "price")))
    counted = decisions.with_columns(count=card.count(counts_of(decisions)), limit=limits)
    return counted.with_columns(drops_card=(pl.col("count") < pl.col("limit")) & SAVES_POINTS)


def by_card(forks: Forks, card: Card) -> pl.DataFrame:
    """The decisions, with the `gain` of playing on and of dropping later by the card."""
    rows = counted(forks.decisions.with_columns(players=forks.by_decision("players")), card)
    return rows.with_columns(gain=forks.gains(rows["drops_card"].to_numpy()))


def fit_card(forks: Forks, model: Array, prices: Mapping[str, Mapping[str, int | None]]) -> Card:
    """`prices` are by scenario, and the weights are fitted to the one called "main"."""
    gains, players = predicted(model, forks) + forks["price"], forks.by_decision("players")
    valued = forks.decisions.drop("features").with_columns(gain=gains, players=players)
    forks = Forks(forks.deals, valued)
    main = forks.where(scenario="main")
    counts, first = np.array(counts_of(main.decisions)).T, main["turn"] == 1
    rows = np.flatnonzero(first if first.any() else ~first)
    rows = rows[:: len(rows) // _MOST_TO_WEIGH + 1]
    seats = 6 * main["players"] + main["place"]
    weights = _weights(counts[rows], seats[rows], main["gain"][rows])
    limits = {name: _limits(forks.where(scenario=name), Card(weights, {})) for name in prices}
    priced = (
        Priced(each["first_drop"], each["middle_drop"], limits[n]) for n, each in prices.items()
    )
    card = Card(weights, limits["main"], prices=tuple(priced))
    return replace(card, limits=card.limits_at(prices["main"]))


def _limits(forks: Forks, card: Card) -> dict[int, Limits]:
    """The model sets the first limits, which the luck of real endings would make ragged by seat.

    The middle limits pool the seats, and go by real endings, the later first.
    """
    players, places, turns = forks["players"], forks["place"], forks["turn"]
    totals, limits = card.count(counts_of(forks.decisions)), {}
    may_drop = forks.decisions.select(SAVES_POINTS).to_series().to_numpy()
    for size in forks.deals["players"].unique().sort():
        here, early, late = (players == size) & may_drop, NEVER, NEVER
        for _ in range(3):
            real = forks.gains(may_drop & (totals < np.where(turns < LATE_TURN, early, late)))
            at_turns = (here & (turns == turn) for turn in (EARLY_TURN, LATE_TURN))
            early, late = (_middle_limit(totals[at], real[at]) for at in at_turns)
        seats = (here & (turns == 1) & (places == place) for place in range(size))
        first = tuple(_first_limit(totals[at], forks["gain"][at]) for at in seats)
        limits[size] = Limits(first, (early, late))
    return limits


def _weights(counts: Array, seats: Array, gains: Array) -> dict[str, int]:
    """A line between the hands to play and those to drop, each weighted by what a mistake costs."""
    # Where nearly all hands lie on one side, the line is drawn through the nearest of them.
    margins = gains - np.clip(0, *np.quantile(gains, (0.05, 0.95)))
    slopes = np.zeros(len(Counts._fields))
    if margins.min() < 0 < margins.max():
        inputs = np.hstack([counts, seats[:, None] == np.unique(seats)]).astype(np.float64)
        line = LogisticRegression(solver="newton-cholesky").fit(inputs, margins > 0, abs(margins))
        slopes = line.coef_[0, : len(slopes)]
    scaled = LARGEST_WEIGHT * slopes / (np.abs(slopes).max() or 1)
    return dict(zip(Counts._fields, np.rint(scaled).astype(int).tolist(), strict=True))


def _first_limit(totals: Array, gains: Array) -> int:
    values, at = np.unique(totals, return_inverse=True)
    saved = -np.cumsum(np.bincount(at, gains))
    return int(values[saved.argmax()]) + 1 if saved.max(initial=0) > 0 else NEVER


def _middle_limit(totals: Array, gains: Array) -> int:
    found = best_limit(totals, gains)
    return NEVER if found["best"] == found["least_seen"] else round(found["best"])
