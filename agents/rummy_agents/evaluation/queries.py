"""The public functions: `move_values`, `card_beliefs` and `match_chances`."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rummy_agents.evaluation.frame import by_position, evaluate
from rummy_agents.values.afterstates import PAYOFF
from rummy_agents.values.belief_features import ANY_COPY, SHARE
from rummy_agents.values.match_equity import (
    MATCH_CHANCE,
    POINTS,
    Match,
    match_equity,
    payoff_or_equity,
)
from rummy_agents.values.model import BATCH_SIZE, load_value_model
from rummy_agents.values.rules import outside_training, seen_outside_training
from rummy_env import InputError, View
from rummy_env.cards import ACTION_COUNT, CARD_KINDS
from rummy_env.checks import one_of
from rummy_env.errors import InputWarning
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array, checked_masks, checked_observations
from rummy_env.positions import Positions, StandingLike, checked_standing, read_position
from rummy_env.render.html import values_html
from rummy_env.rules import MAX_SEATS
from rummy_env.text import RulesLike, as_rules


class MoveValues(dict[int, float]):
    """Values by action, best first. `unit` is "points" or "match_chance"."""

    unit = POINTS
    _wild_rank: int | None = None  # these two are only for the display
    _open_card: int | None = None

    def _repr_html_(self) -> str:
        return values_html(self, self.unit == MATCH_CHANCE, self._wild_rank, self._open_card)


def _positions(given: Any, to_move: bool = True) -> Positions:
    """From a view, a list of views, or an array of observations."""
    if isinstance(given, np.ndarray):
        positions = Positions.observed(checked_observations(given, needs="rivals"))
    else:
        views = given if isinstance(given, list | tuple) else [given]
        for each in views:
            if not isinstance(each, View | Mapping):
                raise InputError(
                    f"Give a View, a list of them, or an array of observations, not {each!r:.60}."
                )
        positions = Positions.of([read_position(each, to_move=to_move) for each in views])
    if sentence := seen_outside_training(positions.seen):
        warnings.warn(f"{sentence} Use `rollout` instead.", InputWarning, stacklevel=3)
    return positions


def move_values(view: Any, action_mask: Any = None, *, unit: str | None = None) -> Any:
    """What each legal action is worth to the seat to move, if everyone then plays well.

    Higher is better. It warns under rules that the value networks were not trained for.

    Example:
        >>> env = rummy_env.env()
        >>> env.reset(seed=0)
        >>> rummy_agents.move_values(env.view(env.agent_selection))[rummy_env.DROP]
        -20.0

    Args:
        view: A `View` or its plain values, a list of them, or an array of observations. A view
            gives a dict from action to value, best first, which also has a `unit`. A list gives a
            list of those. Observations (..., size) give an array (..., 57), with NaN for the
            illegal actions.
        action_mask: With observations, the actions to value. The others are NaN too.
        unit: "points" is the expected payoff of this deal. "match_chance" is the probability of
            winning the match, from 0 to 1, and is the default in a match.
    """
    unit = unit if unit is None else one_of("unit", unit, (POINTS, MATCH_CHANCE))
    if action_mask is not None and not isinstance(view, np.ndarray):
        raise InputError("A view has its own legal actions: a mask goes with observations.")
    positions = _positions(view)
    if unit == MATCH_CHANCE and not positions.in_match.all():
        raise InputError("The unit 'match_chance' needs a position in a match.")
    if not isinstance(view, np.ndarray):
        found = list(_as_dicts(positions, unit))
        return found if isinstance(view, list | tuple) else found[0]
    values = _as_array(positions, unit)
    if action_mask is not None:
        values[checked_masks(action_mask, view) == 0] = np.nan
    return values.reshape(*view.shape[:-1], ACTION_COUNT)


def _as_dicts(positions: Positions, unit: str | None) -> Iterator[MoveValues]:
    for moves, seen in zip(by_position(evaluate(positions)), positions.seen, strict=True):
        values = {move.action: move.points if unit == POINTS else move.value for move in moves}
        found = MoveValues(sorted(values.items(), key=lambda item: -item[1]))
        found.unit = MATCH_CHANCE if seen["match_deals"] and unit != POINTS else POINTS
        found._wild_rank = int(seen["wild_rank"])
        found._open_card = int(seen["open_card"]) if seen["open_card"] >= 0 else None
        yield found


def _as_array(positions: Positions, unit: str | None) -> Array:
    """The frame's values in columns by action. This is quicker without the frame."""
    values = np.full((len(positions), ACTION_COUNT), np.nan)
    to_move = positions.seen["to_move"] == 0
    rows = positions.observations[to_move]
    parts = load_value_model().parts(rows)
    values[to_move] = parts[..., PAYOFF] if unit == POINTS else payoff_or_equity(rows, parts)
    return values


