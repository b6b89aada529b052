"""Writes an audit to a file, keeping the finished rows so that the same command resumes."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypedDict

from rummy_env import InputError
from rummy_env.checks import between, typed_fields
from rummy_env.files import atomic_path, printable, read_json, write_atomic
from rummy_experiments.advice.audit import ADDED, Audited, Totals, cells_of
from rummy_experiments.advice.decision_log import Entry, Log
from rummy_experiments.runner import Format, RunFolder
from rummy_experiments.sheets.writing import RowWriter

FORMAT = Format("rummy-audit", 1)
ROWS, PROGRESS = "rows.txt", "progress.json"
_SECONDS_BETWEEN_SAVES = 1.0

Auditor = Callable[[Iterable[Entry], Totals], Iterator[Audited]]


def write_audit(log: Log, auditor: Auditor, out: Path, settings: Mapping[str, Any]) -> Totals:
    """`out` is replaced once every row is done, and only if one could be used.

    Until then the rows are in the folder `OUT.partial`. `settings` are all that decides them,
    apart from the log, which may change below the finished rows.
    """
    path = out.with_name(f"{out.name}.partial")
    try:
        with RunFolder(path, FORMAT, settings, tables=()) as folder:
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
    def __init__(self, log: Log, folder: RunFolder, out: Path) -> None:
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
                writer.write(*cells_of(row))
                self._count(row[0])
                was_played = row[1][ADDED.index("ci95")] is not None  # which takes seconds
                if was_played or time.monotonic() > saved + _SECONDS_BETWEEN_SAVES:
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
