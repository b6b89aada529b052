"""Forms the team: from processes that we start on this machine, or from those of `torchrun`.

Workers that we start talk on the loopback address only. Only the first worker reads and writes the
run's folder, and needs the source of `init` unless that is imitated. If a worker dies, the run ends
with an error that names it.
"""

import os
import pickle
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import cloudpickle
import torch
import torch.distributed as dist

from rummy_agents.processes import messages
from rummy_agents.processes.supervisor import Child, ending
from rummy_agents.training.distributed.team import Team, WorkerError
from rummy_env import InputError

# The others wait while the leader evaluates, which a recipe can make long. A death is not found
# by this limit: the dead worker's connections close.
PATIENCE = timedelta(hours=12)
_TO_MEET = timedelta(seconds=60)
_SECONDS_TO_END = 3.0
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from rummy_agents.training.distributed.launch import serve; serve()"
)


@contextmanager
def launched_team(device: torch.device) -> Iterator[Team]:
    with ExitStack() as stack:
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        try:
            if not dist.is_initialized():
                dist.init_process_group(backend)
                stack.callback(dist.destroy_process_group)
            with _new_threads_wait_their_turn():
                group = dist.new_group(timeout=PATIENCE, backend=backend)
        except (RuntimeError, ValueError) as error:
            raise WorkerError(f"The workers could not meet: {error!s:.300}") from error
        yield Team(group)


@contextmanager
def local_team(size: int, work: Callable[[Team], object]) -> Iterator[Team]:
    """This process leads, and `size - 1` new ones each run `work`."""
    if size == 1:
        yield Team()
        return
    with ExitStack() as stack:
        store = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rummy-team-"))) / "store"
        )
        children = []
        for rank in range(1, size):
            paths = (str(Path(path).absolute()) for path in sys.path)
            child = Child([sys.executable, "-c", _PROGRAM, *paths], messages.receive)
            stack.callback(child.kill)
            child.send(messages.framed((cloudpickle.dumps(work), store, rank, size)))
            children.append(child)
        for rank, child in enumerate(children, 1):  # or we would wait for one that failed to start
            if failure := _failure(rank, child, child.receive(None)):
                raise failure
        try:
            yield _meet(store, 0, size)
        except WorkerError as error:
            raise _first_failure(children) or error from None
        for child in children:
            child.end(_SECONDS_TO_END)


@contextmanager
def _new_threads_wait_their_turn() -> Iterator[None]:
    """Gloo's network thread can displace the thread that holds its lock, and then spin on it.

    A batch thread displaces nobody. With every core busy, an exchange then takes 1 ms and not 4.
    """
    with ExitStack() as stack:
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


@_new_threads_wait_their_turn()
def _meet(store: Path, rank: int, size: int) -> Team:
    """Through a file, and on the loopback address: torch's own way listens on every address."""
    gloo: Any = dist.ProcessGroupGloo
    options = gloo._Options()
    options._devices, options._timeout = [gloo.create_device(hostname="127.0.0.1")], _TO_MEET
    try:
        group = gloo(dist.FileStore(str(store), size), rank, size, options)  # type: ignore[attr-defined]
    except RuntimeError as error:
        raise WorkerError(f"The workers could not meet: {error!s:.300}") from error
    group.set_timeout(PATIENCE)
    return Team(group)


def _first_failure(children: list[Child]) -> Exception | None:
    """The cause, and not another worker's word that it lost touch."""
    deadline = time.monotonic() + _SECONDS_TO_END
    while time.monotonic() < deadline:
        for rank, child in enumerate(children, 1):
            if failure := _failure(rank, child, child.receive(0.02)):
                return failure
    return None


def _failure(rank: int, child: Child, message: bytes | None) -> Exception | None:
    if message == b"":
        status = child.status(_SECONDS_TO_END)
        return WorkerError(f"Worker {rank} died ({ending(status)}).") if status else None
    failure: Exception | None = pickle.loads(message) if message else None
    return failure


def serve() -> None:
    """The program of a worker that `local_team` started. It says when it is ready, or why not."""
    pipe_in, pipe_out = messages.private_pipes()

    def say(message: Exception | None) -> None:
        pipe_out.write(messages.framed(message))
        pipe_out.flush()

    pickled, store, rank, size = pickle.loads(messages.receive(pipe_in) or b"")
    try:
        work = pickle.loads(pickled)
        say(None)
        work(_meet(store, rank, size))
    except WorkerError:
        pass  # the leader has ended, or will name the worker that did
    except InputError as error:
        say(InputError(f"In worker {rank}: {error}"))
    except Exception as error:
        traceback.print_exc()
        say(WorkerError(f"Worker {rank} failed: {type(error).__name__}: {error}"))
