"""The observation's layout: named fields over one flat int16 array.

Card planes come first, each as 53 counts by card id, then the scalars. Optional blocks follow: the
hints, then the history. An `ObservationSpec` says which. Seats are counted from the observer: 0 is
the observer and 1 plays next.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from rummy_env.cards import CARD_KINDS, PRINTED_JOKER
from rummy_env.checks import as_array, whole_number
from rummy_env.engine.state import MAX_CARDS, MAX_MOVES, rule_numbers
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.rules import MAX_DEALS, MAX_PENALTY, MAX_SEATS, MAX_TURNS, TIE_BREAKS, Rules

VERSION = 0
MAX_SCORE = 32_000
DEAL_SHOW, FLAT_LOSS, FLAT_WITHOUT_PURE, THROW_BACK = 1, 2, 4, 8  # bits of the field `deal_show`


@dataclass(frozen=True)
class Field:
    """One named part of the observation. Dividing by `scale` brings it to about 0 to 1."""

    name: str
    shape: tuple[int, ...]
    low: int
    high: int
    scale: int
    meaning: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)


_CARDS, _SEATS, _BOTH = (CARD_KINDS,), (MAX_SEATS,), (MAX_SEATS, CARD_KINDS)

# fmt: off
FIELDS = tuple(Field(*row) for row in (
    ("hand", _CARDS, 0, 4, 1, "Copies held."),
    ("jokers", _CARDS, 0, 1, 1, "1 for the wild cards and the printed joker."),
    ("open_deck", _CARDS, 0, 4, 1, "Copies in the open deck."),
    ("open_depth", _CARDS, 0, MAX_CARDS, 26, "Place of the uppermost copy there, from 1 on top."),
    ("twin_depth", _CARDS, 0, MAX_CARDS, 26, "Place of the second copy there."),
    ("unseen", _CARDS, 0, 4, 2, "Copies that are not held, cut, open or known to be another's."),
    ("reshuffled", _CARDS, 0, 4, 2, "After a reshuffle, the most copies the closed deck can hold."),
    ("took", _BOTH, 0, MAX_TURNS, 2, "Times that the seat took the card from the open deck."),
    ("threw", _BOTH, 0, MAX_TURNS, 2, "Times that the seat discarded the card."),
    ("passed", _BOTH, 0, MAX_TURNS, 2, "Times that the seat could take the card, and drew closed."),
    ("known", _BOTH, 0, 4, 1, "Copies that the seat took and has not discarded since."),
    ("joker_depths", (2,), 0, MAX_CARDS, 26, "Places of a third and fourth open printed joker."),
    ("wild_rank", (), 0, 12, 12, "From 0 for aces to 12 for kings."),
    ("cut_card", (), 0, 52, 52, "Its id."),
    ("open_card", (), -1, 52, 52, "Id of the open deck's top card, or -1."),
    ("taken_card", (), -1, 52, 52, "Id of the card just taken, if it must be kept, or -1."),
    ("first_open_remains", (), 0, 1, 1, "1 while the card first turned up is in the open deck."),
    ("open_size", (), 0, MAX_CARDS, 26, "Cards in the open deck."),
    ("closed_size", (), 0, MAX_CARDS, 80, "Cards in the closed deck."),
    ("reshuffles", (), 0, 40, 4, "So far in this deal."),
    ("phase", (), 0, 2, 2, "0 draw, 1 discard, 2 over."),
    ("to_move", (), -1, 5, 5, "The seat to move, or -1."),
    ("first_seat", (), 0, 5, 5, "The seat that started the deal."),
    ("can_take", (), 0, 1, 1, "1 if the observer may take the open card now."),
    ("drop_price", (), -1, MAX_PENALTY, 80, "Of the observer's next drop, or -1 if forbidden."),
    ("status", _SEATS, 0, 6, 6, "0 empty, 1 playing, 2 first drop, 3 middle drop, "
                                "4 wrong declaration, 5 forfeit, 6 eliminated before this deal."),
    ("turns", _SEATS, 0, MAX_TURNS, 20, "Turns, each counted at its draw."),
    ("penalties", _SEATS, 0, MAX_PENALTY, 80, "What a seat that has left the deal pays."),
    ("scores", _SEATS, -MAX_SCORE, MAX_SCORE, 200, "The standing as the deal began: a pool's "
                                                   "total, or net chips rounded down. Clipped."),
    ("score_sixtieths", _SEATS, 0, 59, 60, "The fraction of a chip left by shared wins."),
    ("deals_played", (), 0, MAX_DEALS + TIE_BREAKS, 10, "Before this one, in a match."),
    ("players", (), 2, MAX_SEATS, 6, "Rule."),
    ("decks", (), 1, 2, 2, "Rule."),
    ("jokers_per_deck", (), 0, 2, 2, "Rule."),
    ("first_drop", (), -1, MAX_PENALTY, 80, "Rule; -1 if forbidden."),
    ("middle_drop", (), -1, MAX_PENALTY, 80, "Rule; -1 if forbidden."),
    ("max_points", (), 1, MAX_PENALTY, 80, "Rule."),
    ("wrong_declaration", (), 0, MAX_PENALTY, 80, "Rule."),
    ("two_sequences", (), 0, 1, 1, "`scoring`: 0, 1 or 2, in the order of its values."),
    ("take_open_joker", (), 0, 1, 1, "Rule."),
    ("deal_show", (), 0, 1, 1, "Four rules as a sum: 1 `deal_show`, 2 `flat_loss`, "
                               "4 `flat_without_pure`, 8 `throw_back`."),
    ("min_points", (), 0, MAX_PENALTY, 80, "Rule."),
    ("mask_wrong_declarations", (), 0, 1, 1, "Rule."),
    ("max_turns", (), 1, MAX_TURNS, 100, "Rule."),
    ("pool_limit", (), 0, 201, 200, "In a pool, else 0."),
    ("match_deals", (), 0, MAX_DEALS, 100, "Deals in a match (a pool's `max_deals`), else 0."),
))

# The `discard_` planes describe the 13 cards that each discard would leave. Before the draw they
# suppose that the open card is taken, and are 0 if it cannot be. Points are before the cap, except
# that a hand which a flat rule applies to counts `max_points`.
# With 14 cards, `distance`, `points` and `pure` are each the best over the legal discards, and
# the outs are those of the legal discard with the lowest distance, then the most live outs.
HINT_FIELDS = tuple(Field(*row) for row in (
    ("outs", _CARDS, 0, 1, 1, "1 for the cards that lower the hand's distance."),
    ("discard_distance", _CARDS, 0, 13, 7, "Distance after this discard."),
    ("discard_points", _CARDS, 0, 130, 100, "Points after this discard."),
    ("discard_live_outs", _CARDS, 0, MAX_CARDS, 40, "Unseen copies of its outs."),
    ("discard_pure", _CARDS, 0, 1, 1, "1 if it leaves a pure sequence."),
    ("discard_run_outs", _CARDS, 0, MAX_CARDS, 10, "`run_outs` after this discard."),
    ("joker_count", (), 0, 14, 4, "Jokers held."),
    ("distance", (), 0, 13, 7, "The hand's distance."),
    ("points", (), 0, 130, 100, "The hand's points, before the cap."),
    ("live_outs", (), 0, MAX_CARDS, 40, "Unseen copies of the hand's outs."),
    ("pure", (), 0, 1, 1, "1 if the hand holds a pure sequence."),
    ("run_outs", (), 0, MAX_CARDS, 10, "Unseen copies of the cards that complete a run of three."),
    ("take_distance", (), -1, 13, 7, "`distance` after taking the open card; -1 if not possible."),
    ("take_points", (), -1, 130, 100, "Likewise `points`."),
    ("take_live_outs", (), -1, MAX_CARDS, 40, "Likewise `live_outs`."),
    ("take_pure", (), -1, 1, 1, "Likewise `pure`."),
    ("take_run_outs", (), -1, MAX_CARDS, 10, "Likewise `run_outs`."),
))
# fmt: on


def _history_fields(length: int) -> tuple[Field, ...]:
    """The last moves, oldest first. Its scales are powers of two, so the ids come back exactly."""
    # fmt: off
    rows = (
        ("history_kind", (length,), 0, 8, 8, "0 padding, 1 discard, 2 draw, 3 take, 4 drop, "
                                "5 declare, 6 wrong declaration, 7 forfeit, 8 reshuffle."),
        ("history_seat", (length,), -1, 5, 4, "Who moved, or -1 in the padding."),
        ("history_card", (length,), -1, 52, 64, "Its id; -1 if none, or another seat's draw."),
        ("history_length", (), 0, length, length, "Always the length, so that the array says it."),
    )
    # fmt: on
    return tuple(Field(*row) for row in rows)


@dataclass(frozen=True)
class ObservationSpec:
    """Describes an observation: the base fields, then any hints, then any history.

    Its methods take one observation or a batch, and do as the module's functions of the same names.
    """

    hints: bool
    history: int  # how many moves it holds

    def __reduce__(self) -> tuple[Any, ...]:
        return spec, (self.hints, self.history)

    @cached_property
    def blocks(self) -> tuple[tuple[Field, ...], ...]:
        """The groups of fields that follow the base ones."""
        hints = (HINT_FIELDS,) if self.hints else ()
        return (*hints, _history_fields(self.history)) if self.history else hints

    @cached_property
    def all_fields(self) -> tuple[Field, ...]:
        return sum(self.blocks, FIELDS)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype([(each.name, np.int16, each.shape) for each in self.all_fields])

    @cached_property
    def size(self) -> int:
        return self.dtype.itemsize // 2

    @cached_property
    def places(self) -> Array:
        """By field name, the indexes of its items."""
        return self.fields(np.arange(self.size, dtype=np.int16))

    @cached_property
    def scales(self) -> Array:
        return (1 / self._by_item("scale")).astype(np.float32)

    def bounds(self, rules: Iterable[Rules] = ()) -> tuple[Array, Array]:
        """They rise only for `rules` that need it, since saved models are tied to their spaces."""
        low, high = self._by_item("low").astype(np.int16), self._by_item("high").astype(np.int16)
        for each in set(rules):
            for name, number in shown_rules(each).items():
                high[self.places[name]] = max(high[self.places[name]], number)
            if self.hints and (each.flat_loss or each.flat_without_pure):
                for name in ("points", "take_points", "discard_points"):
                    high[self.places[name]] = np.maximum(high[self.places[name]], each.max_points)
        return low, high

    def fields(self, observation: Array) -> Array:
        values = np.ascontiguousarray(self._fitting(observation))
        if values.dtype != np.int16:
            raise InputError(f"An observation is an int16 array, not {values.dtype}.")
        return values.view(self.dtype)[..., 0]

    def scaled(self, observation: Array) -> Array:
        values: Array = np.multiply(self._fitting(observation), self.scales, dtype=np.float32)
        return values

    def unscaled(self, observation: Any) -> Array:
        values = as_array("An observation", self._fitting(observation))
        if values.dtype == np.int16:
            return values
        if values.dtype.kind != "f":
            raise InputError(f"An observation is int16, or scaled floats, not {values.dtype}.")
        # A table seats at least two, so `players` is above 1 only where floats hold plain counts.
        is_counts = values[..., self.places["players"], None] > 1.5
        with np.errstate(invalid="ignore", over="ignore"):
            counts = np.where(is_counts, values, values / self.scales)
            whole: Array = counts.round().astype(np.int16)
        if not np.all(np.abs(counts - whole) < 0.01):
            raise InputError(
                "These floats are neither a scaled observation nor its counts. Give them as the "
                "environment did, and not normalised by a wrapper such as VecNormalize."
            )
        return whole

    def split(self, observation: Any) -> tuple[Any, Any]:
        planes, scalars = self._split_indexes
        return self._fitting(observation)[..., planes], observation[..., scalars]

    @cached_property
    def _split_indexes(self) -> tuple[Array, Array]:
        by_card = FIELDS + HINT_FIELDS if self.hints else FIELDS  # a history may be 53 long too
        planes = [self.places[f.name] for f in by_card if f.shape in (_CARDS, _BOTH)]
        cards = np.vstack(planes).astype(np.intp)
        scalars = np.setdiff1d(np.arange(self.size), cards)
        suited = cards[:, :PRINTED_JOKER].reshape(-1, 4, 13)
        return suited, np.concatenate([cards[:, PRINTED_JOKER], scalars])

    def _by_item(self, attribute: str) -> Array:
        values = [getattr(each, attribute) for each in self.all_fields]
        return np.repeat(values, [each.size for each in self.all_fields])

    def _fitting(self, observation: Any) -> Any:
        if (shape := tuple(np.shape(observation)))[-1:] != (self.size,):
            raise InputError(f"{self} describes {self.size} items; this has shape {shape}.")
        return observation


_shared_spec = cache(ObservationSpec)  # so that each works out its properties once
BASE, HINTED = _shared_spec(False, 0), _shared_spec(True, 0)


def spec(hints: bool = True, history: int = 0) -> ObservationSpec:
    """The description of an observation with these options."""
    return _shared_spec(bool(hints), whole_number("history", history, 0, MAX_MOVES))


def spec_with_size(size: int) -> ObservationSpec | None:
    """The one `spec` that has so many items, if any."""
    for short in (BASE, HINTED):
        length, rest = divmod(size - short.size - 1, 3)
        if size == short.size or (not rest and 0 < length <= MAX_MOVES):
            return spec(short.hints, max(length, 0))
    return None


def spec_of(observation: Any, expected: ObservationSpec | None = None) -> ObservationSpec:
    """For an array that comes with no description: `expected`, or else `BASE` or `HINTED`.

    Nothing else goes by an array's width. A history is recognised only by its `history_length`.
    """
    shape = tuple(np.shape(observation))
    for each in (expected, HINTED, BASE):
        if each and shape[-1:] == (each.size,):
            return each
    longer = spec_with_size(shape[-1]) if shape and isinstance(observation, np.ndarray) else None
    if longer:
        length, is_scaled = observation[..., -1], observation.dtype.kind == "f"
        if np.all(length == longer.history) or (is_scaled and np.allclose(length, 1)):
            return longer
    raise InputError(
        f"An observation has {BASE.size} items, or {HINTED.size} with hints, not the shape {shape}."
        " For a torch tensor that has a history, use the methods of its `observation_spec`."
    )


def shown_rules(rules: Rules) -> dict[str, int]:
    """The fields of an observation that follow from the rules alone."""
    shown = {name: n for name, n in rule_numbers(rules).items() if name in (BASE.dtype.names or ())}
    return shown | {"deal_show": rule_flags(rules)}


def rule_flags(rules: Any) -> int:
    """The field `deal_show`. Three later rules share it, so that the observation keeps its size."""
    flat = FLAT_LOSS * rules.flat_loss + FLAT_WITHOUT_PURE * rules.flat_without_pure
    return int(DEAL_SHOW * rules.deal_show + flat + THROW_BACK * rules.throw_back)


def size(hints: bool = True, history: int = 0) -> int:
    """The length of an observation."""
    return spec(hints, history).size


def fields(observation: Array) -> Array:
    """An observation, or a batch of them, by field name: `fields(obs)["hand"]` is (..., 53)."""
    return spec_of(observation).fields(observation)


def scaled(observation: Array) -> Array:
    """The observation as float32 of about 0 to 1, as the single-seat environments give it."""
    return spec_of(observation).scaled(observation)


def unscaled(observation: Any) -> Array:
    """The int16 counts of a scaled observation, exactly. Counts are returned as they are."""
    values = as_array("An observation", observation)
    return spec_of(values).unscaled(values)


def split(observation: Any) -> tuple[Any, Any]:
    """Card planes (..., C, 4, 13) and scalars, from a NumPy array or a torch tensor.

    The first C scalars are each plane's entry for the printed joker. The scalar fields follow.
    """
    return spec_of(observation).split(observation)
