"""Moves as a record writes them: the seat, what it did, and the card, as in `1 discard KS`."""

import re
import zlib
from typing import NamedTuple

from rummy_env.actions import DECLARE, DRAW_CLOSED, DROP, FORFEIT, TAKE_OPEN
from rummy_env.cards import CARD_NAMES
from rummy_env.checks import one_of
from rummy_env.engine.events import Event
from rummy_env.errors import InputError
from rummy_env.text.typed_cards import as_card

CHECK_DIGITS = 4

_ACTIONS = {
    "draw": DRAW_CLOSED,
    "take": TAKE_OPEN,
    "drop": DROP,
    "declare": DECLARE,
    "forfeit": FORFEIT,
}
_MOVE = re.compile(r"([0-9]):?\s+(\w+)(?:\s+(.+))?")


class Move(NamedTuple):
    """A written move. The seat and a drawn card follow from the deal, so they check it."""

    seat: int
    verb: str
    card: int | None

    @classmethod
    def of(cls, event: Event) -> "Move":
        verb = "declare" if event.kind == "wrong_declaration" else event.kind
        return cls(event.seat, verb, event.card)

    @classmethod
    def read(cls, text: object) -> "Move":
        match = _MOVE.fullmatch(text.strip()) if isinstance(text, str) else None
        if match is None:
            raise InputError("A move is text such as '0 draw 7H' or '1 drop'.")
        verb = one_of("What a seat does", match[2].lower(), ("discard", *_ACTIONS))
        if (match[3] is not None) != (verb in ("draw", "take", "discard")):
            raise InputError(f"'{verb}' takes {'no' if match[3] else 'a'} card.")
        return cls(int(match[1]), verb, as_card(match[3]) if match[3] else None)

    @property
    def action(self) -> int:
        if self.verb == "discard" and self.card is not None:
            return self.card
        return _ACTIONS[self.verb]

    def __str__(self) -> str:
        card = "" if self.card is None else f" {CARD_NAMES[self.card]}"
        return f"{self.seat} {self.verb}{card}"

    def check(self, number: int) -> str:
        """Digits that change if this move is swapped for another, even a legal one."""
        return f"{zlib.crc32(f'{number} {self}'.encode()):08x}"[:CHECK_DIGITS]
