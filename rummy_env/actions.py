"""The 57 actions. 0 to 52 discard the card with that id."""

import operator
from typing import Any

from rummy_env.cards import CARD_NAMES
from rummy_env.errors import InputError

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


def as_action(action: Any) -> int:
    """An action id, from a Python, NumPy or torch integer."""
    try:
        number = -1 if action is True or action is False else operator.index(action)
    except TypeError:
        number = -1
    if not 0 <= number < ACTION_COUNT:
        raise InputError(f"An action is a whole number from 0 to 56, not {action!r:.60}.")
    return number
