"""Calls into users' code, which may hang or take its process down.

Two nets catch it. An alarm signal interrupts a call that is overdue, which is cheap and keeps
the process. For a call that ignores the alarm or crashes, the process shows which call it is in
on a beacon, a few bytes of shared memory. Its supervisor then plays the block again in a new
process, where that call fails at once. Blocks are deterministic, so calls are known by number.
"""

import math
import mmap
import signal
import struct
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypeVar, cast

from numba.core import event

Result = TypeVar("Result")

BEACON = struct.Struct("qdd")  # the call in progress (0 for none), its deadline and its limit
_COMPILING = "numba:compiler_lock"
_TICK = 0.05


class CallFailedError(Exception):
    """A watched call hung or killed its process."""


class _Overdue(BaseException):
    """Not an `Exception`, so that a bot's own `except Exception` lets it pass."""


def too_slow(limit: float) -> str:
    return f"it gave no answer within {limit:g} s"


class Watch(event.Listener):
    """Times the calls of one block. `timeout` is in seconds, or None for no limit."""

    def __init__(
        self, timeout: float | None, fatal_calls: Mapping[int, str], beacon: mmap.mmap | None
    ) -> None:
        self.timeout, self._fatal_calls = timeout, fatal_calls
        self._beacon = beacon or bytearray(BEACON.size)
        self._calls = self._compilations = 0
        self._limit = self._deadline = math.inf
        self._in_call = False

    def call(
        self, function: Callable[..., Result], *args: Any, moves: int = 1, extra: float = 0.0
    ) -> Result:
        """`function(*args)`, or `CallFailedError`. It gets `moves` timeouts and `extra` seconds."""
        self._calls += 1
        if self._calls in self._fatal_calls:
            raise CallFailedError(self._fatal_calls[self._calls])
        self._limit = moves * (self.timeout or math.inf) + extra
        try:
            try:
                self._in_call = True
                self._set_deadline(time.monotonic() + self._limit)
                result = function(*args)
                late = time.monotonic() > self._deadline
            finally:
                self._in_call = False
        except _Overdue:
            late = True
        finally:
            self._in_call = False
            self._set_deadline(math.inf)
        if late:
            raise CallFailedError(too_slow(self._limit))
        return result

    def _set_deadline(self, deadline: float) -> None:
        self._deadline = deadline
        call = self._calls if self._in_call else 0
        BEACON.pack_into(self._beacon, 0, call, deadline, self._limit)

    # A bot's first use of the solver may compile it, which is not the bot's time.
    def on_start(self, event: Any) -> None:
        self._compilations += 1
        self._set_deadline(math.inf)

    def on_end(self, event: Any) -> None:
        self._compilations -= 1
        if self._in_call and not self._compilations:
            self._set_deadline(time.monotonic() + self._limit)

    @contextmanager
    def armed(self) -> Iterator[Self]:
        """Hear of compilations and, where there are signals, interrupt calls that are overdue."""
        main, finished = threading.main_thread(), threading.Event()

        def ring_when_overdue() -> None:
            while not finished.wait(_TICK):
                if time.monotonic() > self._deadline:
                    signal.pthread_kill(main.ident or 0, signal.SIGALRM)

        def interrupt(number: int, frame: Any) -> None:
            if self._in_call and time.monotonic() > self._deadline:
                raise _Overdue
            if callable(old_handler):
                old_handler(number, frame)

        with cast(Any, event).install_listener(_COMPILING, self), ExitStack() as stack:
            if self.timeout and threading.current_thread() is main and hasattr(signal, "SIGALRM"):
                old_handler = signal.signal(signal.SIGALRM, interrupt)
                stack.callback(signal.signal, signal.SIGALRM, old_handler or signal.SIG_DFL)
                alarm = threading.Thread(target=ring_when_overdue, daemon=True)
                alarm.start()
                stack.callback(alarm.join)
                stack.callback(finished.set)
            yield self
