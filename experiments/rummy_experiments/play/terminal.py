"""A game in the terminal: what the person sees, and asking them for a move."""

import re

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

_CARD = re.compile(r"(?<![\w./-])((?:10|[2-9AJQK])[SHDC]|JK)\b\*?")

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


class Terminal:
    """With `hints`, they are shown unasked."""

    def __init__(self, game: Game, console: Console, hints: bool) -> None:
        self._game, self._console, self._hints = game, console, hints
        self._suits = "♠♥♦♣" if console.encoding.startswith("utf") else SUITS

    def play(self) -> None:
        """Until the game is over or the person stops. An agent that fails ends it."""
        game = self._game
        self._say(HELP)
        while True:
            self._heading(game.scene.title)
            while game.result is None:
                self._say(game.scene.caption)
                action = self._ask_move(game.decision) if game.decision else game.agents_move()
                if action is None:
                    return
                if not game.failures:
                    game.play(action)
                if game.failures:
                    raise game.failures[0]
            self._heading("Result")
            self._say(game.scene.caption, style="bold")
            finish = [] if game.scene.finish_card is None else pile_lines(game.scene)[-1:]
            self._say(*finish, *_seats(game.scene), *_sheet(game.scene))
            if game.is_over:
                return
            game.open_deal()

    def _ask_move(self, decision: Decision) -> int | None:
        """A legal action, or None if the person has stopped playing."""
        view, scene = decision.view, decision.scene
        table = ["", *pile_lines(scene), *_seats(scene)]
        own = seat_lines(scene.seats[view.seat], view.wild_rank)
        self._say(*(table if view.phase == Phase.DRAW else own))
        if self._hints:
            self._say(*hint_lines(decision.hint()))
        while True:
            line = input(_prompt(view))
            match line.strip().lower():
                case "":
                    pass
                case "quit" | "exit":
                    return None
                case "?" | "help":
                    self._say(HELP)
                case "h" | "hint" | "hints":
                    self._say(*hint_lines(decision.hint()))
                case "table" | "hand":
                    self._say(*table, *_sheet(scene))
                case _:
                    try:
                        action = _typed_action(line, view)
                        if action not in view.legal_actions:
                            raise InputError(why_not(action, view))
                    except InputError as error:  # which quotes the line exactly as typed
                        self._console.print(Text(str(error), "yellow"), soft_wrap=True)
                        continue
                    if _is_meant(action, view):
                        return action

    def _say(self, *lines: str, style: str = "") -> None:
        """Print plain text with its cards in colour."""
        parts = _CARD.split("\n".join(lines))  # text, card, text and so on
        pieces = (self._card(as_card(part)) if at % 2 else part for at, part in enumerate(parts))
        self._console.print(Text.assemble(*pieces, style=style), soft_wrap=True)

    def _card(self, card: int) -> Text:
        suit, rank = divmod(card, 13)
        name = "JK" if card == PRINTED_JOKER else RANKS[rank] + self._suits[suit]
        if is_joker(card, self._game.scene.wild_rank):
            return Text(name + "*", "bold black on yellow")
        return Text(name, "bold red" if suit in (1, 2) else "bold")

    def _heading(self, title: str) -> None:
        self._console.print()
        self._console.rule(Text(title), align="left", style="green")


def _seats(scene: Scene) -> list[str]:
    """Every seat in the order of play, ending with the person's own."""
    after = (scene.viewer or 0) + 1
    seats = (*scene.seats[after:], *scene.seats[:after])
    return [line for seat in seats for line in seat_lines(seat, scene.wild_rank)]


def _sheet(scene: Scene) -> list[str]:
    return [] if scene.sheet is None else ["", *sheet_lines(scene)]


def _is_meant(action: int, view: View) -> bool:
    question = None if action == DROP else second_thought(action, view)  # a drop is typed in full
    return question is None or input(f"{question} [y/N] ").strip().lower() in ("y", "yes")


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
    if command == "q":
        raise InputError("To stop, type quit. A queen needs its suit, as in QS.")
    if command == "discard":
        raise InputError("Name the card, as in: discard KS")
    try:
        return as_card(rest if verb in ("d", "discard", "throw") else line.strip())
    except InputError:
        guess = suggest(verb, _COMMANDS) if verb not in _COMMANDS else ""
        if view.phase == Phase.DISCARD and not guess:
            raise
        raise InputError(f"{quote(line.strip())} is no move.{guess or ' Type help.'}") from None
