"""Frozen drop rules from a drop study among experts: `distance`, `short` and `fitted`.

The first two are for single deals at 20 and 40 points. `fitted` also reads the prices, the rest
of the rules and the standing in a match.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rummy_agents import weights
from rummy_agents.frozen.drop_network import read_model
from rummy_agents.frozen.expert import expert_drops
from rummy_env import Status
from rummy_env.layout import HINTED
from rummy_env.lowlevel import Array, checked_observations

NEVER = 99  # a threshold that no hand reaches
Limits = Mapping[int, tuple[int, int]]  # from this table size up: for a first and a middle drop


class Measures(NamedTuple):
    """What a player can count at a glance. The first three count the open card, if it helps."""

    distance: Array
    pure: Array
    jokers: Array
    first: Array  # whether this would be a first drop
    opponents_in: Array
    players: Array


def measures(observation: Array) -> Measures:
    seen = HINTED.fields(checked_observations(observation, HINTED))
    takes = seen["can_take"] != 0
    open_joker = seen["jokers"][np.arange(len(seen)), seen["open_card"]]
    return Measures(
        np.where(takes, np.minimum(seen["distance"], seen["take_distance"]), seen["distance"]),
        (seen["pure"] == 1) | (seen["take_pure"] == 1),
        seen["joker_count"] + takes * open_joker,
        seen["turns"][:, 0] == 0,
        (seen["status"] == Status.PLAYING).sum(axis=1) - 1,
        ((seen["status"] != Status.EMPTY) & (seen["status"] != Status.ELIMINATED)).sum(axis=1),
    )


def _reaches(count: Array, hand: Measures, limits: Limits) -> Array:
    sizes = sorted(limits)
    rows = (np.searchsorted(sizes, hand.players, side="right") - 1).clip(0)
    first, middle = np.array([limits[size] for size in sizes])[rows].T
    drops: Array = (count >= np.where(hand.first, first, middle)) & (hand.distance > 0)
    return drops


@dataclass(frozen=True)
class DistanceRule:
    """Drop from a given distance."""

    limits: Limits

    def drops(self, hand: Measures) -> Array:
        return _reaches(hand.distance, hand, self.limits)

    def __call__(self, observation: Array) -> Array:
        return self.drops(measures(observation))


@dataclass(frozen=True)
class ShortRule:
    """The distance, more for no pure sequence, less for jokers up to two: drop from a limit."""

    no_pure: int
    per_joker: int
    limits: Limits

    def count(self, hand: Measures) -> Array:
        relief = self.per_joker * np.minimum(hand.jokers, 2)
        count: Array = hand.distance + self.no_pure * ~hand.pure - relief
        return count

    def drops(self, hand: Measures) -> Array:
        return _reaches(self.count(hand), hand, self.limits)

    def __call__(self, observation: Array) -> Array:
        return self.drops(measures(observation))


distance = DistanceRule({2: (5, NEVER), 3: (4, NEVER), 6: (4, 4)})
short = ShortRule(no_pure=2, per_joker=2, limits={2: (5, 6), 3: (4, 6), 4: (3, 6)})


@functools.cache
def fitted_model() -> Array:
    """The study's model of what playing on is worth."""
    return read_model(weights.FOLDER / "drop-fitted-v0.json")


def fitted(observation: Array) -> Array:
    """Drop where the study's model values playing on below the price."""
    return expert_drops(observation, fitted_model())
