"""The folder of a run that is played in blocks: the parts so far, and the finished tables."""

import json
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import polars as pl

from rummy_agents.runs import MANIFEST, Format, Inputs, RunFolder, difference, read_manifest
from rummy_env import InputError
from rummy_env.files import atomic_path, quote, user_path, write_atomic
from rummy_experiments.runner.job import Part, RunError

FAILURE = "failure.json"
_PARTS = "parts"
_TEMPORARY = re.compile(r"\.[0-9a-f]{32}\.tmp.*")
_ROW_GROUP = 32_768
_PLAY_BLOCKS_ALIKE = ("0.1.0",)  # earlier versions whose unfinished runs this one can finish


class BlockFolder(RunFolder):
    """Holds a folder for one run while the `with` block lasts. `path=None` is a temporary one.

    `identity` is all that decides the results, as JSON values, and goes into the manifest. A
    folder with another identity is refused, unless it is unfinished and has the identity
    `continues`, whose blocks this run would have played alike.
    """

    def __init__(
        self,
        path: str | Path | None,
        kind: Format,
        identity: Mapping[str, Any],
        tables: Sequence[str],
        continues: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(Path() if path is None else user_path(path))
        self.is_kept = path is not None
        self._kind = kind
        self._identity: dict[str, Any] = json.loads(json.dumps(identity))
        self._tables = tuple(tables)
        self._continues: dict[str, Any] = json.loads(json.dumps(continues or identity))
        self._manifest_written = False
        self.manifest: dict[str, Any] = {
            "format": kind.name,
            "format_version": kind.version,
            "package_version": version("rummy-env"),
            **self._identity,
            "complete": False,
        }

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if not self.is_kept:
                self.path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rummy-")))
            else:
                self._stored_manifest()  # before the lock, so that a refused folder is untouched
                stack.enter_context(self.locked())
                stored = self._stored_manifest()
                if stored is not None and stored.get("complete") is True:
                    self.manifest = stored
                self._remove_leftovers()
            self._exits = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None and self.is_kept and (self.path / MANIFEST).exists():
            error.add_note(f"What was played is kept in {self.path}. The same command resumes.")
        self._exits.close()

    @property
    def complete(self) -> bool:
        """Whether every block is played and the tables are joined."""
        return self.manifest["complete"] is True

    def table(self, name: str) -> Path:
        """The Parquet file of a finished table."""
        return self.path / f"{name}.parquet"

    def part(self, number: int, name: str) -> Path:
        """The Parquet file of one block of a table, which exists until the run is complete."""
        return self.path / _PARTS / f"{number:07d}.{name}.parquet"

    def has_part(self, number: int) -> bool:
        """Whether a block is stored and readable. A damaged one is played again."""
        try:
            for name in self._tables:
                pl.read_parquet(self.part(number, name).read_bytes())
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return False
        return True

    def claim(self, opened: Inputs | None = None) -> None:
        """Write the manifest, once there is something to keep, and add the files `opened` to it.

        A command that fails before that, as with a mistake in a bot, leaves the folder free for
        the mended one.
        """
        self.add_inputs(opened or {})
        inputs = {"inputs": dict(self.inputs)} if self.inputs else {}
        if not self._manifest_written or self.manifest | inputs != self.manifest:
            self._write_manifest(self.manifest | inputs)

    def store_part(self, number: int, part: Part) -> None:
        self.claim(part.opened)
        for name in self._tables:
            if not self.is_kept:  # nothing will resume from it, so it need not reach the disk
                self.part(number, name).parent.mkdir(exist_ok=True)
                self.part(number, name).write_bytes(part.tables[name])
            else:
                write_atomic(self.part(number, name), part.tables[name])

    def finish(self, numbers: range) -> None:
        """Join these blocks into the tables, mark the run complete, and remove the parts."""
        for name in self._tables:
            # Absolute and not globbed, so that no folder name is read as a pattern or a URL.
            parts, schema = [self.part(n, name).absolute() for n in numbers], dict[str, Any]()
            try:
                for part in parts:  # those that an earlier release stored may lack some columns
                    schema |= pl.scan_parquet(part, glob=False).collect_schema()
                joined = pl.scan_parquet(parts, glob=False, schema=schema, missing_columns="insert")
                with atomic_path(self.table(name)) as temporary:
                    joined.sink_parquet(temporary, row_group_size=_ROW_GROUP)
            except pl.exceptions.PolarsError as error:
                raise RunError(f"Cannot write {self.table(name)}: {error}") from error
        self._write_manifest(self.manifest | {"complete": True, "blocks": len(numbers)})
        self._remove_leftovers()

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        write_atomic(self.path / MANIFEST, json.dumps(manifest, indent=2) + "\n")
        self.manifest, self._manifest_written = manifest, True

    def _stored_manifest(self) -> dict[str, Any] | None:
        """The manifest that is there, if any. Raises unless this run may use the folder."""
        if not self.path.exists():
            return None
        if not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a run needs a folder.")
        names = {file.name for file in self.path.iterdir() if not file.name.startswith(".")}
        if MANIFEST not in names:
            if names - {FAILURE}:
                raise InputError(f"{self.path} holds other files. Choose a new or empty folder.")
            return None
        stored = read_manifest(self.path, self._kind)
        complete = stored.get("complete") is True
        why = difference(stored, self._identity)
        if why and (complete or difference(stored, self._continues)):
            raise self.different_run(why)
        self.resume_inputs(stored.get("inputs", {}))
        resumable = (self.manifest["package_version"], *_PLAY_BLOCKS_ALIKE)
        if not complete and stored.get("package_version") not in resumable:
            raise InputError(
                f"{self.path} was begun by rummy-env {quote(stored.get('package_version'))}. "
                "Finish it with that version, or choose another folder."
            )
        lost = [name for name in self._tables if complete and not self.table(name).is_file()]
        if lost:
            raise InputError(f"{self.table(lost[0])} is missing. Choose another folder.")
        return stored

    def _remove_leftovers(self) -> None:
        (self.path / FAILURE).unlink(missing_ok=True)
        if self.complete:
            shutil.rmtree(self.path / _PARTS, ignore_errors=True)
        for file in (*self.path.glob(".*"), *(self.path / _PARTS).glob(".*")):
            if _TEMPORARY.fullmatch(file.name):
                file.unlink()
