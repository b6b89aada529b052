"""What commands print: results on stdout, progress on stderr."""

import atexit
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console

STDOUT, STDERR = 1, 2
SECONDS_BETWEEN_LINES = 5.0

# One entry while stdout is reserved: the texts to print there once it is free again.
_held: list[list[str]] = []


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send everything but `print_json` to stderr, even from C code and child processes."""
    sys.stdout.flush()
    original = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    _held.append([])
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, STDOUT)
        os.close(original)
        for text in _held.pop():
            print(text, flush=True)
        # A bot's own exit handlers, and the C library's buffer, write later still.
        atexit.register(os.dup2, STDERR, STDOUT)


def stdout_for_data() -> TextIO:
    """Redirected rows are a file: UTF-8 whatever the locale, so that no cell loses a letter."""
    if not sys.stdout.isatty() and hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    return sys.stdout


def print_json(result: Mapping[str, Any]) -> None:
    """Print a command's one JSON object. NumPy values are converted; NaN and ±inf become null."""
    text = json.dumps(_plain(result), indent=2, allow_nan=False)
    if _held:
        _held[-1].append(text)
    else:
        print(text, flush=True)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def console(stderr: bool = False) -> "Console":
    """A Rich console on which strings are text, never markup. Style with `rich.text.Text`."""
    from rich.console import Console

    result = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not result.is_terminal and "COLUMNS" not in os.environ:
        result.width = 200  # a file or a pipe has no edge to squeeze a table into
    return result


def note(message: str) -> None:
    """Tell the user something on stderr."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Show progress on stderr: a bar in a terminal, and elsewhere a line now and then.

    Yields `update(done, total=None, doing=None)`. With `doing`, which replaces the title, `done`
    is shown as a share.
    """
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from rummy_env.files import printable

    screen = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns,
        console=screen,
        refresh_per_second=2,
        transient=True,
        disable=not screen.is_terminal,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=total)
        started = time.monotonic()
        next_line = started + SECONDS_BETWEEN_LINES
        told = False

        def update(done: float, total: float | None = None, doing: str | None = None) -> None:
            nonlocal next_line, told
            text = f"{title}: {done:,.0f}" + (f" of {total:,.0f}" if total else "")
            if doing is not None:
                text = f"{printable(doing)} ({done / (total or 1):.0%})"
            bar.update(task, completed=done, total=total, description=text)
            now = time.monotonic()
            if not screen.is_terminal and (now >= next_line or (doing and not told)):
                note(f"[{timedelta(seconds=round(now - started))}] {text}")
                # Ever less often, so that the log of a long run stays short.
                next_line = now + min(max(SECONDS_BETWEEN_LINES, (now - started) / 20), 300)
                told = True

        yield update
