"""A server's own headings and words, and what a row says once they are translated."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from rummy_env import InputError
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
from rummy_experiments.logs.card_words import BLANKS, card_groups, card_pairs
from rummy_experiments.sheets.cells import cell_json, cell_text, squashed
from rummy_experiments.sheets.columns import Columns

VERSION = 2
REQUIRED = "game", "player", "event", "cards"
OPTIONAL = "deal", "score", "reviewed_as", "match", "time", "sequence", "detail", "helped"
IGNORE = "ignore"
MappingLike = str | os.PathLike[str] | Mapping[str, Any] | None

_AUTO = "auto_"  # before a move that the server made for an absent player
_SERVERS_MOVES = tuple(_AUTO + move for move in ("draw", "take", "discard", "drop"))
_MEANINGS = (*EVENTS, "first_drop", "middle_drop", *_SERVERS_MOVES, IGNORE)
# Only words that can mean nothing else. `pick` and `timeout` do not say what happened.
_OTHER_WORDS = {
    "deal": "dealt",
    "cut": "cut_card",
    "open": "open_card",
    "draw": "drew",
    "take": "took",
    "discard": "discarded throw",
    "drop": "dropped leave left quit",
    "declare": "declared",
    "skip": "skipped missed_turn",
}
_PILES = {
    "draw": "closed closed_deck closed_pile deck stock stock_pile face_down",
    "take": "open open_deck open_pile discard discard_pile face_up",
}
_EVENTS = {squashed(w): event for event, words in _OTHER_WORDS.items() for w in words.split()}
_EVENTS |= {squashed(event): event for event in _MEANINGS if event != IGNORE}
_EVENTS |= {
    squashed(verb + pile): event
    for verb in ("draw", "drew", "take", "took", "pick")
    for event, piles in _PILES.items()
    for pile in piles.split()
}
_LAST_WORDS = ("drop", "forfeit", "declare", "wrong_declaration", "show")
_NUMBER = re.compile(r"'?([+\-−]?)\s*(\d{1,9}(?:[.,]\d{1,2}|\.\d*)?)")
_TWO_EVENTS = (
    ' To tell them apart by a second field, name it under [columns], as in detail = "pile", '
    'and write its value after the word, as in take = "GOT_CARD face_up".'
)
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
    cards: dict[str, str] = field(default_factory=dict)  # as `card_pairs` gives them
    sheet: str | None = None

    @classmethod
    def read(cls, given: MappingLike, choices: Sequence[str] = ()) -> "Vocabulary":
        """From a TOML file or its table, and from texts `COLUMN=HEADING`."""
        if isinstance(given, str | os.PathLike):
            source, table = os.fspath(given), read_toml(user_path(given))
            if not table:
                raise InputError(f"{quote(source)} maps no heading and no word.")
        elif isinstance(given, Mapping | None):
            source, table = "columns", plain_values(dict(given or {}))
        else:
            raise InputError(f"columns must be a .toml file or a table, not {quote(given)}.")
        with errors_from(source):
            check_version("It", table, VERSION)
            loose = {n: table.pop(n) for n in (*REQUIRED, *OPTIONAL) if type(table.get(n)) is str}
            parts = typed_fields(table, _File, "part of a mapping")
            headings = [f"{a}={b}" for a, b in _pairs(loose | parts.get("columns", {}))]
            events = _unambiguous(map(_event_pair, _pairs(parts.get("events", {}))), _TWO_EVENTS)
            cards = _unambiguous(card_pairs(parts.get("cards", {})))
            cls(tuple(headings)).table_columns()
        return cls((*headings, *choices), events, cards, parts.get("sheet"))

    def table_columns(self) -> Columns:
        def fits(column: str, cell: str) -> bool:
            return column in ("deal", "score") and _NUMBER.fullmatch(cell) is not None

        how = 'the line {} = "{}" under [columns] in a file for --columns'
        return Columns(REQUIRED, OPTIONAL, self.columns, fits, how)

    def meaning(self, word: str, detail: str) -> str | None:
        """The word with its detail comes before the word alone."""
        both, alone = squashed(f"{word} {detail}"), squashed(word)
        found = self.events.get(both) or self.events.get(alone)
        if found in ("draw", "take") and detail and both not in self.events:
            return _EVENTS.get(squashed(found + detail), found)
        return found or _EVENTS.get(both) or _EVENTS.get(alone)

    def entries(
        self, row: int, deal: str, player: str, word: str, detail: str, cards: str, score: str
    ) -> list[Entry]:
        """What a row says: nothing, one event, or one for each player that its object names."""
        meaning = self.meaning(word, detail)
        if meaning is None:
            raise InputError(
                f"{quote(f'{word} {detail}'.strip())} is no event.{suggest(word, EVENTS)} "
                "Give its meaning under [events] in a file for --columns."
            )
        if meaning == IGNORE:
            return []
        text = (score or cards) if meaning == "score" else cards
        if not player and meaning in ("deal", "show", "score") and text.startswith("{"):
            by_player = ((name, cell_text(each)) for name, each in cell_json(text).items())
            return [self._entry(row, deal, name, meaning, each, "") for name, each in by_player]
        return [self._entry(row, deal, player, meaning, text, score)]

    def _entry(
        self, row: int, deal: str, player: str, meaning: str, cards: str, score: str
    ) -> Entry:
        drop = meaning if meaning in ("first_drop", "middle_drop") else None
        event = "drop" if drop else meaning.removeprefix(_AUTO)
        if event == "score":
            return Entry(row, deal, player, event, score=_score(cards))
        points = _score(score) if event in _LAST_WORDS else None
        has_cards = event not in ("skip", "reshuffle", "drop", "forfeit")
        groups = card_groups(cards, self.cards, event != "deal") if has_cards else ()
        return Entry(row, deal, player, event, groups, points, meaning.startswith(_AUTO), drop)


def _unambiguous(pairs: Iterable[tuple[str, str]], advice: str = "") -> dict[str, str]:
    meanings: dict[str, str] = {}
    for theirs, ours in pairs:
        if meanings.setdefault(theirs, ours) != ours:
            raise InputError(f"{quote(theirs)} is both {meanings[theirs]} and {ours}.{advice}")
    return meanings


def _event_pair(pair: tuple[str, str]) -> tuple[str, str]:
    """The server's word and ours, whichever was written first."""
    for ours, theirs in (pair, pair[::-1]):
        if field_name(ours) in _MEANINGS:
            return squashed(theirs), field_name(ours)
    raise InputError(
        f"Neither {quote(pair[0])} nor {quote(pair[1])} is an event: {', '.join(_MEANINGS)}."
    )


def _score(text: str) -> float | None:
    if text.lower() in BLANKS:
        return None
    if (found := _NUMBER.fullmatch(text)) is None:
        raise InputError(f"a score is a number, not {quote(text)}.")
    return float(found[2].replace(",", ".")) * (-1 if found[1] in ("-", "−") else 1) + 0.0
