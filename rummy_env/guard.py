"""Checks observations that come back from users, before compiled code trusts them."""

import numpy as np

from rummy_env import layout
from rummy_env.cards import HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.errors import InputError
from rummy_env.jit import Array, compiled, kernel
from rummy_env.observation import Observation, as_observation

LOW, HIGH = layout.bounds()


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


@kernel
def _first_impossible(rows: Array, low: Array, high: Array) -> int:
    for index in range(len(rows)):
        row = rows[index]
        outside = False
        for item in range(len(row)):
            outside |= (row[item] < low[item]) | (row[item] > high[item])
        if outside or not _holds_a_hand(as_observation(row, 0)):
            return index
    return -1


def checked_rows(observation: Array) -> Array:
    """An observation, or a batch of them, as contiguous rows that are safe to read."""
    observation = np.asarray(observation)
    width = layout.size(layout.has_hints(observation))
    if observation.dtype != np.int16:
        raise InputError(
            f"An observation is an int16 array, not {observation.dtype}. "
            "The single-seat environments' scaled observations are for networks only."
        )
    rows = np.require(observation.reshape(-1, width), requirements=("C", "A", "W"))
    index = _first_impossible(rows, LOW, HIGH)
    if index >= 0:
        raise InputError(f"Row {index} is no observation: {_fault(rows[index])}.")
    return rows


def _fault(row: Array) -> str:
    seen = layout.fields(row)
    for field in layout.FIELDS + layout.HINT_FIELDS * layout.has_hints(row):
        if np.any((seen[field.name] < field.low) | (seen[field.name] > field.high)):
            return f"{field.name} lies outside {field.low} to {field.high}"
    return "no deal gives its hand and open card"
