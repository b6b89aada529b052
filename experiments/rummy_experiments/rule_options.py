"""Rules as users write them: a preset's name, a TOML file, or FIELD=VALUE."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rummy_env.files import read_toml, suggest
from rummy_env.rules import PRESETS, Rules

# TOML has no null, and a shell no types, so these words stand for them.
_WORDS = {"none": None, "null": None, "true": True, "false": False}


def rule_fields(
    source: str | Path | Mapping[str, Any] | None, folder: Path = Path()
) -> dict[str, Any]:
    """The fields that a preset, a file (relative to `folder`) or a table sets, with `preset`."""
    if source is None:
        return {}
    if isinstance(source, Mapping):
        return _checked(source)
    if not isinstance(source, str | Path):
        raise ValueError(f"rules must be a preset, a .toml file or a table, not {source!r}.")
    if str(source) in PRESETS:
        return {"preset": str(source)}
    path = folder / Path(source).expanduser()
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise ValueError(
            f"'{source}' is neither a preset ({', '.join(PRESETS)}) nor a .toml file."
            + suggest(str(source), PRESETS)
        )
    table = read_toml(path)
    if set(table) == {"rules"} and isinstance(table["rules"], dict):
        table = table["rules"]
    if not table:
        raise ValueError(f"{path} sets no rules. Add a line such as first_drop = 25.")
    try:
        return _checked(table)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Read texts such as `first_drop=25` and `middle_drop=none`."""
    fields: dict[str, Any] = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not (name and equals and text):
            raise ValueError(f"--set takes FIELD=VALUE, such as first_drop=25, not '{setting}'.")
        try:
            fields[name] = int(text)
        except ValueError:
            fields[name] = text.strip("\"'")
    return _checked(fields)


def make_rules(*layers: Mapping[str, Any], players: int | None = None) -> Rules:
    """Build rules from layers of fields, later over earlier, so that defaults are derived last."""
    fields = {name: value for layer in layers for name, value in layer.items()}
    if players is not None:
        fields["players"] = players
    preset = fields.pop("preset", None)
    return Rules(**fields) if preset is None else Rules.preset(str(preset), **fields)


def _checked(table: Mapping[str, Any]) -> dict[str, Any]:
    known = ["preset", *(field.name for field in dataclasses.fields(Rules) if field.init)]
    fields = {}
    for typed, value in table.items():
        name = str(typed).replace("-", "_")
        if name not in known:
            hint = suggest(name, known) or f" The rules are: {', '.join(known[1:])}."
            raise ValueError(f"There is no rule called '{typed}'.{hint}")
        fields[name] = _WORDS.get(value.lower(), value) if isinstance(value, str) else value
    return fields
