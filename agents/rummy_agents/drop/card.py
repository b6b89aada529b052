"""The drop study's card: score the hand by what can be counted, and drop below a limit."""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from rummy_agents import weights
from rummy_agents.drop.counting import Counts, met_counts
from rummy_env import InputError, Status
from rummy_env.checks import between, check_version
from rummy_env.files import errors_from, read_json
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array, checked_observations

FORMAT, FORMAT_VERSION = "rummy-drop-card", 1
NEVER = -999  # a limit, or a shift of one, that no count is below
LATE_TURN = 5  # from here on, the second limit for a middle drop applies

Number = Annotated[int, between(NEVER, -NEVER)]


@dataclass(frozen=True)
class Limits:
    """At one table size."""

    first: tuple[Number, ...]  # by place in the turn order
    middle: tuple[Number, Number]


@dataclass(frozen=True)
class Shift:
    """What a standing in a pool adds to the limit for a first drop."""

    pool_limit: Number
    players: Number
    own_score: Number
    opponent_score: Number
    shift: Number


@dataclass(frozen=True)
class Card:
    weights: dict[str, Number]  # for each field of `Counts`
    limits: dict[int, Limits]  # by the players dealt in
    pools: tuple[Shift, ...] = ()

    def __post_init__(self) -> None:
        if set(self.weights) != set(Counts._fields):
            raise InputError(f"A card's weights must be those of {', '.join(Counts._fields)}.")
        for players, limits in self.limits.items():
            if len(limits.first) != players:
                raise InputError(f"A card needs {players} first limits for {players} players.")

    def count(self, counts: Counts) -> Array:
        total: Array = np.array([self.weights[name] for name in Counts._fields]) @ np.array(counts)
        return total

    def limit(self, players: Array, places: Array, turns: Array) -> Array:
        """Turns count from 1."""
        limits = np.empty(len(players), np.int64)
        for size in np.unique(players).tolist():
            if size not in self.limits:
                raise InputError(f"This drop card has no limits for {size} players.")
            here, own = players == size, self.limits[size]
            later = np.where(turns[here] < LATE_TURN, *own.middle)
            limits[here] = np.where(turns[here] == 1, np.array(own.first)[places[here]], later)
        return limits

    def shift(self, pool_limit: int, players: int, own_score: int, opponent_score: float) -> int:
        """That of the nearest standing, and between two table sizes, in proportion."""
        known = [each for each in self.pools if each.pool_limit == pool_limit]
        if not known:
            raise InputError(f"This drop card has no limits for a pool of {pool_limit}.")

        def distance(each: Shift) -> float:
            return abs(each.own_score - own_score) + abs(each.opponent_score - opponent_score)

        sizes = sorted({each.players for each in known})
        shifts = [min((e for e in known if e.players == n), key=distance).shift for n in sizes]
        return round(np.interp(players, sizes, shifts))

    def __call__(self, observation: Array) -> Array:
        seen = BASE.fields(checked_observations(observation, needs="rivals")[:, : BASE.size])
        dealt_in = (seen["status"] != Status.EMPTY) & (seen["status"] != Status.ELIMINATED)
        players, first_seats = dealt_in.sum(axis=1), seen["first_seat"][:, None]
        places = (dealt_in & (np.arange(6) >= first_seats) & (first_seats > 0)).sum(axis=1)
        dropped = players - (seen["status"] == Status.PLAYING).sum(axis=1)
        open_cards = np.where(seen["can_take"], seen["open_card"], -1)
        counts = self.count(met_counts(seen["hand"], seen["cut_card"], open_cards, dropped))
        turns, scores = seen["turns"][:, 0] + 1, seen["scores"].astype(np.int64)
        limits = self.limit(players, np.minimum(places, players - 1), turns)
        pools = seen["pool_limit"].astype(np.int64)
        for row in np.flatnonzero((pools > 0) & (turns == 1)):
            others = scores[row, dealt_in[row]][1:].mean()
            limits[row] += self.shift(pools[row], players[row], scores[row, 0], others)
        puts_out = (pools > 0) & (scores[:, 0] + seen["drop_price"] >= pools)
        drops: Array = (counts < limits) & ~puts_out
        return drops

    def to_dict(self) -> dict[str, Any]:
        """As its JSON file holds it."""
        plain = json.loads(json.dumps(asdict(self)))
        return {"format": FORMAT, "version": FORMAT_VERSION, **plain}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], source: object = "The card") -> "Card":
        check_version(source, stored, FORMAT_VERSION, FORMAT)
        with errors_from(str(source)):
            try:
                return msgspec.convert(stored, cls, str_keys=True)
            except msgspec.ValidationError as error:
                raise InputError(f"{error}.") from None


def read_card(path: Path) -> Card:
    return Card.from_dict(read_json(path), path)


@functools.cache
def shipped_card() -> Card:
    return read_card(weights.FOLDER / "drop-card-v1.json")


def card(observation: Array) -> Array:
    """Drop by the published study's card."""
    return shipped_card()(observation)
