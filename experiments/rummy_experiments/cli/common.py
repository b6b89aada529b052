"""The options that commands share, and what they print: results on stdout, progress on stderr.

A command that plays reads:

    def command(players: Players = None, rules: RulesName = None, settings: Settings = None,
                seed: Seed = 0, as_json: Json = False) -> None:
        game = build_rules(players, rules, settings)

It raises InputError for bad input, and the shell turns that into a sentence and exit status 2.
"""

import atexit
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from rummy_env import Rules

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


def _reserve_stdout(context: typer.Context, wanted: bool) -> bool:
    if wanted:
        # On the root context, which is closed even if a later option fails to parse.
        context.find_root().with_resource(stdout_reserved())
    return wanted


def _check_seed(seed: int | None) -> int | None:
    if seed is not None and not 0 <= seed < 2**63:
        raise typer.BadParameter("a seed is a whole number from 0 to 2**63 - 1.")
    return seed


SEED_OPTION = typer.Option("--seed", callback=_check_seed, help="The same seed, the same result.")

Players = Annotated[int | None, typer.Option("--players", help="Seats at the table, 2 to 6.")]
RulesName = Annotated[
    str | None,
    typer.Option("--rules", metavar="PRESET|FILE.toml", help="A preset, or a file of rules."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="FIELD=VALUE", help="Change one rule, as in first_drop=25. Repeatable."
    ),
]
ColumnChoices = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADING",
        help="Read the file's own heading as one of our columns. Repeatable.",
    ),
]
LogColumns = Annotated[
    str | None,
    typer.Option(
        "--columns", metavar="FILE.toml", help="Maps a log's own headings and words onto ours."
    ),
]
Files = Annotated[
    list[str] | None,
    typer.Option("--file", metavar="PATH", help="Data that an agent reads. Repeatable."),
]
Seed = Annotated[int, SEED_OPTION]
Json = Annotated[
    bool, typer.Option("--json", callback=_reserve_stdout, help="Print one JSON object.")
]
Workers = Annotated[int, typer.Option("--workers", min=1, help="Local processes to play in.")]
Cluster = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Play on this Dask scheduler's workers."),
]


def typed_rules(
    players: int | None, rules: str | None, settings: list[str] | None
) -> dict[str, Any]:
    """The fields that `--rules`, then `--set`, then `--players` give."""
    from rummy_env.text import parse_settings, rule_fields

    seats = {} if players is None else {"players": players}
    return rule_fields(rules) | parse_settings(settings or ()) | seats


def build_rules(players: int | None, rules: str | None, settings: list[str] | None) -> "Rules":
    """The rules that those options describe."""
    from rummy_env.text import make_rules

    return make_rules(typed_rules(players, rules, settings))


def agent_files(*names: str) -> list[Path]:
    """The files that these agents are made of."""
    from rummy_experiments.runner import enter

    return [path for entrant in enter(names) for path in entrant.hashes]
