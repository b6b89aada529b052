"""Plays blocks on a Dask cluster, with the run's assignment and the user's files sent along.

The files are hashed, and removed from the worker when the run ends or is killed.
"""

import dataclasses
import io
import logging
import pickle
import re
import shutil
import tempfile
import threading
import time
import uuid
import warnings
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any

from rummy_env import InputError
from rummy_env.checks import require_extra
from rummy_experiments.runner.job import Assignment, Part, RunError
from rummy_experiments.runner.process import LocalPool

# Typed loosely, since Dask is an extra and much of it has no annotations.
distributed: Any = require_extra("distributed", "cluster")

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 120
_RECOUNT_SECONDS = 5.0
_SECONDS_BETWEEN_CHECKS = 1.0

_sites: dict[str, LocalPool] = {}  # on a Dask worker, by the name of their run
_sites_lock = threading.Lock()


class Cluster:
    """The workers of a Dask scheduler. They may join and leave during the run."""

    def __init__(self, assignment: Assignment, address: str) -> None:
        self._address = address
        self._name = f"rummy-{uuid.uuid4().hex}"
        self._threads, self._counted = 1, -_RECOUNT_SECONDS
        try:
            distributed.comm.get_address_host_port(address)  # Dask would retry a bad port
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at '{address}': {error}") from error
        try:
            self._check_workers()
            # As a task's result, and not a plugin: Dask forgets it when we go, however we go.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._shipment = self._client.submit(bytes, pack(assignment), key=self._name)
        except BaseException:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)
        self._muted = ExitStack()
        self._mute("distributed.batched")
        self._mute("tornado.application")  # when a result was on its way

    def _mute(self, logger: str) -> None:
        """Dask logs tracebacks when it loses its scheduler, and our error says it all."""
        log = logging.getLogger(logger)
        self._muted.callback(setattr, log, "disabled", log.disabled)
        log.disabled = True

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

    def submit(self, number: int) -> Any:
        try:
            return self._executor.submit(play_shipped, self._shipment, self._name, number)
        except Exception as error:  # Dask has no one class for a lost connection
            raise self._lost(number, error) from error

    def outcome(self, number: int, future: Future[Part | Exception]) -> Part | Exception | None:
        if future.done():
            try:
                return future.result()
            except (Exception, CancelledError) as error:
                return self._lost(number, error)
        # Dask never answers for a result that it was fetching when the scheduler died.
        return None if self._client.status == "running" else self._lost(number, ConnectionError())

    def _lost(self, number: int, error: BaseException) -> RunError:
        cause = str(error) or "the connection was closed"
        return RunError(f"The cluster at {self._address} lost block {number}: {cause}")

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError):
                self._executor.shutdown(wait=False)
                self._shipment.cancel()
        with self._muted:
            self._mute("distributed.client")
            self._client.close()


class _Portable(pickle.Pickler):
    """Paths travel as text, since a `WindowsPath` cannot be made on Linux, nor the reverse."""

    def reducer_override(self, value: Any) -> Any:
        return (Path, (str(value),)) if isinstance(value, PurePath) else NotImplemented


def pack(assignment: Assignment) -> bytes:
    files = {
        path: (_place(path), path.read_bytes(), path.stat().st_mode & 0o777)
        for path in assignment.hashes
    }
    assignment.check_files()
    packed = io.BytesIO()
    _Portable(packed).dump((version("rummy-env"), assignment, files, _place(Path.cwd())))
    return packed.getvalue()


def _place(path: PurePath) -> tuple[str, ...]:
    """Where an absolute path lies under a worker's folder."""
    return re.sub(r"\W", "", path.drive), *path.parts[1:]


def play_shipped(shipment: bytes, name: str, number: int) -> Part | Exception:
    """The Dask task. Errors are returned, so that they can be told from the cluster's own.

    Blocks are played in child processes, so that no bot can hang or crash a shared Dask worker,
    and no module of one run is still loaded in the next.
    """
    try:
        with _sites_lock:
            if name not in _sites:
                _sites[name] = _unpack(shipment, name)
            pool = _sites[name]
        return pool.play(number)
    except Exception as error:
        return error


def _unpack(shipment: bytes, name: str) -> LocalPool:
    """The files keep their places relative to each other and to the working folder."""
    wanted, assignment, files, working_folder = pickle.loads(shipment)
    if version("rummy-env") != wanted:
        raise InputError(f"A worker that joined needs rummy-env {wanted}.")
    worker = distributed.get_worker()
    root = Path(tempfile.mkdtemp(prefix="rummy-", dir=worker.local_directory))
    copies = {}
    for path, (place, content, mode) in files.items():
        copy = copies[path] = root.joinpath(*place)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
        copy.chmod(mode | 0o600)
    folder = root.joinpath(*working_folder)
    folder.mkdir(parents=True, exist_ok=True)
    threading.Thread(target=_clear_away, args=(worker, name, root), daemon=True).start()
    return LocalPool(dataclasses.replace(assignment, copies=copies), 1, folder)


def _clear_away(worker: Any, name: str, root: Path) -> None:
    """The scheduler forgets a shipment once its client has finished, or has been killed."""
    with suppress(Exception):  # the scheduler itself is gone
        while distributed.sync(worker.loop, worker.scheduler.who_has, keys=[name])[name]:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
    with _sites_lock:
        pool = _sites.pop(name)
    pool.close()
    shutil.rmtree(root, ignore_errors=True)
