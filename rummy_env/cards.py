"""The ids of cards and actions, and their names.

A card's id is `suit * 13 + rank`, and 52 is a printed joker. Actions 0 to 52 discard that card.
"""

import operator
from collections.abc import Iterable
from typing import Any

from rummy_env.errors import InputError

RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
SUITS = ("S", "H", "D", "C")
ACE = 0
PRINTED_JOKER = 52
CARD_KINDS = 53
NO_CARD = -1
HAND_SIZE = 13

CARD_NAMES = (*(rank + suit for suit in SUITS for rank in RANKS), "JK")
RANK_POINTS = (10, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)

DRAW_CLOSED = 53
TAKE_OPEN = 54
DROP = 55
DECLARE = 56
ACTION_COUNT = 57

# No action, but a move that a record may hold: the seat was put out for breaking the rules.
FORFEIT = 57

ACTION_NAMES = (
    *(f"discard {name}" for name in CARD_NAMES),
    "draw closed",
    "take open",
    "drop",
    "declare",
)


class Rank(int):
    """A rank, from 0 for aces to 12 for kings, that cannot be mistaken for a face value or a card.

    Views and solved hands give their wild rank as one, so it can be passed on as `wild`.
    """

    __slots__ = ()


RANK_OBJECTS = tuple(map(Rank, range(len(RANKS))))


def format_cards(cards: Iterable[int]) -> str:
    """Write card ids as text, such as `AS 10H JK`."""
    return " ".join(map(card_name, cards))


def card_names(cards: Iterable[int]) -> list[str]:
    return [card_name(card) for card in cards]


def card_name(card: int) -> str:
    if not 0 <= card < CARD_KINDS:  # or -1, which is no card, would count from the end
        raise InputError(f"{card} is not a card: ids are whole numbers from 0 to 52.")
    return CARD_NAMES[card]


def wild_rank_of(cut_card: int) -> int:
    """The rank that a cut card makes wild: aces, if it is a printed joker."""
    return ACE if cut_card == PRINTED_JOKER else cut_card % 13


def is_joker(card: int, wild_rank: int) -> bool:
    """Whether a card is a printed joker or a wild card."""
    return card == PRINTED_JOKER or card % 13 == wild_rank


def card_points(card: int, wild_rank: int) -> int:
    """What a card costs when it is left outside the melds."""
    return 0 if is_joker(card, wild_rank) else RANK_POINTS[card % 13]


def as_action(action: Any) -> int:
    """An action id, from a Python, NumPy or torch integer."""
    try:
        number = -1 if action is True or action is False else operator.index(action)
    except TypeError:
        number = -1
    if not 0 <= number < ACTION_COUNT:
        raise InputError(f"An action is a whole number from 0 to 56, not {action!r:.60}.")
    return number
