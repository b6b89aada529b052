"""Checks on a stored file: its format's name and version, and the types of its values."""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
from msgspec import inspect as info

from rummy_env.checks.arguments import known_keys, whole_number
from rummy_env.errors import InputError
from rummy_env.files import printable, quote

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
