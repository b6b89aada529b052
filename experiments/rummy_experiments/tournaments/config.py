"""Gathers a tournament's settings from a TOML file and from flags or keywords."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict

from rummy_env import InputError, Rules
from rummy_env.checks import known_keys, typed, typed_fields, whole_number
from rummy_env.files import errors_from, quote, read_toml, user_path
from rummy_env.text import make_rules, rule_fields
from rummy_experiments.runner.entrants import NameIn, stored_setting
from rummy_experiments.tournaments.plan import NamedLineups, Plan, make_plan

_FORMER_DEFAULT_SEED = 0
# Those of `tournament` that a file may set too. They override it.
KEYWORDS = (
    *("deals", "precision", "seed", "players", "rules", "challenger", "lineups", "workers"),
    *("cluster", "out", "on_failure", "move_timeout", "files", "block_size", "luck"),
)


class _File(TypedDict, total=False):
    """The keys that hold names or paths. The others are checked where they are used."""

    agents: list[str]
    lineups: NamedLineups
    out: str
    files: list[str]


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
        path = user_path(agents[0])
        table = read_toml(path)
        with errors_from(path):
            settings = _settings_from(table, path.parent)
    elif any(map(_is_toml, agents)):
        raise InputError("A tournament's .toml file lists the agents, so give it alone.")
    given = {name: value for name, value in given.items() if value is not None}
    if "lineups" in given:
        given["lineups"] = typed("lineups", given["lineups"], NamedLineups)
    if given.keys() & {"workers", "cluster"}:
        settings |= {"workers": 1, "cluster": None}
    if "rules" in given and "players" in settings.get("rules", {}):
        settings.setdefault("players", settings["rules"]["players"])
    if "players" in changes:
        settings.pop("players", None)
    settings |= given

    out = _path("out", settings.pop("out")) if "out" in settings else None
    workers, cluster = settings.pop("workers", 1), settings.pop("cluster", None)
    if cluster is not None and not (isinstance(cluster, str) and cluster.strip()):
        raise InputError(f"cluster must be a scheduler's address, not {quote(cluster)}.")
    # A run goes on with the seed and the blocks that it began with, whatever the defaults are now.
    if stored_setting(out, "seed") == _FORMER_DEFAULT_SEED:
        settings.setdefault("seed", _FORMER_DEFAULT_SEED)
    if "players" in settings:
        changes = {**changes, "players": settings.pop("players")}
    settings["rules"] = _rules(settings.get("rules"), changes, settings.get("lineups"))
    plan = make_plan(**settings)
    if "block_size" not in settings and (size := stored_setting(out, "block_size")) is not None:
        plan = dataclasses.replace(plan, block_size=whole_number("block_size", size, 1))
    return plan, Venue(workers, cluster, out)


def _rules(source: Any, changes: Mapping[str, Any], lineups: NamedLineups | None) -> Rules:
    if isinstance(source, Rules):
        return source.replace(**changes)
    seats = {"players": len(lineups[0])} if lineups else {}
    return make_rules(seats, rule_fields(source), changes)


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


def _settings_from(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in the file are relative to the file."""
    if isinstance(table.get("tournament"), dict):
        table |= table.pop("tournament")
    for rule in dataclasses.fields(Rules):
        if rule.name in table and rule.name != "players":
            raise InputError(f"'{rule.name}' is a rule, so it goes under [rules].")
    known_keys("setting", table, ("agents", *KEYWORDS))
    settings = table | typed_fields(table, _File)
    names = settings.get("agents") or dict.fromkeys(chain(*settings.get("lineups", ())))
    if "agents" not in table and "lineups" not in table:
        raise InputError('it names no agents. Add a line like agents = ["mindist", "minscore"].')
    settings["agents"] = [NameIn(name, folder) for name in names]
    if "challenger" in table:
        settings["challenger"] = NameIn(table["challenger"], folder)
    settings["files"] = [folder / _path("files", name) for name in table.get("files", ())]
    settings["rules"] = rule_fields(table.get("rules"), folder)
    inline = table["rules"] if isinstance(table.get("rules"), dict) else {}
    if "players" in table and inline.get("players", table["players"]) != table["players"]:
        raise InputError("players is given twice, with different values.")
    if "out" in table:
        settings["out"] = folder / _path("out", table["out"])
    return settings
