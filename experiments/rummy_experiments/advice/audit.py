"""Adds the advice and the points given up to each logged decision, in a file that resumes."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated, Any, TypedDict

from rummy_agents import AgentError
from rummy_agents.loading import with_versions
from rummy_agents.runs import Format
from rummy_env import InputError
from rummy_env.checks import between, typed_fields
from rummy_env.files import atomic_path, printable, read_json, write_atomic
from rummy_experiments.advice.adviser import AGENT, Adviser
from rummy_experiments.advice.answer import Advice
from rummy_experiments.advice.decision_log import Entry, Log
from rummy_experiments.runner import BlockFolder
from rummy_experiments.runner.entrants import stored_setting
from rummy_experiments.sheets.writing import RowWriter, as_object, beside

ADDED = (
    "advice",
    "play_ev",
    "ci95",
    "drop_ev",
    "too_close",
    "win_chance",
    "points_given_up",
    "match_chance_given_up",
    "assumed",
    "error",
)
_ROWS_AT_ONCE = 1024
_ERRORS_KEPT = 10

Answered = tuple[Entry, Advice | None]
Audited = tuple[Entry, list[Any]]  # with a value for each of ADDED


@dataclass
class Totals:
    rows: int = 0
    errors: int = 0
    judged: int = 0  # rows that say what the player did
    against_advice: int = 0
    points_given_up: float = 0.0
    first_errors: list[str] = field(default_factory=list)


def audit(log: Iterable[Entry], adviser: Adviser, totals: Totals) -> Iterator[Audited]:
    """Each entry in order, with what is added to it. `totals` is kept up to date."""
    for entry, advice in _answered(log, adviser):
        totals.rows += 1
        if advice is not None:
            yield (
                entry,
                [*_added(advice, entry.action, totals), "; ".join(entry.assumed) or None, None],
            )
            continue
        totals.errors += 1
        if totals.errors <= _ERRORS_KEPT:
            totals.first_errors.append(f"line {entry.line}: {entry.error:.500}")
        yield entry, [*[None] * (len(ADDED) - 1), entry.error]


def _answered(log: Iterable[Entry], adviser: Adviser) -> Iterator[Answered]:
    def is_played(entry: Entry) -> bool:
        return bool(adviser.rollouts_for(entry.position)) if entry.position else not adviser.fast

    for needs_rollouts, entries in groupby(log, is_played):
        yield from (_played if needs_rollouts else _in_batches)(entries, adviser)


def _in_batches(log: Iterable[Entry], adviser: Adviser) -> Iterator[Answered]:
    entries = iter(log)
    while chunk := list(islice(entries, _ROWS_AT_ONCE)):
        positions = [entry.position for entry in chunk if entry.position is not None]
        answers = iter(adviser.in_brief(positions) if positions else ())
        for entry in chunk:
            yield entry, None if entry.position is None else next(answers)


def _played(log: Iterable[Entry], adviser: Adviser) -> Iterator[Answered]:
    for entry in log:
        try:
            advice = None if entry.position is None else adviser.in_brief([entry.position])[0]
        except AgentError:  # the agent is at fault, not the row
            raise
        except InputError as error:
            yield entry._replace(error=str(error)), None
        else:
            yield entry, advice


def _added(advice: Advice, action: str | None, totals: Totals) -> list[Any]:
    points = chance = None
    if action is not None:
        wrong = action != advice.advice
        totals.judged += 1
        totals.against_advice += wrong
        if not advice.in_match:
            points = round(wrong * abs(advice.play_ev - (advice.drop_ev or 0)), 2)
            totals.points_given_up += points
        elif advice.play_match_chance is not None and advice.drop_match_chance is not None:
            chance = round(wrong * abs(advice.play_match_chance - advice.drop_match_chance), 4)
    values = round(advice.play_ev, 2), round(advice.ci95, 2), advice.drop_ev, advice.too_close
    return [advice.advice, *values, round(advice.win_chance, 3), points, chance]


def cells_of(row: Audited) -> tuple[tuple[str, ...], list[Any]]:
    """The headings and the values to write: the log's, and then ours."""
    entry, added = row
    return (*beside(tuple(entry.headings), ADDED), *ADDED), [*entry.values, *added]


def to_dict(row: Audited) -> dict[str, Any]:
    return as_object(*cells_of(row))


FORMAT = Format("rummy-audit", 1)
ROWS, PROGRESS = "rows.txt", "progress.json"
_SECONDS_BETWEEN_SAVES = 1.0

Auditor = Callable[[Iterable[Entry], Totals], Iterator[Audited]]


