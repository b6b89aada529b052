"""The 57 actions. 0 to 52 discard the card with that id."""

from rummy_env.cards import CARD_NAMES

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
