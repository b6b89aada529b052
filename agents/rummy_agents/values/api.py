"""The public functions: `move_values`, `card_beliefs` and `match_chances`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rummy_agents.values.belief_features import ANY_COPY, SHARE
from rummy_agents.values.match_values import in_match, own_units
from rummy_agents.values.moves import AT_RISK, ROWS_AT_ONCE, all_parts, load_judge
from rummy_agents.values.options import PAYOFF
from rummy_agents.values.standings import Match, chances
from rummy_agents.values.trained_rules import untrained
from rummy_agents.values.typed_hands import load_typed_judge, without_history
from rummy_env import InputError, View
from rummy_env.actions import ACTION_COUNT
from rummy_env.cards import CARD_KINDS
from rummy_env.checks import one_of
from rummy_env.errors import InputWarning
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array, checked_masks, checked_observations
from rummy_env.positions import (
    PartialPosition,
    Position,
    StandingLike,
    checked_standing,
    observations_of,
    read_position,
)
from rummy_env.rules import MAX_SEATS
from rummy_env.text import RulesLike, as_rules

POINTS, MATCH_CHANCE = "points", "match_chance"


class MoveValues(dict[int, float]):
    """Values by action, best first. `unit` is "points" or "match_chance"."""

    unit = POINTS
    _wild_rank: int | None = None  # these two are to display
    _open_card: int | None = None

    def _repr_html_(self) -> str:
        from rummy_env.display import values_html

        return values_html(self, self.unit == MATCH_CHANCE, self._wild_rank, self._open_card)


def position_parts(positions: Sequence[Position]) -> tuple[Array, Array]:
    """The observations, and the parts of every action's value."""
    rows = observations_of(positions)
    parts = np.empty((len(rows), ACTION_COUNT, AT_RISK + 1), np.float32)
    typed = np.array([isinstance(position, PartialPosition) for position in positions], bool)
    if typed.any():
        parts[typed] = all_parts(load_typed_judge(), without_history(rows[typed]))
    parts[~typed] = all_parts(load_judge(), rows[~typed])
    return rows, parts


def _positions(given: Any, to_move: bool = True) -> list[Position]:
    listed = given if isinstance(given, list | tuple) else [given]
    for each in listed:
        if not isinstance(each, View | Mapping):
            raise InputError(
                f"Give a View, a list of them, or an array of observations, not {each!r:.60}."
            )
    return [read_position(each, to_move=to_move) for each in listed]


def _decisions(observation: Array) -> tuple[Array, Array]:
    """Checked base rows, and where the observer is to move."""
    rows = checked_observations(observation, needs="rivals")[:, : BASE.size].copy()
    return rows, BASE.fields(rows)["to_move"] == 0


def _warn_if_untrained(rows: Array, positions: Sequence[Position] = ()) -> None:
    """A position also has the rules that an observation does not show."""
    by_rules = map(untrained, dict.fromkeys(position.rules for position in positions))
    if sentence := next(filter(None, by_rules), None) or untrained(BASE.fields(rows)):
        warnings.warn(sentence, InputWarning, stacklevel=3)


def move_values(view: Any, action_mask: Any = None, *, unit: str | None = None) -> Any:
    """What each legal action is worth to the seat to move, if everyone then plays as `ppo` does.

    Under rules that the values were not trained for, it warns.

    Args:
        view: A `View`, a list of them, or observations.
            A view, or its plain values, gives a dict by action, best first, with a `unit`.
            A list gives a list. Observations (..., size) give an array (..., 57), with
            NaN for the illegal actions.
        action_mask: With observations, the actions to value. The rest are NaN too.
        unit: "points" or "match_chance". They are the payoff of this deal, and the chance of
            winning the match, from 0 to 1. By default, the second in a match, or else the first.
    """
    unit = unit if unit is None else one_of("unit", unit, (POINTS, MATCH_CHANCE))
    positions: list[Position] = []
    if isinstance(view, np.ndarray):
        rows, to_move = _decisions(view)
        parts = np.full((len(rows), ACTION_COUNT, AT_RISK + 1), np.nan, np.float32)
        parts[to_move] = all_parts(load_judge(), rows[to_move])
    elif action_mask is not None:
        raise InputError("A view has its own legal actions: a mask goes with observations.")
    else:
        rows, parts = position_parts(positions := _positions(view))
        to_move = np.ones(len(rows), bool)
    _warn_if_untrained(rows, positions)
    is_match = in_match(rows)
    if unit == MATCH_CHANCE and not is_match.all():
        raise InputError("The unit 'match_chance' needs a position in a match.")
    values = parts[..., PAYOFF].astype(np.float64)
    if unit != POINTS:
        values[to_move] = own_units(rows[to_move], parts[to_move])
    if isinstance(view, np.ndarray):
        if action_mask is not None:
            values[checked_masks(action_mask, view) == 0] = np.nan
        return values.reshape(*view.shape[:-1], ACTION_COUNT)
    seen = BASE.fields(rows)
    by_row = zip(values, parts[..., PAYOFF], is_match & (unit != POINTS), seen, strict=True)
    found = [_by_action(*each) for each in by_row]
    return found if isinstance(view, list | tuple) else found[0]


