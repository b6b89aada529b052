"""HTML pages, each one file that loads nothing else, and a scene as card_table.js draws it."""

import functools
import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from rummy_env.cards import SUITS
from rummy_env.files import printable
from rummy_env.render import HeldHand, Scene, SeatScene
from rummy_experiments.reporting.figures import INTERVALS, scoring_in_words

OPEN_CARDS_SHOWN = 9
_CARD = re.compile(r"\b(10|[2-9AJQK])([SHDC])\b")


def render_page(template: Path, **values: Any) -> str:
    """Fill in a template, which can use those beside it and the shared ones. Text is escaped."""
    page = _environment(template.parent).get_template(template.name)
    return page.render(INTERVALS=INTERVALS, **values)


@functools.cache  # compiling a template takes longer than filling it in
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(printable=printable, suits=_suits, scoring_in_words=scoring_in_words)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _suits(text: str) -> Markup:
    """Text of our own, with `10H` as a red `10♥`."""

    def card(found: re.Match[str]) -> str:
        name = found[1] + "♠♥♦♣"[SUITS.index(found[2])]
        return f'<span class="red">{name}</span>' if found[2] in "HD" else name

    return Markup(_CARD.sub(card, str(escape(text))).replace("JK", "Joker"))


def hand_data(hand: HeldHand) -> dict[str, Any]:
    fans = [(fan.cards, fan.label, fan.free) for fan in hand.fans]
    return {"fans": fans, "distance": hand.distance, "points": hand.points}


def seat_data(seat: SeatScene) -> dict[str, Any]:
    return {
        "hand": seat.hand and hand_data(seat.hand),
        "cardCount": seat.card_count,
        "known": seat.known,
        "laidDown": seat.laid_down,
        "state": seat.state,
        "lit": seat.to_move or seat.winner,
        "out": seat.out,
        "score": seat.score,
    }


def pile_data(scene: Scene) -> dict[str, Any]:
    return {
        "open": scene.open_deck[::-1][:OPEN_CARDS_SHOWN],
        "openSize": len(scene.open_deck),
        "closedSize": scene.closed_size,
        "finish": scene.finish_card,
    }
