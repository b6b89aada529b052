"""Adds the advice and the points given up to each logged decision, in a file that resumes."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Annotated, Any, TextIO, TypedDict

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
from rummy_experiments.sheets.writing import RowWriter, beside

_OF_ADVICE = ("advice", "play_ev", "ci95", "drop_ev", "too_close", "win_chance")
_DIGITS = {"play_ev": 2, "ci95": 2, "win_chance": 3}
ADDED = (*_OF_ADVICE, "points_given_up", "match_chance_given_up", "assumed", "error")
_ROWS_AT_ONCE = 1024
_ERRORS_KEPT = 10

FORMAT = Format("rummy-audit", 1)
ROWS, PROGRESS = "rows.txt", "progress.json"
_SECONDS_BETWEEN_SAVES = 1.0

Row = tuple[Entry, tuple[str, ...], list[Any]]  # with headings and values: the log's, then ours
Progress = Callable[[int], None]


@dataclass
class Totals:
    rows: int = 0
    errors: int = 0
    judged: int = 0  # rows that say what the player did
    against_advice: int = 0
    points_given_up: float = 0.0
    first_errors: list[str] = field(default_factory=list)


class _Saved(TypedDict):
    bytes: Annotated[int, between(0)]  # of the rows on disk
    log: str
    totals: Totals


class Audit:
    """`totals` are those of the rows so far. A `progress` is told their number now and then."""

    def __init__(self, log: Log, adviser: Adviser) -> None:
        self.log, self.adviser, self.totals = log, adviser, Totals()
        self._columns = list(ADDED)
        self._digest = hashlib.sha256()  # of the log's rows that are done

    def rows(self, entries: Iterable[Entry], progress: Progress | None = None) -> Iterator[Row]:
        """Each entry in order, with our columns added."""
        totals = self.totals
        for entry, advice in _answered(entries, self.adviser):
            totals.rows += 1
            if advice is not None:
                added = _added(entry, advice, totals)
            else:
                added = {"error": entry.error}
                totals.errors += 1
                if totals.errors <= _ERRORS_KEPT:
                    totals.first_errors.append(f"line {entry.line}: {entry.error:.500}")
            if progress and (not self.adviser.fast or totals.rows % 1000 == 0):
                progress(totals.rows)
            headings = (*beside(tuple(entry.headings), ADDED), *self._columns)
            yield entry, headings, [*entry.values, *map(added.get, self._columns)]

    def write(self, out: Path, settings: Mapping[str, Any], progress: Progress) -> None:
        """`out` is replaced once every row is done, and only if one could be used.

        Until then the rows are in the folder `OUT.partial`. `settings` are all that decides them,
        apart from the log, which may change below the finished rows.
        """
        path = _unfinished(out)
        try:
            with BlockFolder(path, FORMAT, settings, tables=()) as folder:
                self._complete(folder, out, progress)
                if self.totals.errors < self.totals.rows:
                    with atomic_path(out) as temporary:
                        shutil.copyfile(path / ROWS, temporary)
            shutil.rmtree(path)
        finally:
            if path.is_dir() and not any(file.name != ".lock" for file in path.iterdir()):
                shutil.rmtree(path, ignore_errors=True)

    def _complete(self, folder: BlockFolder, out: Path, progress: Progress) -> None:
        entries = iter(self.log)
        size = self._resume(folder.path, entries) if (folder.path / PROGRESS).is_file() else 0
        if "says_assumed" not in folder.manifest:
            self._columns.remove("assumed")
        rows = self.rows(entries, progress)
        first = list(islice(rows, 1))  # an agent's mistake shows here, and leaves the folder free
        folder.claim()
        with (folder.path / ROWS).open("a", encoding="utf-8", newline="") as file:
            file.truncate(size)
            writer, saved = RowWriter(file, out, self.log.is_json, size > 0), 0.0
            for entry, headings, values in chain(first, rows):
                writer.write(headings, values)
                self._add_to_digest(entry)
                if time.monotonic() > saved + _SECONDS_BETWEEN_SAVES:
                    self._save(folder.path, file)
                    saved = time.monotonic()

    def _add_to_digest(self, entry: Entry) -> None:
        self._digest.update(ascii((entry.headings, entry.values)).encode())

    def _save(self, path: Path, file: TextIO) -> None:
        file.flush()
        os.fsync(file.fileno())
        size, digest = os.fstat(file.fileno()).st_size, self._digest.hexdigest()
        state = {"bytes": size, "log": digest, "totals": asdict(self.totals)}
        write_atomic(path / PROGRESS, json.dumps(state))

    def _resume(self, path: Path, entries: Iterator[Entry]) -> int:
        """Pass over the entries that are done, and take on their totals. Returns their bytes."""
        try:
            state = typed_fields(read_json(path / PROGRESS), _Saved)
            self.totals, size, digest = state["totals"], int(state["bytes"]), state["log"]
            whole = size <= (path / ROWS).stat().st_size and self.totals.rows >= 0
        except (InputError, OSError):
            whole = False
        if not whole:
            raise InputError(f"{printable(path)} is damaged. Remove it to start again.")
        for entry in islice(entries, self.totals.rows):
            self._add_to_digest(entry)
        if self._digest.hexdigest() != digest:
            raise InputError(
                f"The first {self.totals.rows:,} rows of {printable(self.log.path)} are not those "
                f"that {printable(path)} has audited. Remove it to start again, or choose another "
                "--out."
            )
        return size


def _answered(log: Iterable[Entry], adviser: Adviser) -> Iterator[tuple[Entry, Advice | None]]:
    """The networks value many rows at once, and roll-outs one at a time."""

    def is_played(entry: Entry) -> bool:
        return bool(adviser.rollouts_for(entry.position)) if entry.position else not adviser.fast

    for needs_rollouts, entries in groupby(log, is_played):
        while chunk := list(islice(entries, 1 if needs_rollouts else _ROWS_AT_ONCE)):
            positions = [entry.position for entry in chunk if entry.position is not None]
            try:
                answers = iter(adviser.in_brief(positions) if positions else ())
            except InputError as error:
                if isinstance(error, AgentError) or not needs_rollouts:  # not this row's fault
                    raise
                yield chunk[0]._replace(error=str(error)), None
            else:
                yield from ((entry, next(answers) if entry.position else None) for entry in chunk)


def _added(entry: Entry, advice: Advice, totals: Totals) -> dict[str, Any]:
    added = {name: getattr(advice, name) for name in _OF_ADVICE}
    added |= {name: round(added[name], digits) for name, digits in _DIGITS.items()}
    added["assumed"] = "; ".join(entry.assumed) or None
    if entry.action is not None:
        wrong = entry.action != advice.advice
        totals.judged += 1
        totals.against_advice += wrong
        if not advice.in_match:
            points = round(wrong * abs(advice.play_ev - (advice.drop_ev or 0)), 2)
            added["points_given_up"] = points
            totals.points_given_up += points
        elif advice.play_match_chance is not None and advice.drop_match_chance is not None:
            gap = abs(advice.play_match_chance - advice.drop_match_chance)
            added["match_chance_given_up"] = round(wrong * gap, 4)
    return added


def _unfinished(out: Path) -> Path:
    return out.with_name(f"{out.name}.partial")


def as_begun(out: Path | None, settings: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The settings as a manifest holds them, and the agent and the opponents that they mean.

    An unfinished audit keeps the agents that it began with. If its manifest lacks `says_assumed`,
    it began without that column, when the default was `expert` and `ppo` meant `ppo-v1`.
    """
    folder = out and _unfinished(out)
    is_earlier = stored_setting(folder, "agent") and not stored_setting(folder, "says_assumed")
    if folder and is_earlier and stored_setting(folder, "fast") and settings["fast"]:
        shutil.rmtree(folder)  # older networks valued its rows, which take seconds to value again
        is_earlier = False
    agents = {n: settings[n] or ("expert" if is_earlier else AGENT) for n in ("agent", "opponents")}
    if is_earlier:
        return settings | agents, with_versions(list(agents.values()), 1)
    return settings | agents | {"says_assumed": True}, list(agents.values())
