"""Stored chances to drop, and the result that any way of dropping would have had.

The studied player never drops, so a deal holds both branches of each of its forks: the price of
the drop, and the way in which the deal ended.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rummy_env.lowlevel import Array

EARLY_TURN = 3  # it stands for the early middle turns, since a deal has only one of it


@dataclass(frozen=True)
class Forks:
    """Deals, and their decisions in order. `drops` always means one boolean for each decision."""

    deals: pl.DataFrame
    decisions: pl.DataFrame

    def where(self, *conditions: pl.Expr, **equal: object) -> "Forks":
        """Those of the deals that meet the conditions."""
        deals = self.deals.filter(*conditions, **equal)
        return Forks(deals, self.decisions.filter(pl.col("deal").is_in(deals["deal"].implode())))

    def halves(self) -> tuple["Forks", "Forks"]:
        """One to fit on, and one to score on."""
        return self.where(pl.col("deal") % 2 == 0), self.where(pl.col("deal") % 2 == 1)

    def __getitem__(self, column: str) -> Array:
        return self.decisions[column].to_numpy()

    @cached_property
    def deal_of(self) -> Array:
        """Each decision's row in `deals`."""
        return np.searchsorted(self.deals["deal"].to_numpy(), self["deal"])

    def by_decision(self, column: str) -> Array:
        """A column of `deals`, repeated for each decision."""
        return self.deals[column].to_numpy()[self.deal_of]

    def endings(self, objective: str = "settlement") -> Array:
        """By deal: the result of never dropping. The objective "penalty" counts no winnings."""
        if objective == "settlement":
            return self.deals["payoff"].to_numpy().astype(np.float64)
        return -self.deals["points"].to_numpy().astype(np.float64)

    def results(self, drops: Array, objective: str = "settlement") -> Array:
        """By deal: the result of dropping at the first of `drops`."""
        results = self.endings(objective)
        taken = drops & self.reached(drops)
        results[self.deal_of[taken]] = -self["price"][taken]
        return results

    def any_by_deal(self, drops: Array) -> Array:
        """By deal: whether any of its decisions is a drop."""
        return np.bincount(self.deal_of[drops], minlength=len(self.deals)) > 0

    def reached(self, drops: Array) -> Array:
        """By decision: whether no earlier one of its deal is a drop."""
        latest = np.maximum.accumulate(np.where(drops, self.deal_of, -1))
        reached: Array = np.append(-1, latest)[:-1] != self.deal_of
        return reached

    def later_prices(self, drops: Array) -> Array:
        """By decision: the price of the deal's next drop after it, or NaN if there is none."""
        count = len(drops)
        upcoming = np.minimum.accumulate(np.where(drops, np.arange(count), count)[::-1])[::-1]
        following = np.append(upcoming, count)[1:]
        same_deal = np.append(self.deal_of, -1)[following] == self.deal_of
        return np.where(same_deal, np.append(self["price"], 0)[following], np.nan)

    def playing_on(self, drops: Array, objective: str = "settlement") -> Array:
        """By decision: the result of playing on, with the right to drop later."""
        prices = self.later_prices(drops)
        return np.where(np.isnan(prices), self.endings(objective)[self.deal_of], -prices)

    def gains(self, drops: Array) -> Array:
        """By decision: what `playing_on` gains over dropping there."""
        gains: Array = self.playing_on(drops) + self["price"]
        return gains

    @property
    def largest_swing(self) -> float:
        """How far one deal can lie from the rest: a win in place of the worst loss."""
        return 2 * float(self.deals["max_points"].to_numpy().max(initial=1))