def _by_action(values: Array, payoffs: Array, as_chances: bool, seen: Any) -> MoveValues:
    order = np.lexsort((-payoffs, -values))[: np.count_nonzero(~np.isnan(values))]
    found = MoveValues(zip(order.tolist(), values[order].tolist(), strict=True))
    found.unit = MATCH_CHANCE if as_chances else POINTS
    found._wild_rank = int(seen["wild_rank"])
    found._open_card = int(seen["open_card"]) if seen["open_card"] >= 0 else None
    return found


def held_chances(rows: Array) -> Array:
    """(n, 6, 53), with seats counted from the observer."""
    seen, held = BASE.fields(rows), np.zeros((len(rows), MAX_SEATS, CARD_KINDS))
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        beliefs = load_judge().beliefs(rows[some])
        if not len(beliefs.by_card):  # an edited observation may have no opponent
            continue
        is_last_copy = seen["unseen"][some, None] == 1
        by_seat = beliefs.by_card[beliefs.pairs] * (beliefs.pairs >= 0)[..., None, None]
        shares, any_copy = by_seat[..., SHARE], by_seat[..., ANY_COPY]
        # The network judges each seat alone, and one card cannot be in two hands.
        crowded = np.maximum(shares.sum(axis=1, keepdims=True), 1)
        held[some] = np.where(is_last_copy, shares / crowded, any_copy)
    held *= seen["unseen"][:, None] > 0
    held[seen["known"] > 0] = 1
    held[:, 0] = seen["hand"] > 0
    return held


def card_beliefs(view: Any) -> Any:
    """The chance that each seat holds each card. One copy is enough. Own cards are 0 or 1.

    Args:
        view: A `View`, a list of them, or observations.
            A view of any seat gives an array (players, 53), by the table's seats and card id.
            A list gives a list. Observations (..., size) give (..., 6, 53), with seats
            counted from the observer.
    """
    if isinstance(view, np.ndarray):
        rows = _decisions(view)[0]
        _warn_if_untrained(rows)
        return held_chances(rows).reshape(*view.shape[:-1], MAX_SEATS, CARD_KINDS)
    positions = _positions(view, to_move=False)
    if any(isinstance(position, PartialPosition) for position in positions):
        raise InputError("Beliefs come from the opponents' moves: give the position's events.")
    rows = observations_of(positions)
    _warn_if_untrained(rows)
    found = [
        np.roll(held[: position.rules.players], position.seat, axis=0)
        for held, position in zip(held_chances(rows), positions, strict=True)
    ]
    return found if isinstance(view, list | tuple) else found[0]


def match_chances(rules: RulesLike, standing: StandingLike | None = None) -> Array:
    """Each seat's chance of winning a match between equals, before the next deal.

    Args:
        rules: With a `match`. Under rules that the model was not fitted for, it warns.
        standing: A `Standing`, or the scores by seat. None is the start of the match.
    """
    game = as_rules(rules)
    sheet = checked_standing([0] * game.players if standing is None else standing, game)
    if sentence := untrained(game):
        warnings.warn(sentence, InputWarning, stacklevel=2)
    scores, out = np.array([sheet.scores], float), np.array([sheet.eliminated])
    found: Array = chances(Match.of(game), scores, ~out, sheet.deals_played or 0)[0]
    return found
