"""The drill: first-turn hands, each with the question whether to drop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from rummy_agents import Agent
from rummy_env import DROP, Record
from rummy_experiments.play.game import Game
from rummy_experiments.play.tutor import Decision

FIRST_DEAL_ID = 2**60  # far from those of the games, whose cards the drill must not show


@dataclass
class Score:
    hands: int = 0
    right: int = 0  # a hand that is too close to call has two right answers
    points_lost: float = 0.0
    lost_by_never_dropping: float = 0.0


class Drill:
    """The agents in the earlier seats move first, as they would in a game."""

    def __init__(self, start: Record, agents: Sequence[Agent], seat: int) -> None:
        starts = (replace(start, deal_id=deal_id) for deal_id in count(FIRST_DEAL_ID))
        self._games = (Game(each, agents, seat) for each in starts)
        self.score = Score()
        self.deal()

    def deal(self) -> None:
        for game in self._games:
            while not (game.decision or game.result):
                game.play(game.agents_move())
            if game.decision:
                self.decision: Decision = game.decision
                return

    def answer(self, drops: bool) -> None:
        advice, score = self.decision.advice, self.score
        play = next(move for move in advice.moves if move.action != DROP)
        move = self.decision.verdict(DROP) if drops else play
        self.decision.played = move.action
        score.hands += 1
        score.right += advice.too_close or move is advice.moves[0]
        score.points_lost += move.points_lost
        score.lost_by_never_dropping += play.points_lost
