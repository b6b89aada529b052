"""Where blocks are played on this machine. Every pool hands out `concurrent.futures` futures."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from rummy_experiments.runner.job import Assignment, Part
from rummy_experiments.runner.process import WorkerProcesses
from rummy_experiments.runner.watch import Watch


class Pool(Protocol):
    def capacity(self) -> int:
        """How many blocks to have submitted at once."""

    def submit(self, number: int) -> Future[Part]:
        """Start a block."""

    def close(self) -> None:
        """Abandon the blocks in progress, and free everything."""


class ThisProcess:
    """Plays each block as it is submitted."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment

    def capacity(self) -> int:
        return 1

    def submit(self, number: int) -> Future[Part]:
        future: Future[Part] = Future()
        watch = Watch(self._assignment.timeout)
        future.set_result(self._assignment.play(number, watch, own_process=False))
        return future

    def close(self) -> None:
        pass


class LocalProcesses:
    """A worker process for each of a few threads."""

    def __init__(self, assignment: Assignment, workers: int) -> None:
        self._workers, self._threads = workers, ThreadPoolExecutor(workers)
        self._processes = WorkerProcesses(assignment)

    def capacity(self) -> int:
        return 2 * self._workers

    def submit(self, number: int) -> Future[Part]:
        return self._threads.submit(self._processes.play, number)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._processes.close()
        self._threads.shutdown()
