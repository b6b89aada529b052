"""What each move of a logged deal cost, beside the best, from what its player could see."""

from typing import NamedTuple

import numpy as np

from rummy_agents.values.match_values import USUAL_SHARE, in_match, own_units
from rummy_agents.values.moves import AT_RISK, all_parts, load_judge
from rummy_agents.values.options import PAYOFF, WIN
from rummy_env import DECLARE, DROP, Status
from rummy_env.actions import FORFEIT
from rummy_env.layout import BASE
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array

KINDS = ("drop", "draw", "discard", "declare")
LEAST_SWING = 0.02  # where a deal can hardly change the match, neither can a move


class Errors(NamedTuple):
    """A row for each decision. Values are payoffs or, in a match, chances of winning it."""

    best: Array  # the action
    best_value: Array
    value: Array  # of the move that was made
    loss: Array  # in points
    kind: Array  # its place in KINDS
    observations: Array


def judge_moves(decisions: Decisions, rows: Array) -> Errors:
    """For rows in which the player's hand is known."""
    observations = decisions.observe(rows)[0]
    seen, index = BASE.fields(observations), np.arange(len(rows))
    parts = all_parts(load_judge(), observations)
    values = own_units(observations, parts)
    # A sure win comes first, whatever the networks make of playing on.
    best = np.nanargmax(np.where(parts[..., WIN] == 1, values + 1e6, values), axis=1)

    actions, prices = decisions.action[rows], _prices(decisions, rows)
    made = values[index, np.minimum(actions, DECLARE)]
    leaves = np.flatnonzero(prices >= 0)
    made[leaves] = _sure_losses(observations[leaves], prices[leaves])
    is_best = (made >= values[index, best]) | ((best == actions) & (prices < 0))
    best, best_value = (
        np.where(is_best, actions, best),
        np.where(is_best, made, values[index, best]),
    )

    either = np.c_[actions, best]
    is_drop = np.isin(either, (DROP, FORFEIT)).any(axis=1)
    kind = np.select([is_drop, seen["phase"] == 0, (either != DECLARE).all(axis=1)], [0, 1, 2], 3)
    loss = (best_value - made) * _points_per_unit(observations)
    return Errors(best, best_value, made, loss, kind, observations)


def _prices(decisions: Decisions, rows: Array) -> Array:
    """What a move that leaves the deal costs; -1 for the others."""
    prices = np.full(len(rows), -1)
    for at in np.flatnonzero(decisions.action[rows] >= DROP):
        deal = decisions.deals[decisions.deal[rows[at]]]
        move = deal.moves[decisions.move[rows[at]]]
        if move.kind != "declare":
            prices[at] = deal.results[move.seat].ours
    return prices


def _sure_losses(observations: Array, prices: Array) -> Array:
    """Each valued as a drop at that price."""
    observations, parts = observations.copy(), np.full((len(prices), DROP + 1, AT_RISK + 1), np.nan)
    BASE.fields(observations)["drop_price"] = prices
    parts[:, DROP, PAYOFF] = -prices
    return own_units(observations, parts.astype(np.float32))[:, DROP]


def _points_per_unit(observations: Array) -> Array:
    """In a match: the points between a usual win and a usual loss, over the chance between them."""
    rates, matches = np.ones(len(observations)), in_match(observations)
    seen = BASE.fields(observations[matches])
    usual = USUAL_SHARE * seen["max_points"]
    pot = seen["penalties"].sum(axis=1) + usual * ((seen["status"] == Status.PLAYING).sum(1) - 1)
    parts = np.empty((len(seen), 2, AT_RISK + 1), np.float32)
    parts[:, 0] = np.c_[pot, 1 + 0 * pot, 0 * pot, 0 * pot]
    parts[:, 1] = np.c_[-usual, 0 * pot, usual, seen["max_points"]]
    winning, losing = own_units(observations[matches], parts).T
    rates[matches] = (pot + usual) / np.maximum(winning - losing, LEAST_SWING)
    return rates
