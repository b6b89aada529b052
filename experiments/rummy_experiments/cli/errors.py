"""Turns the errors that a user can mend into a sentence and an exit status."""

import functools
import os
import sys
from collections.abc import Callable
from typing import NoReturn, ParamSpec

import typer

BAD_INPUT = 2
RUN_FAILED = 1
INTERRUPTED = 130

Parameters = ParamSpec("Parameters")


def fail(message: str, status: int = BAD_INPUT) -> NoReturn:
    """End the command with a message on stderr."""
    from rummy_env.files import printable

    text = "\n".join(printable(line) for line in message.split("\n"))
    print(f"Error: {text}", file=sys.stderr)
    raise typer.Exit(status)


def with_plain_errors(command: Callable[Parameters, None]) -> Callable[Parameters, None]:
    """Wrap a command so that only a fault of our own ends in a traceback.

    With RUMMY_TRACEBACK=1 in the environment, every error does.
    """

    @functools.wraps(command)
    def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except KeyboardInterrupt as interrupt:
            print("\n".join(["Interrupted.", *_notes(interrupt)]), file=sys.stderr)
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise  # `rummy … | head`, which Typer ends quietly
        except Exception as error:
            if os.environ.get("RUMMY_TRACEBACK") or not _is_mendable(error):
                raise
            stopped = isinstance(error, OSError) and not _is_bad_path(error)
            status = getattr(error, "exit_status", RUN_FAILED if stopped else BAD_INPUT)
            fail("\n".join([_describe(error), *_notes(error)]), status)

    return guarded


def _is_mendable(error: Exception) -> bool:
    from rummy_env.errors import InputError
    from rummy_env.extras import MissingExtraError

    kinds = InputError | OSError | MissingExtraError | MemoryError
    return isinstance(error, kinds) or hasattr(error, "exit_status")


def _is_bad_path(error: OSError) -> bool:
    missing = FileNotFoundError | NotADirectoryError
    return isinstance(error, missing | FileExistsError | IsADirectoryError | PermissionError)


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "This needs more memory than the machine has free."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)


def _notes(error: BaseException) -> list[str]:
    return list(getattr(error, "__notes__", ()))
