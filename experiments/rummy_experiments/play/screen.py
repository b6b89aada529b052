"""What the person sees. Everything is drawn from a scene or a view of their own seat."""

import re
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from rummy_env import is_joker
from rummy_env.cards import PRINTED_JOKER, RANKS, SUITS
from rummy_env.render import Scene, pile_lines, seat_lines, sheet_lines
from rummy_env.text import as_card

_CARD = re.compile(r"(?<![\w./-])((?:10|[2-9AJQK])[SHDC]|JK)\b(\*?)")


class Screen:
    """Prints lines of plain text with their cards in colour."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._suits = "♠♥♦♣" if console.encoding.startswith("utf") else SUITS
        self.wild_rank = 0

    def _card(self, card: int) -> Text:
        suit, rank = divmod(card, 13)
        name = "JK" if card == PRINTED_JOKER else RANKS[rank] + self._suits[suit]
        if is_joker(card, self.wild_rank):
            return Text(name + "*", "bold black on yellow")
        return Text(name, "bold red" if suit in (1, 2) else "bold")

    def say(self, lines: str | Iterable[str] = "", style: str = "") -> None:
        """Print a line or several."""
        plain = lines if isinstance(lines, str) else "\n".join(lines)
        text, place = Text(style=style), 0
        for match in _CARD.finditer(plain):
            text.append(plain[place : match.start()]).append(self._card(as_card(match[1])))
            place = match.end()
        self._console.print(text.append(plain[place:]), soft_wrap=True)

    def complain(self, message: str) -> None:
        """Say why a command was not played, quoting it exactly as typed."""
        self._console.print(Text(message, "yellow"), soft_wrap=True)

    def heading(self, title: str) -> None:
        """A rule across the terminal."""
        self._console.print()
        self._console.rule(Text(title), align="left", style="green")

    def seats(self, scene: Scene) -> None:
        """Every seat in the order of play, ending with the person's own."""
        after = (scene.viewer or 0) + 1
        for seat in (*scene.seats[after:], *scene.seats[:after]):
            self.say(seat_lines(seat, scene.wild_rank))

    def table(self, scene: Scene) -> None:
        """The piles and the seats."""
        self.say(["", *pile_lines(scene)])
        self.seats(scene)

    def sheet(self, scene: Scene) -> None:
        """The score sheet, in a match."""
        if scene.sheet is not None:
            self.say(["", *sheet_lines(scene)])
