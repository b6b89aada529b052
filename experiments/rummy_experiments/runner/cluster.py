"""Plays blocks on a Dask cluster, with the user's files sent along."""

import dataclasses
import logging
import shutil
import tempfile
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from rummy_env.errors import InputError
from rummy_env.extras import require_extra
from rummy_experiments.runner.job import Assignment, Part, RunError
from rummy_experiments.runner.process import WorkerProcess

# Typed loosely, since Dask is an extra and much of it has no annotations.
distributed: Any = require_extra("distributed", "cluster")
if TYPE_CHECKING:
    WorkerPlugin = object
else:
    WorkerPlugin = distributed.WorkerPlugin

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 120
_IDLE_SECONDS = 60.0  # then a worker process ends, in case its client was killed
_RECOUNT_SECONDS = 5.0
_WATCH_SECONDS = 0.5


class Cluster:
    """The workers of a Dask scheduler. They may join and leave during the run."""

    def __init__(self, assignment: Assignment, address: str) -> None:
        self._address = address
        self._name = f"rummy-{uuid.uuid4().hex}"
        self._threads, self._counted = 1, -_RECOUNT_SECONDS
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at '{address}': {error}") from error
        try:
            self._check_workers()
            self._client.register_plugin(_Shipment(assignment), name=self._name)
        except BaseException:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)
        self._waiting: dict[int, Future[Part]] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._watch_connection, daemon=True).start()

    def _watch_connection(self) -> None:
        """Dask never answers for a result that it was fetching when the scheduler died."""
        while not self._closed.wait(_WATCH_SECONDS):
            if self._client.status != "running":
                for number in list(self._waiting):
                    self._settle(number, self._lost(number, ConnectionError()))

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            raise RunError(f"The scheduler at {self._address} has no workers.") from None
        wanted = version("rummy-env")
        for worker, found in self._client.run(version, "rummy-env", on_error="return").items():
            if found != wanted:
                has = f"version {found}" if isinstance(found, str) else "none"
                raise InputError(f"The worker {worker} needs rummy-env {wanted}, and has {has}.")

    def capacity(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS and self._client.status == "running":
            with suppress(OSError):
                self._threads = max(1, sum(self._client.nthreads().values()))
            self._counted = time.monotonic()
        return 2 * self._threads

    def submit(self, number: int) -> Future[Part]:
        future = self._waiting[number] = Future()

        def relay(remote: Future[Part | Exception]) -> None:
            try:
                outcome = remote.result()
            except (Exception, CancelledError) as error:
                outcome = self._lost(number, error)
            self._settle(number, outcome)

        try:
            self._executor.submit(_play, self._name, number).add_done_callback(relay)
        except Exception as error:  # Dask has no one class for a lost connection
            self._settle(number, self._lost(number, error))
        return future

    def _settle(self, number: int, outcome: Part | Exception) -> None:
        """The first outcome of a block stands."""
        if (future := self._waiting.pop(number, None)) is None:
            return
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)

    def _lost(self, number: int, error: BaseException) -> RunError:
        cause = str(error) or "the connection was closed"
        return RunError(f"The cluster at {self._address} lost block {number}: {cause}")

    def close(self) -> None:
        self._closed.set()
        if self._client.status == "running":
            with suppress(OSError, ValueError):
                self._executor.shutdown(wait=False)
                self._client.unregister_worker_plugin(self._name)
        # Closing a client that has lost its scheduler logs a traceback, and our error says it all.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled


class _Shipment(WorkerPlugin):
    """Lives on each Dask worker for one run, with the user's files and the worker processes.

    Blocks are played in child processes, so that no bot can hang or crash a shared Dask worker,
    and no module of one run is still loaded in the next.
    """

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._version = version("rummy-env")
        self._files = {
            path: (path.read_bytes(), path.stat().st_mode & 0o777) for path in assignment.hashes
        }
        assignment.check_files()
        self._client_folder = Path.cwd()

    def setup(self, worker: Any) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="rummy-", dir=worker.local_directory))
        self._processes: list[WorkerProcess] = []
        self._idle: list[tuple[WorkerProcess, threading.Timer]] = []
        self._lock = threading.Lock()
        # The files keep their places relative to each other and to the working folder.
        copies = {path: self._mirrored(path) for path in self._files}
        for path, (content, mode) in self._files.items():
            copies[path].parent.mkdir(parents=True, exist_ok=True)
            copies[path].write_bytes(content)
            copies[path].chmod(mode | 0o600)
        self._mirrored(self._client_folder).mkdir(parents=True, exist_ok=True)
        self._assignment = dataclasses.replace(self._assignment, copies=copies)

    def teardown(self, worker: Any) -> None:
        def tidy_up() -> None:
            for process in self._processes:
                process.close()
            shutil.rmtree(self._root, ignore_errors=True)

        threading.Thread(target=tidy_up).start()  # not on the worker's event loop

    def play(self, number: int) -> Part:
        if version("rummy-env") != self._version:
            raise InputError(f"A worker that joined needs rummy-env {self._version}.")
        with self._lock:
            if self._idle:
                process, timer = self._idle.pop()
                timer.cancel()
            else:
                process = WorkerProcess(self._assignment, self._mirrored(self._client_folder))
                self._processes.append(process)
        try:
            return process.play(number)
        finally:
            timer = threading.Timer(_IDLE_SECONDS, process.rest)
            timer.daemon = True
            timer.start()
            self._idle.append((process, timer))

    def _mirrored(self, path: PurePath) -> Path:
        return self._root.joinpath(*path.parts[1:])


def _play(name: str, number: int) -> Part | Exception:
    """Errors are returned, so that they can be told from the cluster's own."""
    try:
        shipment: _Shipment = distributed.get_worker().plugins[name]
        return shipment.play(number)
    except Exception as error:
        return error
