"""A folder's scores. Each run adds its own to those of the same suite that are there."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rummy_env import InputError
from rummy_env.checks import check_version
from rummy_env.files import check_results, printable, read_json, write_atomic
from rummy_experiments.scoring.wording import markdown

FORMAT, FORMAT_VERSION = "rummy-scores", 1
_KEYS = {"agents": ("label",), "tasks": ("agent", "task"), "methods": ("method", "task")}


def _stored(out: Path, suite: str) -> dict[str, Any] | None:
    scores, table = out / f"{suite}.json", out / f"{suite}.md"
    if not scores.exists():
        if table.exists():
            raise InputError(f"{printable(table)} would be overwritten. Choose another folder.")
        return None
    stored: dict[str, Any] = read_json(scores)
    check_version(scores, stored, FORMAT_VERSION, FORMAT)
    try:
        markdown(_joined(stored, stored))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{printable(scores)} is damaged: {error!r:.100}") from error
    return stored


def check_folder(out: Path, suite: str, inputs: Iterable[Path]) -> None:
    check_results([(out / f"{suite}.json", "JSON"), (out / f"{suite}.md", "Markdown")], inputs)
    _stored(out, suite)


def _joined(stored: dict[str, Any], found: dict[str, Any]) -> dict[str, Any]:
    return found | {
        name: list(
            {tuple(row[k] for k in keys): row for row in stored[name] + found[name]}.values()
        )
        for name, keys in _KEYS.items()
    }


def keep(out: Path, found: dict[str, Any]) -> None:
    suite = found["suite"]
    joined = _joined(_stored(out, suite) or found, found)
    write_atomic(out / f"{suite}.json", json.dumps(joined, indent=2) + "\n")
    write_atomic(out / f"{suite}.md", markdown(joined) + "\n")
