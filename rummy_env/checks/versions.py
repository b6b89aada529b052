"""The one check of a stored format's name and version."""

from collections.abc import Mapping

from rummy_env.checks.arguments import whole_number
from rummy_env.errors import InputError
from rummy_env.files import printable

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
