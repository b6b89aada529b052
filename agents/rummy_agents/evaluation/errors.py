"""What each logged move cost, beside the best move, judged by what its player could see."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rummy_agents.evaluation.facts import Reason
from rummy_agents.evaluation.frame import MoveRow, evaluate
from rummy_agents.evaluation.intervals import points_per_unit
from rummy_agents.evaluation.opponents import Opponents, with_opponents
from rummy_agents.evaluation.reasons import explain
from rummy_agents.values.afterstates import PAYOFF
from rummy_agents.values.match_equity import payoff_or_equity
from rummy_agents.values.model import FOLDER, V1_FOLDER
from rummy_agents.values.moves import AT_RISK
from rummy_env import DECLARE, DROP, Phase, add_hints
from rummy_env.actions import FORFEIT
from rummy_env.layout import BASE, HINTED
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array, without_later_rules
from rummy_env.positions import Positions

ERROR_KINDS = ("drop", "draw", "discard", "declare")
_DROP, _DRAW, _DISCARD, _DECLARE = range(len(ERROR_KINDS))
JUDGES = {"values-v1": V1_FOLDER, "values-v2": FOLDER}  # the newest is last


class Errors(NamedTuple):
    """A row for each decision. `best` and `made` are rows of the frame that `evaluate` gives."""

    best: Array
    made: Array
    loss: Array  # in points
    too_close: Array  # the loss is within the error of the values
    kind: Array  # its place in ERROR_KINDS
    reasons: list[Reason | None]  # None where nothing was lost
    observations: Array


def judge_moves(
    decisions: Decisions, rows: Array, values: Path = FOLDER, opponents: Opponents | None = None
) -> Errors:
    """Judge these rows of `decisions`, in each of which the player's hand must be known."""
    observations = decisions.observe(rows)[0]
    positions = Positions.observed(
        without_later_rules(observations) if values == V1_FOLDER else observations
    )
    frame = evaluate(positions, values=values)
    if opponents is not None:
        frame = with_opponents(frame, observations, decisions, rows, opponents)
    actions, prices = decisions.action[rows], decisions.price[rows]
    best = frame[np.searchsorted(frame["position"], np.arange(len(rows)))]

    made, is_made = np.zeros_like(best), frame["action"] == actions[frame["position"]]
    made["action"], made["behind_ci95"] = actions, best["ci95"]
    made[frame["position"][is_made]] = frame[is_made]
    leaves = prices >= 0  # perhaps in a way, or at a price, that the engine's rules do not offer
    made["value"][leaves] = _sure_losses(positions.observations[leaves], prices[leaves], values)
    made["penalty"][leaves], made["win_probability"][leaves] = prices[leaves], 0
    is_best = (made["value"] >= best["value"]) | ((best["action"] == actions) & ~leaves)
    best[is_best] = made[is_best]

    either = np.c_[actions, best["action"]]
    is_drop, is_declare = np.isin(either, (DROP, FORFEIT)), either == DECLARE
    kind = np.select(
        [is_drop.any(axis=1), positions.seen["phase"] == Phase.DRAW, is_declare.any(axis=1)],
        [_DROP, _DRAW, _DECLARE],
        _DISCARD,
    )
    gap = best["value"] - made["value"]
    loss = gap * points_per_unit(positions.observations, values)
    reasons: list[Reason | None] = [None] * len(rows)
    lost = np.flatnonzero(loss > 0)
    for at, seen in zip(lost, HINTED.fields(add_hints(observations[lost])), strict=True):
        reasons[at] = explain(seen, MoveRow(*best[at].item()), MoveRow(*made[at].item()), loss[at])
    too_close = ~is_best & (gap <= made["behind_ci95"])
    return Errors(best, made, loss, too_close, kind, reasons, positions.observations)


def _sure_losses(observations: Array, prices: Array, values: Path) -> Array:
    """The value of leaving the deal at each of these prices."""
    parts = np.full((len(prices), DROP + 1, AT_RISK + 1), np.nan, np.float32)
    BASE.fields(observations)["drop_price"], parts[:, DROP, PAYOFF] = prices, -prices
    return payoff_or_equity(observations, parts, values)[:, DROP]