def _holding_probabilities(rows: Array) -> Array:
    """(n, 6, 53), with seats counted from the observer."""
    seen, held = BASE.fields(rows), np.zeros((len(rows), MAX_SEATS, CARD_KINDS))
    for start in range(0, len(rows), BATCH_SIZE):
        some = slice(start, start + BATCH_SIZE)
        beliefs = load_value_model().beliefs(rows[some])
        if not len(beliefs.by_card):  # an edited observation may have no opponent
            continue
        is_last_copy = seen["unseen"][some, None] == 1
        is_dealt_in = (beliefs.pairs >= 0)[..., None, None]
        by_seat = np.where(is_dealt_in, beliefs.by_card[beliefs.pairs], 0)
        shares, any_copy = by_seat[..., SHARE], by_seat[..., ANY_COPY]
        # The network judges each seat alone, and one card cannot be in two hands.
        crowded = np.maximum(shares.sum(axis=1, keepdims=True), 1)
        held[some] = np.where(is_last_copy, shares / crowded, any_copy)
    held = np.where(seen["unseen"][:, None] > 0, held, 0)
    held[seen["known"] > 0] = 1
    held[:, 0] = seen["hand"] > 0
    return held


def card_beliefs(view: Any) -> Any:
    """The probability that each seat holds at least one copy of each card.

    The observer's own cards are 0 or 1. The estimate supposes strong opponents, such as `value`.

    Args:
        view: The `View` of any seat, a list of views, or an array of observations. A view gives
            an array (players, 53), by the table's seats and card id, and a list gives a list of
            those. Observations (..., size) give (..., 6, 53), with the observer as seat 0.
    """
    positions = _positions(view, to_move=False)
    if not positions.has_history.all():
        raise InputError("Beliefs come from the opponents' moves: give the position's events.")
    held = _holding_probabilities(positions.observations)
    if isinstance(view, np.ndarray):
        return held.reshape(*view.shape[:-1], MAX_SEATS, CARD_KINDS)
    found = [
        np.roll(by_seat[: source.rules.players], source.seat, axis=0)
        for by_seat, source in zip(held, positions.sources, strict=True)
    ]
    return found if isinstance(view, list | tuple) else found[0]


def match_chances(rules: RulesLike, standing: StandingLike | None = None) -> Array:
    """Each seat's probability of winning a match between equal players, before the next deal.

    Example:
        >>> rummy_agents.match_chances({"match": "pool101"}).round(2).tolist()
        [0.5, 0.5]

    Args:
        rules: Rules with a `match`. It warns if the model was not fitted for them.
        standing: A `Standing`, or the scores by seat. None is the start of the match.
    """
    game = as_rules(rules)
    sheet = checked_standing([0] * game.players if standing is None else standing, game)
    if sentence := outside_training(game):
        warnings.warn(f"{sentence} Take this as a rough guide.", InputWarning, stacklevel=2)
    scores, out = np.array([sheet.scores], float), np.array([sheet.eliminated])
    found: Array = match_equity(Match.of(game), scores, ~out, sheet.deals_played or 0)[0]
    return found
