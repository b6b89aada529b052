"""`review`: judges a source's games block by block, and writes the review's folder."""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from rummy_agents.evaluation import JUDGES
from rummy_agents.processes import usable_cores
from rummy_agents.runs import MANIFEST
from rummy_env import InputError
from rummy_env.checks import one_of, whole_number
from rummy_env.errors import InputWarning
from rummy_env.files import write_atomic
from rummy_env.text import RulesLike
from rummy_experiments.advice.adviser import AGENT
from rummy_experiments.logs.sources import Source, open_source
from rummy_experiments.logs.words import MappingLike
from rummy_experiments.reporting.notebooks import displayed
from rummy_experiments.reviews import tables
from rummy_experiments.reviews.blocks import SCHEMAS, ReviewJob
from rummy_experiments.reviews.house_rules import other_rules
from rummy_experiments.reviews.page import review_html, review_page
from rummy_experiments.reviews.summary import FORMAT, StoredReview, Summary
from rummy_experiments.runner import BlockFolder, enter, run_blocks
from rummy_experiments.runner.entrants import as_begun, stored_setting

PAGE, SUMMARY = "review.html", "summary.json"
TABLES = ("decisions", "players", "deals", "refused", "mismatches")
BLOCKS_FOR_A_WORKER, MOST_WORKERS = 3, 8  # a worker takes some seconds to start
Progress = Callable[[float, float | None, str], None]


def review(
    source: Any,
    *,
    rules: RulesLike = None,
    columns: MappingLike = None,
    opponents: Any = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    table: str = "decisions",
    **rule_changes: Any,
) -> pl.DataFrame:
    """Judge every decision of some games, and return a row for each, with `why` it lost points.

    It warns of refused games and of scores that differ from ours. If all are refused, it raises.
    A notebook displays each player's mistakes, habits and costliest moves.

    Args:
        source: An event log, a `Record` or its file, or a tournament's folder.
        rules: A log's rules, as for `env`. So `Rules`, a preset's name, a TOML file or a mapping.
        columns: A TOML file, or its table, that maps a log's headings and words.
        opponents: An agent that plays as the log's players do. Drops are then judged against it,
            by roll-outs, which is much slower. By default they are judged against strong players.
        out: A folder for the tables and the page. The same call resumes it.
        workers: Local processes to judge in. By default, one a core if there is enough to do.
        table: `"decisions"`, `"players"`, `"deals"`, `"refused"` or `"mismatches"`. That table is
            returned. `"deals"` has a row for each seat.
        rule_changes: Any field of `Rules`, such as `match="pool101"`.
    """
    table = one_of("table", table, TABLES)
    with (
        open_source(source, rules, rule_changes, columns) as games,
        reviewed(games, out, workers, opponents) as (stored, summary),
    ):
        if table != "refused":
            require_games(summary)
        for remark in filter(None, [*tables.doubts(summary), summary.caution]):
            warnings.warn(remark, InputWarning, stacklevel=2)
        if table == "players":
            frame = _players(summary.players)
        else:
            frame = (stored.mismatches if table == "mismatches" else stored.table(table)).collect()
        if table == "deals" or frame.is_empty():
            return frame
        return displayed(frame, partial(review_html, summary, table))


def _players(rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
    habit = pl.Struct({"habit": pl.String, "cost_per_deal": pl.Float64, "ci95": pl.Float64})
    frame = pl.DataFrame(
        [{k: v for k, v in row.items() if k != "costliest"} for row in rows],
        schema_overrides={"habits": pl.List(habit)},
        infer_schema_length=None,
    )
    return frame.with_columns(pl.col(pl.Null).cast(pl.Float64))


def require_games(summary: Summary) -> None:
    if not summary.games:
        first = summary.refused[0] if summary.refused else None
        cause = f" Row {first['row']}: {first['reason']}" if first else ""
        raise InputError(f"No game could be reviewed.{cause}")


@contextmanager
def reviewed(
    source: Source,
    out: str | os.PathLike[str] | None,
    workers: int | None,
    opponents: Any = None,
    progress: Progress = lambda done, total, doing: None,
) -> Iterator[tuple[StoredReview, Summary]]:
    """Review, or resume. Without `out`, the tables last only while this is open."""
    entrants = () if opponents is None else (*enter([AGENT]), *enter([opponents]))
    entrants = as_begun(entrants, None if out is None else Path(out), "roll_out_agents")
    if workers is None:
        wanted = source.blocks if entrants else source.blocks // BLOCKS_FOR_A_WORKER
        can_share = all(entrant.agent is None for entrant in entrants)
        workers = max(1, min(usable_cores(), MOST_WORKERS, wanted)) if can_share else 1
    judge, newest = stored_setting(out, "judge"), list(JUDGES)[-1]
    judge = judge if judge in list(JUDGES) else newest  # a review keeps the values it began with
    doubt = other_rules(source) if judge == newest else None
    caution = doubt and f"No move is judged, because {doubt}"
    identity = source.identity() | {"judge": judge, "has_other_rules": bool(caution) or None}
    identity["roll_out_agents"] = [entrant.to_dict() for entrant in entrants] or None
    with BlockFolder(None if out is None else Path(out), FORMAT, identity, list(SCHEMAS)) as folder:
        run_blocks(
            ReviewJob(source, None if caution else judge, entrants),
            folder,
            blocks=source.blocks,
            seed=0,
            entrants=entrants,
            workers=whole_number("workers", workers, 1),
            progress=lambda done: progress(done, source.blocks, "Reviewing"),
        )
        stored, against = StoredReview(folder.path), entrants[-1].label if entrants else None
        summary = Summary(stored, source.usual_rules, judge, against, caution)
        if out is not None and summary.games:
            write_atomic(folder.path / SUMMARY, json.dumps(summary.to_json(), indent=1) + "\n")
            write_atomic(folder.path / PAGE, review_page(stored, summary, source.path.name))
        try:
            yield stored, summary
        finally:
            if not summary.games:  # the folder stays free for the mended command
                for path in (folder.path / MANIFEST, *map(folder.table, SCHEMAS)):
                    path.unlink()
