"""The rules of a table. `Rules()` is the textbook game, and every house rule is a field."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from rummy_env.checks import flag, known_keys, one_of, whole_number
from rummy_env.errors import InputError, InputWarning

SCORINGS = ("one_pure", "two_sequences")
POOL_LIMITS = {"pool101": 101, "pool201": 201}
MAX_SEATS = 6
MAX_PENALTY = 1000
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


@dataclass(frozen=True)
class Rules:
    """Frozen and validated rules. docs/rules.md explains each field.

    `decks`, `first_drop` and `middle_drop` follow from `players` and `match` unless given.
    """

    players: int = 2
    decks: int = _DERIVED
    jokers_per_deck: int = 1
    first_drop: int | None = _DERIVED
    middle_drop: int | None = _DERIVED
    max_points: int = 80
    wrong_declaration: int = 80
    scoring: str = "one_pure"
    take_open_joker: bool = True
    deal_show: bool = False
    min_points: int = 0
    mask_wrong_declarations: bool = True
    max_turns: int = 50
    match: str | None = None
    max_deals: int = 100

    def __post_init__(self) -> None:
        values = vars(self)  # written directly, since the instance is frozen
        values["players"] = whole_number("players", self.players, 2, MAX_SEATS)
        self._check_match()
        derived = {name: value for name, value in self._defaults() if values[name] is _DERIVED}
        values.update(derived, _derived=tuple(derived))
        for name, low, high in (
            ("decks", 1, 2),
            ("jokers_per_deck", 0, 2),
            ("first_drop", 0, MAX_PENALTY),
            ("middle_drop", 0, MAX_PENALTY),
            ("max_points", 1, MAX_PENALTY),
            ("wrong_declaration", 0, MAX_PENALTY),
            ("min_points", 0, MAX_PENALTY),
            ("max_turns", 1, MAX_TURNS),
            ("max_deals", 1, MAX_DEALS),
        ):
            if values[name] is not None or not name.endswith("_drop"):
                values[name] = whole_number(name, values[name], low, high)
        for name in ("take_open_joker", "deal_show", "mask_wrong_declarations"):
            values[name] = flag(name, values[name])
        values["scoring"] = one_of("scoring", self.scoring, SCORINGS)
        if self.decks == 1 and self.players > 2:
            raise InputError(f"decks must be 2 for {self.players} players: one deck serves two.")
        if self.min_points > self.max_points:
            raise InputError(
                f"min_points ({self.min_points}) cannot exceed max_points ({self.max_points})."
            )

    def _check_match(self) -> None:
        match = vars(self)["match"] = self.match.lower() if type(self.match) is str else self.match
        if match is None or (isinstance(match, str) and match in POOL_LIMITS):
            return
        deals = isinstance(match, str) and re.fullmatch(r"deals([1-9][0-9]{0,4})", match)
        if not deals or int(deals[1]) > MAX_DEALS:
            raise InputError(
                "match must be None, 'pool101', 'pool201', or 'deals' and a number from 1 to "
                f"{MAX_DEALS} (such as 'deals3'), not {match!r:.60}."
            )

    def _defaults(self) -> list[tuple[str, int | None]]:
        drops: tuple[int | None, int | None] = (25, 50) if self.match == "pool201" else (20, 40)
        if self.match_deals and self.players == 2:
            drops = (None, None)
        decks = 1 if self.players == 2 else 2
        return [("decks", decks), ("first_drop", drops[0]), ("middle_drop", drops[1])]

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Rules":
        """A named set of rules, `"default"` or `"online"`, with any fields changed."""
        return cls.from_dict(PRESETS[one_of("The preset", name, PRESETS)] | changes)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Rules":
        """Rules from a mapping of fields. A misspelt field is refused."""
        if not isinstance(values, Mapping):
            raise InputError(f"Rules must be a mapping of fields, not {values!r:.60}.")
        known_keys("rule", values, [field.name for field in fields(cls)])
        rules = cls(**values)
        if len(values) == len(fields(cls)):  # as from `to_dict`, so they do not show a choice
            vars(rules)["_derived"] = tuple(values)
        return rules

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain values."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def replace(self, **changes: Any) -> "Rules":
        """A copy with fields changed. `decks` and the drops follow, where they are at defaults."""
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

    @property
    def largest_penalty(self) -> int:
        """The most that one deal can cost, and the price of a forfeit."""
        drops = (self.first_drop or 0, self.middle_drop or 0)
        return max(self.max_points, self.wrong_declaration, *drops)

    @property
    def pool_limit(self) -> int | None:
        """The total that puts a player out of a pool."""
        return POOL_LIMITS.get(self.match or "")

    @property
    def match_deals(self) -> int | None:
        """The number of deals in a Deals match, tie-breaks aside."""
        if self.match is None or self.pool_limit:
            return None
        return int(self.match.removeprefix("deals"))
