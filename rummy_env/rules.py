"""The rules of a table. `Rules()` is the textbook game, and every house rule is a field."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from rummy_env.cards import HAND_SIZE, PRINTED_JOKER
from rummy_env.checks import flag, known_keys, one_of, whole_number
from rummy_env.errors import InputError, InputWarning

SCORINGS = ("one_pure", "two_sequences", "two_or_nothing")  # compiled code uses the index
MAX_POOL_LIMIT = 10_000
MAX_SEATS = 6
MAX_PENALTY = 1000
MAX_HAND_POINTS = 10 * HAND_SIZE  # a cap from here on is no cap
MAX_TURNS = 100
MAX_DEALS = 10_000
TIE_BREAKS = 3

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "online": {
        "decks": 2,
        "scoring": "two_sequences",
        "take_open_joker": False,
        "deal_show": True,
        "min_points": 2,
    },
}


class _Derived:
    def __repr__(self) -> str:
        return "<follows from the other fields>"


_DERIVED: Any = _Derived()


def _rule(default: Any, low: int, high: int) -> Any:
    return field(default=default, metadata={"bounds": (low, high)})


@dataclass(frozen=True)
class Rules:
    """The rules of a table. They are checked when they are made, and cannot be changed.

    `decks`, `first_drop` and `middle_drop` follow from `players` and `match` unless you give them.
    The manual's page on the rules explains each field.

    Example:
        >>> rummy_env.Rules(players=6, match="pool201").first_drop
        25
    """

    # A new rule is one more line at the end: its check, the readers of rules and the engine's
    # `public.rules` all follow from it.
    players: int = _rule(2, 2, MAX_SEATS)
    decks: int = _rule(_DERIVED, 1, 2)
    jokers_per_deck: int = _rule(1, 0, 2)
    first_drop: int | None = _rule(_DERIVED, 0, MAX_PENALTY)
    middle_drop: int | None = _rule(_DERIVED, 0, MAX_PENALTY)
    max_points: int = _rule(80, 1, MAX_PENALTY)
    wrong_declaration: int = _rule(80, 0, MAX_PENALTY)
    scoring: str = "one_pure"
    take_open_joker: bool = True
    deal_show: bool = False
    min_points: int = _rule(0, 0, MAX_PENALTY)
    mask_wrong_declarations: bool = True
    max_turns: int = _rule(50, 1, MAX_TURNS)
    match: str | None = None
    max_deals: int = _rule(100, 1, MAX_DEALS)
    flat_loss: bool = False
    flat_without_pure: bool = False
    throw_back: bool = False

    def __post_init__(self) -> None:
        values = vars(self)  # written directly, since the instance is frozen
        values["players"] = whole_number("players", self.players, 2, MAX_SEATS)
        values["max_points"] = MAX_HAND_POINTS if self.max_points is None else self.max_points
        self._check_match()
        derived = {name: value for name, value in self._defaults() if values[name] is _DERIVED}
        values.update(derived, _derived=tuple(derived))
        for rule in fields(self):
            name, value = rule.name, values[rule.name]
            if rule.type is bool:
                values[name] = flag(name, value)
            elif rule.metadata and (value is not None or rule.type is int):
                values[name] = whole_number(name, value, *rule.metadata["bounds"])
        values["scoring"] = one_of("scoring", self.scoring, SCORINGS)
        if self.decks == 1 and self.players > 2:
            raise InputError(f"decks must be 2 for {self.players} players: one deck serves two.")
        if self.min_points > self.max_points:
            raise InputError(
                f"min_points ({self.min_points}) cannot exceed max_points ({self.max_points})."
            )

    def _check_match(self) -> None:
        match = vars(self)["match"] = self.match.lower() if type(self.match) is str else self.match
        if match is None:
            return
        named = isinstance(match, str) and re.fullmatch(r"(pool|deals)([1-9][0-9]{0,4})", match)
        if not named or int(named[2]) > (MAX_POOL_LIMIT if named[1] == "pool" else MAX_DEALS):
            raise InputError(
                "match must be None, 'pool' and its limit (such as 'pool101'), or 'deals' and "
                f"their number (such as 'deals3'), each from 1 to {MAX_DEALS}, not {match!r:.60}."
            )

    def _defaults(self) -> list[tuple[str, int | None]]:
        drops: tuple[int | None, int | None] = (25, 50) if self.match == "pool201" else (20, 40)
        if self.match_deals and self.players == 2:
            drops = (None, None)
        decks = 1 if self.players == 2 else 2
        return [("decks", decks), ("first_drop", drops[0]), ("middle_drop", drops[1])]

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Rules":
        """The rules `"default"` or `"online"`, with any fields changed."""
        return cls.from_dict(PRESETS[one_of("The preset", name, PRESETS)] | changes)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Rules":
        """Rules from a mapping of fields. A misspelt field is refused."""
        if not isinstance(values, Mapping):
            raise InputError(f"Rules must be a mapping of fields, not {values!r:.60}.")
        known_keys("rule", values, [rule.name for rule in fields(cls)])
        rules = cls(**values)
        if values.keys() >= _FIRST_FIELDS:  # as from `to_dict`, so none shows a user's choice
            vars(rules)["_derived"] = tuple(values)
        return rules

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain values."""
        return {rule.name: getattr(self, rule.name) for rule in fields(self)}

    def replace(self, **changes: Any) -> "Rules":
        """A copy with some fields changed.

        If `decks` or a drop's price is at its default, it moves to the default of the new rules.
        To keep it, name it among the changes.
        """
        values = self.to_dict()
        following = {name for name, default in self._defaults() if values[name] == default}
        for preset in PRESETS.values():  # `online` has two decks at any table
            if preset.items() <= values.items():
                following -= preset.keys()
        rules = self.from_dict({n: v for n, v in values.items() if n not in following} | changes)
        for name in sorted(following - changes.keys() - set(vars(self)["_derived"])):
            if getattr(rules, name) != values[name]:
                warnings.warn(
                    f"{name}={values[name]} was the default, so it follows the change and is now "
                    f"{getattr(rules, name)}. To keep it, name it in the change too.",
                    InputWarning,
                    stacklevel=2,
                )
        return rules

    # The engine compiles the next five methods too, so they must keep to plain arithmetic.

    def drop_price(self, turns: int) -> int | None:
        """What a drop costs after so many turns. None if it is forbidden."""
        return self.middle_drop if turns else self.first_drop

    def loser_score(self, points: int, turns: int, has_pure: bool) -> int:
        """What a loser pays, after the cap and the other rules of scoring.

        `points` is the count of the hand, `turns` is how many turns its player had, and `has_pure`
        says whether it holds a pure sequence.
        """
        is_flat = self.flat_loss or (self.flat_without_pure and not has_pure)
        points = self.max_points if is_flat else min(points, self.max_points)
        if self.deal_show and turns == 0:
            points //= 2
        return max(points, self.min_points)

    def copies(self, card: Any) -> Any:
        """How many of a card the pack holds. It takes an id, or an array of them."""
        return self.decks * (1 + card // PRINTED_JOKER * (self.jokers_per_deck - 1))

    def closed_deck_size(self, hands: int) -> int:
        """The closed deck's size as play starts. `hands` is how many were dealt."""
        return self.decks * (PRINTED_JOKER + self.jokers_per_deck) - 2 - HAND_SIZE * hands

    @property
    def largest_penalty(self) -> int:
        """The most that one deal can cost. It is also the price of a forfeit."""
        dearest_drop = max(self.first_drop or 0, self.middle_drop or 0)
        return max(self.max_points, self.wrong_declaration, dearest_drop)

    @property
    def pool_limit(self) -> int | None:
        """The total that puts a player out of a pool."""
        match = self.match or ""
        return int(match.removeprefix("pool")) if match.startswith("pool") else None

    @property
    def match_deals(self) -> int | None:
        """The number of deals in a Deals match, tie-breaks aside."""
        if self.match is None or self.pool_limit:
            return None
        return int(self.match.removeprefix("deals"))


_FIRST_FIELDS = {rule.name for rule in fields(Rules)[:15]}


def with_later_rules(stored: Any) -> Any:
    """Rules stored by `to_dict` in any release, with defaults for the fields added since."""
    if not isinstance(stored, Mapping) or not stored.keys() >= _FIRST_FIELDS:
        return stored
    return {rule.name: rule.default for rule in fields(Rules)} | dict(stored)


def at_table(rules: Rules, players: int, changes: Mapping[str, Any]) -> Rules:
    """The rules for another table size. Decks and drop prices that the user chose are kept."""
    typed = {name: getattr(rules, name) for name, _ in rules._defaults()}
    typed = {name: value for name, value in typed.items() if name not in vars(rules)["_derived"]}
    return rules.replace(**{**typed, **changes, "players": players})
