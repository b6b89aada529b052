"""The parts of a record's JSON file.

A move is written as in `1 discard KS`. Its seat and a drawn card follow from the deal, so they
check it. Whether a declaration was wrong is not written.
"""

import re
import zlib
from collections.abc import Mapping
from typing import Any, Required, TypedDict

from rummy_env.cards import CARD_NAMES, format_cards
from rummy_env.checks import check_version, one_of, typed_fields
from rummy_env.engine.events import Event, event_line
from rummy_env.errors import InputError
from rummy_env.files import plain_values, quote
from rummy_env.text.typed_cards import as_card, as_cards

FORMAT = "rummy-env record"
VERSION = 1
MAX_MOVES = 1_000_000
CHECK_DIGITS = 4

_VERBS = ("discard", "draw", "take", "drop", "declare", "forfeit")
_MOVE = re.compile(r"([0-9]):?\s+(\w+)(?:\s+(.+))?")


class _Checks(TypedDict):
    start: str
    moves: str


class _File(TypedDict, total=False):
    """`Record` checks those of its own fields."""

    format: str
    version: int
    rules: Required[Any]
    seed: Required[Any]
    moves: Required[list[Any]]
    deal_id: Any
    deal: Any
    standing: Any
    names: Any
    points: Any
    checks: _Checks


def check_digits(number: int, move: Event) -> str:
    """Digits that change if this move is swapped for another, even a legal one."""
    return f"{zlib.crc32(f'{number} {event_line(move)}'.encode()):08x}"[:CHECK_DIGITS]


def deal_as_text(deal: Mapping[str, Any]) -> dict[str, Any]:
    writers: dict[str, Any] = {
        "hands": lambda hands: [format_cards(as_cards("" if h is None else h)) for h in hands],
        "cut": lambda card: CARD_NAMES[as_card(card)],
        "open": lambda card: CARD_NAMES[as_card(card)],
        "closed": lambda cards: format_cards(as_cards(cards)),
        "first": int,
    }
    return {key: write(deal[key]) for key, write in writers.items() if deal.get(key) is not None}


def checked_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        values: dict[str, Any] = plain_values(dict(given)) if isinstance(given, Mapping) else {}
    except RecursionError:
        raise InputError("The record is nested too deeply.") from None
    check_version("The record", values, VERSION, FORMAT)
    given = {key: value for key, value in values.items() if value is not None}
    return typed_fields(given, _File, "key in a record", "The record")


def read_moves(texts: list[Any]) -> list[Event]:
    if len(texts) > MAX_MOVES:
        raise InputError(f"A record's moves must be a list of at most {MAX_MOVES:,}.")
    moves = []
    for number, text in enumerate(texts, 1):
        try:
            moves.append(_read_move(text))
        except InputError as error:
            raise InputError(f"Move {number}, {quote(text)}, cannot be read. {error}") from None
    return moves


def _read_move(text: object) -> Event:
    match = _MOVE.fullmatch(text.strip()) if isinstance(text, str) else None
    if match is None:
        raise InputError("A move is text such as '0 draw 7H' or '1 drop'.")
    verb = one_of("What a seat does", match[2].lower(), _VERBS)
    if (match[3] is not None) != (verb in ("draw", "take", "discard")):
        raise InputError(f"'{verb}' takes {'no' if match[3] else 'a'} card.")
    return Event(int(match[1]), verb, as_card(match[3]) if match[3] else None)
