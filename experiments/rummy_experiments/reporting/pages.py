"""HTML pages, each one file that loads nothing else, and the layout of their plots."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup, escape

from rummy_env.cards import SUITS
from rummy_env.files import printable
from rummy_experiments.reporting.figures import INTERVALS, bounds_of, measured, scoring_in_words

_CARD = re.compile(r"\b(10|[2-9AJQK])([SHDC])\b")


def render_page(template: Path, **values: Any) -> str:
    """Fill in a template, which can use those beside it and the shared ones. Text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["suits"] = _with_suits
    environment.filters["scoring_in_words"] = scoring_in_words
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template.name).render(INTERVALS=INTERVALS, **values)


def _with_suits(text: str) -> Markup:
    """Text of our own, with `10H` as a red `10♥`."""

    def card(found: re.Match[str]) -> str:
        name = found[1] + "♠♥♦♣"[SUITS.index(found[2])]
        return f'<span class="red">{name}</span>' if found[2] in "HD" else name

    return Markup(_CARD.sub(card, str(escape(text))).replace("JK", "Joker"))


class Bar(NamedTuple):
    """One interval of a plot. Positions are in per cent of the plot's width."""

    name: str
    text: str
    low: float
    middle: float
    high: float
    faint: bool


class Plot(NamedTuple):
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    level: float  # where a result that favours nobody lies
    axis: str


def interval_plot(
    items: list[tuple[str, float, float | None, bool]], level: float, style: str, axis: str
) -> Plot:
    """A bar for each name, value, half-width and whether it is faint."""
    least, most = bounds_of(style)
    low = max(least, min(level, *(value - (width or 0) for _, value, width, _ in items)))
    high = min(most, max(level, *(value + (width or 0) for _, value, width, _ in items)))
    margin = 0.06 * (high - low) or 1.0
    low, high = low - margin, high + margin

    def position(value: float) -> float:
        return round(100 * (value - low) / (high - low), 2)

    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= (high - low) / 6)
    ticks = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    bars = [
        Bar(
            name,
            measured(value, width, style),
            0 if width is None else position(max(value - width, least)),
            position(value),
            100 if width is None else position(min(value + width, most)),
            faint,
        )
        for name, value, width, faint in items
    ]
    texts = [f"{100 * tick:g}%" if "%" in style else f"{tick:g}" for tick in ticks]
    return Plot(bars, list(zip(map(position, ticks), texts, strict=True)), position(level), axis)
