"""Where a move is valued: `evaluate` turns positions into one frame with a row for each move.

Advice, audits, reviews and `move_values` are all views of that frame.
"""

from rummy_agents.evaluation.errors import ERROR_KINDS, JUDGES, Errors, judge_moves
from rummy_agents.evaluation.facts import Habit
from rummy_agents.evaluation.frame import OBJECTIVES, MoveRow, by_position, evaluate
from rummy_agents.evaluation.intervals import points_per_unit
from rummy_agents.evaluation.opponents import Opponents
from rummy_agents.evaluation.queries import (
    MATCH_CHANCE,
    POINTS,
    card_beliefs,
    match_chances,
    move_values,
)
from rummy_agents.evaluation.reasons import explain
from rummy_agents.values.luck import luck
from rummy_agents.values.trained_rules import outside_training

__all__ = [
    "ERROR_KINDS",
    "JUDGES",
    "MATCH_CHANCE",
    "OBJECTIVES",
    "POINTS",
    "Errors",
    "Habit",
    "MoveRow",
    "Opponents",
    "by_position",
    "card_beliefs",
    "evaluate",
    "explain",
    "judge_moves",
    "luck",
    "match_chances",
    "move_values",
    "outside_training",
    "points_per_unit",
]
