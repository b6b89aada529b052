"""`evaluate`: what each legal move of each position is worth, by the networks or by roll-outs."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rummy_agents.evaluation.intervals import add_intervals
from rummy_agents.rollouts import Rollouts
from rummy_agents.values.afterstates import PAYOFF, PENALTY, WIN
from rummy_agents.values.match_equity import in_match, payoff_or_equity
from rummy_agents.values.model import (
    FOLDER,
    load_no_history_model,
    load_value_model,
    without_history,
)
from rummy_agents.values.moves import BATCH_SIZE, run_model
from rummy_env import DECLARE, DROP, TAKE_OPEN
from rummy_env.cards import CARD_KINDS, NO_CARD
from rummy_env.checks import one_of
from rummy_env.lowlevel import Array
from rummy_env.positions import Position, Positions

OBJECTIVES = ("settlement", "penalty")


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
        add_intervals(frame, positions.observations, positions.has_history, values)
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
    if has_history:
        found = run_model(load_value_model(values), rows)
    else:
        found = run_model(load_no_history_model(values), without_history(rows))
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
