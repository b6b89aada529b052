"""Where a move is valued: `evaluate` turns positions into one frame with a row for each move.

Advice, audits, reviews and `move_values` are all views of that frame.
"""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_agents.evaluation.errors import ERROR_KINDS, JUDGES, Errors, Opponents, judge_moves
from rummy_agents.evaluation.frame import OBJECTIVES, MoveRow, by_position, evaluate
from rummy_agents.evaluation.queries import card_beliefs, match_chances, move_values
from rummy_agents.evaluation.reasons import Habit, explain
from rummy_agents.values.luck import luck
from rummy_agents.values.match_equity import MATCH_CHANCE, POINTS, points_per_unit
from rummy_agents.values.rules import outside_training
