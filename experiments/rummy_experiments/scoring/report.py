"""Scores as Markdown, and in a folder to which each run adds its own."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from rummy_agents.runs import MANIFEST, Format, RunFolder, difference, read_manifest
from rummy_env import InputError
from rummy_env.checks import check_version
from rummy_env.files import check_results, printable, quote, read_json, write_atomic
from rummy_experiments.reporting.figures import UNKNOWN, measured
from rummy_experiments.reporting.tables import markdown_table, tabulate
from rummy_experiments.runner import Entrant
from rummy_experiments.scoring.exam import EXAM, UNIT
from rummy_experiments.scoring.exam import FORMAT as EXAM_FORMAT
from rummy_experiments.tournaments.plan import FORMAT as TOURNAMENT

FORMAT = Format("rummy-scores", 1)
_KEYS = {"agents": ("label",), "tasks": ("agent", "task"), "methods": ("method", "task")}
_FORMATS = {"matches won": ".1%", UNIT: ".2f"}
_HINTS = {True: "yes", False: "no", None: "not stated"}
_HINTS_NOTE = "The column hints says whether the agent uses our solver's analysis of its hand."
_UNUSABLE_NOTE = "Unusable answers named no legal move, and each counted as a random legal move."
Row = Mapping[str, Any]


def shown(row: Row, name: str = "score", width: str = "ci95") -> str:
    return measured(row[name], row[width], _FORMATS.get(row["unit"], "+.2f"))


def _name(row: Row) -> str:
    """A bare `ppo` means another agent in a later release, so its version is named."""
    label, version = row["agent"], row["version"]
    return str(version if version and version.rpartition("-")[0] == label else label)


def _table(heading: str, cells: Sequence[tuple[Any, str, str, str]]) -> str:
    rows: dict[Any, dict[str, str]] = {}
    blank = dict.fromkeys((task for _, _, task, _ in cells), UNKNOWN)
    for key, name, task, text in cells:
        rows.setdefault(key, {heading: name} | blank)[task] = text
    return markdown_table(tabulate(rows.values()))


def _suite_note(tasks: Sequence[Row]) -> str:
    sizes = {row["task"]: f"{row['unit']}, {row['shuffles']:,} shuffles" for row in tasks}
    listed = " ".join(f"{task}: {size}." for task, size in sizes.items())
    return f"Higher is better, and each ± or range is a 95% interval over the shuffles. {listed}"


def _exam_note(row: Row) -> str:
    return (
        "Each score is the points that the agent's mistakes lose in an average deal, so lower is "
        "better, and all is the sum of drop, draw and discard. Each ± is a 95% interval over the "
        f"{row['positions']:,} positions. The value of each move is model-made, by the networks of "
        "value-v2 and roll-outs of ppo-v2, so the exam cannot rank agents as strong as those."
    )


def markdown(found: Row) -> str:
    tasks, methods = found["tasks"], found["methods"]
    cells = [(row["agent"], _name(row), row["task"], shown(row)) for row in tasks]
    cells += [(row["agent"], "", "hints", _HINTS[row.get("hints")]) for row in tasks]
    notes = [_exam_note(tasks[0]) if found["suite"] == EXAM else _suite_note(tasks), _HINTS_NOTE]
    if any(row.get("illegal_rate") for row in tasks):
        worst = sorted(tasks, key=lambda row: row.get("illegal_rate", 0))
        cells += [(r["agent"], "", "unusable", f"{r.get('illegal_rate', 0):.1%}") for r in worst]
        notes.append(_UNUSABLE_NOTE)
    parts = [_table("agent", cells), " ".join(notes)]
    if methods:
        cells = []
        for row in methods:
            for key, width, word in (("score", "ci95", "mean"), ("iqm", "iqm_ci95", "IQM")):
                if row[key] is not None:
                    name = f"{row['method']}, {word} of {row['runs']} runs"
                    cells.append((name, name, row["task"], shown(row, key, width)))
        parts += [_table("method", cells), "These intervals cover the training seeds too."]
    return "\n\n".join([*parts, f"Cite as: {found['cite']}"])


def _stored(out: Path, suite: str) -> dict[str, Any] | None:
    scores, table = out / f"{suite}.json", out / f"{suite}.md"
    if not scores.exists():
        RunFolder(out).refuse_foreign(table.name)
        return None
    stored: dict[str, Any] = read_json(scores)
    check_version(scores, stored, FORMAT.version, FORMAT.name)
    try:
        markdown(_joined(stored, stored))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{printable(scores)} is damaged: {error!r:.100}") from error
    return stored


def check_folder(out: Path, suite: str, entrants: Sequence[Entrant]) -> None:
    """Refuse an agent that has changed since it was scored here: a row would mix its versions."""
    files = [(out / f"{suite}.json", "JSON"), (out / f"{suite}.md", "Markdown")]
    check_results(files, [path for entrant in entrants for path in entrant.hashes])
    scored = {agent["label"]: agent for agent in (_stored(out, suite) or {}).get("agents", ())}
    for entrant in entrants:
        now = {key: entrant.to_dict()[key] for key in ("version", "files")}
        if why := difference(scored.get(entrant.label, now), now):
            why = f"{quote(entrant.label)} has changed since it was scored there ({why})"
            raise RunFolder(out).different_run(why, "Give the new version its own :label=NAME")
        for manifest in agent_folder(out, entrant).glob(f"{suite}*/{MANIFEST}"):
            stored = read_manifest(manifest.parent, EXAM_FORMAT if suite == EXAM else TOURNAMENT)
            RunFolder(manifest.parent).resume_inputs(stored.get("inputs", {}))


def agent_folder(out: Path, entrant: Entrant) -> Path:
    """Readable, and different for labels that differ only in what a file's name cannot hold."""
    digest = hashlib.sha256(entrant.label.encode()).hexdigest()[:6]
    name = re.sub(r"[^A-Za-z0-9]+", "-", entrant.label).strip("-")[-40:]
    return out / f"{name}-{digest}"


def _joined(stored: dict[str, Any], found: dict[str, Any]) -> dict[str, Any]:
    # A method's row in the table must rest on the same training runs in every task.
    runs = {(row["method"], row["runs"]): row["agents"] for row in found["methods"]}
    same = [
        r for r in stored["methods"] if runs.get((r["method"], r["runs"])) in (None, r["agents"])
    ]
    stored = stored | {"methods": same}
    return found | {
        name: list(
            {tuple(row[k] for k in keys): row for row in stored[name] + found[name]}.values()
        )
        for name, keys in _KEYS.items()
    }


def illegal_rate(tasks: Sequence[Row]) -> float:
    """The share of answers that could not be used, as a mean over the agents and tasks."""
    return fmean(row.get("illegal_rate", 0) for row in tasks)


def keep(out: Path, found: dict[str, Any]) -> None:
    suite = found["suite"]
    joined = _joined(_stored(out, suite) or found, found)
    joined["illegal_rate"] = illegal_rate(joined["tasks"])
    write_atomic(out / f"{suite}.json", json.dumps(joined, indent=2) + "\n")
    write_atomic(out / f"{suite}.md", markdown(joined) + "\n")
