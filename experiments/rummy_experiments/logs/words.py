"""A server's own headings, events and cards, and what a row says once they are translated."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from rummy_env import InputError, format_cards, parse_cards
from rummy_env.cards import NO_CARD, RANKS, SUITS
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

UNKNOWN = "?"  # in place of a card
BLANKS = {"", "-", "?", "??", "[]", "{}", "null", "none", "nan", "na", "n/a", "unknown", "hidden"}
_WORD = re.compile(r"""[^\s,;|/()\[\]{}"']+""")
_KEYS = {"rank": ("rank", "value", "face"), "suit": ("suit",)}
_RANK_NUMBERS = {"1": "A", "11": "J", "12": "Q", "13": "K", "14": "A"}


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
    cards: dict[str, str] = field(default_factory=dict)  # as `_card_pairs` gives them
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
            cards = _unambiguous(_card_pairs(parts.get("cards", {})))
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
        groups = _card_groups(cards, self.cards, event != "deal") if has_cards else ()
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


def _card_pairs(table: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A mapping's `[cards]`, as their word and ours. Theirs may be "key v" or "suit 0"."""
    for key, given in table.items():
        words = list(map(str, given if isinstance(given, list) else [given]))
        if key in _KEYS:
            yield from ((f"key {squashed(word)}", key) for word in words)
        elif ours := {"ranks": RANKS, "suits": SUITS}.get(key):
            if len(words) != len(ours):
                raise InputError(f"{key} must list your words for {' '.join(ours)}, in that order.")
            yield from zip((f"{key[:-1]} {field_name(w)}" for w in words), ours, strict=True)
        else:
            yield from (_card_pair(key, word) for word in words)


def _card_pair(left: str, right: str) -> tuple[str, str]:
    for ours, theirs in ((left, right), (right, left)):
        try:
            if ours == UNKNOWN or len(parse_cards(ours)) == 1:
                return field_name(theirs), ours
        except InputError:
            continue
    raise InputError(f"Neither {quote(left)} nor {quote(right)} is a card, or {UNKNOWN}.")


def _card_groups(
    text: str, words: Mapping[str, str], may_be_grouped: bool
) -> Sequence[Sequence[int]]:
    """A cell's cards, with NO_CARD for an unknown one."""
    if "{" in text and ":" in text:  # without a colon, braces hold a list, as in PostgreSQL
        return _groups(cell_text(_as_names(cell_json(text), words)), may_be_grouped)
    return _groups(_as_names(text, words) if words else text, may_be_grouped)


def _as_names(value: Any, words: Mapping[str, str]) -> Any:
    if isinstance(value, list):
        return [_as_names(item, words) for item in value]
    if isinstance(value, dict):
        return _name_of_object(value, words)
    return _WORD.sub(lambda word: words.get(field_name(word[0]), word[0]), cell_text(value))


def _name_of_object(card: Mapping[str, Any], words: Mapping[str, str]) -> str:
    texts = {squashed(key): cell_text(value) for key, value in card.items()}
    texts |= {words[f"key {key}"]: text for key, text in texts.items() if f"key {key}" in words}
    rank, suit = (next(filter(None, map(texts.get, keys)), "") for keys in _KEYS.values())
    if named := words.get(field_name(rank)):
        return named
    # Beside a rank, a flag such as `isJoker` may mark a wild card, which keeps its rank.
    has_no_rank = rank.lower() in BLANKS
    flags = [key for key, text in texts.items() if text == "True" and "joker" in key]
    is_flagged = any(has_no_rank or rank == "0" or "printed" in flag for flag in flags)
    if is_flagged or "joker" in f"{rank} {suit}".lower() or rank.upper() == "JK":
        return "JK"
    if has_no_rank and (not card or {"rank", "hidden"} & texts.keys()):
        return UNKNOWN
    rank = words.get(f"rank {field_name(rank)}") or _RANK_NUMBERS.get(rank, rank)
    try:
        return format_cards(parse_cards(f"{rank} of {words.get(f'suit {field_name(suit)}', suit)}"))
    except InputError:
        raise InputError(
            f"{quote(cell_text(card))} is not a card with a rank and a suit. Name its keys, or "
            "list its ranks and suits, under [cards] in a file for --columns."
        ) from None


@functools.lru_cache(maxsize=1024)
def _groups(text: str, may_be_grouped: bool) -> Sequence[Sequence[int]]:
    if text.lower() in BLANKS:
        return ()
    known, unknown = re.subn(r"\?+", " ", text)
    groups = parse_groups(known) if may_be_grouped else [parse_cards(known)]
    return list(filter(None, [*groups, [NO_CARD] * unknown]))
