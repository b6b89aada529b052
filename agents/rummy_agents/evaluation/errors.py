"""What each logged move cost, beside the best move, judged by what its player could see."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rummy_agents.evaluation.frame import evaluate
from rummy_agents.evaluation.intervals import points_per_unit
from rummy_agents.values.afterstates import PAYOFF
from rummy_agents.values.match_equity import payoff_or_equity
from rummy_agents.values.model import FOLDER, V1_FOLDER
from rummy_agents.values.moves import AT_RISK
from rummy_env import DECLARE, DROP, Phase
from rummy_env.actions import FORFEIT
from rummy_env.layout import BASE
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array, without_later_rules
from rummy_env.positions import Positions

ERROR_KINDS = ("drop", "draw", "discard", "declare")
_DROP, _DRAW, _DISCARD, _DECLARE = range(len(ERROR_KINDS))
JUDGES = {"values-v1": V1_FOLDER, "values-v2": FOLDER}  # the newest is last


class Errors(NamedTuple):
    """A row for each decision. Values are payoffs or, in a match, probabilities of winning it."""

    best: Array  # the action
    best_value: Array
    value: Array  # of the move that was made
    loss: Array  # in points
    too_close: Array  # the loss is within the error of the values
    kind: Array  # its place in ERROR_KINDS
    observations: Array


def judge_moves(decisions: Decisions, rows: Array, values: Path = FOLDER) -> Errors:
    """Judge these rows of `decisions`, in each of which the player's hand must be known."""
    observations = decisions.observe(rows)[0]
    positions = Positions.observed(
        without_later_rules(observations) if values == V1_FOLDER else observations
    )
    frame = evaluate(positions, values=values)
    actions, prices = decisions.action[rows], decisions.price[rows]
    firsts = np.searchsorted(frame["position"], np.arange(len(rows)))
    best, best_value = frame["action"][firsts], frame["value"][firsts]

    made, is_made = np.full(len(rows), np.nan), frame["action"] == actions[frame["position"]]
    made[frame["position"][is_made]] = frame["value"][is_made]
    margin = frame["ci95"][firsts]
    margin[frame["position"][is_made]] = frame["behind_ci95"][is_made]
    leaves = prices >= 0  # perhaps in a way that the engine's rules do not offer
    made[leaves] = _sure_losses(positions.observations[leaves], prices[leaves], values)
    is_best = (made >= best_value) | ((best == actions) & ~leaves)
    best, best_value = np.where(is_best, actions, best), np.where(is_best, made, best_value)

    either = np.c_[actions, best]
    is_drop, is_declare = np.isin(either, (DROP, FORFEIT)), either == DECLARE
    kind = np.select(
        [is_drop.any(axis=1), positions.seen["phase"] == Phase.DRAW, is_declare.any(axis=1)],
        [_DROP, _DRAW, _DECLARE],
        _DISCARD,
    )
    loss = (best_value - made) * points_per_unit(positions.observations, values)
    too_close = ~is_best & (best_value - made <= margin)
    return Errors(best, best_value, made, loss, too_close, kind, positions.observations)


def _sure_losses(observations: Array, prices: Array, values: Path) -> Array:
    """The value of leaving the deal at each of these prices."""
    parts = np.full((len(prices), DROP + 1, AT_RISK + 1), np.nan, np.float32)
    BASE.fields(observations)["drop_price"], parts[:, DROP, PAYOFF] = prices, -prices
    return payoff_or_equity(observations, parts, values)[:, DROP]
