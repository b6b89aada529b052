"""A game in the terminal: what the person sees, and asking them for a move."""

import re
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, InputError, Phase, View, is_joker
from rummy_env.cards import PRINTED_JOKER, RANKS, SUITS
from rummy_env.files import quote, suggest
from rummy_env.render import Scene, cards_text, pile_lines, seat_lines, sheet_lines
from rummy_env.text import as_card
from rummy_experiments.advice.report import hint_lines
from rummy_experiments.play.game import Game
from rummy_experiments.play.tutor import Decision, can_win, second_thought, why_not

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

    def result(self, scene: Scene) -> None:
        """The end of a deal."""
        self.heading("Result")
        self.say(scene.caption, "bold")
        if scene.finish_card is not None:
            self.say(pile_lines(scene)[-1])
        self.seats(scene)
        self.sheet(scene)


HELP = """\
  d, draw     draw from the closed deck       hint    the best moves, and why
  t, take     take the open card              table   show the table again
  drop        leave this deal, at a price     help    this list
  ks, 10h     discard that card               quit    stop playing
  declare     finish with a valid hand
[Square brackets] hold a meld that is free, (round ones) a meld that still counts."""

# Moves that end the deal have no short form, so that no slip of a finger plays one.
_MOVES = {
    **dict.fromkeys(("d", "draw", "c", "closed", "draw closed"), DRAW_CLOSED),
    **dict.fromkeys(("t", "take", "o", "open", "take open", "draw open"), TAKE_OPEN),
    "drop": DROP,
    "declare": DECLARE,
}
_COMMANDS = ("draw", "take", "drop", "discard", "declare", "hint", "table", "help", "quit")


def _prompt(view: View) -> str:
    if view.phase == Phase.DISCARD:
        return "You can declare! Type declare, or a card> " if can_win(view) else "Discard a card> "
    choices = ["[d]raw"]
    if TAKE_OPEN in view.legal_actions and view.open_card is not None:
        choices.append(f"[t]ake {cards_text([view.open_card], view.wild_rank)}")
    if DROP in view.legal_actions:
        choices.append(f"drop for {view.drop_price}")
    return f"{', '.join(choices)}, hint> "


def _typed_action(line: str, view: View) -> int:
    command = " ".join(line.lower().split())
    if command in _MOVES:
        return _MOVES[command]
    verb, _, rest = command.partition(" ")
    if verb in ("t", "take") and as_card(rest) == view.open_card:
        return TAKE_OPEN
    if verb == "declare":
        raise InputError("Type only declare: it picks the finish card itself.")
    if command == "discard":
        raise InputError("Name the card, as in: discard KS")
    try:
        return as_card(rest if verb in ("d", "discard", "throw") else line.strip())
    except InputError:
        guess = suggest(verb, _COMMANDS) if verb not in _COMMANDS else ""
        if view.phase == Phase.DISCARD and not guess:
            raise
        raise InputError(f"{quote(line.strip())} is no move.{guess or ' Type help.'}") from None


def _ask_move(decision: Decision, screen: Screen, hints: bool) -> int | None:
    """A legal action, or None if the person has stopped playing."""
    view, scene = decision.view, decision.scene
    if view.phase == Phase.DRAW:
        screen.table(scene)
    else:
        screen.say(seat_lines(scene.seats[view.seat], view.wild_rank))
    if hints:
        screen.say(hint_lines(decision.hint()))
    prompt = _prompt(view)
    while True:
        line = input(prompt)
        match line.strip().lower():
            case "":
                pass
            case "quit" | "exit":
                return None
            case "q":
                screen.complain("To stop, type quit. A queen needs its suit, as in QS.")
            case "?" | "help":
                screen.say(HELP)
            case "h" | "hint" | "hints":
                screen.say(hint_lines(decision.hint()))
            case "table" | "hand":
                screen.table(scene)
                screen.sheet(scene)
            case _:
                try:
                    action = _typed_action(line, view)
                    if action not in view.legal_actions:
                        raise InputError(why_not(action, view))
                except InputError as error:
                    screen.complain(str(error))
                    continue
                question = None if action == DROP else second_thought(action, view)  # typed in full
                if question is None or input(f"{question} [y/N] ").strip().lower() in ("y", "yes"):
                    return action


def play_in_terminal(game: Game, screen: Screen, hints: bool) -> None:
    """Until the game is over or the person stops. An agent that fails ends it."""
    screen.say(HELP)
    while True:
        screen.wild_rank = game.scene.wild_rank
        screen.heading(game.scene.title)
        while game.result is None:
            screen.say(game.scene.caption)
            decision = game.decision
            action = _ask_move(decision, screen, hints) if decision else game.agents_move()
            if action is None:
                return
            if not game.failures:
                game.play(action)
            if game.failures:
                raise game.failures[0]
        screen.result(game.scene)
        if game.is_over:
            return
        game.open_deal()
