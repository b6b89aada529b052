"""Cards as a server writes them: in its own words, or as objects with a rank and a suit."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rummy_env import InputError, format_cards, parse_cards
from rummy_env.cards import NO_CARD, RANKS, SUITS
from rummy_env.files import field_name, quote
from rummy_env.text import parse_groups
from rummy_experiments.sheets.cells import cell_json, cell_text, squashed

UNKNOWN = "?"
BLANKS = {"", "-", "?", "??", "[]", "{}", "null", "none", "nan", "na", "n/a", "unknown", "hidden"}
_WORD = re.compile(r"""[^\s,;|/()\[\]{}"']+""")
_KEYS = {"rank": ("rank", "value", "face"), "suit": ("suit",)}
_RANK_NUMBERS = {"1": "A", "11": "J", "12": "Q", "13": "K", "14": "A"}


def card_pairs(table: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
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


def card_groups(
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
