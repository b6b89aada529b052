"""What a job is, and what it is given for each block."""

import io
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from mmap import mmap
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from rummy_agents.runs import Inputs, file_hash, recording_inputs
from rummy_experiments.runner.watch import Watch


class Part(NamedTuple):
    """What one block gives."""

    tables: dict[str, bytes]  # each as a Parquet file
    opened: Inputs  # the files that users' Python code opened


class RunError(RuntimeError):
    """A run stopped for a reason other than bad input. Its finished blocks are kept."""

    exit_status = 1


@dataclass(frozen=True)
class Block:
    """One block of a job."""

    seed: int
    number: int
    rng: np.random.Generator  # seeded from (seed, number)
    watch: Watch  # `watch.call(function, *args)` survives code that hangs or kills its process
    copies: Mapping[Path, Path]  # on a cluster: where each of the user's files lies here
    own_process: bool  # false if the block is played in the caller's process
    cleanup: ExitStack  # closed when the block ends


class Job(Protocol):
    """Work that splits into blocks. Workers unpickle it, so its class must be importable."""

    def play(self, block: Block) -> Mapping[str, pl.DataFrame]:
        """Play one block, and return each of the run's tables, with the same columns each time."""


@dataclass(frozen=True)
class Assignment:
    """All that a process needs to play any block of a run."""

    job: Job
    seed: int
    timeout: float | None
    hashes: Mapping[Path, str]  # of the user's files
    runs_python: bool = False  # whether a user's does
    copies: Mapping[Path, Path] = field(default_factory=dict)

    def play(self, number: int, fatal_calls: Mapping[int, str], beacon: mmap | None) -> Part:
        """A worker process has a beacon, and the caller's own has none."""
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(number,)))
        with Watch(self.timeout, fatal_calls, beacon).armed() as watch, ExitStack() as cleanup:
            # A cluster's paths mean nothing on the machine that keeps the folder.
            records = self.runs_python and not self.copies
            opened = cleanup.enter_context(recording_inputs()) if records else {}
            block = Block(self.seed, number, rng, watch, self.copies, bool(beacon), cleanup)
            frames = self.job.play(block)
        tables = {}
        for name, frame in frames.items():
            file = io.BytesIO()
            frame.write_parquet(file, compression="lz4", statistics=False)
            tables[name] = file.getvalue()
        return Part(tables, opened)

    def check_files(self) -> None:
        """Refuse to load a file that was edited after the run began."""
        for path, expected in self.hashes.items():
            if file_hash(self.copies.get(path, path)) != expected:
                raise RunError(f"{path} changed during the run. Put it back to continue.")
