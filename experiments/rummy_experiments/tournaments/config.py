"""Gathers a tournament's settings from a TOML file and from flags or keywords."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rummy_env import InputError, Rules
from rummy_env.checks import known_keys, whole_number
from rummy_env.files import quote, read_toml, user_path
from rummy_env.text import make_rules, rule_fields
from rummy_experiments.runner.entrants import NameIn
from rummy_experiments.runner.folder import MANIFEST, read_manifest
from rummy_experiments.tournaments.plan import FORMAT, Plan, make_plan

_PLAN_KEYS = (
    "deals",
    "seed",
    "challenger",
    "lineups",
    "precision",
    "on_failure",
    "move_timeout",
    "block_size",
    "files",
)
_KEYS = ("agents", "players", "rules", *_PLAN_KEYS, "workers", "cluster", "out")


@dataclass(frozen=True)
class Venue:
    """Where a tournament is played and kept, which has no bearing on its results."""

    workers: int = 1
    cluster: str | None = None
    out: Path | None = None


def configure(
    agents: Sequence[Any], given: Mapping[str, Any], changes: Mapping[str, Any]
) -> tuple[Plan, Venue]:
    """`agents` may be one TOML file. Settings that are `given` and rule `changes` override it."""
    settings: dict[str, Any] = {"agents": list(agents)}
    if len(agents) == 1 and _is_toml(agents[0]):
        settings = _read_settings(user_path(agents[0]))
    elif any(map(_is_toml, agents)):
        raise InputError("A tournament's .toml file lists the agents, so give it alone.")
    given = {name: value for name, value in given.items() if value is not None}
    if given.keys() & {"workers", "cluster"}:
        settings = {k: v for k, v in settings.items() if k not in ("workers", "cluster")}
    if given.keys() & {"rules"} and "players" in settings.get("rules", {}):
        settings.setdefault("players", settings["rules"]["players"])
    if "players" in changes:
        settings.pop("players", None)
    settings |= given

    out = None if settings.get("out") is None else _path("out", settings["out"])
    plan = make_plan(
        settings["agents"],
        _rules(settings, changes),
        **{name: settings[name] for name in _PLAN_KEYS if name in settings},
    )
    if "block_size" not in settings and out is not None and (out / MANIFEST).is_file():
        # A run goes on with the blocks that it began with, whatever the default has become.
        stored = read_manifest(out, FORMAT).get("block_size", plan.block_size)
        plan = dataclasses.replace(plan, block_size=whole_number("block_size", stored, 1))
    cluster = settings.get("cluster")
    if cluster is not None and not (isinstance(cluster, str) and cluster.strip()):
        raise InputError(f"cluster must be a scheduler's address, not {quote(cluster)}.")
    workers = whole_number("workers", settings.get("workers", 1), 1)
    return plan, Venue(workers, cluster, out)


def _rules(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> Rules:
    source, players = settings.get("rules"), settings.get("players")
    if isinstance(source, Rules):
        return source.replace(**{**changes, **({} if players is None else {"players": players})})
    fields = rule_fields(source)
    lineups = settings.get("lineups")
    if isinstance(lineups, list | tuple) and lineups and isinstance(lineups[0], list | tuple):
        fields.setdefault("players", len(lineups[0]))
    return make_rules(fields, changes, players=players)


def _is_toml(name: object) -> bool:
    if not isinstance(name, str | os.PathLike):
        return False
    text = os.fspath(name)
    return text.lower().endswith(".toml") and (
        Path(text).is_file() or not (text.startswith("cmd:") or "=" in text)
    )


def _path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise InputError(f"{name} must be a path, not {quote(value)}.")
    return user_path(value)


def _read_settings(path: Path) -> dict[str, Any]:
    table = read_toml(path)
    if isinstance(table.get("tournament"), dict):
        table |= table.pop("tournament")
    try:
        return _settings_from(table, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _settings_from(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in the file are relative to the file."""
    for rule in dataclasses.fields(Rules):
        if rule.name in table and rule.name not in _KEYS:
            raise InputError(f"'{rule.name}' is a rule, so it goes under [rules].")
    known_keys("setting", table, _KEYS)
    settings = dict(table)
    names = _texts(table, "agents")
    if not names and isinstance(table.get("lineups"), list):
        seats = [name for row in table["lineups"] if isinstance(row, list) for name in row]
        names = list(dict.fromkeys(name for name in seats if isinstance(name, str)))
    if "agents" not in table and "lineups" not in table:
        raise InputError('it names no agents. Add a line like agents = ["mindist", "minscore"].')
    settings["agents"] = [NameIn(name, folder) for name in names]
    if "challenger" in table:
        settings["challenger"] = NameIn(table["challenger"], folder)
    settings["files"] = [folder / _path("files", name) for name in _texts(table, "files")]
    settings["rules"] = rule_fields(table.get("rules"), folder)
    inline = table["rules"] if isinstance(table.get("rules"), dict) else {}
    if "players" in table and inline.get("players", table["players"]) != table["players"]:
        raise InputError("players is given twice, with different values.")
    if "out" in table:
        settings["out"] = folder / _path("out", table["out"])
    return settings


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    values = table.get(key, [])
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise InputError(f'{key} must be a list of texts, like ["a", "b"], not {quote(values)}.')
    return values
