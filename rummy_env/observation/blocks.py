"""Gives a reader of observations the blocks that it reads, once they have passed the gate."""

import numpy as np

from rummy_env.checks import as_array, one_of
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.layout import BASE, HINTED, HINTS, ObservationSpec, spec_of
from rummy_env.observation.hints import fill_hints
from rummy_env.observation.validate import checked_rows, require_rivals, require_whole


def checked_observations(
    observation: Array,
    reads: ObservationSpec | None = None,
    needs: str = "hand",
    given: ObservationSpec | None = None,
) -> Array:
    """An observation, or a batch of them, as contiguous rows that compiled code may read.

    Args:
        observation: As an environment gave it, or edited.
        reads: The blocks wanted; by default, those that it has. Missing hints are computed.
        needs: What must be sound: the "hand", also its "rivals", or the "whole" position.
        given: Its description, if it has other blocks than hints.
    """
    observation = as_array("An observation", observation)
    given = spec_of(observation, given or reads)
    rows = checked_rows(observation, given)
    needs = one_of("needs", needs, ("hand", "rivals", "whole"))
    if needs != "hand":
        require_rivals(rows)
    if needs == "whole":
        require_whole(given.fields(rows))
    return rows if reads in (None, given) else _converted(rows, given, reads or given)


def _converted(rows: Array, given: ObservationSpec, wanted: ObservationSpec) -> Array:
    converted = np.zeros((len(rows), wanted.size), np.int16)
    converted[:, : BASE.size] = rows[:, : BASE.size]
    for block in wanted.blocks:
        if block in given.blocks:
            names = [field.name for field in block.fields]
            wanted.fields(converted)[names] = given.fields(rows)[names]
        elif block == HINTS:
            fill_hints(converted)
        else:
            raise InputError(f"The observation lacks the block {block.name!r}.")
    return converted


def add_hints(observation: Array) -> Array:
    """A new array: the observation, or batch of them, with hints appended or made afresh."""
    hinted = _converted(checked_observations(observation), BASE, HINTED)
    return hinted.reshape(*np.shape(observation)[:-1], HINTED.size)
