"""A server's own headings and words, and what a row says once they are translated."""

import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from rummy_env import InputError, parse_cards
from rummy_env.cards import NO_CARD
from rummy_env.checks import check_version, typed_fields
from rummy_env.files import (
    errors_from,
    field_name,
    plain_values,
    quote,
    read_toml,
    suggest,
    user_path,
)
from rummy_env.logs import EVENTS, Entry
from rummy_env.text import parse_groups
from rummy_experiments.sheets.columns import Columns, squashed

VERSION = 1
REQUIRED, OPTIONAL = ("game", "player", "event", "cards"), ("deal", "score", "reviewed_as")
IGNORE = "ignore"
UNKNOWN = "?"
MappingLike = str | os.PathLike[str] | Mapping[str, Any] | None

# Only words that can mean nothing else. `pick` and `timeout` do not say what happened.
_OTHER_WORDS = {
    "deal": "dealt",
    "cut": "cut_card",
    "open": "open_card",
    "draw": "draw_closed pick_closed drew",
    "take": "take_open draw_open pick_open took",
    "discard": "discarded throw",
    "drop": "dropped first_drop middle_drop leave left quit",
    "declare": "declared",
    "skip": "skipped missed_turn",
}
_EVENTS = {squashed(w): event for event, words in _OTHER_WORDS.items() for w in words.split()}
_EVENTS |= {squashed(event): event for event in EVENTS}
_LAST_WORDS = ("drop", "forfeit", "declare", "wrong_declaration", "show")
_BLANKS = {"", "-", "?", "??", "[]", "null", "none", "nan", "na", "n/a", "unknown", "hidden"}
_WORD = re.compile(r"""[^\s,;|/()\[\]{}"']+""")
_NUMBER = re.compile(r"'?([+\-−]?)\s*(\d{1,9}(?:[.,]\d{1,2}|\.\d*)?)")
_Words = dict[str, str | int | list[str | int]]


class _File(TypedDict, total=False):
    version: int
    sheet: str
    columns: _Words
    events: _Words
    cards: _Words


def _pairs(table: _Words) -> Iterator[tuple[str, str]]:
    for key, words in table.items():
        for word in words if isinstance(words, list) else [words]:
            yield key, str(word)


@dataclass(frozen=True)
class Vocabulary:
    columns: tuple[str, ...] = ()  # as `COLUMN=HEADING`
    events: dict[str, str] = field(default_factory=dict)  # by the server's word
    cards: dict[str, str] = field(default_factory=dict)
    sheet: str | None = None

    @classmethod
    def read(cls, given: MappingLike, choices: Sequence[str] = ()) -> "Vocabulary":
        """From a TOML file or its table, and from texts `COLUMN=HEADING`."""
        if not isinstance(given, str | os.PathLike | Mapping | None):
            raise InputError(f"columns must be a .toml file or a table, not {quote(given)}.")
        is_file = isinstance(given, str | os.PathLike)
        table = plain_values(dict(given)) if isinstance(given, Mapping) else {}
        if isinstance(given, str | os.PathLike):
            table = read_toml(user_path(given))
            if not table:
                raise InputError(f"{quote(str(given))} maps no heading and no word.")
        with errors_from(given if is_file else "columns"):
            check_version("It", table, VERSION)
            loose = {n: table.pop(n) for n in (*REQUIRED, *OPTIONAL) if type(table.get(n)) is str}
            parts = typed_fields(table, _File, "part of a mapping")
            headings = [f"{a}={b}" for a, b in _pairs(loose | parts.get("columns", {}))]
            _columns(headings)
            events = dict(map(_event_pair, _pairs(parts.get("events", {}))))
            cards = dict(map(_card_pair, _pairs(parts.get("cards", {}))))
        return cls((*headings, *choices), events, cards, parts.get("sheet"))

    def table_columns(self) -> Columns:
        return _columns(self.columns)

    def entry(self, row: int, deal: str, player: str, word: str, cards: str, score: str) -> Entry:
        """Its event may be IGNORE."""
        event = self.events.get(squashed(word)) or _EVENTS.get(squashed(word))
        if event is None:
            raise InputError(
                f"{quote(word)} is no event.{suggest(word, EVENTS)} "
                "Give its meaning under [events] in a file for --columns."
            )
        if event == "score":
            return Entry(row, deal, player, event, score=_score(score or cards))
        points = _score(score) if event in _LAST_WORDS else None
        if event in (IGNORE, "skip", "reshuffle", "drop", "forfeit"):
            return Entry(row, deal, player, event, score=points)
        if self.cards:
            cards = _WORD.sub(lambda w: self.cards.get(field_name(w[0]), w[0]), cards)
        return Entry(row, deal, player, event, _groups(cards, event != "deal"), points)


def _columns(choices: Sequence[str]) -> Columns:
    def fits(column: str, cell: str) -> bool:
        return column != "reviewed_as" and _NUMBER.fullmatch(cell) is not None

    return Columns(REQUIRED, OPTIONAL, choices, fits)


def _event_pair(pair: tuple[str, str]) -> tuple[str, str]:
    """The server's word and ours, whichever was written first."""
    known = (*EVENTS, IGNORE)
    for ours, theirs in (pair, pair[::-1]):
        if field_name(ours) in known:
            return squashed(theirs), field_name(ours)
    raise InputError(
        f"Neither {quote(pair[0])} nor {quote(pair[1])} is an event: {', '.join(known)}."
    )


def _card_pair(pair: tuple[str, str]) -> tuple[str, str]:
    for ours, theirs in (pair, pair[::-1]):
        try:
            if ours == UNKNOWN or len(parse_cards(ours)) == 1:
                return field_name(theirs), ours
        except InputError:
            continue
    raise InputError(f"Neither {quote(pair[0])} nor {quote(pair[1])} is a card, or {UNKNOWN}.")


def _score(text: str) -> float | None:
    if text.lower() in _BLANKS:
        return None
    if (found := _NUMBER.fullmatch(text)) is None:
        raise InputError(f"a score is a number, not {quote(text)}.")
    return float(found[2].replace(",", ".")) * (-1 if found[1] in ("-", "−") else 1) + 0.0


@functools.lru_cache(maxsize=1024)
def _groups(text: str, may_be_grouped: bool) -> Sequence[Sequence[int]]:
    if text.lower() in _BLANKS:
        return ()
    known, unknown = re.subn(r"\?+", " ", text)
    groups = parse_groups(known) if may_be_grouped else [parse_cards(known)]
    return list(filter(None, [*groups, [NO_CARD] * unknown]))
