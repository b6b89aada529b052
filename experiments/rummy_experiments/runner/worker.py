"""The program that a worker process runs: an assignment and block numbers in, parts out.

Both ends of the pipes are our own processes, so messages are pickles.
"""

import mmap
import os
import pickle
import queue
import signal
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rummy_agents.processes.messages import framed, private_pipes, receive
from rummy_env import InputError
from rummy_env.checks import MissingExtraError
from rummy_experiments.runner.job import Assignment, RunError
from rummy_experiments.runner.watch import Watch

_SECONDS_TO_TIDY_UP = 2.0


def serve(beacon_path: str) -> None:
    """Play blocks until the supervisor closes the pipe, or dies."""
    pipe_in, pipe_out = private_pipes()
    with Path(beacon_path).open("r+b") as file:
        beacon = mmap.mmap(file.fileno(), 0)
    with suppress(OSError):  # where a mapped file can go at once, not even a kill leaves it behind
        Path(beacon_path).unlink()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe_in, requests), daemon=True).start()
    with suppress(KeyboardInterrupt, BrokenPipeError):
        assignment = requests.get()
        while True:
            number, fatal_calls = pickle.loads(requests.get())
            pipe_out.write(framed(_answer(assignment, number, fatal_calls, beacon)))
            pipe_out.flush()


def _listen(pipe: BinaryIO, requests: "queue.SimpleQueue[bytes]") -> None:
    while (message := receive(pipe)) is not None:
        requests.put(message)
    # An interrupt lets exit handlers end the bots that this process started.
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)
    time.sleep(_SECONDS_TO_TIDY_UP)
    os._exit(1)


def _answer(pickled: bytes, number: int, fatal_calls: dict[int, str], beacon: mmap.mmap) -> object:
    try:
        assignment: Assignment = pickle.loads(pickled)
        watch = Watch(assignment.timeout, fatal_calls, beacon)
        return assignment.play(number, watch, own_process=True)
    except Exception as error:
        return _portable(error)


def _portable(error: Exception) -> Exception:
    """An error that the supervisor can unpickle without importing a user's module."""
    if isinstance(error, RunError):
        return error
    if isinstance(error, InputError | MissingExtraError):
        return InputError(str(error))
    if isinstance(error, OSError | MemoryError):
        return RunError(str(error) or "A worker ran out of memory.")
    return RuntimeError("A worker failed:\n" + "".join(traceback.format_exception(error)))
