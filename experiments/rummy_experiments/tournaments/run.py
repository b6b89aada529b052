"""Plays a plan from start to finish, and writes its folder."""

import dataclasses
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import polars as pl

from rummy_env.checks import whole_number
from rummy_env.files import write_atomic
from rummy_experiments.runner import RunFolder, run_blocks
from rummy_experiments.runner.entrants import as_begun
from rummy_experiments.runner.folder import FAILURE
from rummy_experiments.tournaments import exports
from rummy_experiments.tournaments.config import Venue
from rummy_experiments.tournaments.plan import FEWEST_DEALS_FOR_PRECISION, FORMAT, TABLES, Plan
from rummy_experiments.tournaments.play import AgentFailedError, TournamentJob
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Summary, summarize
from rummy_experiments.tournaments.tally import Tally

REPORT = "report.html"

Progress = Callable[[int, int], None]  # shuffles played, and about how many there will be


@contextmanager
def played(
    plan: Plan, venue: Venue, block: int | None = None, progress: Progress | None = None
) -> Iterator[tuple[StoredRun, Summary]]:
    """Play or resume a tournament. Without `venue.out`, the run lasts only while this is open.

    With `block`, only that block is played, and nothing is kept: this repeats a failure.
    """
    plan = dataclasses.replace(plan, entrants=as_begun(plan.entrants, venue.out))
    numbers = range(plan.blocks)
    if block is not None:
        block = whole_number("block", block, 0, plan.blocks - 1)
        numbers, venue = range(block, block + 1), dataclasses.replace(venue, out=None)
    # Blocks in which nobody failed are the same whether a failure would stop the run or forfeit.
    stopped = dataclasses.replace(plan, on_failure="stop").identity()
    with RunFolder(venue.out, FORMAT, plan.identity(), TABLES, continues=stopped) as folder:
        try:
            run_blocks(
                TournamentJob(plan),
                folder,
                blocks=numbers,
                seed=plan.schedule.seed,
                entrants=plan.entrants,
                workers=venue.workers,
                cluster=venue.cluster,
                timeout=plan.move_timeout,
                enough=_stopping_rule(plan, folder, progress or (lambda done, total: None)),
            )
        except AgentFailedError as failure:
            if venue.out is not None:
                with suppress(OSError, ValueError):
                    write_atomic(folder.path / FAILURE, json.dumps(failure.details, indent=2))
                    failure.add_note(f"The whole position is in {folder.path / FAILURE}.")
            raise
        run = StoredRun(folder.path)
        with run.reading():
            summary = summarize(run)
        if venue.out is not None:
            _write_results(run, summary)
        yield run, summary


def _stopping_rule(plan: Plan, folder: RunFolder, progress: Progress) -> Callable[[int], bool]:
    """Looks at widths only, never at who leads, so stopping does not favour a verdict."""
    tally = Tally(plan.schedule)

    def enough(number: int) -> bool:
        done = plan.shuffles_of(number).stop
        if plan.precision is None:
            progress(done, plan.deals)
            return False
        tally.add(pl.read_parquet(folder.part(number, "rows").read_bytes()))
        excess = float(tally.sharpest.estimate().half_width.max()) / plan.precision
        expected = max(done * excess * excess, done, FEWEST_DEALS_FOR_PRECISION)
        progress(done, int(min(plan.deals, expected)))
        return excess <= 1 and done >= FEWEST_DEALS_FOR_PRECISION

    return enough


def _write_results(run: StoredRun, summary: Summary) -> None:
    from rummy_experiments.tournaments.report import report_page

    write_atomic(run.folder / "standings.csv", exports.to_csv(summary.standings))
    write_atomic(run.folder / "pairs.csv", exports.to_csv(summary.pairs))
    write_atomic(run.folder / "standings.md", exports.to_markdown(summary))
    write_atomic(run.folder / REPORT, report_page(run, summary))
