"""The workers of one run: processes that we start on this machine, or those of `torchrun`.

Workers that we start talk on the loopback address only. Only the first worker reads and writes the
run's folder, and needs the source of `init` unless that is imitated. If a worker dies, the run ends
with an error that names it.
"""

import itertools
import json
import os
import pickle
import socket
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
import numpy as np
import torch.distributed
from numpy.typing import ArrayLike
from torch import Tensor, nn

from rummy_agents.processes import Child, ending, framed, private_pipes, receive
from rummy_env import InputError
from rummy_env.lowlevel import Array

# The others wait while the leader evaluates, which a recipe can make long. A death is not found
# by this limit: the dead worker's connections close.
PATIENCE = timedelta(hours=12)
_TO_MEET_LOCALLY, _TO_MEET_LAUNCHED = timedelta(seconds=60), timedelta(minutes=30)
_SECONDS_TO_END = 3.0
_meetings = itertools.count()
dist: Any = torch.distributed  # its type stubs lack most of its names
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from rummy_agents.training.workers import serve; serve()"
)


class WorkerError(RuntimeError):
    """A worker of the run has died or failed."""

    exit_status = 1


class ProcessGroup:
    """A torch.distributed process group or, without one, a worker on its own.

    Every worker must make the same calls in the same order, and so all hold the same weights.
    """

    def __init__(self, group: Any = None) -> None:
        self._group = group
        self.rank: int = 0 if group is None else group.rank()
        self.world_size: int = 1 if group is None else group.size()
        self.is_leader = self.rank == 0

    def gather(self, values: ArrayLike) -> Array:
        """Every worker's numbers, by rank."""
        table = np.zeros((self.world_size, *np.shape(values)))
        table[self.rank] = values
        self._exchange("allreduce", [torch.from_numpy(table)])
        return table

    def share(self, value: Any) -> Any:
        """The leader's, by way of JSON."""
        return json.loads(self.share_bytes(json.dumps(value).encode()))

    def share_bytes(self, data: bytes) -> bytes:
        """The leader's."""
        if self.world_size == 1:
            return data
        size = int(self.gather(len(data))[0])
        shared = bytearray(data if self.is_leader else size)
        self._from_leader(torch.from_numpy(np.frombuffer(shared, np.uint8)))
        return bytes(shared)

    def share_weights(self, network: nn.Module) -> None:
        """The leader's. Running statistics, and rounding on unlike machines, would drift apart."""
        for tensor in network.state_dict().values() if self.world_size > 1 else ():
            self._from_leader(tensor)

    def mean(self, tensor: Tensor) -> Tensor:
        """Over the workers, in place."""
        self._exchange("allreduce", [tensor])
        return tensor.div_(self.world_size) if self.world_size > 1 else tensor

    def _from_leader(self, tensor: Tensor) -> None:
        if tensor.numel():
            shared = tensor.contiguous()
            self._exchange("broadcast", shared, 0)
            tensor.copy_(shared)

    def _exchange(self, operation: str, *arguments: Any) -> None:
        try:
            if self.world_size > 1:
                getattr(self._group, operation)(*arguments).wait()
        except RuntimeError as error:
            raise WorkerError(
                "Another worker of this run has ended, or cannot be reached."
            ) from error


def launched_group() -> ProcessGroup:
    """The processes of a launcher such as `torchrun`, which meet through its store."""
    try:
        store, rank, size = next(dist.rendezvous("env://"))
        address = _own_address(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    except (OSError, RuntimeError, ValueError) as error:
        raise WorkerError(f"The workers could not meet: {error!s:.300}") from error
    # The store outlives a restart of the workers, and a script may train more than once.
    meeting = f"rummy/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{next(_meetings)}"
    return _meet(dist.PrefixStore(meeting, store), rank, size, address, _TO_MEET_LAUNCHED)


def _own_address(master: str, port: int) -> str:
    """This machine's address on the route to the master.

    Gloo would take that of the host's name, which on Debian is one that no other machine reaches.
    For the same reason, the master must be given by its IP address.
    """
    family, kind, *_, target = socket.getaddrinfo(master, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(target)  # for UDP, this only looks the route up
        return str(probe.getsockname()[0])


@contextmanager
def local_group(size: int, work: Callable[[ProcessGroup], object]) -> Iterator[ProcessGroup]:
    """This process is the leader, and `size - 1` new ones each run `work`."""
    if size == 1:
        yield ProcessGroup()
        return
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rummy-group-"))
        store, children = Path(folder) / "store", []
        for rank in range(1, size):
            paths = (str(Path(path).absolute()) for path in sys.path)
            child = Child([sys.executable, "-c", _PROGRAM, *paths], receive)
            stack.callback(child.kill)
            child.send(framed((cloudpickle.dumps(work), store, rank, size)))
            children.append(child)
        for rank, child in enumerate(children, 1):  # or we would wait for one that failed to start
            if failure := _failure(rank, child, child.receive(None)):
                raise failure
        try:
            yield meet_locally(store, 0, size)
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
def _meet(store: Any, rank: int, size: int, address: str, timeout: timedelta) -> ProcessGroup:
    """Listens on this address alone, where torch's own way would listen on every address."""
    gloo = dist.ProcessGroupGloo
    options = gloo._Options()
    options._devices, options._timeout = [gloo.create_device(hostname=address)], timeout
    try:
        group = gloo(store, rank, size, options)
    except RuntimeError as error:
        raise WorkerError(f"The workers could not meet: {error!s:.300}") from error
    group.set_timeout(PATIENCE)
    return ProcessGroup(group)


def meet_locally(file: Path, rank: int, size: int) -> ProcessGroup:
    return _meet(dist.FileStore(str(file), size), rank, size, "127.0.0.1", _TO_MEET_LOCALLY)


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
    """The program of a worker that `local_group` started. It says when it is ready, or why not."""
    pipe_in, pipe_out = private_pipes()

    def say(message: Exception | None) -> None:
        pipe_out.write(framed(message))
        pipe_out.flush()

    pickled, store, rank, size = pickle.loads(receive(pipe_in) or b"")
    try:
        work = pickle.loads(pickled)
        say(None)
        work(meet_locally(store, rank, size))
    except WorkerError:
        pass  # the leader has ended, or will name the worker that did
    except InputError as error:
        say(InputError(f"In worker {rank}: {error}"))
    except Exception as error:
        traceback.print_exc()
        say(WorkerError(f"Worker {rank} failed: {type(error).__name__}: {error}"))
