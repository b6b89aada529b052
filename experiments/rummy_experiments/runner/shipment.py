"""A run's assignment and the user's files, on their way to a Dask worker and once there.

The files are hashed, and removed from the worker when the run ends or is killed.
"""

import dataclasses
import io
import pickle
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any

from rummy_env import InputError
from rummy_env.checks import require_extra
from rummy_experiments.runner.job import Assignment, Part
from rummy_experiments.runner.process import WorkerProcesses

_SECONDS_BETWEEN_CHECKS = 1.0

_sites: dict[str, "Site"] = {}  # on a Dask worker, by the name of their run
_sites_lock = threading.Lock()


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


class Site:
    """One run on one Dask worker, with the user's files and the worker processes.

    Blocks are played in child processes, so that no bot can hang or crash a shared Dask worker,
    and no module of one run is still loaded in the next.
    """

    def __init__(self, shipment: bytes, folder: str | Path) -> None:
        wanted, assignment, files, working_folder = pickle.loads(shipment)
        if version("rummy-env") != wanted:
            raise InputError(f"A worker that joined needs rummy-env {wanted}.")
        self._root = Path(tempfile.mkdtemp(prefix="rummy-", dir=folder))
        # The files keep their places relative to each other and to the working folder.
        copies = {}
        for path, (place, content, mode) in files.items():
            copy = copies[path] = self._root.joinpath(*place)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            copy.chmod(mode | 0o600)
        folder = self._root.joinpath(*working_folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.processes = WorkerProcesses(dataclasses.replace(assignment, copies=copies), folder)

    def close(self) -> None:
        self.processes.close()
        shutil.rmtree(self._root, ignore_errors=True)


def play_shipped(shipment: bytes, name: str, number: int) -> Part | Exception:
    """The Dask task. Errors are returned, so that they can be told from the cluster's own."""
    distributed: Any = require_extra("distributed", "cluster")
    worker = distributed.get_worker()

    def is_wanted() -> bool:
        return bool(distributed.sync(worker.loop, worker.scheduler.who_has, keys=[name])[name])

    try:
        with _sites_lock:
            if name not in _sites:
                _sites[name] = Site(shipment, worker.local_directory)
                threading.Thread(target=_clear_away, args=(name, is_wanted), daemon=True).start()
            site = _sites[name]
        return site.processes.play(number)
    except Exception as error:
        return error


def _clear_away(name: str, is_wanted: Callable[[], bool]) -> None:
    """The scheduler forgets a shipment once its client has finished, or has been killed."""
    with suppress(Exception):  # the scheduler itself is gone
        while is_wanted():
            time.sleep(_SECONDS_BETWEEN_CHECKS)
    with _sites_lock:
        site = _sites.pop(name)
    site.close()
