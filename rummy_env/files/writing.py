"""Atomic writes: a reader, or a run that was killed, never leaves or sees half a file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rummy_env.errors import InputError
from rummy_env.files.user_text import printable


def _make_temporary(path: str | os.PathLike[str]) -> tuple[Path, Path]:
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


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now, before any long work, the `InputError` that writing to `path` would raise."""
    _make_temporary(path)[1].unlink()


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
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


def write_atomic(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write a whole file. Text is written as UTF-8, with its line ends as they are."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)
