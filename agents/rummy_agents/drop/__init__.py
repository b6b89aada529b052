"""Rules for when to drop, which any agent can take on with `:drop=NAME`.

Each maps observations before the draw to drops. The drop card counts what a person can see in a
hand, and drops below a limit. It never pays as much to drop as the hand would lose now, since
playing on can only lower that.
"""

# ruff: noqa: F401
# mypy: implicit-reexport
import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from rummy_agents import weights
from rummy_agents.agent import DropRule, never
from rummy_agents.frozen.drop_network import HIDDEN, PAYOFF, make_model, read_model, write_model
from rummy_agents.frozen.expert import expert_drops, fitted_drops, model_features
from rummy_env import InputError, Status, is_joker
from rummy_env.cards import ACE, CARD_KINDS, PRINTED_JOKER, wild_rank_of
from rummy_env.checks import between, check_version
from rummy_env.files import errors_from, read_json, suggest
from rummy_env.layout import HINTED
from rummy_env.lowlevel import Array, checked_observations, without_later_rules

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


FORMAT, FORMAT_VERSION = "rummy-drop-card", 2  # version 1 has no `prices`
NEVER = -999  # a limit, or a shift of one, that no count is below
LATE_TURN = 5  # from here on, the second limit for a middle drop applies
HOPELESS_PRICE, HOPELESS_STEPS = 80, 6  # at this price, the limit is so far below any other

Number = Annotated[int, between(NEVER, -NEVER)]


@dataclass(frozen=True)
class Limits:
    """At one table size."""

    first: tuple[Number, ...]  # by place in the turn order
    middle: tuple[Number, Number]

    @property
    def row(self) -> tuple[int, ...]:
        """Those of the seats at their first turn, and then the two later ones."""
        return *self.first, *self.middle


@dataclass(frozen=True)
class Priced:
    """The limits where drops have these prices. None is a drop that is forbidden."""

    first_drop: Number | None
    middle_drop: Number | None
    limits: dict[int, Limits]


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
    limits: dict[int, Limits]  # by the players dealt in, at the prices of the card's study
    pools: tuple[Shift, ...] = ()
    prices: tuple[Priced, ...] = ()  # those of the study among them

    def __post_init__(self) -> None:
        if set(self.weights) != set(Counts._fields):
            raise InputError(f"A card's weights must be those of {', '.join(Counts._fields)}.")
        tables = self.limits, *(each.limits for each in self.prices)
        for players, limits in (pair for table in tables for pair in table.items()):
            if len(limits.first) != players:
                raise InputError(f"A card needs {players} first limits for {players} players.")

    def count(self, counts: Counts) -> Array:
        total: Array = np.array([self.weights[name] for name in Counts._fields]) @ np.array(counts)
        return total

    def limit(self, players: Array, places: Array, turns: Array, prices: Array) -> Array:
        """Turns count from 1. Each price is that of the drop in question."""
        columns = np.where(turns == 1, places, players + (turns >= LATE_TURN))
        cases, which = np.unique(np.c_[players, columns, prices], axis=0, return_inverse=True)
        return np.array([self._limit(*case) for case in cases.tolist()], np.int64)[which]

    def limits_at(self, prices: Mapping[str, int | None]) -> dict[int, Limits]:
        """By table size, for this `first_drop` and `middle_drop`."""

        def limit(players: int, column: int) -> int:
            price = prices["first_drop" if column < players else "middle_drop"]
            return NEVER if price is None else self._limit(players, column, price)

        return {
            n: Limits(tuple(limit(n, seat) for seat in range(n)), (limit(n, n), limit(n, n + 1)))
            for n in self.limits
        }

    def _limit(self, players: int, column: int, price: int) -> int:
        """Between two prices it is in proportion, and a dearer drop never has a higher limit."""
        if players not in self.limits:
            raise InputError(f"This drop card has no limits for {players} players.")
        known = {}
        for each in self.prices:
            at = each.first_drop if column < players else each.middle_drop
            if at is not None and players in each.limits:
                known[at] = each.limits[players].row[column]
        if len(known) < 2:
            return self.limits[players].row[column]
        lowest = min(set(known.values()) - {NEVER}, default=NEVER) - HOPELESS_STEPS
        prices, limits = zip(*sorted(({HOPELESS_PRICE: NEVER} | known).items()), strict=True)
        falling = np.maximum.accumulate(np.maximum(limits, lowest)[::-1])[::-1]
        limit = round(np.interp(price, prices, falling))
        return limit if limit > max(lowest, NEVER) else NEVER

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
        seen = HINTED.fields(checked_observations(observation, HINTED, "rivals"))
        dealt_in = (seen["status"] != Status.EMPTY) & (seen["status"] != Status.ELIMINATED)
        players, first_seats = dealt_in.sum(axis=1), seen["first_seat"][:, None]
        places = (dealt_in & (np.arange(6) >= first_seats) & (first_seats > 0)).sum(axis=1)
        dropped = players - (seen["status"] == Status.PLAYING).sum(axis=1)
        open_cards = np.where(seen["can_take"], seen["open_card"], -1)
        counts = self.count(met_counts(seen["hand"], seen["cut_card"], open_cards, dropped))
        turns, scores = seen["turns"][:, 0] + 1, seen["scores"].astype(np.int64)
        limits = self.limit(players, np.minimum(places, players - 1), turns, seen["drop_price"])
        pools = seen["pool_limit"].astype(np.int64)
        for row in np.flatnonzero((pools > 0) & (turns == 1)):
            others = scores[row, dealt_in[row]][1:].mean()
            limits[row] += self.shift(pools[row], players[row], scores[row, 0], others)
        puts_out = (pools > 0) & (scores[:, 0] + seen["drop_price"] >= pools)
        loss = np.clip(seen["points"], seen["min_points"], seen["max_points"])
        drops: Array = (counts < limits) & ~puts_out & (seen["drop_price"] < loss)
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


@functools.cache
def shipped_card() -> Card:
    """The published study's card."""
    return Card.from_dict(read_json(weights.FOLDER / "drop-card.json", "utf-8"))


def thumb(observation: Array) -> Array:
    """The common advice: with no pure sequence, drop at once if there is no joker either, and
    from the third turn with over 40 points."""
    seen = HINTED.fields(without_later_rules(checked_observations(observation, HINTED)))
    turns = seen["turns"][:, 0]
    at_once = (turns == 0) & (seen["joker_count"] == 0)
    later = (turns >= 2) & (seen["points"].clip(max=seen["max_points"]) > 40)
    drops: Array = (seen["pure"] == 0) & (at_once | later)
    return drops


def card_drops(observation: Array) -> Array:
    return shipped_card()(observation)


RULES: dict[str, DropRule] = {
    "never": never,
    "thumb": thumb,
    "expert": expert_drops,
    "fitted": fitted_drops,
    "card": card_drops,
}


def drop_rule(name: str) -> DropRule:
    """A rule by name, or the card or the fitted model in a JSON file that the drop study wrote."""
    if name.lower().endswith(".json"):
        stored = read_json(Path(name))
        if isinstance(stored, dict) and str(stored.get("format")).lower() == FORMAT:
            return Card.from_dict(stored, name)
        return functools.partial(expert_drops, model=read_model(Path(name)))
    if name not in RULES:
        raise InputError(
            f"Unknown drop rule {name!r}.{suggest(name, RULES)} Use {', '.join(RULES)}, "
            "a card's or a model's JSON file, or a function as in my_rules.py:my_drop."
        )
    return RULES[name]
