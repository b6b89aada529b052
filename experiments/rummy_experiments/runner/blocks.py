"""The loop that hands out blocks, here or to a cluster, and stores their parts."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Protocol

from rummy_env import InputError
from rummy_env.checks import whole_number
from rummy_experiments.runner.entrants import Entrant, warn_if_not_replayed
from rummy_experiments.runner.folder import BlockFolder
from rummy_experiments.runner.job import Assignment, Job, Part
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


MAX_WORKERS = 1024


def run_blocks(
    job: Job,
    folder: BlockFolder,
    *,
    blocks: int | range,
    seed: int,
    entrants: Sequence[Entrant] = (),
    workers: int = 1,
    cluster: str | None = None,
    timeout: float | None = None,
    enough: Callable[[int], bool] | None = None,
    progress: Callable[[int], None] | None = None,
) -> None:
    """Play the blocks that the folder lacks, then join each table's parts into one file.

    `entrants` are the agents that the job loads; their files go to the cluster's workers.
    `timeout` bounds each `block.watch.call`. `enough(number)` is asked about each stored block
    in order, and ends the run after that block by returning True. `progress` is told how many
    blocks are stored. Of several failing blocks, the first one's error is raised.
    """
    whole_number("workers", workers, 1, MAX_WORKERS)
    if cluster is not None and workers > 1:
        raise InputError("Give either workers or a cluster, not both.")
    if folder.complete:
        warn_if_not_replayed(entrants, folder.path)
        return
    numbers = range(blocks) if isinstance(blocks, int) else blocks
    hashes = {path: digest for entrant in entrants for path, digest in entrant.hashes.items()}
    assignment = Assignment(job, seed, timeout, hashes, any(each.runs_python for each in entrants))
    pool = _pool(assignment, entrants, min(workers, len(numbers)), cluster)
    with closing(pool):
        played = 0
        for number in _stored_in_order(pool, folder, numbers):
            played += 1
            if progress is not None:
                progress(played)
            if enough is not None and enough(number):
                break
    folder.finish(numbers[:played])


def _pool(
    assignment: Assignment, entrants: Sequence[Entrant], workers: int, cluster: str | None
) -> Pool:
    objects = [entrant.label for entrant in entrants if entrant.agent is not None]
    if objects and (workers > 1 or cluster is not None):
        raise InputError(
            f"'{objects[0]}' is a Python object, which other processes cannot load. "
            "Put it in a file and enter it by name, as 'my_bot.py:MyBot', or use one worker."
        )
    if cluster is not None:
        from rummy_experiments.runner.cluster import Cluster

        return Cluster(assignment, cluster)
    if workers > 1 or (not objects and assignment.runs_python):
        return LocalProcesses(assignment, workers)
    return ThisProcess(assignment)


def _stored_in_order(pool: Pool, folder: BlockFolder, numbers: range) -> Iterable[int]:
    """Yield each block's number once it is stored. Later blocks are played in the meantime."""
    upcoming = iter(numbers)
    running: dict[Future[Part], int] = {}
    failures: dict[int, BaseException] = {}
    latest = numbers.start - 1  # every block up to here is stored, running or failed

    for number in numbers:
        while number > latest or number in running.values():
            wanted = number > latest or (not failures and len(running) < pool.capacity())
            if wanted and latest < numbers[-1]:
                latest = next(upcoming)
                if not folder.has_part(latest):
                    running[pool.submit(latest)] = latest
                continue
            # With a timeout, so that Ctrl-C is seen on Windows and new workers get blocks.
            for future in wait(running, 1.0, FIRST_COMPLETED).done:
                finished = running.pop(future)
                if (error := future.exception()) is not None:
                    failures[finished] = error
                else:
                    folder.store_part(finished, future.result())
        # A failure beyond the block where the run ends is never reached, as in a serial run.
        if number in failures:
            raise failures[number]
        yield number
