"""Fits a card's whole-number weights and limits to a model's values of stored decisions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from rummy_agents.drop import (
    JOKERS_BY_CUT,
    LATE_TURN,
    NEVER,
    Card,
    Counts,
    Limits,
    Priced,
    met_counts,
)
from rummy_env.cards import CARD_KINDS
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.estimates import best_limit
from rummy_experiments.drop_studies.forks import Forks

LARGEST_WEIGHT = 6  # fine enough to weigh a near pair, and easy to add up
EARLY_TURN = 3  # it stands for the middle turns before LATE_TURN
_MOST_TO_WEIGH = 100_000
SAVES_POINTS = pl.col("price") < pl.col("hand_points")  # or else the card never drops


def hands_of(decisions: pl.DataFrame) -> Array:
    """As counts by card id."""
    hands = np.zeros((len(decisions), CARD_KINDS), np.int8)
    for cards in decisions["hand"].to_numpy().T:
        hands[np.arange(len(hands)), cards] += 1
    return hands


def counts_of(decisions: pl.DataFrame) -> Counts:
    """The decisions need a column `players`."""
    hands, cuts = hands_of(decisions), decisions["cut_card"].to_numpy()
    jokers, open_cards = JOKERS_BY_CUT[cuts], decisions["open_card"].to_numpy()
    # Only a joker can be out of reach, and `jokers` counts one that is not.
    is_joker = jokers[np.arange(len(cuts)), open_cards]
    out_of_reach = is_joker & (decisions["jokers"].to_numpy() == (hands * jokers).sum(axis=1))
    dropped = (decisions["players"] - 1 - decisions["opponents_in"]).to_numpy()
    return met_counts(hands, cuts, np.where(out_of_reach, -1, open_cards), dropped)


def counted(decisions: pl.DataFrame, card: Card) -> pl.DataFrame:
    """With each decision's `count` and `limit`, and whether the card drops."""
    limits = card.limit(*(decisions[n].to_numpy() for n in ("players", "place", "turn", "price")))
    counted = decisions.with_columns(count=card.count(counts_of(decisions)), limit=limits)
    return counted.with_columns(drops_card=(pl.col("count") < pl.col("limit")) & SAVES_POINTS)


def by_card(forks: Forks, card: Card) -> pl.DataFrame:
    """The decisions, with the `gain` of playing on and of dropping later by the card."""
    rows = counted(forks.decisions.with_columns(players=forks.by_decision("players")), card)
    values = forks.playing_on(rows["drops_card"].to_numpy())
    return rows.with_columns(gain=values + forks["price"])


def fit_card(forks: Forks, prices: Mapping[str, Mapping[str, int | None]]) -> Card:
    """`prices` are by scenario, and the weights are fitted to the one called "main".

    The decisions need a column `gain`: what a model says that playing on is worth beyond the price.
    """
    main = forks.where(scenario="main")
    players, first = main.by_decision("players"), main["turn"] == 1
    counts = np.array(counts_of(main.decisions.with_columns(players=players))).T
    rows = np.flatnonzero(first if first.any() else ~first)
    rows = rows[:: len(rows) // _MOST_TO_WEIGH + 1]
    weights = _weights(counts[rows], (6 * players + main["place"])[rows], main["gain"][rows])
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
    players, places, turns = forks.by_decision("players"), forks["place"], forks["turn"]
    totals, limits = card.count(counts_of(forks.decisions.with_columns(players=players))), {}
    may_drop = forks.decisions.select(SAVES_POINTS).to_series().to_numpy()
    for size in forks.deals["players"].unique().sort():
        here, early, late = (players == size) & may_drop, NEVER, NEVER
        for _ in range(3):
            drops = may_drop & (totals < np.where(turns < LATE_TURN, early, late))
            real = forks.playing_on(drops) + forks["price"]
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
