"""`tournament`: plays a plan from start to finish, or reads a stored one, and writes its folder."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl

from rummy_agents.runs import MANIFEST
from rummy_env import InputError, Rules
from rummy_env.checks import one_of, whole_number
from rummy_env.files import check_results, user_path, write_atomic
from rummy_env.text import rule_fields
from rummy_experiments.reporting.notebooks import displayed
from rummy_experiments.runner import BlockFolder, run_blocks
from rummy_experiments.runner.entrants import as_begun, is_file
from rummy_experiments.runner.folder import FAILURE
from rummy_experiments.tournaments.config import KEYWORDS, Venue, configure
from rummy_experiments.tournaments.plan import FEWEST_DEALS_FOR_PRECISION, FORMAT, TABLES, Plan
from rummy_experiments.tournaments.play import AgentFailedError, TournamentJob
from rummy_experiments.tournaments.stored import StoredRun, stored_files
from rummy_experiments.tournaments.summary import SUMMARY_TABLES, Summary, to_csv, to_frame
from rummy_experiments.tournaments.tally import Tally
from rummy_experiments.tournaments.text import ResultsText

REPORT = "report.html"
Progress = Callable[[int, int], None]  # shuffles played, and about how many there will be
PathLike = str | os.PathLike[str]


def tournament(
    *agents: Any,
    deals: int | None = None,
    precision: float | None = None,
    seed: int | None = None,
    players: int | None = None,
    rules: Rules | PathLike | Mapping[str, Any] | None = None,
    challenger: Any = None,
    lineups: Sequence[Sequence[str]] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    on_failure: str | None = None,
    move_timeout: float | None = None,
    files: Sequence[PathLike] | None = None,
    log_drops: PathLike | None = None,
    block_size: int | None = None,
    block: int | None = None,
    table: str = "standings",
    luck: bool | None = None,
    **rule_changes: Any,
) -> pl.DataFrame:
    """Play duplicate deals between agents, and return the standings, best first.

    Args:
        agents: Anything that `load` takes, a TOML file of settings, or a finished run's folder.
            Agents come one by one or in a list. The keywords override a file.
        deals: Shuffles for each line-up, by default 1,000. Each is played from every seat.
        precision: The 95% interval to reach, as ±. Play stops once each agent's is at most this,
            or `deals` run out.
        seed: Decides the cards and the agents' random choices. The default is 13000000013, far
            from the seeds that people train on.
        players: Seats at the table.
        rules: As for `env`. So `Rules`, a preset's name, a TOML file, or a mapping of fields.
        challenger: An agent to seat at every table. The others are its field.
        lineups: The tables to play, as lists of labels. Each is in seat order, and names work too.
        workers: Local processes, by default 1. Objects, unlike names, need this to be 1.
        cluster: The address of a Dask scheduler to play on.
        out: A folder for the results and the report. The same call resumes it.
        on_failure: `"stop"` (the default) or `"forfeit"`, if an agent fails. The first raises
            `RunError`, and the second goes on.
        move_timeout: Seconds for each decision of a user's agent. The default is 30; 0 is no limit.
        files: Further files or folders that the agents read. They are hashed, and sent to a
            cluster.
        log_drops: A JSON lines file for every chance to drop.
        block_size: Shuffles in a unit of work. These blocks are shared out and stored.
        block: Play only this block and keep nothing, to repeat a failure.
        table: `"standings"`, `"pairs"`, `"places"`, `"points_by_fate"`, `"timings"` or `"rows"`.
            That table is returned. `"rows"` has one for each seat of each deal.
        luck: Also give results without the luck of the cards. Those need fewer deals.
        rule_changes: Any field of `Rules`, such as `match="pool101"`.
    """
    given = {name: value for name, value in locals().items() if name in KEYWORDS}
    table = one_of("table", table, (*SUMMARY_TABLES, "rows"))
    if len(agents) == 1 and isinstance(agents[0], list | tuple):
        agents = tuple(agents[0])
    files_out = [(log_drops, "JSON lines")]
    with results(agents, given, rule_fields(rule_changes), files_out, block) as (run, summary):
        if log_drops is not None:
            run.write_drop_log(log_drops)
        if table == "rows":
            return run.table("rows").collect()
    frame = to_frame(getattr(summary, table))
    return displayed(frame, ResultsText(summary).notebook_html) if table == "standings" else frame


@contextmanager
def results(
    agents: Sequence[Any],
    given: Mapping[str, Any],
    rule_changes: Mapping[str, Any],
    files_out: Sequence[tuple[PathLike | None, str]],
    block: int | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[StoredRun, Summary]]:
    """Play the tournament that the arguments describe, or read the folder that they name.

    `files_out` are the files that the caller will write, as `check_results` takes them.
    """
    alone = agents[0] if len(agents) == 1 else None
    if isinstance(alone, str | os.PathLike) and is_file(user_path(alone) / MANIFEST):
        for name, value in {**given, **rule_changes, "block": block}.items():
            if value is not None:
                hint = " `rummy review` takes the luck out of any run." if name == "luck" else ""
                raise InputError(f"{alone} is a stored run, so {name} cannot be set.{hint}")
        run = StoredRun(alone)
        check_results(files_out, stored_files(run.folder))
        yield run, Summary(run)
    else:
        plan, venue = configure(agents, given, rule_changes)
        read = [*agents, given["rules"], *(path for each in plan.entrants for path in each.hashes)]
        if venue.out is not None:
            read += stored_files(venue.out)
        check_results(files_out, read)  # now, not after hours of play
        with played(plan, venue, block, progress) as finished:
            yield finished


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
    with BlockFolder(venue.out, FORMAT, plan.identity(), TABLES, continues=stopped) as folder:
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
        summary = Summary(run)
        if venue.out is not None:
            from rummy_experiments.tournaments.report import report_page  # Jinja is slow to import

            write_atomic(run.folder / "standings.csv", to_csv(summary.standings))
            write_atomic(run.folder / "pairs.csv", to_csv(summary.pairs))
            write_atomic(run.folder / "standings.md", ResultsText(summary).markdown())
            write_atomic(run.folder / REPORT, report_page(run, summary))
        yield run, summary


def _stopping_rule(plan: Plan, folder: BlockFolder, progress: Progress) -> Callable[[int], bool]:
    """Looks at widths only, never at who leads, so stopping does not favour a verdict."""
    tally = Tally(plan.schedule)

    def enough(number: int) -> bool:
        done = plan.shuffles_of(number).stop
        if plan.precision is None:
            progress(done, plan.deals)
            return False
        tally.add(pl.read_parquet(folder.part(number, "rows").read_bytes()))
        excess = tally.widest_interval() / plan.precision
        expected = max(done * excess * excess, done, FEWEST_DEALS_FOR_PRECISION)
        progress(done, int(min(plan.deals, expected)))
        return excess <= 1 and done >= FEWEST_DEALS_FOR_PRECISION

    return enough
