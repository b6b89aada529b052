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
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any

from rummy_env import InputError
from rummy_env.checks import require_extra
from rummy_experiments.runner.job import Assignment, Part
from rummy_experiments.runner.process import WorkerProcesses

_SECONDS_BETWEEN_CHECKS = 1.0

_sites: dict[str, WorkerProcesses] = {}  # on a Dask worker, by the name of their run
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


def play_shipped(shipment: bytes, name: str, number: int) -> Part | Exception:
    """The Dask task. Errors are returned, so that they can be told from the cluster's own.

    Blocks are played in child processes, so that no bot can hang or crash a shared Dask worker,
    and no module of one run is still loaded in the next.
    """
    try:
        with _sites_lock:
            if name not in _sites:
                _sites[name] = _unpack(shipment, name)
            processes = _sites[name]
        return processes.play(number)
    except Exception as error:
        return error


def _unpack(shipment: bytes, name: str) -> WorkerProcesses:
    """The files keep their places relative to each other and to the working folder."""
    wanted, assignment, files, working_folder = pickle.loads(shipment)
    if version("rummy-env") != wanted:
        raise InputError(f"A worker that joined needs rummy-env {wanted}.")
    worker = require_extra("distributed", "cluster").get_worker()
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
    return WorkerProcesses(dataclasses.replace(assignment, copies=copies), folder)


def _clear_away(worker: Any, name: str, root: Path) -> None:
    """The scheduler forgets a shipment once its client has finished, or has been killed."""
    sync = require_extra("distributed", "cluster").sync
    with suppress(Exception):  # the scheduler itself is gone
        while sync(worker.loop, worker.scheduler.who_has, keys=[name])[name]:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
    with _sites_lock:
        processes = _sites.pop(name)
    processes.close()
    shutil.rmtree(root, ignore_errors=True)
