"""What commands print: results on stdout, progress on stderr."""

import atexit
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console

STDOUT, STDERR = 1, 2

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
    """Show a bar on stderr, if that is a terminal. Yields `update(done, total=None)`."""
    from rich.progress import MofNCompleteColumn, Progress

    screen = console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=total)

        def update(done: float, total: float | None = None) -> None:
            bar.update(task, completed=done, total=total)

        yield update
