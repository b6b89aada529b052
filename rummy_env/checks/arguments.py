"""Checks on arguments and on optional dependencies. Each error names the cause and the fix."""

import importlib
import warnings
from collections.abc import Collection, Iterable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rummy_env.errors import InputError, InputWarning
from rummy_env.files import field_name, quote, suggest


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is a whole number within the bounds."""
    if type(value) is int and low <= value and (high is None or value <= high):
        return value  # the usual case, quickly
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    number = int(value) if whole else None  # type: ignore[call-overload]
    if number is None or number < low or (high is not None and number > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r:.60}.")
    return int(number)


def flag(name: str, value: object) -> bool:
    """`value` as a bool, if it is one."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r:.60}.")
    return bool(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names, in any letter case. Use the result, not `value`."""
    if isinstance(value, str):
        if value in choices:
            return value
        for choice in choices:
            if field_name(choice) == field_name(value):
                return choice
    listed = ", ".join(repr(choice) for choice in choices)
    hint = suggest(str(value), choices)
    raise InputError(f"{name} must be one of {listed}, not {value!r:.60}.{hint}")


def known_keys(what: str, keys: Iterable[Any], known: Collection[str]) -> None:
    """Refuse the first key that is not known, naming the nearest one that is."""
    for key in keys:
        if key not in known:
            hint = suggest(str(key), known) or f" Known: {', '.join(known) or 'none'}."
            raise InputError(f"Unknown {what} {key!r:.60}.{hint}")


def warn_of_unknown(what: str, keys: Iterable[Any], known: Collection[str]) -> None:
    """As `known_keys`, where an interface obliges us to let other keys pass."""
    for key in keys:
        if key not in known:
            hint = suggest(str(key), known) or f" Known: {', '.join(known)}."
            warnings.warn(f"The {what} {quote(key)} is ignored.{hint}", InputWarning, stacklevel=3)


def as_array(name: str, values: Any) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array, not {values!r:.60}.") from None


def whole_numbers(
    name: str, values: Any, size: int | None, high: int | None = None
) -> NDArray[Any]:
    """A private int64 copy of a flat array of integers. With `high`, they lie from 0 to that."""
    array = as_array(name, values)
    if array.ndim != 1 or size not in (None, len(array)):
        wanted = "be a flat array" if size is None else f"have shape ({size},)"
        raise InputError(f"{name} must {wanted}, but its shape is {array.shape}.")
    if len(array) and array.dtype.kind not in "iu":
        raise InputError(f"{name} must be integers, but their dtype is {array.dtype}.")
    numbers = array.astype(np.int64)
    # Read as unsigned, a negative number is too large as well.
    if high is not None and np.count_nonzero(numbers.view(np.uint64) > high):
        wrong = array.min() if array.min() < 0 else array.max()
        raise InputError(f"{name} must lie from 0 to {high}, not {wrong}.")
    return numbers


class MissingExtraError(ImportError):
    """A feature needs an extra that is not installed."""


def require_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the '{extra}' extra ({error.name or module} is not installed). "
            f'In your clone of rummy-env, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
