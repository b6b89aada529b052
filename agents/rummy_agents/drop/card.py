"""The drop card: count what a person can see in a hand, and drop below a limit."""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from rummy_agents import weights
from rummy_env import InputError, Status, is_joker
from rummy_env.cards import ACE, CARD_KINDS, PRINTED_JOKER, wild_rank_of
from rummy_env.checks import between, check_version
from rummy_env.files import errors_from, read_json
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array, checked_observations

_CARDS = range(CARD_KINDS)
JOKERS_BY_CUT = np.array([[is_joker(card, wild_rank_of(cut)) for card in _CARDS] for cut in _CARDS])
_HIGH_RANKS = [ACE, 9, 10, 11, 12]


class Counts(NamedTuple):
    """Twins count once in a meld or a pair. A wild card is a joker, and only in a pure sequence
    also itself."""

    pure_sequences: Array  # of three cards, so a run of six is two
    jokers: Array
    sets: Array  # without a joker
    near_pairs: Array  # neighbours in a sorted suit that are one or two ranks apart
    high_triples: Array  # every three cards of 10 points
    dropped: Array  # opponents who have left the deal


def held_counts(hands: Array, cut_cards: Array, dropped: Array) -> Counts:
    """For hands as counts by card id."""
    jokers = JOKERS_BY_CUT[cut_cards]
    naturals = _by_suit(hands * ~jokers)
    held, natural = (_with_high_ace(each > 0) for each in (_by_suit(hands), naturals))
    runs, free_from = np.zeros(len(hands), np.int64), np.zeros((len(hands), 4), np.int8)
    for low in range(12):
        found = held[..., low : low + 3].all(axis=2) & (free_from <= low)
        runs += found.sum(axis=1)
        free_from[found] = low + 3
    touching = natural[..., :-1] & natural[..., 1:]
    one_apart = natural[..., :-2] & ~natural[..., 1:-1] & natural[..., 2:]
    return Counts(
        runs,
        (hands * jokers).sum(axis=1),
        ((naturals > 0).sum(axis=1) >= 3).sum(axis=1),
        touching.sum(axis=(1, 2)) + one_apart.sum(axis=(1, 2)),
        naturals[..., _HIGH_RANKS].sum(axis=(1, 2)) // 3,
        dropped,
    )


def met_counts(hands: Array, cut_cards: Array, open_cards: Array, dropped: Array) -> Counts:
    """With the open card, if it is a joker or makes a meld. It is -1 where it cannot be taken."""
    taken = hands + (np.arange(CARD_KINDS) == open_cards[:, None])
    held, more = (np.array(held_counts(each, cut_cards, dropped)) for each in (hands, taken))
    return Counts(*np.where((more[:3] > held[:3]).any(axis=0), more, held))


def _by_suit(hands: Array) -> Array:
    return hands[:, :PRINTED_JOKER].reshape(-1, 4, 13)


def _with_high_ace(suits: Array) -> Array:
    return suits[..., [*range(13), ACE]]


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


def read_card(path: Path, encoding: str | None = None) -> Card:
    return Card.from_dict(read_json(path, encoding), path)


@functools.cache
def shipped_card() -> Card:
    return read_card(weights.FOLDER / "drop-card-v1.json", "utf-8")


def card(observation: Array) -> Array:
    """Drop by the published study's card."""
    return shipped_card()(observation)
