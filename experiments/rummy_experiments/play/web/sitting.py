"""All that happens at the table in the browser: each command of the page, and the reply to it.

The page keeps nothing but the last reply. So a reload, or a second tab, finds the game as it was.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Annotated, Any, Literal

import msgspec

from rummy_agents import Agent, load
from rummy_agents.evaluation import outside_training
from rummy_env import DRAW_CLOSED, DROP, InputError, Record
from rummy_env.cards import ACTION_COUNT, FORFEIT
from rummy_env.files import printable
from rummy_env.render import Scene
from rummy_experiments.advice.adviser import advise
from rummy_experiments.play.game import Game
from rummy_experiments.play.saving import Saver
from rummy_experiments.play.tutor import Decision, second_thought, why_not
from rummy_experiments.play.web import table

Screen = Literal["game", "retry", "drill"]
# These are refused from a page that shows an earlier position.
_BY_POSITION = ("move", "insist", "hint", "answer", "forfeit", "next")
FIRST_DRILL_ID = 2**60  # far from the deal ids of the games, whose cards the drill must not show


class Settings(msgspec.Struct, frozen=True):
    """Unless it is "off", the tutor gives hints on request. "always" gives them unasked."""

    tutor: Literal["off", "hints", "always", "stop"] = "stop"
    limit: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 5.0  # points that a move may cost
    pause: int = 650  # milliseconds before each move of an agent


class Command(msgspec.Struct, forbid_unknown_fields=True):
    do: str  # one of the cases in `Sitting._obey`. Any other only asks for the state
    version: int = -1  # of the reply that the page was showing
    action: Annotated[int, msgspec.Meta(ge=0, lt=ACTION_COUNT)] = DRAW_CLOSED
    place: int = -1  # of the decision to try again
    groups: table.Groups | None = None
    settings: Settings = Settings()


@dataclass
class Score:
    hands: int = 0
    right: int = 0  # a hand that is too close to call has two right answers
    points_lost: float = 0.0
    lost_by_never_dropping: float = 0.0


class Drill:
    """First-turn hands, each with the question whether to drop. Earlier seats move first."""

    def __init__(self, start: Record, agents: Sequence[Agent], seat: int) -> None:
        starts = (replace(start, deal_id=deal_id) for deal_id in count(FIRST_DRILL_ID))
        self._games = (Game(each, agents, seat) for each in starts)
        self.score = Score()
        self.decision: Decision | None = None

    def next_hand(self) -> bool:
        """Deal, unless a hand still waits for its answer. Says whether it dealt."""
        before = self.decision
        while self.decision is None or self.decision.played is not None:
            game = next(self._games)
            while not (game.decision or game.result):
                game.play(game.agents_move())
            self.decision = game.decision
        return self.decision is not before

    def answer(self, decision: Decision, drops: bool) -> None:
        advice, score = decision.advice, self.score
        play = next(move for move in advice.moves if move.action != DROP)
        move = decision.verdict(DROP) if drops else play
        decision.played = move.action
        score.hands += 1
        score.right += advice.too_close or move is advice.moves[0]
        score.points_lost += move.points_lost
        score.lost_by_never_dropping += play.points_lost


class Sitting:
    """`start` is the first game's record, with no moves."""

    def __init__(
        self, start: Record, agents: Sequence[Agent], seat: int, hints: bool, saver: Saver | None
    ) -> None:
        self.rules, self._start, self._agents, self._seat = start.rules, start, agents, seat
        self._untrained = outside_training(start.rules)  # then a review judges no move either
        self._settings = Settings("always" if hints else "hints" if self._untrained else "stop")
        self._saver, self._is_saved, self._save_fault = saver, True, ""
        self.games = [Game(start, agents, seat)]
        self._screen: Screen = "game"
        self._groups: dict[Screen, table.Groups] = {}
        self._retry: Decision | None = None
        self._drill = Drill(start, agents, seat)
        self._debrief: dict[str, Any] | None = None
        self._said: dict[str, Any] | None = None  # by the tutor, about the decision on screen
        self._has_failed = False  # the agent that is to move
        self._version = 0

    def rehearse(self) -> None:
        """Play two rounds with other cards, so that nothing is left to compile in a real game."""
        # A strategy may remember what it sees, so it gets no deal that is not played.
        agents = [load("mindist") if agent.strategy else agent for agent in self._agents]
        game = Game(replace(self._start, deal_id=FIRST_DRILL_ID - 1), agents, self._seat)
        while game.result is None and len(game.moves) < 4 * self.rules.players:
            if decision := game.decision:
                table.choice_data(decision)
                advise(decision.view, fast=True, precision=100)  # any roll-outs are few
                action = decision.view.legal_actions[0]
            else:
                action = game.agents_move()
            game.play(DRAW_CLOSED if action == DROP else action)
        game.abandon_deal()
        table.debrief_data(game, judges=False)

    def answer(self, command: Command) -> dict[str, Any]:
        notice = ""
        try:
            if command.do in _BY_POSITION and command.version != self._version:
                raise InputError("The game had moved on, perhaps in another tab. Here it is now.")
            self._obey(command)
        except InputError as error:
            notice = str(error)
        return self._reply() | {"notice": notice or self._save_fault}

    def save(self) -> None:
        """After each deal. A failure is shown on the page, and the next deal tries again."""
        if self._saver and not self._is_saved:
            self._is_saved, self._save_fault = True, ""
            try:
                self._saver.save(self.games)
            except (InputError, OSError) as error:
                self._save_fault = f"The games are not saved yet. {error}"

    @property
    def _decision(self) -> Decision | None:
        on = {"game": self.games[-1].decision, "retry": self._retry, "drill": self._drill.decision}
        return on[self._screen]

    @property
    def _scene(self) -> Scene:
        return self._decision.scene if self._decision else self.games[-1].scene

    def _obey(self, command: Command) -> None:
        game, decision, screen = self.games[-1], self._decision, self._screen
        is_waiting = screen == "game" and not (decision or game.result)
        gives_hints = screen == "retry" or (screen == "game" and self._settings.tutor != "off")
        match command.do:
            case "set":
                if screen == "game" and command.settings.tutor != self._settings.tutor:
                    self._said = None
                self._settings = command.settings
            case "arrange" | "by_suit" | "by_meld":
                self._arrange(command)
            case "move" | "insist" if decision and screen != "drill":
                self._move(decision, command)
            case "take_back" if screen != "drill":
                self._said = None
            case "hint" if decision and gives_hints:
                self._said = {"kind": "hint", "advice": decision.hint().to_dict()}
            case "advance" | "skip" if is_waiting:
                self._advance(until_turn=command.do == "skip")
            case "forfeit" if is_waiting and self._has_failed:
                self._play(FORFEIT)
            case "next" if screen == "game" and game.result:
                self._next_deal()
            case "retry" if game.result and command.place in game.decisions and not self._untrained:
                past = game.decisions[command.place]
                self._retry = Decision(past.scene, past.view, first_choice=command.action)
                self._show("retry", is_new=True)
            case "drill" if self.rules.first_drop is not None:
                self._show("drill", is_new=self._drill.next_hand())
            case "answer" if screen == "drill" and decision and not self._said:
                self._drill.answer(decision, drops=command.action == DROP)
                self._said = _verdict("answer", decision, decision.played)
            case "game":
                self._show("game")

    def _show(self, screen: Screen, is_new: bool = False) -> None:
        self._screen, self._said, self._version = screen, None, self._version + 1
        if is_new:
            self._groups.pop(screen, None)

    def _move(self, decision: Decision, command: Command) -> None:
        action = command.action
        if action not in decision.view.legal_actions:
            raise InputError(why_not(action, decision.view))
        if self._screen == "retry":
            self._said = _verdict("tried", decision, action)
            return
        # Valued now even if the tutor is off, so that the debrief has no wait.
        cost = 0 if self._untrained else decision.verdict(action).points_lost
        may_stop, question = command.do == "move", second_thought(action, decision.view)
        if may_stop and self._settings.tutor == "stop" and cost > self._settings.limit:
            decision.stop(action)
            self._said = _verdict("stopped", decision, action)
        elif may_stop and question:
            self._said = {"kind": "question", "action": action, "text": question}
        else:
            self._play(action)
            if command.groups:  # they say which of two equal cards was thrown
                self._groups["game"] = command.groups

    def _advance(self, until_turn: bool) -> None:
        game = self.games[-1]
        while (action := game.agents_move()) != FORFEIT:
            self._play(action)
            if game.decision or game.result or not until_turn:
                return
        self._has_failed = True

    def _play(self, action: int) -> None:
        game = self.games[-1]
        game.play(action)
        self._said, self._has_failed, self._version = None, False, self._version + 1
        if game.result:
            self._is_saved = False
            self._debrief = table.debrief_data(game, not self._untrained)

    def _next_deal(self) -> None:
        game = self.games[-1]
        is_out = self._debrief and self._debrief["isOut"]
        if game.is_over or is_out:
            start = replace(self._start, deal_id=game.start.deal_id + 1)
            self.games.append(Game(start, self._agents, self._seat))
        else:
            game.open_deal()
        self._debrief = None
        self._show("game", is_new=True)

    def _arrange(self, command: Command) -> None:
        scene, screen = self._scene, self._screen
        if command.do == "arrange" and command.groups:
            self._groups[screen] = command.groups
        elif command.do == "by_suit" and screen in self._groups:
            cards = [card for group in self._groups[screen] for card in group]
            self._groups[screen] = table.by_suit(cards, scene.wild_rank)
        else:
            self._groups.pop(screen, None)

    def _reply(self) -> dict[str, Any]:
        game, decision, scene, screen = self.games[-1], self._decision, self._scene, self._screen
        while game.failures:  # only in the terminal, since the message may name a hidden card
            print(printable(game.failures.pop(0)), file=sys.stderr)
        if decision and screen == "game" and self._settings.tutor == "always" and not self._said:
            self._said = {"kind": "hint", "advice": decision.hint().to_dict()}
        hand, own = scene.seats[self._seat].hand, None
        if hand:
            groups = self._groups.get(screen) or table.by_meld(hand, scene.wild_rank)
            groups = self._groups[screen] = table.refitted(groups, hand)
            own = table.hand_data(groups, hand, scene.wild_rank, self.rules)
        return {
            "version": self._version,
            "screen": screen,
            "table": table.table_data(scene),
            "hand": own,
            "choice": decision and table.choice_data(decision),
            "settings": self._settings,
            "untrained": self._untrained,
            "said": self._said,
            "hasFailed": self._has_failed,
            "debrief": self._debrief if screen == "game" else None,
            "drill": self._drill.decision and self._drill.score,
            "payoffs": [each.result.payoffs[self._seat] for each in self.games if each.result],
            "saves": self._saver is not None,
        }


def _verdict(kind: str, decision: Decision, action: int | None) -> dict[str, Any]:
    return {"kind": kind, "advice": decision.advice.to_dict(), "action": action}
