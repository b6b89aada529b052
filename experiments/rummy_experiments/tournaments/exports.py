"""The results as JSON, data frames and CSV, and the log of every chance to drop."""

import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from rummy_env import DROP, Tables
from rummy_env.actions import FORFEIT
from rummy_env.files import atomic_path, csv_text, printable
from rummy_experiments.tournaments.stored import StoredRun
from rummy_experiments.tournaments.summary import Row, Summary
from rummy_experiments.tournaments.text import ResultsText

_MOVES_AT_ONCE = 25_000  # of the drop log: their lines are held until their games are done
_TEXTS = ("agent", "opponent", "basis")
_COUNTS = ("rank", "place", "games", "deals", "forfeits", "decisions", "unusable", "deals_needed")
_FLAGS = ("told_apart", "luck_adjusted_told_apart")
_TYPES = dict.fromkeys(_TEXTS, str) | dict.fromkeys(_COUNTS, int) | dict.fromkeys(_FLAGS, bool)
_PAIR_COLUMNS = (
    *("agent", "opponent", "difference", "difference_ci95", "head_to_head", "head_to_head_ci95"),
    *("ahead_rate", "basis", "told_apart", "deals_needed"),
)


def to_json(summary: Summary) -> dict[str, Any]:
    """All the results. Only `timings` differs between two runs with one seed."""
    result = {
        "standings": summary.standings,
        "pairs": summary.pairs,
        "verdicts": ResultsText(summary).verdicts(),
        "places": summary.places,
        "points_by_fate": summary.points_by_fate,
        "failures": summary.failures,
        "ranked_by": summary.ranked_by,
        "shuffles": summary.shuffles,
        "games": summary.games,
        "deals_played": summary.deals,
        "seed": summary.schedule.seed,
        "rules": summary.rules.to_dict(),
        "schedule": summary.schedule.kind,
        "timings": summary.timings,
    }
    if summary.precision is not None:
        result["precision_reached"] = summary.precision_reached
    return result


def to_frame(rows: list[Row]) -> pl.DataFrame:
    """One of a summary's tables, whose types do not depend on which values are missing."""
    names = rows[0] if rows else _PAIR_COLUMNS  # an agent alone makes no pairs
    return pl.DataFrame(rows, schema={name: _TYPES.get(name, float) for name in names})


def to_csv(rows: list[Row], separator: str = ",") -> str:
    """A table in which no name is a formula to a spreadsheet."""
    safe = [
        {name: csv_text(printable(v)) if isinstance(v, str) else v for name, v in row.items()}
        for row in rows
    ]
    return to_frame(safe).write_csv(separator=separator, float_precision=6)


def write_drop_log(run: StoredRun, path: str | os.PathLike[str]) -> None:
    """Write JSON lines that `rummy advise --file` reads, by game and then in the order played."""
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        for batch in run.batches():
            with run.reading():
                games = run.of_games("moves", batch)
            longest = int(games["moves"].list.len().to_numpy().max())
            for some in games.iter_slices(max(1, _MOVES_AT_ONCE // longest)):
                file.writelines(_lines(run, some))


def _lines(run: StoredRun, games: pl.DataFrame) -> Iterator[str]:
    schedule = run.schedule
    lengths = games["moves"].list.len().to_numpy().astype(np.int64)
    starts, moves = np.cumsum(lengths) - lengths, games["moves"].explode().to_numpy()
    numbers, agents = games["game"].to_list(), games["agents"].to_list()
    lines: list[list[str]] = [[] for _ in numbers]
    tables = Tables(len(games), schedule.rules, seed=schedule.seed, hints=False, auto_deal=False)
    turn = tables.reset(games["shuffle"].to_numpy())
    rows = np.arange(len(games))
    for step in range(lengths.max()):
        live = lengths[rows] > step
        rows, could_drop = rows[live], turn.action_mask[live, DROP] != 0
        actions = moves[starts[rows] + step].astype(np.int64)
        forfeit = actions == FORFEIT
        decided = could_drop & ~forfeit
        for row, action in zip(rows[decided].tolist(), actions[decided].tolist(), strict=True):
            view = tables.view(row)
            entry: dict[str, Any] = {
                "position": view.to_dict(),
                "action": "drop" if action == DROP else "play",
                "agent": agents[row][view.seat],
                "game": numbers[row],
            }
            lines[row].append(json.dumps(entry, separators=(",", ":")) + "\n")
        yield from lines[0]  # the first game's need not wait
        lines[0].clear()
        turn = tables.step(actions, rows, forfeit)
    for of_one_game in lines:
        yield from of_one_game
