"""Turns the errors that a user can mend into a sentence and an exit status."""

import functools
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NoReturn

import typer

from rummy_experiments import lasting_imports

BAD_INPUT = 2
RUN_FAILED = 1
ENDED_BY_SIGNAL = 128  # plus its number, as in a shell
_MISSING = FileNotFoundError | NotADirectoryError
_BAD_PATH = _MISSING | FileExistsError | IsADirectoryError | PermissionError


def fail(message: str, status: int = BAD_INPUT) -> NoReturn:
    """End the command with a message on stderr."""
    from rummy_env.files import printable

    text = "\n".join(printable(line) for line in message.split("\n"))
    print(f"Error: {text}", file=sys.stderr)
    raise typer.Exit(status)


def with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that only a fault of our own ends in a traceback.

    With RUMMY_TRACEBACK=1 in the environment, every error does.
    """

    @functools.wraps(command)
    def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            with _handling(("SIGTERM", "SIGHUP"), _interrupt), _warnings_as_notes():
                command(*args, **kwargs)
        except KeyboardInterrupt as interrupt:
            print(_with_notes("Interrupted.", interrupt), file=sys.stderr)
            number = next((n for n in interrupt.args if isinstance(n, int)), signal.SIGINT)
            raise typer.Exit(ENDED_BY_SIGNAL + number) from None
        except BrokenPipeError:
            raise  # `rummy … | head`, which Typer ends quietly
        except Exception as error:
            message, status = _explain(error)
            if status is None or os.environ.get("RUMMY_TRACEBACK"):
                raise
            fail(_with_notes(message, error), status)

    return guarded


@contextmanager
def _handling(names: Sequence[str], handler: Any) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):  # nohup ignores SIGHUP
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _interrupt(number: int, frame: object) -> NoReturn:
    """A batch scheduler's SIGTERM, or a closed terminal, then tidies up as Ctrl-C does."""
    raise KeyboardInterrupt(number)


def uninterrupted() -> AbstractContextManager[None]:
    """For a last save, which a second Ctrl-C must not cut short."""
    return _handling(("SIGINT", "SIGTERM", "SIGHUP"), signal.SIG_IGN)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    with lasting_imports():
        from rummy_env.errors import InputWarning

    usual, said = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, InputWarning):
            usual(message, category, *where, **more)
        elif str(message) not in said:
            said.add(str(message))
            print(f"Note: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = show
        yield


def _explain(error: Exception) -> tuple[str, int | None]:
    """The message and the exit status, which is None for a fault of our own."""
    from rummy_env import InputError
    from rummy_env.checks import MissingExtraError

    if isinstance(error, InputError | MissingExtraError):
        return str(error), BAD_INPUT
    if isinstance(error, MemoryError):
        return "This needs more memory than the machine has free.", BAD_INPUT
    if isinstance(error, OSError):
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
        return cause or str(error), BAD_INPUT if isinstance(error, _BAD_PATH) else RUN_FAILED
    return str(error), getattr(error, "exit_status", None)


def _with_notes(message: str, error: BaseException) -> str:
    return "\n".join([message, *getattr(error, "__notes__", ())])
