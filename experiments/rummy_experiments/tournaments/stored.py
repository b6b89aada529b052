"""Reads a finished tournament's folder, without its agents."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
import polars as pl

from rummy_agents.runs import MANIFEST, read_manifest
from rummy_env import DROP, InputError, Record, Rules, Tables
from rummy_env.cards import FORFEIT
from rummy_env.checks import between, one_of, typed_fields, whole_number
from rummy_env.files import atomic_path, errors_from, user_path
from rummy_experiments.tournaments.plan import FORMAT, TABLES, Schedule

_SEATS_AT_ONCE = 65_536
_MOVES_AT_ONCE = 25_000  # of the drop log: their lines are held until their games are done


class _Manifest(TypedDict):
    rules: dict[str, Any]
    seed: Annotated[int, between(0)]
    agents: list[dict[str, Any]]
    schedule: str
    lineups: tuple[tuple[int, ...], ...]
    precision: float | None


class StoredRun:
    """A folder that `rummy tournament --out` has finished."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = user_path(folder)
        self.manifest = manifest = read_manifest(self.folder, FORMAT)
        if manifest.get("complete") is not True:
            raise InputError(
                f"The run in {self.folder} is unfinished. The command that began it resumes it."
            )
        with self.reading():
            with errors_from(f"{self.folder / MANIFEST} is damaged"):
                plan = typed_fields(manifest, _Manifest)
            self.schedule = Schedule(
                Rules.from_dict(plan["rules"]),
                plan["seed"],
                tuple(str(agent["label"]) for agent in plan["agents"]),
                one_of("schedule", plan["schedule"], ("round_robin", "challenger", "lineups")),
                plan["lineups"],
                manifest.get("luck") is True,
            )
            whole_number(f"The number of line-ups in {self.folder}", len(self.schedule.lineups), 1)
            self.precision: float | None = plan["precision"]
            span = self.table("moves").select(first=pl.col("game").first(), count=pl.len())
            first, count = span.collect().row(0)
            self.games = range(first, first + count)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn whatever a damaged file causes into one clear error."""
        try:
            yield
        except (KeyError, IndexError, TypeError, OSError, pl.exceptions.PolarsError) as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise InputError(f"The run in {self.folder} is damaged ({cause}).") from error

    def table(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet((self.folder / f"{name}.parquet").absolute(), glob=False)

    def of_games(self, name: str, games: range) -> pl.DataFrame:
        """The part of `rows` or `moves` that is about these games."""
        wanted = pl.col("game").is_between(games.start, games.stop - 1)
        return self.table(name).filter(wanted).collect()

    def batches(self) -> Iterator[range]:
        """The games, in runs of whole shuffles that are small enough to hold."""
        rules, per_shuffle = self.schedule.rules, self.schedule.games_per_shuffle
        deals = rules.match_deals or (16 if rules.match else 1)
        step = per_shuffle * max(1, _SEATS_AT_ONCE // (per_shuffle * rules.players * deals))
        for start in range(0, len(self.games), step):
            yield self.games[start : start + step]

    def game(self, game: int) -> dict[str, Any]:
        """One row of `moves`."""
        game = whole_number("game", game, self.games.start, self.games.stop - 1)
        return self.of_games("moves", range(game, game + 1)).row(0, named=True)

    def record(self, game: Mapping[str, Any], most_moves: int | None = None) -> Record:
        """The record of such a row, or of its first moves."""
        moves, names = tuple(game["moves"][:most_moves]), tuple(game["agents"])
        return Record(self.schedule.rules, self.schedule.seed, game["shuffle"], moves, names=names)

    def write_drop_log(self, path: str | os.PathLike[str]) -> None:
        """Write a line for each chance to drop, which `rummy advise --file` reads."""
        with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as file:
            for batch in self.batches():
                with self.reading():
                    games = self.of_games("moves", batch)
                longest = int(games["moves"].list.len().to_numpy().max())
                for some in games.iter_slices(max(1, _MOVES_AT_ONCE // longest)):
                    file.writelines(_drop_lines(self.schedule, some))


def _drop_lines(schedule: Schedule, games: pl.DataFrame) -> Iterator[str]:
    """By game, and then in the order played."""
    lengths = games["moves"].list.len().to_numpy().astype(np.int64)
    starts, moves = np.cumsum(lengths) - lengths, games["moves"].explode().to_numpy()
    numbers, agents = games["game"].to_list(), games["agents"].to_list()
    lines: list[list[str]] = [[] for _ in numbers]
    tables = Tables(len(games), schedule.rules, seed=schedule.seed, hints=False, auto_deal=False)
    turn, rows = tables.reset(games["shuffle"].to_numpy()), np.arange(len(games))
    for step in range(lengths.max()):
        live = lengths[rows] > step
        rows, could_drop = rows[live], turn.action_mask[live, DROP] != 0
        actions = moves[starts[rows] + step].astype(np.int64)
        decided = could_drop & (actions != FORFEIT)
        for row, action in zip(rows[decided].tolist(), actions[decided].tolist(), strict=True):
            view = tables.view(row)
            entry = {
                "position": view.to_dict(),
                "action": "drop" if action == DROP else "play",
                "agent": agents[row][view.seat],
                "game": numbers[row],
            }
            lines[row].append(json.dumps(entry, separators=(",", ":")) + "\n")
        yield from lines[0]  # the first game's need not wait
        lines[0].clear()
        turn = tables.step(actions, rows, actions == FORFEIT)
    for of_one_game in lines:
        yield from of_one_game


def stored_files(folder: Path) -> list[Path]:
    """The files that a run is read from. All others in its folder can be made again."""
    return [folder / MANIFEST, *(folder / f"{name}.parquet" for name in TABLES)]


def load_record(folder: str | os.PathLike[str], game: int) -> Record:
    """The record of one game of a stored tournament. A game is a deal, or a whole match."""
    run = StoredRun(folder)
    with run.reading():
        return run.record(run.game(game))
