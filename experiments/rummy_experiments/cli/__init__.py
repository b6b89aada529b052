"""The `rummy` command."""

import gc
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from rummy_experiments.cli import commands
from rummy_experiments.cli.errors import with_plain_errors


def _overview(
    wanted: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """13-card Indian Rummy: train agents, rank them, and study when to drop."""
    if wanted:
        from importlib.metadata import version

        print(f"rummy-env {version('rummy-env')}")
        raise typer.Exit


def build_app() -> typer.Typer:
    """The application, with a command for each module in `cli/commands`."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(_overview)
    for found in pkgutil.iter_modules(commands.__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{commands.__name__}.{found.name}")
            app.command(found.name.replace("_", "-"))(with_plain_errors(module.command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit with its status."""
    gc.set_threshold(50_000)  # at the default of 700, collecting takes 4% of a review
    for stream in (sys.stdout, sys.stderr):
        # A terminal that lacks a suit symbol should show "?" and not lose a finished run.
        raises = getattr(stream, "errors", None) in ("strict", "surrogateescape")
        if raises and hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    build_app()(args=arguments, prog_name="rummy")
