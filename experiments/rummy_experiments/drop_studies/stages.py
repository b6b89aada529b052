"""Plays a study's stages on the runner, and keeps the models fitted between them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from rummy_agents.drop import read_model, write_model
from rummy_agents.evaluation import OBJECTIVES
from rummy_env.files import atomic_path
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.model import fit_model, model_drops
from rummy_experiments.drop_studies.plan import FORMAT, Plan, Scenario
from rummy_experiments.drop_studies.play import TABLES, StandingsJob, StudyJob
from rummy_experiments.runner import BlockFolder, run_blocks

Progress = Callable[[str, int, int], None]  # the stage, its blocks played, and all its blocks
WORK = ".stages"  # a folder that lasts until the study is complete
_MOVE_TIMEOUT = 30.0


@dataclass
class Stages:
    plan: Plan
    home: BlockFolder
    workers: int
    cluster: str | None
    progress: Progress
    kept: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.home.path

    @property
    def _number(self) -> int:
        """It decides a stage's deal ids. 1 is left out, as stored studies expect."""
        if self.kept and self.plan.rules.first_drop is not None:
            return len(self.kept) + 1
        return len(self.kept)

    def play(self, name: str, scenarios: Sequence[Scenario], model: Array | None = None) -> Forks:
        """Play or resume the next stage. Call `keep` before the one after it."""
        entrants = self.plan.entrants
        if any(each.opponents >= len(entrants) for each in scenarios):
            entrants += self.plan.against
        job = StudyJob(entrants, self._number, tuple(scenarios), model)
        return Forks(*self._run(name, job))

    def play_standings(self, scenarios: Sequence[Scenario]) -> pl.DataFrame:
        """Play or resume the last stage."""
        job = StandingsJob(self.plan.entrants, self._number, tuple(scenarios))
        return self._run("standings", job)[0]

    def _run(self, name: str, job: StudyJob) -> list[pl.DataFrame]:
        model, weights = job.model, None
        if model is not None:
            weights = {array: model[array][0].tolist() for array in model.dtype.names or ()}
        digest = hashlib.sha256(repr(weights).encode()).hexdigest()
        identity = self.plan.identity() | {"stage": name, "model": digest}
        blocks = len(job.blocks)

        def stored(done: int) -> None:
            self.home.claim({str(folder.path / name): each for name, each in folder.inputs.items()})
            self.progress(name, done, blocks)

        with BlockFolder(self.folder / WORK / name, FORMAT, identity, job.tables) as folder:
            self.progress(name, 0, blocks)
            run_blocks(
                job,
                folder,
                blocks=blocks,
                seed=self.plan.seed,
                entrants=job.entrants,
                workers=self.workers,
                cluster=self.cluster,
                timeout=_MOVE_TIMEOUT,
                progress=stored,
            )
            return [pl.read_parquet(folder.table(table), glob=False) for table in job.tables]

    def fit(self, file: str, forks: Forks, start: Array | None = None) -> Array:
        """A model as its file holds it. A resumed study goes on with the one that it had."""
        path = self.folder / file
        if not path.is_file():
            write_model(path, fit_model(forks, self.plan.seed, start))
        return read_model(path)

    def keep(self, name: str, forks: Forks, model: Array) -> None:
        """Add a stage to the data set, with what playing on brought under each objective."""
        drops = model_drops(model, forks)
        columns = {"drops_fitted": drops, "reached": forks.reached(drops)}
        columns |= {f"play_{each}": forks.playing_on(drops, each) for each in OBJECTIVES}
        deals = forks.deals.select(pl.lit(name).alias("stage"), pl.all())
        labels = deals.select("stage", "scenario", "players")[forks.deal_of]
        decisions = labels.hstack(forks.decisions.drop("features")).with_columns(**columns)
        for table, frame in zip(TABLES, (deals, decisions), strict=True):
            frame.write_parquet(self._kept(name, table), compression="lz4")
        self.kept.append(name)

    def write_data_set(self) -> None:
        for table in TABLES:
            parts = [pl.scan_parquet(self._kept(name, table), glob=False) for name in self.kept]
            with atomic_path(self.folder / f"{table}.parquet") as temporary:
                pl.concat(parts, how="diagonal").sink_parquet(temporary)

    def _kept(self, name: str, table: str) -> Path:
        return (self.folder / WORK / f"{name}.{table}.parquet").absolute()
