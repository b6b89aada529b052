"""A run's folder, for training, tournaments, scores, reviews, audits and studies alike.

A folder belongs to one run. The run's identity is all that decides its results: its settings, and
the hashes of the files that it reads. A command with the same identity resumes the run, and any
other is refused. So an old result never passes for a new one.
"""

import hashlib
import importlib.util
import os
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from rummy_agents.loading import OUR_PACKAGES
from rummy_env import InputError
from rummy_env.checks import check_version
from rummy_env.files import printable, quote, read_json
from rummy_env.rules import with_later_rules

MANIFEST = "manifest.json"
# In place of a hash: the file was not there, or the run writes it itself, as a bot may a log.
ABSENT, WRITTEN = "absent", "written"
Inputs = dict[str, str]  # the hash of each file that a run has opened, by its path


class Format(NamedTuple):
    """The kind of run that a folder holds, and the newest version of its files."""

    name: str
    version: int


def read_manifest(folder: str | Path, kind: Format) -> dict[str, Any]:
    """A folder's manifest, if it is of this kind and no newer than this release."""
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} holds no run: it has no {MANIFEST}.")
    manifest: dict[str, Any] = read_json(path, "utf-8")
    check_version(path, manifest, kind.version, kind.name, "format_version")
    return manifest


def file_hash(path: Path) -> str:
    """The SHA-256 of a file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


class RunFolder:
    """The folder at `path`. Its `inputs` are kept by their paths from it, so both can move."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.inputs: Inputs = {}

    def locked(self) -> AbstractContextManager[object]:
        """Take the folder's lock, which leaving the result releases."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            return filelock.FileLock(self.path / ".lock", timeout=0).acquire()
        except filelock.Timeout:
            raise InputError(f"{self.path} is in use by a run in progress.") from None

    def refuse_foreign(self, *names: str) -> None:
        """Raise if one of these files exists. The caller knows that no run of its wrote them."""
        for path in (self.path / name for name in names):
            if path.exists():
                raise InputError(
                    f"{printable(path)} exists already, and is not from this run. "
                    "Move it, or choose another folder."
                )

    def different_run(self, why: str, remedy: str = "Repeat its settings") -> InputError:
        return InputError(
            f"{printable(self.path)} holds a different run: {why}. "
            f"{remedy}, remove the folder, or choose another one."
        )

    def add_inputs(self, opened: Inputs) -> None:
        """Take in what `recording_inputs` saw. A file's first hash stands."""
        home = self.path.resolve()
        for path, digest in opened.items():
            with suppress(ValueError):  # on Windows, another drive has no relative path
                path = os.path.relpath(Path(path).resolve(), home)
            if digest == WRITTEN or path not in self.inputs:
                self.inputs[path] = digest

    def resume_inputs(self, stored: Inputs) -> None:
        """Refuse a run that read a file which is different now. A file may have gone since."""
        opened_now = {Path(name).name: digest for name, digest in self.inputs.items()}
        for name, digest in stored.items():
            path = (self.path / name).resolve()
            now = file_hash(path) if path.is_file() else digest
            # The folder may have moved away from its files, so their names are compared too.
            namesake = opened_now.get(path.name, digest)
            is_replaced = name not in self.inputs and namesake not in (*stored.values(), ABSENT)
            if digest != WRITTEN and (now != digest or is_replaced):
                why = f"{printable(path.name)} has changed since that run read it"
                raise self.different_run(why, "Undo the change")
        self.inputs |= stored


def difference(stored: Mapping[str, Any], identity: Mapping[str, Any]) -> str:
    """The first way in which a stored run differs from an identity, in words, or else nothing."""
    differences = (
        _difference(name, with_later_rules(stored.get(name)), identity[name]) for name in identity
    )
    return next(filter(None, differences), "")


def _difference(name: str, stored: Any, wanted: Any) -> str:
    """Where two JSON values first differ, in words, or nothing if they are equal."""
    if stored == wanted:
        return ""
    inner: list[tuple[str, Any, Any]] = []
    if isinstance(stored, dict) and isinstance(wanted, dict):
        inner = [(f"{name}.{key}", stored.get(key), wanted.get(key)) for key in wanted | stored]
    elif isinstance(stored, list) and isinstance(wanted, list):
        if len(stored) != len(wanted):
            return f"it has {len(stored)} {name}, not {len(wanted)}"
        inner = [(f"{name}[{i}]", *pair) for i, pair in enumerate(zip(stored, wanted, strict=True))]
    found = next(filter(None, (_difference(*values) for values in inner)), "")
    return found or f"its {name} is {quote(stored)}, not {quote(wanted)}"


_recorders: list[dict[str, bool]] = []  # for each: the paths opened, and whether to write


@contextmanager
def recording_inputs() -> Iterator[Inputs]:
    """Hash the user's files that Python opens meanwhile, such as the weights of a bot.

    The result is filled in at the end. Files that compiled libraries open for themselves, as
    Polars does, cannot be seen.
    """
    _install_audit_hook()
    opened: dict[str, bool] = {}
    inputs: Inputs = {}
    _recorders.append(opened)
    try:
        yield inputs
    finally:
        _recorders[:] = [each for each in _recorders if each is not opened]
    script = getattr(sys.modules["__main__"], "__file__", None)  # it holds the call's settings
    for name, is_written in opened.items():
        path = Path(name).resolve()
        if path.suffix == ".pyc" and not is_written:
            with suppress(ValueError):
                path = Path(importlib.util.source_from_cache(path))
        if _is_users(path) and not (script and path == Path(script).resolve()):
            if is_written:
                inputs[str(path)] = WRITTEN
            elif os.access(path, os.R_OK) and path.is_file():
                inputs[str(path)] = _hash_once(path, path.stat().st_mtime_ns, path.stat().st_size)
            elif not os.path.lexists(path):
                inputs[str(path)] = ABSENT


@cache
def _hash_once(path: Path, *version: int) -> str:
    return file_hash(path)


@cache
def _install_audit_hook() -> None:
    """A hook cannot be removed, so one serves the whole process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _recorders and not isinstance(arguments[0], int):
            name = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            is_written = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
            for opened in _recorders:
                opened[name] = is_written or opened.get(name, False)

    sys.addaudithook(hook)


def _is_users(path: Path) -> bool:
    """False for the files of libraries, of the system and of compilers' caches."""
    is_cached = "__pycache__" in path.parts or path.suffix in (".nbi", ".nbc", ".kernel")
    return not is_cached and not any(map(path.is_relative_to, _installed_folders()))


@cache
def _installed_folders() -> list[Path]:
    ours = (importlib.util.find_spec(name) for name in OUR_PACKAGES)
    packages = [Path(spec.origin).parent for spec in ours if spec and spec.origin]
    others = [*site.getsitepackages(), site.getusersitepackages(), "/proc", "/sys", "/dev", "/etc"]
    return [each.resolve() for each in (*packages, Path(os.__file__).parent, *map(Path, others))]
