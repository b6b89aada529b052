"""Child processes and threads that never outlive their run: `cmd:` bots, and workers."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from threading import TIMEOUT_MAX, Event, Thread, local
from typing import IO, Any, BinaryIO, TypeVar

# Reading ends when our end of its pipe closes, which even `kill -9` does. The pause lets the child,
# whose own input has closed too, end by itself. A child may make its own group, as `timeout` does.
_REAPER = 'read -r child; read -r _; sleep 1; kill -s KILL -- "-$child"; kill -s KILL 0'
_MOST_UNREAD = 2  # messages: enough to show that a child wrote more than it was asked for
_Process = subprocess.Popen[bytes]
_Queue = queue.SimpleQueue[Any]  # of messages


class Child:
    """A process that answers messages on its standard input and output.

    It is outside our process group, so Ctrl-C comes to us alone and the children of a wrapper
    script end with it. Threads work its pipes, since writing can block as well as reading. `read`
    takes one message from a pipe, or nothing at its end; `options` are for `Popen`.
    """

    def __init__(
        self, words: Sequence[str], read: Callable[[IO[bytes]], bytes | None], **options: Any
    ) -> None:
        reaper = None
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        else:
            reaper = _start_reaper()  # first, since we may be killed as the child starts
            if _terminal_stops_background_writers():
                options["start_new_session"] = True
            else:
                options["process_group"] = reaper.pid
        try:
            self._process = process = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
            )
        except BaseException:
            _kill_group(reaper)
            raise
        if reaper is not None and reaper.stdin is not None:
            os.write(reaper.stdin.fileno(), b"%d\n" % process.pid)
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.kill = weakref.finalize(self, _kill, os.getpid(), process, reaper, self._outbox)
        Thread(target=_write, args=(process.stdin, self._outbox), daemon=True).start()
        Thread(target=_read, args=(process.stdout, read, self._inbox), daemon=True).start()

    def send(self, message: bytes) -> None:
        self._outbox.put(message)

    def receive(self, seconds: float | None) -> bytes | None:
        """The next message, an empty one if no more will come, or None if the time runs out."""
        try:
            return self._inbox.get(timeout=seconds and min(seconds, TIMEOUT_MAX))
        except queue.Empty:
            return None

    def status(self, seconds: float = 0) -> int | None:
        """The exit status, negative for a signal, or None if it still runs after so long."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def close_input(self) -> None:
        self._outbox.put(None)

    def end(self, seconds: float) -> None:
        """Close its input, and kill whatever is left of it after so long."""
        self.close_input()
        try:
            self.status(seconds)
        finally:
            self.kill()


def ending(status: int) -> str:
    """An exit status in words."""
    return f"exit status {status}" if status >= 0 else f"signal {-status}"


def _terminal_stops_background_writers() -> bool:
    """Under `stty tostop`, a child in our session would freeze as soon as it logged to stderr."""
    import termios  # which Windows lacks

    return os.isatty(2) and bool(termios.tcgetattr(2)[3] & termios.TOSTOP)


def _start_reaper() -> _Process:
    return subprocess.Popen(
        ["/bin/sh", "-c", _REAPER, "rummy-reaper"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )


def _kill_group(reaper: _Process | None) -> None:
    if reaper is not None:
        with reaper, suppress(OSError):
            os.killpg(reaper.pid, signal.SIGKILL)


def _write(pipe: IO[bytes], outbox: _Queue) -> None:
    with suppress(OSError), pipe:
        while (message := outbox.get()) is not None:
            pipe.write(message)
            pipe.flush()


def _read(pipe: IO[bytes], read: Callable[[IO[bytes]], bytes | None], inbox: _Queue) -> None:
    with suppress(OSError), pipe:
        while inbox.qsize() < _MOST_UNREAD and (message := read(pipe)):
            inbox.put(message)
    inbox.put(b"")


def _kill(parent: int, process: _Process, reaper: _Process | None, outbox: _Queue) -> None:
    if os.getpid() != parent:  # a fork has the object, but not the child
        return
    outbox.put(None)
    _kill_group(reaper)
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()


def private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """In the child: its input and output, moved to where `print` and `input` cannot reach them."""
    pipes = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return pipes


def framed(message: object) -> bytes:
    """One message, after its length. Only our own programs are sent pickles, or may send them."""
    data = pickle.dumps(message)
    return len(data).to_bytes(8) + data


def receive(pipe: Any) -> bytes | None:
    """Read one message, or None once the other end is gone."""
    length = _read_exactly(pipe, 8)
    return None if length is None else _read_exactly(pipe, int.from_bytes(length))


def _read_exactly(pipe: BinaryIO, size: int) -> bytes | None:
    data = bytearray()
    while len(data) < size:
        chunk = pipe.read(size - len(data))
        if not chunk:
            return None
        data += chunk
    return bytes(data)


Result = TypeVar("Result")

_own = local()


class _Stopped(BaseException):
    """Not an `Exception`, so that it is not taken for an agent's failure."""


def map_on_threads(job: Callable[[int], Result], numbers: Sequence[int]) -> list[Result]:
    """A thread for each number. Long jobs must call `stop_if_asked` now and then."""
    stop = Event()
    with ThreadPoolExecutor(len(numbers), initializer=lambda: setattr(_own, "stop", stop)) as pool:
        try:
            futures = [pool.submit(job, number) for number in numbers]
            for future in futures:
                # Once Polars is imported, Ctrl-C no longer ends a wait that has no timeout.
                while not wait([future], timeout=0.2).done:
                    pass
                future.result()
            return [future.result() for future in futures]
        finally:
            stop.set()


def stop_if_asked() -> None:
    """End this thread's job if nobody waits for it any more. Only the main thread gets signals."""
    if hasattr(_own, "stop") and _own.stop.is_set():
        raise _Stopped


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
