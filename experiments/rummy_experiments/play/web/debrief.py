"""After a deal: the person's costliest moves, and their luck, both as a review has them."""

from dataclasses import dataclass
from typing import Any

from rummy_agents.evaluation import luck
from rummy_env.logs import decisions_of
from rummy_experiments.advice.answer import Move
from rummy_experiments.logs.sources import open_source
from rummy_experiments.play.game import Game

MOST_MISTAKES = 5
LEAST_COST = 1.0  # in points: a move that lost less is not worth listing


@dataclass
class Judged:
    place: int  # among the game's moves
    turn: int
    move: Move
    best: Move
    taken_back: bool


def debrief_data(game: Game, judges: bool) -> dict[str, Any]:
    """Of all that the page gets, only the luck turns on hidden cards. It is a single number."""
    assert game.result is not None
    with open_source(game.record()) as source:
        deal = source.check(*source.games(0)).deals[-1]
    decisions = [(at, each) for at, each in game.decisions.items() if at >= game.first_move]
    moves = [
        Judged(place, each.turn, each.verdict(action), each.advice.moves[0], action != each.played)
        for place, each in (decisions if judges else ())
        for action in dict.fromkeys([each.played, each.first_choice])
        if action is not None
    ]
    worst = sorted(moves, key=lambda each: -each.move.points_lost)[:MOST_MISTAKES]
    limit, scores = game.start.rules.pool_limit, game.result.scores
    is_out = bool(limit and scores and scores[game.seat] >= limit)
    return {
        "isOut": is_out,
        "luck": luck(decisions_of([deal]))[0, game.seat].item(),
        "pointsLost": sum(each.move.points_lost for each in moves if not each.taken_back),
        "mistakes": [each for each in worst if each.move.points_lost >= LEAST_COST],
        "isOver": game.is_over,
    }
