"""Elements that take their colours from the notebook's theme. All text is escaped here."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from markupsafe import Markup, escape

from rummy_env.files import printable

# A translucent grey, and the theme's own text made fainter, read on light and dark alike.
LINE = "1px solid rgba(128,128,128,0.4)"
FAINT = "opacity:0.8"

Display = Callable[[Any], str]


def tag(name: str, style: str, *parts: str, **attributes: str) -> Markup:
    """An element. Parts that `tag` made stay markup, and any other is text."""
    inside = Markup().join(part if isinstance(part, Markup) else printable(part) for part in parts)
    given = {"style": style} | attributes
    listed = "".join(f' {key}="{escape(value)}"' for key, value in given.items() if value)
    return Markup(f"<{name}{listed}>{inside}</{name}>")


def panel(*parts: str) -> str:
    """A whole display."""
    style = "font-family:system-ui,sans-serif;font-size:14px;line-height:1.4"
    # Without this class, MathJax would typeset what lies between dollar signs in users' names.
    return str(tag("div", style, *parts, **{"class": "tex2jax_ignore mathjax_ignore"}))


def heading(*parts: str) -> Markup:
    return tag("div", "font-weight:600;margin:8px 0 4px", *parts)


def note(text: str) -> Markup:
    """Small print, or nothing for an empty text."""
    return tag("div", f"font-size:12px;margin:4px 0;{FAINT}", text) if text else Markup()


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], words: Container[int]) -> Markup:
    """The columns in `words` hold words or cards, and the others numbers."""

    def line(name: str, cells: Sequence[str]) -> Markup:
        shared = f"padding:3px 8px;border:0;border-bottom:{LINE};vertical-align:middle;"
        left, right = "text-align:left", "text-align:right;white-space:nowrap"
        made = (
            tag(name, shared + (left if at in words else right), cell)
            for at, cell in enumerate(cells)
        )
        return tag("tr", "background:none", *made)

    style = (
        "border-collapse:collapse;table-layout:auto;width:auto;margin:4px 0;color:inherit;"
        "font-size:13px;font-variant-numeric:tabular-nums"
    )
    head = tag("thead", "", line("th", headings))
    body = tag("tbody", "", *(line("td", row) for row in rows))
    return tag("div", "overflow-x:auto", tag("table", style, head, body))


def displays(kind: type) -> Callable[[Display], Display]:
    """Have notebooks show objects of this class with the decorated function.

    The method is attached from here, so that the class's module need not import its display.
    """

    def attach(display: Display) -> Display:
        kind._repr_html_ = display  # type: ignore[attr-defined]
        return display

    return attach
