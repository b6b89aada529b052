"""The gate that every observation and mask passes before compiled code reads it.

People edit observations, as in an ablation, so each reader asks only for what it relies on:
a hand, which is always checked, or also rivals, or the whole position. The rows come back with
the hints and the history that the reader wants.
"""

import functools
from typing import Any

import numpy as np

from rummy_env import layout
from rummy_env.cards import ACTION_COUNT, CARD_KINDS, HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.checks import as_array, one_of
from rummy_env.engine.state import PLAYING
from rummy_env.errors import InputError
from rummy_env.jit import Array, compiled, lean_kernel
from rummy_env.layout import BASE, DEAL_SHOW, HINTED, ObservationSpec, spec_of
from rummy_env.observation.encode import Observation, as_observation
from rummy_env.observation.hints import fill_hints
from rummy_env.rules import MAX_PENALTY, MAX_POOL_LIMIT, SCORINGS, Rules

_RULE_FLAGS = int(BASE.places["deal_show"])
_WIDEST = Rules(
    scoring=SCORINGS[-1],
    match=f"pool{MAX_POOL_LIMIT}",
    max_points=MAX_PENALTY,
    deal_show=True,
    flat_loss=True,
    flat_without_pure=True,
    throw_back=True,
)


@functools.cache
def _bounds(spec: ObservationSpec) -> tuple[Array, Array]:
    return spec.bounds([_WIDEST])


@compiled
def _holds_a_hand(seen: Observation) -> bool:
    held = most = 0
    for card in range(PRINTED_JOKER):
        held += seen.hand[card]
        most = max(most, seen.hand[card])
    held += seen.hand[PRINTED_JOKER]
    if seen.to_move == 0 and held != HAND_SIZE + seen.phase:
        return False
    if seen.can_take and (seen.open_card == NO_CARD or held != HAND_SIZE):
        return False
    if seen.can_take and seen.hand[seen.open_card] == (4 if seen.open_card == PRINTED_JOKER else 2):
        return False
    return most <= 2 and (held == 0 or HAND_SIZE <= held <= HAND_SIZE + 1)


@compiled
def _outside(row: Array, low: Array, high: Array) -> bool:
    outside = False
    for item in range(len(row)):
        outside |= (row[item] < low[item]) | (row[item] > high[item])
    return outside


@lean_kernel
def _first_impossible(rows: Array, low: Array, high: Array) -> int:
    for index in range(len(rows)):
        if _outside(rows[index], low, high) or not _holds_a_hand(as_observation(rows[index], 0)):
            return index
    return -1


@lean_kernel
def _first_without_rivals(rows: Array) -> int:
    for index in range(len(rows)):
        seen, rivals = as_observation(rows[index], 0), 0
        for seat in range(1, seen.players):
            rivals += seen.status[seat] == PLAYING
        if seen.to_move == 0 and not rivals:
            return index
    return -1


def checked_observations(
    observation: Array,
    reads: ObservationSpec | None = None,
    needs: str = "hand",
    given: ObservationSpec | None = None,
) -> Array:
    """An observation, or a batch of them, as contiguous rows that compiled code may read.

    Args:
        observation: As an environment gave it, scaled or not, or edited.
        reads: The blocks wanted; by default, those that it has. Missing hints are computed.
        needs: What must be sound: the "hand", also its "rivals", or the "whole" position.
        given: Its description, if that is known.
    """
    observation = as_array("An observation", observation)
    given = spec_of(observation, given or reads)
    rows = given.unscaled(observation).reshape(-1, given.size)
    rows = rows if rows.flags.carray else rows.copy()
    if (index := _first_impossible(rows, *_bounds(given))) >= 0:
        raise InputError(f"Row {index} is no observation: {_fault(rows[index], given)}.")
    needs = one_of("needs", needs, ("hand", "rivals", "whole"))
    if needs != "hand" and (index := _first_without_rivals(rows)) >= 0:
        raise InputError(f"Row {index} is no observation: by its status, no opponent is playing.")
    if needs == "whole":
        seen = given.fields(rows)
        for fault, holds in _whole_position(seen).items():
            if len(wrong := np.flatnonzero(~holds & (seen["to_move"] == 0))):
                raise InputError(f"The cards in row {wrong[0]} do not add up: {fault}.")
    if reads is None or reads == given:
        return rows
    return _converted(rows, given, reads, keeps_hints=given.hints and reads.hints)


def checked_masks(action_mask: Array, observation: Array) -> Array:
    """A contiguous int8 mask for each row of a checked observation."""
    masks = as_array("The mask", action_mask)
    shape = (*np.shape(observation)[:-1], ACTION_COUNT)
    if masks.shape != shape:
        raise InputError(f"The mask must have shape {shape}, not {masks.shape}.")
    if masks.dtype.kind not in "biuf":
        raise InputError(f"The mask must hold numbers or booleans, not {masks.dtype}.")
    return np.ascontiguousarray(masks != 0).view(np.int8).reshape(-1, ACTION_COUNT)


