"""The 95% intervals of the value networks, from their measured errors against roll-outs.

A value's error grows with the points between a win and a loss. Part of it is an error in the
probability of winning, and that part shrinks as the probability nears 0 or 1.
experiments/recipes/calibrate_adviser.py measures the factors below.
"""

from pathlib import Path

import numpy as np

from rummy_agents.values.afterstates import PAYOFF, PENALTY, WIN
from rummy_agents.values.match_equity import in_match, payoff_or_equity, usual_share
from rummy_agents.values.model import FOLDER
from rummy_agents.values.moves import AT_RISK
from rummy_env import Status
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_HAND_POINTS

# Half-widths, as multiples of `error_scale`. A hand that is typed after its first turn is much less
# sure, since the deal's earlier moves are missing.
VALUE_FACTOR, TYPED_LATER_FACTOR = 0.15, 0.33
GAP_FACTOR = 0.05  # between two ways of playing on, whose errors mostly cancel
GAP_SHARE = 0.25  # of such a gap itself
LEAST_DOUBT = 0.3  # even a certain win has an error in its points
LEAST_SWING = 0.02  # where a deal can hardly change the match, neither can a move


def usual_stakes(seen: Array) -> tuple[Array, Array]:
    """By position: the points of a usual win, and of a usual loss."""
    cap = seen["max_points"].clip(max=MAX_HAND_POINTS)
    loss = cap * usual_share(cap, seen["deal_show"])
    return seen["penalties"].sum(1) + loss * ((seen["status"] == Status.PLAYING).sum(1) - 1), loss


def error_scale(seen: Array, win_probability: Array) -> Array:
    """By position, in points."""
    doubt = win_probability * (1 - win_probability) + LEAST_DOUBT
    return np.asarray(sum(usual_stakes(seen)) * np.sqrt(doubt))


def points_per_unit(observations: Array, values: Path = FOLDER) -> Array:
    """What turns a value into points: 1 in a single deal.

    In a match, it is the points between a usual win and a usual loss, over the equity between them.
    """
    rates, is_match = np.ones(len(observations)), in_match(observations)
    seen = BASE.fields(observations[is_match])
    (pot, usual), parts = usual_stakes(seen), np.zeros((len(seen), 2, AT_RISK + 1), np.float32)
    win, loss = parts[:, 0], parts[:, 1]
    win[:, PAYOFF], win[:, WIN] = pot, 1
    loss[:, PAYOFF], loss[:, PENALTY], loss[:, AT_RISK] = -usual, usual, seen["max_points"]
    winning, losing = payoff_or_equity(observations[is_match], parts, values).T
    rates[is_match] = (pot + usual) / np.maximum(winning - losing, LEAST_SWING)
    return rates


def _scales(frame: Array, seen: Array) -> Array:
    """`error_scale` by position, at its best way of playing on."""
    playing = np.flatnonzero(frame["win_probability"] != 0)
    best_play = playing[np.searchsorted(frame["position"][playing], np.arange(len(seen)))]
    return error_scale(seen, frame["win_probability"][best_play])


def add_intervals(frame: Array, observations: Array, has_history: Array, values: Path) -> None:
    """Fill in the intervals of a frame whose moves are ranked."""
    at, seen = frame["position"], BASE.fields(observations)
    is_sure = frame["win_probability"] == 0  # a drop, or a wrong declaration
    is_first_turn = seen["turns"][:, 0] <= seen["phase"]
    factors = np.where(has_history | is_first_turn, VALUE_FACTOR, TYPED_LATER_FACTOR)
    frame["points_ci95"] = np.where(is_sure, 0, (_scales(frame, seen) * factors)[at])
    frame["ci95"] = frame["points_ci95"] / points_per_unit(observations, values)[at]
    add_gap_intervals(frame, observations, values)


def add_gap_intervals(frame: Array, observations: Array, values: Path = FOLDER) -> None:
    at, is_sure = frame["position"], frame["win_probability"] == 0
    scales = _scales(frame, BASE.fields(observations)) / points_per_unit(observations, values)
    best = np.searchsorted(at, at)
    frame["behind_ci95"] = np.select(
        [best == np.arange(len(at)), is_sure | is_sure[best]],
        [0, frame["ci95"] + frame["ci95"][best]],
        GAP_FACTOR * scales[at] + GAP_SHARE * frame["behind"],
    )
