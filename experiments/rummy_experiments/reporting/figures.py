"""Numbers, intervals and rules as text."""

import math

from rummy_env import Rules
from rummy_env.rules import PRESETS

UNKNOWN = "–"
PLACES = "1st", "2nd", "3rd", "4th", "5th", "6th"  # in the order of play
INTERVALS = (
    "Each ± and each range in brackets is a margin of error: 19 times in 20, the true figure lies "
    "within it."
)


def measured(
    value: float | None,
    half_width: float | None = None,
    style: str = "+.2f",
    bounds: tuple[float, float] | None = None,
) -> str:
    """`+1.25 ± 0.40`, or with a `%` style, `55.0% ± 1.2`.

    An interval that reaches beyond `bounds` is shown as the range that is left:
    `0.0% (0.0 to 52.2)`.
    """
    if value is None:
        return UNKNOWN
    least, most = bounds or bounds_of(style)
    style = style.replace("+", "+z")
    text = format(value, style)
    if half_width is None:
        return text
    low, high = value - half_width, value + half_width
    if least <= low and high <= most:
        return f"{text} ± {format(half_width, style.lstrip('+')).rstrip('%')}"
    ends = (format(end, style).rstrip("%") for end in (max(low, least), min(high, most)))
    return f"{text} ({' to '.join(ends)})"


def bounds_of(style: str) -> tuple[float, float]:
    """A `%` style is for a rate or, with a sign, for the gap between two rates."""
    return (-1 if "+" in style else 0, 1) if "%" in style else (-math.inf, math.inf)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"


def nearest_preset(rules: Rules) -> tuple[str, list[str]]:
    """Its name, and the rules that differ from it for that table and match, as `FIELD=VALUE`."""

    def changes(preset: str) -> list[str]:
        usual = Rules.preset(preset, players=rules.players, match=rules.match).to_dict()
        return [
            f"{name}={value}" for name, value in rules.to_dict().items() if value != usual[name]
        ]

    preset = min(PRESETS, key=lambda name: len(changes(name)))
    return preset, changes(preset)


def house_rules(rules: Rules) -> str:
    preset, changes = nearest_preset(rules)
    named = [] if preset == "default" and changes else [f"{preset} rules"]
    return ", ".join([*named, *changes])


def scoring_in_words(scoring: str) -> str:
    return {
        "one_pure": "A loser's melds cost nothing once the hand has one pure sequence.",
        "two_sequences": "A loser's pure sequence costs nothing. Other melds cost nothing once the "
        "hand has a second sequence.",
        "two_or_nothing": "A loser's melds cost nothing once the hand has two sequences, one pure.",
    }[scoring]
