"""Worker processes, each replaced whenever it hangs or dies, and the program that they run.

Both ends of the pipes are our own processes, so messages are pickles.
"""

import mmap
import os
import pickle
import queue
import signal
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rummy_agents.processes import Child, ending, framed, private_pipes, receive
from rummy_env import InputError
from rummy_env.checks import MissingExtraError
from rummy_experiments.runner.job import Assignment, Part, RunError
from rummy_experiments.runner.watch import BEACON, too_slow

# A fresh interpreter, not `multiprocessing`: it needs no `__main__` guard in the caller's script,
# and Dask's daemonic workers may start one.
_PROGRAM = """import sys; sys.path[:] = sys.argv[2:]
from rummy_experiments import lasting_imports
with lasting_imports(): from rummy_experiments.runner.process import serve
serve(sys.argv[1])"""
_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "PYTHONHASHSEED": "0",  # so that a bot which loops over a set plays alike in every process
}
_GRACE = 1.0  # seconds past a deadline, in which the process may still interrupt the call itself
_POLL = 0.1
_SECONDS_TO_TIDY_UP = 2.0
_MAX_SETBACKS = 3  # for one block: deaths that no call explains
_MAX_ERRATIC = 20  # for one block: crashes in calls that an earlier attempt got through
# What an administrator or the out-of-memory killer sends, so not the fault of the call it hit.
_KILLED_FROM_OUTSIDE = {-9, -15, -2, -1}


class _Death(NamedTuple):
    call: int  # 0 outside watched calls
    reason: str
    from_outside: bool = False


class LocalPool:
    """A process for each thread that plays, started when needed. `Cluster` has the same methods.

    `submit` uses the pool's own threads, and a Dask worker calls `play` on its own.
    """

    def __init__(self, assignment: Assignment, workers: int, folder: Path | None = None) -> None:
        self._assignment, self._folder = assignment, folder
        self._workers, self._threads = workers, ThreadPoolExecutor(workers)
        self._alive: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._closed = False
        self._lock = threading.Lock()

    def capacity(self) -> int:
        """How many blocks to have submitted at once."""
        return 2 * self._workers

    def submit(self, number: int) -> Future[Part]:
        return self._threads.submit(self.play, number)

    def outcome(self, number: int, future: Future[Part]) -> Part | BaseException | None:
        """What a submitted block gave, or None while it is in progress."""
        return (future.exception() or future.result()) if future.done() else None

    def play(self, number: int) -> Part:
        """The block's part, after as many restarts as it takes."""
        fatal_calls: dict[int, str] = {}
        setbacks: list[int] = []
        erratic = 0
        while True:
            worker = self._free_worker()
            outcome = worker.ask(number, fatal_calls)
            if not isinstance(outcome, _Death):
                self._idle.append(worker)
                if isinstance(outcome, Exception):
                    raise outcome
                return outcome
            worker.end()
            with self._lock:
                self._alive.discard(worker)
            if outcome.call and (not outcome.from_outside or outcome.call in setbacks):
                erratic += outcome.call < max(fatal_calls, default=0)
                fatal_calls[outcome.call] = outcome.reason
                setbacks.clear()
            else:
                setbacks.append(outcome.call)
            if len(setbacks) > _MAX_SETBACKS or erratic > _MAX_ERRATIC:
                raise RunError(f"Workers keep dying in block {number}. The last: {outcome.reason}.")

    def _free_worker(self) -> "_Worker":
        with suppress(IndexError):
            return self._idle.pop()
        self._assignment.check_files()
        with self._lock:
            if self._closed:
                raise RunError("The run was stopped.")
            self._alive.add(worker := _Worker(self._assignment, self._folder))
        return worker

    def close(self) -> None:
        """Abandon the blocks in progress. The processes end together, as each may take seconds."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed, alive = True, list(self._alive)
        with ThreadPoolExecutor(len(alive) or 1) as closers:
            closers.map(_Worker.end, alive)
        self._threads.shutdown()


class _Worker:
    def __init__(self, assignment: Assignment, folder: Path | None) -> None:
        handle, name = tempfile.mkstemp(prefix="rummy-beacon-")
        self._beacon_path = Path(name)
        os.write(handle, bytes(BEACON.size))
        self._beacon = mmap.mmap(handle, BEACON.size)
        os.close(handle)
        words = [sys.executable, "-c", _PROGRAM, name, *(str(Path(p).absolute()) for p in sys.path)]
        self._process = Child(words, receive, cwd=folder, env=os.environ | _ENVIRONMENT)
        self._process.send(framed(assignment))

    def ask(self, number: int, fatal_calls: dict[int, str]) -> Part | Exception | _Death:
        self._process.send(framed((number, fatal_calls)))
        overdue = None
        while not (answer := self._process.receive(_POLL)):
            # The pipe stays open after a death if a process that the bot forked holds it.
            status = self._process.status(0 if answer is None else _GRACE)
            call, deadline, limit = shown = BEACON.unpack(self._beacon)
            if status is not None:
                reason = f"its process died ({ending(status)})"
                return _Death(call, reason, status in _KILLED_FROM_OUTSIDE)
            if call and time.monotonic() > deadline + _GRACE:
                # Seen twice, so it is neither a torn read nor a job that was just resumed.
                if shown == overdue:
                    self._process.kill()
                    return _Death(call, too_slow(limit))
                overdue = shown
        outcome: Part | Exception = pickle.loads(answer)
        return outcome

    def end(self) -> None:
        self._process.end(3)
        with suppress(OSError):
            self._beacon_path.unlink()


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
    """The part, or an error that the supervisor can unpickle without importing a user's module."""
    try:
        assignment: Assignment = pickle.loads(pickled)
        return assignment.play(number, fatal_calls, beacon)
    except RunError as error:
        return error
    except (InputError, MissingExtraError) as error:
        return InputError(str(error))
    except (OSError, MemoryError) as error:
        return RunError(str(error) or "A worker ran out of memory.")
    except Exception:
        return RuntimeError(f"A worker failed:\n{traceback.format_exc()}")
