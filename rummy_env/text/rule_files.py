"""The one reader of rules as users write them: a preset, a TOML file, a table or FIELD=VALUE."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rummy_env.errors import InputError
from rummy_env.files import errors_from, field_name, printable, quote, read_toml, suggest, user_path
from rummy_env.rules import PRESETS, Rules

RulesLike = Rules | Mapping[str, Any] | str | os.PathLike[str] | None

_KNOWN = ("preset", *(field.name for field in dataclasses.fields(Rules)))
# TOML has no null, and a shell no types, so these words stand for them.
_WORDS = {"none": None, "null": None, "true": True, "false": False}


def as_rules(rules: RulesLike, changes: Mapping[str, Any] | None = None) -> Rules:
    """The rules that a caller means by a `rules` argument and fields given as keywords."""
    if isinstance(rules, Rules):
        return rules.replace(**rule_fields(changes)) if changes else rules
    return make_rules(rule_fields(rules), rule_fields(changes))


def stored_rules(value: object) -> Rules:
    """The rules inside a view or a record: a table or a preset, and never another file."""
    if isinstance(value, str):
        return Rules.preset(value)
    if not isinstance(value, Rules | Mapping | None):
        raise InputError(f"rules must be a preset's name or a table, not {quote(value)}.")
    return as_rules(value)


def rule_fields(source: object, folder: Path = Path()) -> dict[str, Any]:
    """The fields that a preset, a file (relative to `folder`) or a table sets, with `preset`."""
    if source is None:
        return {}
    if isinstance(source, Mapping):
        return _checked(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"rules must be a Rules object, a preset, a .toml file or a table, not {quote(source)}."
        )
    if str(source).strip().lower() in PRESETS:
        return {"preset": str(source)}
    path = folder / user_path(source)
    if path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"The rules {quote(str(source))} are neither a preset ({', '.join(PRESETS)}) "
            f"nor a .toml file.{suggest(str(source), PRESETS)}"
        )
    table = read_toml(path)
    if set(table) == {"rules"} and isinstance(table["rules"], dict):
        table = table["rules"]
    if not table:
        raise InputError(f"{printable(path)} sets no rules. Add a line such as first_drop = 25.")
    with errors_from(path):
        return _checked(table)


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Read texts such as `first_drop=25` and `middle_drop=none`."""
    fields: dict[str, Any] = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not (name and equals and text):
            raise InputError(f"--set takes FIELD=VALUE, such as first_drop=25, not '{setting}'.")
        try:
            value: int | str = int(text)
        except ValueError:
            value = text.strip("\"'")
        fields |= _checked({name: value})
    return fields


def make_rules(*layers: Mapping[str, Any], players: int | None = None) -> Rules:
    """Build rules from layers of fields, later over earlier, so that defaults are derived last."""
    fields = {name: value for layer in layers for name, value in layer.items()}
    if players is not None:
        fields["players"] = players
    preset = fields.pop("preset", None)
    return Rules.preset("default" if preset is None else preset, **fields)


def _checked(table: Mapping[str, Any]) -> dict[str, Any]:
    fields = {}
    for typed, value in table.items():
        name = typed if typed in _KNOWN else field_name(str(typed))
        if name not in _KNOWN:
            hint = suggest(name, _KNOWN) or f" The rules are: {', '.join(_KNOWN[1:])}."
            raise InputError(f"There is no rule called {quote(typed)}.{hint}")
        if name in fields:
            raise InputError(f"The rule '{name}' is given twice.")
        fields[name] = _WORDS.get(value.lower(), value) if isinstance(value, str) else value
    return fields