def unfinished_folder(out: Path) -> Path:
    return out.with_name(f"{out.name}.partial")


def as_begun(out: Path | None, settings: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The settings as a manifest holds them, and the agent and the opponents that they mean.

    An unfinished audit keeps the agents that it began with. If its manifest lacks `says_assumed`,
    it began without that column, when the default was `expert` and `ppo` meant `ppo-v1`.
    """
    folder = out and unfinished_folder(out)
    is_earlier = stored_setting(folder, "agent") and not stored_setting(folder, "says_assumed")
    if folder and is_earlier and stored_setting(folder, "fast") and settings["fast"]:
        shutil.rmtree(folder)  # older networks valued its rows, which take seconds to value again
        is_earlier = False
    agents = {n: settings[n] or ("expert" if is_earlier else AGENT) for n in ("agent", "opponents")}
    if is_earlier:
        return settings | agents, with_versions(list(agents.values()), 1)
    return settings | agents | {"says_assumed": True}, list(agents.values())


def write_audit(log: Log, auditor: Auditor, out: Path, settings: Mapping[str, Any]) -> Totals:
    """`out` is replaced once every row is done, and only if one could be used.

    Until then the rows are in the folder `OUT.partial`. `settings` are all that decides them,
    apart from the log, which may change below the finished rows.
    """
    path = unfinished_folder(out)
    try:
        with BlockFolder(path, FORMAT, settings, tables=()) as folder:
            totals = _Draft(log, folder, out).complete(auditor)
            if totals.errors < totals.rows:
                with atomic_path(out) as temporary:
                    shutil.copyfile(path / ROWS, temporary)
        shutil.rmtree(path)
    finally:
        if path.is_dir() and not any(file.name != ".lock" for file in path.iterdir()):
            shutil.rmtree(path, ignore_errors=True)
    return totals


class _Progress(TypedDict):
    bytes: Annotated[int, between(0)]  # of the rows on disk
    log: str
    totals: Totals


class _Draft:
    def __init__(self, log: Log, folder: BlockFolder, out: Path) -> None:
        self._log, self._folder, self._out = log, folder, out
        self._digest = hashlib.sha256()  # of the log's rows that are done

    def complete(self, auditor: Auditor) -> Totals:
        entries = iter(self._log)
        totals, size = self._resume(entries)
        rows = auditor(entries, totals)
        row = next(rows, None)  # a mistake in an agent shows here, and leaves the folder free
        self._folder.claim()
        with (self._folder.path / ROWS).open("a", encoding="utf-8", newline="") as file:
            file.truncate(size)
            writer, saved = RowWriter(file, self._out, self._log.is_json, size > 0), 0.0
            while row is not None:
                headings, values = cells_of(row)
                if "says_assumed" not in self._folder.manifest:
                    headings, values = (*headings[:-2], headings[-1]), [*values[:-2], values[-1]]
                writer.write(headings, values)
                self._count(row[0])
                if time.monotonic() > saved + _SECONDS_BETWEEN_SAVES:
                    self._save(file, totals)
                    saved = time.monotonic()
                row = next(rows, None)
        return totals

    def _count(self, entry: Entry) -> None:
        self._digest.update(ascii((entry.headings, entry.values)).encode())

    def _save(self, file: Any, totals: Totals) -> None:
        file.flush()
        os.fsync(file.fileno())
        state = {
            "bytes": os.fstat(file.fileno()).st_size,
            "log": self._digest.hexdigest(),
            "totals": asdict(totals),
        }
        write_atomic(self._folder.path / PROGRESS, json.dumps(state))

    def _resume(self, entries: Iterator[Entry]) -> tuple[Totals, int]:
        """Pass over the entries that are done. Returns their totals, and their size on disk."""
        path = self._folder.path
        if not (path / PROGRESS).is_file():
            return Totals(), 0
        try:
            state = typed_fields(read_json(path / PROGRESS), _Progress)
            totals, size, digest = state["totals"], state["bytes"], state["log"]
            whole = size <= (path / ROWS).stat().st_size and totals.rows >= 0
        except (InputError, OSError):
            whole = False
        if not whole:
            raise InputError(f"{printable(path)} is damaged. Remove it to start again.")
        for entry in islice(entries, totals.rows):
            self._count(entry)
        if self._digest.hexdigest() != digest:
            raise InputError(
                f"The first {totals.rows:,} rows of {printable(self._log.path)} are not those that "
                f"{printable(path)} has audited. Remove it to start again, or choose another --out."
            )
        return totals, size
