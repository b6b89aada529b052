"""What a log's word for an action means: that the player dropped, or played on."""

import functools
import re
from collections.abc import Iterable
from typing import Any

from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, InputError
from rummy_env.checks import one_of
from rummy_env.files import quote
from rummy_env.positions import Position
from rummy_experiments.sheets.columns import parse_pairs, squashed

_DROP = "(drop|dropped|pack|packed|fold|folded)"
_PATTERNS = {
    "drop": f"{_DROP}|{DROP}",
    "first_drop": f"(first|1st|initial){_DROP}",
    "middle_drop": f"(middle|mid){_DROP}",
    "play": (
        "(play|played|stay|stayed|continue|continued|draw|drew|drawn|take|took|pick|picked)"
        "(on|in|up|from|the|a|card|open|closed|close|discard|stock|deck|pile)*"
        f"|(open|closed)(draw|pick)|(no|not){_DROP}|{DRAW_CLOSED}|{TAKE_OPEN}"
    ),
}


class ActionWords:
    """`choices` are the user's texts `WORD=MEANING`."""

    def __init__(self, choices: Iterable[str] = ()) -> None:
        self._chosen = {
            _plain(word): one_of("The meaning after = in --word", meaning, _PATTERNS)
            for word, meaning in parse_pairs("--word", choices, "quit=drop")
        }

    def meaning(self, text: str) -> str:
        meaning = self._chosen.get(_plain(text)) or _usual_meaning(_plain(text))
        if meaning is None:
            raise InputError(
                f"The action must be play or drop, not {quote(text)}. "
                "Say what a word means with --word WORD=play or --word WORD=drop."
            )
        return meaning

    def read(self, given: Any, position: Position) -> str | None:
        """As "play" or "drop", if the log says. A named drop must be the one that was open."""
        if position.has_drawn:
            raise InputError("The seat has already drawn: a drop is decided before the draw.")
        if given is None or given == "":
            return None
        meaning, turn = self.meaning(str(given)), position.turns + 1
        if meaning == "play":
            return meaning
        if meaning not in ("drop", "first_drop" if turn == 1 else "middle_drop"):
            raise InputError(
                f"The action is {quote(str(given))}, but at turn {turn} a drop is a "
                + ("first drop. Give the player's turn, from 2." if turn == 1 else "middle drop.")
            )
        if position.rules.drop_price(position.turns) is None:
            raise InputError("The player dropped, but the rules forbid this drop.")
        return "drop"


def _plain(text: str) -> str:
    return squashed(text).removesuffix(".0")


@functools.lru_cache(maxsize=1024)
def _usual_meaning(word: str) -> str | None:
    return next((name for name, pattern in _PATTERNS.items() if re.fullmatch(pattern, word)), None)
