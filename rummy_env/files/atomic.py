"""Atomic writes: a reader, or a run that was killed, never leaves or sees half a file."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rummy_env.errors import InputError
from rummy_env.files.user_text import printable

PathLike = str | os.PathLike[str]

FORMATS = {
    "CSV": (".csv", ".tsv"),
    "JSON": (".json",),
    "JSON lines": (".jsonl", ".ndjson", ".json"),
    "an event log": (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet"),
    "Markdown": (".md",),
    "HTML": (".html", ".htm"),
    "ONNX": (".onnx",),
}
_KNOWN_SUFFIXES = {
    *(suffix for suffixes in FORMATS.values() for suffix in suffixes),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".docx", ".pdf", ".png", ".jpg", ".zip", ".gz"),
    *(".parquet", ".feather", ".npz", ".pkl", ".pt", ".pth", ".py", ".toml"),
}


def _make_temporary(path: PathLike) -> tuple[Path, Path]:
    """The real target, and a new empty file beside it."""
    # Resolving writes through a symbolic link instead of replacing the link.
    target = Path(os.path.realpath(path))
    # Some writers choose their format by the suffix, so it is kept.
    temporary = target.parent / f".{uuid.uuid4().hex}.tmp{target.suffix}"
    try:
        if Path(path).exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a plain file"
            raise InputError(f"Cannot write {printable(path)}: it is {kind}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
    except OSError as error:
        raise InputError(f"Cannot write {printable(path)}: {error.strerror}.") from error
    return target, temporary


def check_writable(path: PathLike) -> None:
    """Raise now, before any long work, the `InputError` that writing to `path` would raise."""
    _make_temporary(path)[1].unlink()


def check_results(
    results: Iterable[tuple[PathLike | None, str]], inputs: Iterable[object] = ()
) -> None:
    """Refuse, before any work, a path that the user chose for a result and should not have.

    Each result is a path, or None, and a key of `FORMATS`. It must be writable, be neither one of
    `inputs` nor another result, and not have the suffix of another format.
    """
    taken = [(path, "an input") for path in inputs if isinstance(path, str | os.PathLike)]
    for path, kind in results:
        if path is None:
            continue
        for other, role in taken:
            if _same_file(path, other):
                raise InputError(f"{printable(path)} would overwrite {role}. Give it another name.")
        suffix, own = Path(path).suffix.lower(), FORMATS[kind]
        if suffix not in own and suffix in _KNOWN_SUFFIXES:
            raise InputError(f"This writes {kind}, so name it {own[0]} and not {printable(path)}.")
        check_writable(path)
        taken.append((path, "another result"))


def _same_file(one: PathLike, other: PathLike) -> bool:
    with suppress(OSError):
        return Path(one).samefile(other)  # also through hard links, and whatever the letter case
    return os.path.realpath(one) == os.path.realpath(other)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block succeeds.

    Missing folders are made. A place that cannot be written to raises `InputError`.
    """
    target, temporary = _make_temporary(path)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_atomic(path: PathLike, content: str | bytes) -> None:
    """Write a whole file. Text is written as UTF-8, with its line ends as they are."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)
