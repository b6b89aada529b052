"""`evaluate`: what each legal move of each position is worth, by the networks or by roll-outs.

The networks' 95% intervals come from their measured errors against roll-outs. A value's error grows
with the points between a win and a loss. Part of it is an error in the probability of winning, and
that part shrinks as the probability nears 0 or 1.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rummy_agents.rollouts import Rollouts
from rummy_agents.values.afterstates import PAYOFF, PENALTY, WIN
from rummy_agents.values.match_equity import (
    in_match,
    payoff_or_equity,
    points_per_unit,
    usual_stakes,
)
from rummy_agents.values.model import BATCH_SIZE, FOLDER, load_value_model, without_history
from rummy_env import DECLARE, DROP, TAKE_OPEN
from rummy_env.cards import CARD_KINDS, NO_CARD
from rummy_env.checks import one_of
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array
from rummy_env.positions import Position, Positions

OBJECTIVES = ("settlement", "penalty")
# Half-widths, as multiples of `error_scale`. A hand that is typed after its first turn is much less
# sure, since the deal's earlier moves are missing. The recipe calibrate_adviser.py measures them.
VALUE_FACTOR, TYPED_LATER_FACTOR = 0.15, 0.33
GAP_FACTOR = 0.05  # between two ways of playing on, whose errors mostly cancel
GAP_SHARE = 0.25  # of such a gap itself
LEAST_DOUBT = 0.3  # even a certain win has an error in its points


class MoveRow(NamedTuple):
    """The frame's columns. Each `ci95` is the half-width of a 95% interval."""

    position: int  # its place in the batch
    action: int
    value: float  # `points` or, in a match, the probability of winning it
    ci95: float
    behind: float  # the best move's value, less this one's
    behind_ci95: float
    points: float  # the expected payoff of this deal
    points_ci95: float
    win_probability: float  # of this deal
    penalty: float  # the expected points paid, where a win counts as 0
    rollouts: int
    discard: int  # the card that the move throws or finishes with, or else NO_CARD
    feed_cost: float  # in points: what that discard costs by helping the next player
    feed_probability: float  # that it is one of the next player's outs; NaN without a history


FRAME = np.dtype(list(MoveRow.__annotations__.items()))


def evaluate(
    positions: Positions,
    rollouts: Rollouts | None = None,
    objective: str = "settlement",
    values: Path = FOLDER,
) -> Array:
    """A structured array with the columns of `MoveRow`, and a row for each legal move.

    The rows are in the order of the positions, each of which must be a seat's turn. Within a
    position they are best first. The objective "penalty" leaves out what a winner collects.
    `values` is the folder of the networks.
    """
    counts_winnings = one_of("objective", objective, OBJECTIVES) == "settlement"
    parts = [np.zeros(0, FRAME)]
    for has_history in (True, False):
        chosen = np.flatnonzero(positions.has_history == has_history)
        for start in range(0, len(chosen), BATCH_SIZE):
            rows = chosen[start : start + BATCH_SIZE]
            part = _by_networks(positions.observations[rows], has_history, counts_winnings, values)
            part["position"] = rows[part["position"]]
            parts.append(part)
    frame = ranked(np.concatenate(parts), wins_first=True)
    if rollouts is None:
        _add_intervals(frame, positions.observations, positions.has_history, values)
        return frame
    starts = np.searchsorted(frame["position"], np.arange(len(positions) + 1))
    for source, start, end in zip(positions.sources, starts[:-1], starts[1:], strict=True):
        frame[start:end] = _by_rollouts(frame[start:end], source, rollouts, counts_winnings)
    return frame


def by_position(frame: Array) -> Iterator[list[MoveRow]]:
    """The frame as plain values: for each position, its moves."""
    for _, moves in groupby(map(MoveRow._make, frame.tolist()), lambda move: move.position):
        yield list(moves)


def _by_networks(rows: Array, has_history: bool, counts_winnings: bool, values: Path) -> Array:
    """The moves of one batch of observations, neither ranked nor with intervals."""
    model = load_value_model(values, has_history)
    found = model.valuation(rows if has_history else without_history(rows))
    at, actions = np.nonzero(~np.isnan(found.parts[..., PAYOFF]))
    parts, frame = found.parts[at, actions], np.zeros(len(at), FRAME)
    frame["position"], frame["action"], frame["win_probability"] = at, actions, parts[:, WIN]
    frame["penalty"] = parts[:, PENALTY].clip(0)
    frame["points"] = parts[:, PAYOFF] if counts_winnings else -frame["penalty"]
    equities = payoff_or_equity(rows, found.parts, values)[at, actions]
    frame["value"] = np.where(in_match(rows)[at], equities, frame["points"])

    is_discard, best = actions < CARD_KINDS, found.afterstates.cards[found.afterstates.best]
    frame["discard"] = cards = np.select(
        [is_discard, np.isin(actions, (TAKE_OPEN, DECLARE))], [actions, best[at]], NO_CARD
    )
    costs, dangers = -found.feeds[at, cards, PAYOFF], found.states["probs"]["danger"][at, cards]
    frame["feed_cost"] = np.where(is_discard, costs.clip(0), np.nan)
    frame["feed_probability"] = np.where(is_discard & has_history, dangers, np.nan)
    return frame


def ranked(frame: Array, wins_first: bool) -> Array:
    """Best first, with `behind` filled in. Between equal values, playing on comes before a drop.

    With `wins_first`, a sure win leads, whatever the networks make of playing on instead.
    """
    is_no_sure_win = (frame["win_probability"] != 1) | (not wins_first)
    keys = -frame["points"], frame["action"] == DROP, -frame["value"], is_no_sure_win
    frame = frame.take(np.lexsort((*keys, frame["position"])))
    best = np.searchsorted(frame["position"], frame["position"])
    frame["behind"] = (frame["value"][best] - frame["value"]).clip(0)
    return frame


def _by_rollouts(
    moves: Array, source: Position, rollouts: Rollouts, counts_winnings: bool
) -> Array:
    """One position's rows, with the networks' estimates replaced by the means of roll-outs."""
    actions = moves["action"].tolist()
    played = [action for action in actions if action != DROP]
    if source.rules.match and DROP in actions:  # in a single deal, a drop is worth just its price
        played.append(DROP)
    estimates, moves["rollouts"] = rollouts.compare(source, played, counts_winnings)
    for action, estimate in estimates.items():
        for column in ("value", "ci95", "points", "points_ci95", "win_probability", "penalty"):
            moves[column][actions.index(action)] = getattr(estimate, column)
    moves["points_ci95"][moves["action"] == DROP] = 0
    moves = ranked(moves, wins_first=False)
    best, *others = moves["action"].tolist()

    def gap_ci95(action: int) -> float:
        if best in estimates and action in estimates:
            return estimates[best].gap_ci95 + estimates[action].gap_ci95
        return estimates[action if best == DROP else best].ci95

    moves["behind_ci95"] = [0.0, *map(gap_ci95, others)]
    return moves


def error_scale(seen: Array, win_probability: Array) -> Array:
    """By position, in points."""
    doubt = win_probability * (1 - win_probability) + LEAST_DOUBT
    return np.asarray(sum(usual_stakes(seen)) * np.sqrt(doubt))


def _scales(frame: Array, seen: Array) -> Array:
    """`error_scale` by position, at its best way of playing on."""
    playing = np.flatnonzero(frame["win_probability"] != 0)
    best_play = playing[np.searchsorted(frame["position"][playing], np.arange(len(seen)))]
    return error_scale(seen, frame["win_probability"][best_play])


def _add_intervals(frame: Array, observations: Array, has_history: Array, values: Path) -> None:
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
