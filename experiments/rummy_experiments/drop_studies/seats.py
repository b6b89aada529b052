"""Findings by seat. A seat is a place in the turn order, and has the deals that reached it."""

import numpy as np
import polars as pl

from rummy_agents.drop.counting import held_counts
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.card.fitting import hands_of
from rummy_experiments.drop_studies.estimates import Finding, mean
from rummy_experiments.drop_studies.findings import FOLKLORE, gain, jump, thresholds, valued
from rummy_experiments.drop_studies.fitting import model_drops
from rummy_experiments.drop_studies.forks import Forks


def folklore_by_seat(forks: Forks, model: Array, players: int) -> list[Finding]:
    """The common advice, with the open card and without. `place` None pools the seats."""
    counted = valued(forks, model, "settlement").hstack(forks.decisions.select("hand", "cut_card"))
    counted = counted.filter(pl.col("turn") <= 3)  # all that the advice speaks of
    found = []
    for open_card, decisions in ((False, as_held(counted)), (True, counted)):
        for name, which in FOLKLORE.items():
            hands = decisions.filter(which)
            for place in (*range(players), None):
                seated = hands if place is None else hands.filter(place=place)
                key = {"hands": name, "open_card": open_card, "place": place}
                found.append(key | gain(seated, jump(forks)))
    return found


def rules_by_seat(forks: Forks, model: Array, short: Array, players: int) -> list[Finding]:
    """How often the model drops in each seat, and what the drops in `short` give up against it."""
    results = [forks.results(drops, "settlement") for drops in (model_drops(model, forks), short)]
    found = []
    for place in range(players):
        rows = np.unique(forks.deal_of[forks["place"] == place])
        if len(rows):
            seated = Forks(forks.deals[rows], forks.decisions.filter(place=place))
            given_up = mean((results[0] - results[1])[rows], jump(forks))
            measured = thresholds(seated, model, "settlement")
            found.append({"place": place, **measured, "short_given_up": given_up})
    return found


def as_held(decisions: pl.DataFrame) -> pl.DataFrame:
    """With `pure` and `jokers` of the hand without the open card, as a player sees it."""
    cuts = decisions["cut_card"].to_numpy()
    held = held_counts(hands_of(decisions), cuts, np.zeros_like(cuts))
    return decisions.with_columns(pure=held.pure_sequences > 0, jokers=held.jokers)
