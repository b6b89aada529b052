"""Checks of users' arguments and of files' fields, whose errors name the cause."""

import importlib
import warnings
from collections.abc import Collection, Iterable, Mapping
from types import ModuleType
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
from msgspec import inspect as info
from numpy.typing import NDArray

from rummy_env.errors import InputError, InputWarning
from rummy_env.files import field_name, printable, quote, suggest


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


def by_seat(name: str, values: object, players: int | None = None) -> list[Any]:
    """`values` as a list, if it is a list, a tuple or an array, and of `players` items if given."""
    items = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(items, list | tuple) or players not in (None, len(items)):
        wanted = "be a list by seat" if players is None else f"list all {players} seats"
        raise InputError(f"{name} must {wanted}, not {values!r:.60}.")
    return list(items)


def known_keys(what: str, keys: Iterable[Any], known: Collection[str]) -> None:
    """Refuse the first key that is not known, naming the nearest one that is."""
    for key in keys:
        if key not in known:
            hint = suggest(str(key), known) or f" Known: {', '.join(known) or 'none'}."
            raise InputError(f"Unknown {what} {key!r:.60}.{hint}")


def reset_options(options: object, known: Collection[str]) -> Mapping[str, Any]:
    """The `options` of a `reset`. Its interface obliges us to let unknown keys pass."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must be a mapping, not {options!r:.60}.")
    for key in options or ():
        if key not in known:
            hint = suggest(str(key), known) or f" Known: {', '.join(known)}."
            warnings.warn(f"The option {quote(key)} is ignored.{hint}", InputWarning, stacklevel=3)
    return options or {}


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


# Where a format's name does not say what it is.
_KINDS = {"rummy-outlook": "drop model", "rummy-scores": "file of scores"}


def check_version(
    source: object, stored: object, newest: int, name: str | None = None, key: str = "version"
) -> None:
    """Refuse `stored`, which was read from `source`, unless its version is `newest` or older.

    A format with a `name` must state it, under "format", and its version, under `key`. One
    without a name is written by people, who may leave the version out.
    """
    source, values = printable(source), stored if isinstance(stored, Mapping) else {}
    if name is not None and str(values.get("format")).lower() != name:
        kind = _KINDS.get(name) or name.removeprefix("rummy-").removeprefix("env ")
        raise InputError(f'{source} is not a {kind} of rummy-env: it lacks "format": "{name}".')
    given = values.get(key, newest if name is None else None)
    found = whole_number(f"{source}: {key}", given, min(1, newest))
    if found > newest:
        raise InputError(
            f"{source} has {key.replace('_', ' ')} {found}, and this release reads up to "
            f"{newest}: upgrade rummy-env."
        )


Positive = Annotated[float, msgspec.Meta(gt=0, le=float(np.finfo(float).max))]


def between(low: float, high: float | None = None) -> msgspec.Meta:
    """The bounds of a number, as in `Annotated[int, between(1, 6)]`."""
    return msgspec.Meta(ge=low, le=high)


def typed(name: str, value: object, kind: Any) -> Any:
    """`value` as that annotation has it, if it fits."""
    try:
        return msgspec.convert(value.item() if isinstance(value, np.generic) else value, kind)
    except msgspec.ValidationError:
        wanted = _wanted(info.type_info(kind))
        raise InputError(f"{name} must be {wanted}, not {quote(value)}.") from None


def typed_fields(
    values: object, schema: Any, what: str | None = None, owner: str = "It"
) -> dict[str, Any]:
    """The items of `values` that a TypedDict or a dataclass declares, each checked by `typed`.

    Given `what` such a key is called, any other key is refused.
    """
    if not isinstance(values, Mapping):
        raise InputError(f"{owner} must hold keys with values, not {quote(values)}.")
    kinds = {
        key: get_args(kind)[0] if get_origin(kind) in (Required, NotRequired) else kind
        for key, kind in get_type_hints(schema, include_extras=True).items()
    }
    if what is not None:
        known_keys(what, values, kinds)
    for key in sorted(getattr(schema, "__required_keys__", set()) - values.keys()):
        raise InputError(f"{owner} has no '{key}'.")
    return {key: typed(key, value, kinds[key]) for key, value in values.items() if key in kinds}


def _wanted(kind: Any, many: bool = False) -> str:
    def noun(name: str) -> str:
        return f"{name}s" if many else f"a {name}"

    if isinstance(kind, info.Metadata):  # `Meta(description=...)` gives words of its own
        return str((kind.extra_json_schema or {})["description"])
    if isinstance(kind, info.UnionType):  # None stands for a value left out
        parts = (each for each in kind.types if not isinstance(each, info.NoneType))
        return " or ".join(_wanted(each, many) for each in parts)
    if isinstance(kind, info.IntType | info.FloatType):
        number = noun("whole number" if isinstance(kind, info.IntType) else "number")
        if kind.gt is not None or kind.ge is None:
            return number if kind.gt is None else f"{number} above {kind.gt}"
        span = f"from {kind.ge} to {kind.le}" if kind.le is not None else f"of at least {kind.ge}"
        return f"{number} {span}"
    if isinstance(kind, info.ListType | info.VarTupleType):
        return f"{noun('list')} of {_wanted(kind.item_type, True)}"
    if isinstance(kind, info.TypedDictType):
        keys = (f"'{each.name}' ({_wanted(each.type)})" for each in kind.fields)
        return f"{noun('table')} with {', '.join(keys)}"
    if isinstance(kind, info.BoolType):
        return "true or false"
    if isinstance(kind, info.StrType):
        return noun("text")
    return noun("table" if isinstance(kind, info.DictType) else "value")
