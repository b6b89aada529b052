"""The loop that hands out blocks, here or to a cluster, and stores their parts."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from itertools import islice
from typing import TYPE_CHECKING, Any

from rummy_env import InputError
from rummy_env.checks import whole_number
from rummy_experiments.runner.entrants import Entrant, warn_if_not_replayed
from rummy_experiments.runner.folder import BlockFolder
from rummy_experiments.runner.job import Assignment, Job
from rummy_experiments.runner.process import LocalPool

if TYPE_CHECKING:
    from rummy_experiments.runner.cluster import Cluster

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
    workers = min(workers, len(numbers))
    objects = [entrant.label for entrant in entrants if entrant.agent is not None]
    if objects and (workers > 1 or cluster is not None):
        raise InputError(
            f"'{objects[0]}' is a Python object, which other processes cannot load. "
            "Put it in a file and enter it by name, as 'my_bot.py:MyBot', or use one worker."
        )
    hashes = {path: digest for entrant in entrants for path, digest in entrant.hashes.items()}
    assignment = Assignment(job, seed, timeout, hashes, any(each.runs_python for each in entrants))
    with ExitStack() as stack:
        if cluster is not None:
            from rummy_experiments.runner.cluster import Cluster

            remote = stack.enter_context(closing(Cluster(assignment, cluster)))
            stored = _play_on(remote, folder, numbers)
        elif workers > 1 or (assignment.runs_python and not objects):
            local = stack.enter_context(closing(LocalPool(assignment, workers)))
            stored = _play_on(local, folder, numbers)
        else:
            stored = _play_here(assignment, folder, numbers)
        played = 0
        for played, number in enumerate(stored, 1):
            if progress is not None:
                progress(played)
            if enough is not None and enough(number):
                break
    folder.finish(numbers[:played])


def _play_here(assignment: Assignment, folder: BlockFolder, numbers: range) -> Iterator[int]:
    """Yield each block's number once it is stored."""
    for number in numbers:
        if not folder.has_part(number):
            folder.store_part(number, assignment.play(number, fatal_calls={}, beacon=None))
        yield number


def _play_on(pool: "LocalPool | Cluster", folder: BlockFolder, numbers: range) -> Iterator[int]:
    """As `_play_here`, but later blocks are played and stored in the meantime."""
    missing = (number for number in numbers if not folder.has_part(number))
    running: dict[int, Future[Any]] = {}
    failures: dict[int, BaseException] = {}
    for number in numbers:
        while True:
            room = 0 if failures else max(0, pool.capacity() - len(running))
            for later in islice(missing, room):
                running[later] = pool.submit(later)
            if number not in running:  # blocks are submitted in order, so it has had its turn
                break
            # With a timeout, so that Ctrl-C is seen on Windows and new workers get blocks.
            wait(running.values(), 1.0, FIRST_COMPLETED)
            for each, future in list(running.items()):
                if (outcome := pool.outcome(each, future)) is None:
                    continue
                del running[each]
                if isinstance(outcome, BaseException):
                    failures[each] = outcome
                else:
                    folder.store_part(each, outcome)
        # A failure beyond the block where the run ends is never reached, as in a serial run.
        if number in failures:
            raise failures[number]
        yield number
