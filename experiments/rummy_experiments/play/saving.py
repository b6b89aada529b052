"""Saves a person's games: each as a record, or all of them in one event log."""

import secrets
import shlex
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from rummy_env import InputError, Rules
from rummy_env.cards import ACTION_NAMES
from rummy_env.files import FORMATS, check_results, printable
from rummy_env.logs import PLAYS
from rummy_experiments.logs.sources import open_source
from rummy_experiments.logs.writing import rows_of, write_rows
from rummy_experiments.play.game import Game
from rummy_experiments.reporting.figures import nearest_preset
from rummy_experiments.sheets.columns import Columns
from rummy_experiments.sheets.formats import read_table

COLUMNS = (
    *("game", "deal", "player", "event", "cards"),
    *("reviewed_as", "helped", "first_choice", "rules"),
)


class Saver:
    """A log keeps the games that it holds already, so it can grow from day to day."""

    def __init__(self, path: Path, rules: Rules, inputs: Iterable[object]) -> None:
        self.path, self._is_log = path, path.suffix.lower() in FORMATS["an event log"]
        check_results([(path, "an event log" if self._is_log else "JSON")], inputs)
        preset, changes = nearest_preset(rules)
        changes += [f"match={rules.match}"] if rules.match else []
        self._rules = " ".join([preset, *changes])
        self._options = "" if preset == "default" else f" --rules {preset}"
        self._options += "".join(f" --set {change}" for change in changes)
        self._name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self._moves_kept: dict[Game, int] = {}
        self._rows: dict[Game, list[dict[str, str]]] = {}
        self._files: dict[Game, Path] = {}
        if self._is_log:
            self._other_games()

    def save(self, games: Sequence[Game]) -> None:
        for game in games:
            is_begun = game.result or any(d.played is not None for d in game.decisions.values())
            if self._moves_kept.get(game) == len(game.moves):
                continue
            if self._is_log and is_begun:
                self._rows[game] = list(self._rows_of(game))
            elif not self._is_log and (is_begun or (game is games[0] and not self.path.exists())):
                game.record().named(game.names).save(self._file_for(game))
            self._moves_kept[game] = len(game.moves)
        if self._rows:
            write_rows(chain(self._other_games(), *self._rows.values()), self.path)

    def finish(self, games: Sequence[Game]) -> str:
        """Save for the last time, elsewhere if need be, and say how to use the file."""
        failure = ""
        try:
            self.save(games)
        except (InputError, OSError) as error:
            failure, self._files, self._moves_kept = f"{printable(error)}\n", {}, {}
            self.path = Path(tempfile.mkdtemp(prefix="rummy-")) / self.path.name
            self.save(games)
        if not (self._rows or self._files):
            return "You made no move, so nothing was saved."
        lines = [f"{failure}Saved in {printable(self.path)}."]
        for path in self._files.values():
            lines.append(f"To watch a game with all cards up: rummy replay {_quoted(path)}")
        if games[-1] in self._rows and games[-1].result is None:
            lines.append("The last deal is unfinished, so a review leaves it out.")
        if any(game.result or game.first_move for game in self._rows):
            lines.append(f"To see your habits: rummy review {_quoted(self.path)}{self._options}")
        return "\n".join(lines)

    def _file_for(self, game: Game) -> Path:
        """A record holds one game, so later games take numbered names that are free."""
        if game not in self._files:
            numbered = (self.path.with_stem(f"{self.path.stem}-{n}") for n in count(2))
            free = (path for path in numbered if not path.exists())
            self._files[game] = next(free) if self._files else self.path
        return self._files[game]

    def _rows_of(self, game: Game) -> Iterator[dict[str, str]]:
        with open_source(game.record()) as source:
            (logged,) = source.games(0)
        decisions = (game.decisions.get(place) for place in count())
        for row in rows_of(logged, source):
            row = dict.fromkeys(COLUMNS, "") | row
            row["game"] = f"{self._name}-{game.start.deal_id + 1}"
            if row["event"] == "cut":
                row["rules"] = self._rules
            if row["event"] in PLAYS and (decision := next(decisions)):
                row["helped"] = decision.helped
                if decision.first_choice is not None:
                    row["first_choice"] = ACTION_NAMES[decision.first_choice]
            yield row

    def _other_games(self) -> list[dict[str, str]]:
        """Read at each save, since another table may be adding to the same log."""
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        columns, refusal = Columns(COLUMNS), f"Cannot add games to {printable(self.path)}"
        try:
            rows = list(read_table(self.path, columns))
        except InputError:
            rows = []
        report = columns.report
        if not rows or report.passed or report.skipped_lines or any(row.fault for row in rows):
            raise InputError(f"{refusal}: it is not as rummy play wrote it. Save to another file.")
        found = [dict.fromkeys(COLUMNS, "") | row.cells for row in rows]
        for other in {row["rules"].lower() for row in found} - {"", self._rules.lower()}:
            raise InputError(
                f"{refusal}: its games have other rules ({printable(other)}), and a log is "
                "reviewed under one set. Save to another file."
            )
        return [row for row in found if not row["game"].startswith(self._name)]


def _quoted(path: Path) -> str:
    return shlex.quote(printable(path))
