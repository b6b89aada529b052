"""Cards as people type and paste them.

Text is cut into words at spaces and punctuation, each word into ranks, suits and jokers, and
ranks and suits then pair from left to right. Whatever is left over is refused and quoted: a
guess would give the right answer for the wrong hand.
"""

import functools
import json
import math
import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any, Literal, NamedTuple

from rummy_env.cards import ACE, CARD_KINDS, CARD_NAMES, PRINTED_JOKER, RANKS, Rank, wild_rank_of
from rummy_env.checks import whole_number
from rummy_env.errors import InputError
from rummy_env.files.user_text import quote
from rummy_env.rules import Rules

MAX_TEXT_CHARACTERS = 10_000
MAX_CARDS = 1_000
_LARGEST_PACK = Rules(decks=2, jokers_per_deck=2)

_HOW_TO_WRITE = "Write cards like AS, 10H or Q♦, and a printed joker as JK."
_RANK_WORDS = "ace two three four five six seven eight nine ten jack queen king"
_RANK_OF = {
    **{name.lower(): rank for rank, name in enumerate(RANKS)},
    **{word: rank for rank, word in enumerate(_RANK_WORDS.split())},
    "t": 9,
    "deuce": 1,
    "knave": 10,
}
_SUIT_OF = {
    spelling: suit
    for suit, spellings in enumerate(
        (
            "spades spade s ♠ ♤",
            "hearts heart h ♥ ♡ ❤",
            "diamonds diamond diams d ♦ ♢ ◆ ◇ ◊",
            "clubs club c ♣ ♧",
        )
    )
    for spelling in spellings.split()
}
_ID_OF = {name: card for card, name in enumerate(CARD_NAMES)}

