"""Logs each decision in which an agent could drop, by replaying the stored moves."""

import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from rummy_env import DROP, Tables
from rummy_env.actions import FORFEIT
from rummy_env.files import atomic_path
from rummy_experiments.tournaments.stored import StoredRun

_MOVES_AT_ONCE = 25_000  # their lines are held until their games are done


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