def _whole_position(seen: Array) -> dict[str, Array]:
    """What a real position satisfies, by row, under the fault that it is otherwise."""
    ids, known, unseen = np.arange(CARD_KINDS), seen["known"], seen["unseen"]
    rules: Any = seen.view(np.recarray)[:, None]
    pack = Rules.copies(rules, ids)
    placed = seen["hand"] + unseen + seen["open_deck"] + known[:, 1:].sum(axis=1)
    placed += ids == seen["cut_card"][:, None]

    depths = np.hstack([seen["open_depth"], seen["twin_depth"], seen["joker_depths"]])
    copies = seen["open_deck"]
    lying = np.hstack([copies > 0, copies > 1, copies[:, PRINTED_JOKER:] > (2, 3)])
    places = np.arange(depths.shape[1], 0, -1)
    stacked = np.sort(depths, axis=1) == np.maximum(seen["open_size"][:, None] + 1 - places, 0)
    top = np.where(seen["open_size"], (seen["open_depth"] == 1).argmax(axis=1), NO_CARD)

    playing = seen["status"] == PLAYING
    seated = np.arange(playing.shape[1]) < seen["players"][:, None]
    hidden = ((HAND_SIZE - known.sum(axis=2)) * playing)[:, 1:]
    closed = np.where(seen["reshuffles"][:, None], seen["reshuffled"], unseen)
    return {
        "hand, unseen, open_deck, known and cut_card are not the pack": (placed == pack).all(
            axis=1
        ),
        "open_depth, twin_depth, open_size and open_card do not describe open_deck": (
            (lying == (depths > 0)).all(axis=1) & stacked.all(axis=1) & (top == seen["open_card"])
        ),
        "status does not have the observer and an opponent playing": (
            playing[:, 0] & (playing.sum(axis=1) > 1) & (playing <= seated).all(axis=1)
        ),
        "known does not fit the hands": (
            (hidden >= 0).all(axis=1) & (known[:, 0] <= seen["hand"]).all(axis=1)
        ),
        "closed_size and reshuffled do not fit the unseen cards": (
            (hidden.sum(axis=1) + seen["closed_size"] <= unseen.sum(axis=1))
            & (closed <= unseen).all(axis=1)
            & (closed.sum(axis=1) >= seen["closed_size"])
            & (seen["closed_size"] + seen["open_size"] > 2)
            & (seen["closed_size"] + seen["phase"] > 0)
        ),
    }


def _fault(row: Array, spec: ObservationSpec) -> str:
    seen, highs = spec.fields(row), spec.fields(_bounds(spec)[1])
    for field in spec.all_fields:
        if np.any((seen[field.name] < field.low) | (seen[field.name] > highs[field.name])):
            return f"{field.name} lies outside {field.low} to {highs[field.name].max()}"
    return "no deal gives its hand and open card"


def _converted(
    rows: Array, given: ObservationSpec, wanted: ObservationSpec, keeps_hints: bool
) -> Array:
    if given.history < wanted.history:
        raise InputError(
            f"This needs observations with the last {wanted.history} moves, and these have "
            f"{given.history}. Make the environment with history={wanted.history}."
        )
    converted = np.zeros((len(rows), wanted.size), np.int16)
    kept = HINTED.size if keeps_hints else BASE.size
    converted[:, :kept] = rows[:, :kept]
    if wanted.hints and not keeps_hints:
        fill_hints(converted)
    if wanted.history:
        source, target = given.fields(rows), wanted.fields(converted)
        for name in ("history_kind", "history_seat", "history_card"):
            target[name] = source[name][:, -wanted.history :]
        target["history_length"] = wanted.history
    return converted


def add_hints(observation: Array) -> Array:
    """A copy of one or many observations, with hints. Any that they had are made afresh."""
    rows = checked_observations(observation)
    given = spec_of(rows)
    hinted = _converted(rows, given, layout.spec(True, given.history), keeps_hints=False)
    return hinted.reshape(*np.shape(observation)[:-1], hinted.shape[1])


def without_later_rules(rows: Array) -> Array:
    """Rows of counts with `flat_loss`, `flat_without_pure` and `throw_back` hidden.

    Agents that were made before observations showed these rules need this to keep their moves.
    """
    if rows[:, _RULE_FLAGS].max(initial=0) <= DEAL_SHOW:
        return rows
    earlier = rows.copy()
    earlier[:, _RULE_FLAGS] &= DEAL_SHOW
    return add_hints(earlier) if spec_of(rows).hints else earlier