# Unicode's playing cards have a row of 16 for each suit, with a knight between jack and queen.
_PICTURE_COLUMNS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14)
_CARD_OF_PICTURE = {
    **{chr(0x1F0A0 + 16 * (card // 13) + _PICTURE_COLUMNS[card % 13]): card for card in range(52)},
    **dict.fromkeys("🃏🂿🃟", PRINTED_JOKER),
}

_SEPARATORS = frozenset(",;:./\\|¦+&=·•、。'\"`´<>…→")
_BARS = frozenset("|¦")
_FILLER_WORDS = frozenset({"and", "the"})
_JOKER_ADJECTIVES = frozenset({"printed", "red", "black"})
# Variation selectors (emoji or text style) and the keycap round a digit.
_DECORATIONS = frozenset("\ufe0e\ufe0f\u20e3")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")

_SUIT_WORD = "spade|heart|diam|club"
_LONG_RANKS = "|".join(word for word in _RANK_OF if word.isalpha() and len(word) > 1)
_PART = re.compile(
    rf"(?P<card>(?:printed|red|black)?joker|jkr|jk|pj|[{''.join(_CARD_OF_PICTURE)}])"
    # "kings" and "eighth" are not the king of spades and the eight of hearts.
    rf"|(?P<rank>(?:{_LONG_RANKS})(?:(?={_SUIT_WORD})|(?![shdc]))|(?:10|[2-9])(?![0-9])|[atjqk])"
    rf"|(?P<suit>{'|'.join(_SUIT_OF)})"
    r"|(?P<of>of)"
)
# Read only as whole words, where nothing else can be meant.
_NUMBERED_JOKER = re.compile(r"(?:joker|jkr|jk|jo|pj|j|x)[1-4]|jo")
_NUMBERED_ACE = re.compile(rf"1({'|'.join(_SUIT_OF)})|({'|'.join(_SUIT_OF)})1")


class _Word(NamedTuple):
    typed: str
    plain: str


class _Part(NamedTuple):
    kind: Literal["card", "rank", "suit", "of"]
    value: int
    text: str
    word: _Word


def _plain(char: str) -> str:
    """One character in lower case and its usual width; nothing if it is invisible."""
    if char in _DECORATIONS or unicodedata.category(char) == "Cf":
        return ""
    if char == "🔟":
        return "10"
    if char.isdecimal():
        return str(int(char))
    return unicodedata.normalize("NFKC", char).lower()


def _separates(char: str) -> bool:
    if char.isspace() or char in _SEPARATORS or char == "−":
        return True
    # Dashes, underscores, brackets and quotation marks of every script.
    if unicodedata.category(char) in ("Pd", "Pc", "Ps", "Pe", "Pi", "Pf"):
        return True
    return _plain(char) in _SEPARATORS


def _words(text: str) -> list[_Word]:
    typed = ("".join(run) for separator, run in groupby(text, _separates) if not separator)
    words = []
    for word in typed:
        plain = "".join(map(_plain, word))
        # A star beside a card marks it as wild. One on its own could mean a joker, so it stays.
        plain = plain.strip("*") or plain
        if plain and plain not in _FILLER_WORDS:
            words.append(_Word(word, plain))
    return [
        word
        for word, after in zip(words, [*words[1:], None], strict=False)
        if not (word.plain in _JOKER_ADJECTIVES and after and after.plain == "joker")
    ]


def _parts(word: _Word) -> Iterator[_Part]:
    if _NUMBERED_JOKER.fullmatch(word.plain):
        yield _Part("card", PRINTED_JOKER, word.plain, word)
        return
    if ace := _NUMBERED_ACE.fullmatch(word.plain):
        yield _Part("card", 13 * _SUIT_OF[ace[1] or ace[2]], "1", word)
        return
    place = 0
    while place < len(word.plain):
        match = _PART.match(word.plain, place)
        if match is None:
            raise InputError(f"{quote(word.typed)} is not a card. {_HOW_TO_WRITE}")
        text, place = match[0], match.end()
        if match.lastgroup == "card":
            yield _Part("card", _CARD_OF_PICTURE.get(text, PRINTED_JOKER), text, word)
        elif match.lastgroup == "rank":
            yield _Part("rank", _RANK_OF[text], text, word)
        elif match.lastgroup == "suit":
            yield _Part("suit", _SUIT_OF[text], text, word)
        else:
            yield _Part("of", 0, text, word)


def _unpaired(part: _Part) -> InputError:
    lack = {"rank": "has no suit", "suit": "has no rank"}.get(part.kind, "is not a card")
    inside = "" if part.text == part.word.plain else f"{quote(part.text.upper())} in "
    return InputError(f"{inside}{quote(part.word.typed)} {lack}. {_HOW_TO_WRITE}")


def _pair(parts: list[_Part]) -> list[int]:
    cards = []
    place = 0
    rank_first: bool | None = None  # The order of the last card in the current word.
    stray = None  # A part that has paired with the start of the next word, as in "5 H6".
    while place < len(parts):
        first = parts[place]
        if place and first.word is not parts[place - 1].word:
            rank_first, stray = None, None
        kinds = [part.kind for part in parts[place : place + 3]]
        if first.kind == "card":
            cards.append(first.value)
            place += 1
            continue
        if kinds == ["rank", "of", "suit"]:
            place += 3
        elif kinds[:2] in (["rank", "suit"], ["suit", "rank"]):
            place += 2
        else:
            raise _unpaired(stray or first)
        # One word keeps to one order: "♠AK♥" and "cats" are not two cards each.
        if rank_first not in (None, first.kind == "rank"):
            raise InputError(f"{quote(first.word.typed)} is ambiguous. {_HOW_TO_WRITE}")
        second, rank_first = parts[place - 1], first.kind == "rank"
        if second.word is not first.word:
            stray = stray or first
        rank, suit = (first, second) if rank_first else (second, first)
        cards.append(suit.value * 13 + rank.value)
    return cards


def _checked_text(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"Cards must be text, not {quote(text)}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"Too much text for cards: over {MAX_TEXT_CHARACTERS:,} characters.")
    text = _COLOUR_CODE.sub("", text)
    if "\\" not in text:
        return text
    # JSON writers escape suit symbols and line ends.
    try:
        return json.dumps(json.loads(text), ensure_ascii=False).replace("\\n", " ")
    except (ValueError, RecursionError):
        return text


def parse_cards(text: str) -> list[int]:
    """The ids of the cards in `text`, in the order typed. No count is checked.

    `4S`, `4♠`, `s4`, `4 of spades`, `🂤` and `４Ｓ` are all the same card, and `JK` or `joker`
    is a printed joker. Text that cannot be read for certain raises `InputError`.
    """
    text = _checked_text(text)
    try:
        return [_ID_OF[name] for name in text.upper().split()]
    except KeyError:
        runs = ("".join(run) for _, run in groupby(text, lambda char: _plain(char) in _BARS))
        groups = [[part for word in _words(run) for part in _parts(word)] for run in runs]
    parts = [part for group in groups for part in group]
    ones = [part.word.typed for part in parts if part.text == "1"]
    if ones and any(part.kind == "rank" and part.value == ACE for part in parts):
        raise InputError(
            f"{quote(ones[0])} is ambiguous: beside aces written as A, it may be a ten cut short."
        )
    return [card for group in groups for card in _pair(group)]


def parse_groups(text: str) -> list[list[int]]:
    """The cards in `text`, in the player's own groups: `4S 5S 6S | 8S 8H 8D | …`.

    Brackets, semicolons and slashes also divide groups, where they set off at least two of
    three cards or more. Otherwise they only separate cards, and there is one group.
    """
    cards = parse_cards(text)
    text = unicodedata.normalize("NFKC", _checked_text(text))
    for divider, fewest_melds in ((r"[|¦]", 0), (r"[][(){}]", 2), (";", 2), ("/", 2)):
        try:
            groups = [group for piece in re.split(divider, text) if (group := parse_cards(piece))]
        except InputError:
            continue  # The mark stood inside a card, as in "A(S)".
        melds = sum(len(group) >= 3 for group in groups)
        if len(groups) > 1 and melds >= fewest_melds and sum(map(len, groups)) == len(cards):
            return groups
    return [cards] if cards else []


_INTS, _IDS = frozenset([int]), frozenset(range(CARD_KINDS))


def as_card(card: object) -> int:
    """One card's id, from its text or its id."""
    if isinstance(card, str):
        cards = parse_cards(card)
        if len(cards) != 1:
            raise InputError(f"Expected one card, but {quote(card)} holds {len(cards)}.")
        return cards[0]
    try:
        number = None if isinstance(card, bool) else operator.index(card)  # type: ignore[arg-type]
    except TypeError:
        number = None
    if number is None or not 0 <= number < CARD_KINDS:
        raise InputError(f"{quote(card)} is not a card: ids are whole numbers from 0 to 52.")
    return number


def as_cards(cards: str | Iterable[Any]) -> list[int]:
    """Card ids, from text or from a list of ids or names."""
    if isinstance(cards, str):
        return parse_cards(cards)
    is_short = type(cards) in (list, tuple) and len(cards) <= MAX_CARDS  # type: ignore[arg-type]
    if is_short and _INTS.issuperset(map(type, cards)) and _IDS.issuperset(cards):
        return [*cards]  # the usual case, quickly
    try:
        if isinstance(cards, bytes | bytearray | Mapping):
            raise TypeError
        items = list(islice(cards, MAX_CARDS + 1))
    except TypeError:
        raise InputError(f"Cards must be text or a list of ids, not {quote(cards)}.") from None
    if len(items) > MAX_CARDS:
        raise InputError(f"Too many cards: over {MAX_CARDS:,}.")
    return [as_card(item) for item in items]


def parse_wild(text: str | int) -> int:
    """The wild rank (ace 0 to king 12), from a rank (`7`, `sevens`, a `Rank`) or a cut card."""
    if isinstance(text, Rank):
        return whole_number("The wild rank", text, 0, len(RANKS) - 1)
    if not isinstance(text, str):
        # The number 7 could be a seven, the rank of an eight, or the id of the eight of spades.
        raise InputError(
            f"Give the wild rank as text, such as '7' or '7D', or as view.wild_rank. "
            f"A bare {quote(text)} is ambiguous."
        )
    return _wild_in(text)


@functools.lru_cache(256)
def _wild_in(text: str) -> int:
    # A spreadsheet may write a column of ranks as 7.0.
    words = _words(re.sub(r"(?<=\d)[.,]0+\s*$", "", _checked_text(text)))
    if len(words) == 1:
        plain = "a" if words[0].plain == "1" else words[0].plain
        for spelling in (plain, plain.removesuffix("s"), plain.removesuffix("es")):
            if spelling in _RANK_OF:
                return _RANK_OF[spelling]
    try:
        return wild_rank_of(as_card(text))
    except InputError:
        raise InputError(
            f"{quote(text)} is neither a rank nor a card. "
            "Give the wild rank (A, 2 to 10, J, Q, K) or the cut card (7D, JK)."
        ) from None


def check_copies(cards: Iterable[int], rules: Rules = _LARGEST_PACK) -> None:
    """Refuse more copies of a card than the decks hold."""
    for card, count in Counter(cards).items():
        held = rules.copies(card)
        if count > held:
            times = {1: "once", 2: "twice"}.get(count, f"{count} times")
            holders = "one deck holds" if rules.decks == 1 else f"{rules.decks} decks hold"
            fix = larger_pack(card, count, rules)
            raise InputError(
                f"{CARD_NAMES[card]} appears {times}, but {holders} {held or 'none'}.{fix}"
            )


def larger_pack(card: int, count: int, rules: Rules) -> str:
    """A sentence on the rule that would allow so many copies, if any would."""
    if card != PRINTED_JOKER:
        return " For a game with two decks, set decks=2." if count == 2 else ""
    fixes = ["decks=2"] if count <= 2 * rules.jokers_per_deck else []
    if count <= 2 * rules.decks:
        fixes.append(f"jokers_per_deck={math.ceil(count / rules.decks)}")
    return f" For a pack with more, set {' or '.join(fixes)}." if fixes else ""
