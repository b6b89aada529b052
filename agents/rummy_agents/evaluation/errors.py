"""What each logged move cost, beside the best move, judged by what its player could see."""

from typing import NamedTuple

import numpy as np

from rummy_agents.evaluation.frame import evaluate
from rummy_agents.values.afterstates import PAYOFF, PENALTY, WIN
from rummy_agents.values.match_equity import USUAL_SHARE, payoff_or_equity
from rummy_agents.values.moves import AT_RISK
from rummy_env import DECLARE, DROP, Phase, Status
from rummy_env.actions import FORFEIT
from rummy_env.layout import BASE
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array
from rummy_env.positions import Positions

ERROR_KINDS = ("drop", "draw", "discard", "declare")
_DROP, _DRAW, _DISCARD, _DECLARE = range(len(ERROR_KINDS))
LEAST_SWING = 0.02  # where a deal can hardly change the match, neither can a move


class Errors(NamedTuple):
    """A row for each decision. Values are payoffs or, in a match, probabilities of winning it."""

    best: Array  # the action
    best_value: Array
    value: Array  # of the move that was made
    loss: Array  # in points
    kind: Array  # its place in ERROR_KINDS
    observations: Array


def judge_moves(decisions: Decisions, rows: Array) -> Errors:
    """Judge these rows of `decisions`, in each of which the player's hand must be known."""
    positions = Positions.observed(decisions.observe(rows)[0])
    frame, actions, prices = evaluate(positions), decisions.action[rows], decisions.price[rows]
    firsts = np.searchsorted(frame["position"], np.arange(len(rows)))
    best, best_value = frame["action"][firsts], frame["value"][firsts]

    made, is_made = np.full(len(rows), np.nan), frame["action"] == actions[frame["position"]]
    made[frame["position"][is_made]] = frame["value"][is_made]
    leaves = prices >= 0  # perhaps in a way that the engine's rules do not offer
    made[leaves] = _sure_losses(positions.observations[leaves], prices[leaves])
    is_best = (made >= best_value) | ((best == actions) & ~leaves)
    best, best_value = np.where(is_best, actions, best), np.where(is_best, made, best_value)

    either = np.c_[actions, best]
    is_drop, is_declare = np.isin(either, (DROP, FORFEIT)), either == DECLARE
    kind = np.select(
        [is_drop.any(axis=1), positions.seen["phase"] == Phase.DRAW, is_declare.any(axis=1)],
        [_DROP, _DRAW, _DECLARE],
        _DISCARD,
    )
    loss = (best_value - made) * _points_per_unit(positions)
    return Errors(best, best_value, made, loss, kind, positions.observations)


def _sure_losses(observations: Array, prices: Array) -> Array:
    """The value of leaving the deal at each of these prices."""
    parts = np.full((len(prices), DROP + 1, AT_RISK + 1), np.nan, np.float32)
    BASE.fields(observations)["drop_price"], parts[:, DROP, PAYOFF] = prices, -prices
    return payoff_or_equity(observations, parts)[:, DROP]


def _points_per_unit(positions: Positions) -> Array:
    """What turns a value into points: 1 in a single deal.

    In a match, it is the points between a usual win and a usual loss, over the equity between them.
    """
    rates, observations = np.ones(len(positions)), positions.observations[positions.in_match]
    seen = BASE.fields(observations)
    usual = USUAL_SHARE * seen["max_points"]
    pot = seen["penalties"].sum(axis=1) + usual * ((seen["status"] == Status.PLAYING).sum(1) - 1)
    parts = np.zeros((len(seen), 2, AT_RISK + 1), np.float32)
    win, loss = parts[:, 0], parts[:, 1]
    win[:, PAYOFF], win[:, WIN] = pot, 1
    loss[:, PAYOFF], loss[:, PENALTY], loss[:, AT_RISK] = -usual, usual, seen["max_points"]
    winning, losing = payoff_or_equity(observations, parts).T
    rates[positions.in_match] = (pot + usual) / np.maximum(winning - losing, LEAST_SWING)
    return rates
