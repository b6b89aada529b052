"""Gives a reader of observations the blocks that it reads, once they have passed the gate."""

import numpy as np

from rummy_env.checks import as_array, one_of
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.layout import BASE, DEAL_SHOW, HINTS, HISTORY, ObservationSpec, spec, spec_of
from rummy_env.observation.hints import fill_hints
from rummy_env.observation.validate import checked_rows, require_rivals, require_whole

_RULE_FLAGS = int(BASE.places["deal_show"])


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


def _converted(
    rows: Array, given: ObservationSpec, wanted: ObservationSpec, keep: bool = True
) -> Array:
    """Without `keep`, hints are computed even if they are given."""
    converted = np.zeros((len(rows), wanted.size), np.int16)
    converted[:, : BASE.size] = rows[:, : BASE.size]
    for block in wanted.blocks:
        if keep and block in given.blocks:
            names = [field.name for field in block.fields]
            wanted.fields(converted)[names] = given.fields(rows)[names]
        elif block == HINTS:
            fill_hints(converted)
        elif block.name == HISTORY:
            _shorten_history(
                given.fields(rows), given.history, wanted.fields(converted), block.length
            )
        else:
            raise InputError(f"The observation lacks the block {block.name!r}.")
    return converted


def _shorten_history(source: Array, has: int, target: Array, length: int) -> None:
    if has < length:
        raise InputError(
            f"This needs observations with the last {length} moves, and these have {has}. "
            f"Make the environment with history={length}."
        )
    for name in ("history_kind", "history_seat", "history_card"):
        target[name] = source[name][:, -length:]
    target["history_length"] = length


def add_hints(observation: Array) -> Array:
    """A copy of one or many observations, with hints. Any that they had are made afresh."""
    rows = checked_observations(observation)
    history = spec_of(rows).history
    hinted = _converted(rows, spec_of(rows), spec(True, history), keep=False)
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
