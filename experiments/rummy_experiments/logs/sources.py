"""An event log, a record or a tournament's folder, as blocks of games that any process can read."""

import dataclasses
import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rummy_agents.runs import MANIFEST, file_hash
from rummy_env import InputError, Record, Rules, Standing
from rummy_env.files import open_text, printable, quote, user_path
from rummy_env.logs import Entry, LoggedDeal, Refusal, check_game, own_games
from rummy_env.rules import MAX_SEATS, at_table
from rummy_env.text import RulesLike, make_rules, rule_fields
from rummy_experiments.logs.by_game import some_games, store_rows, stored_parts
from rummy_experiments.logs.order import moments, orders
from rummy_experiments.logs.words import BLANKS, MappingLike, Vocabulary
from rummy_experiments.sheets.columns import ColumnReport
from rummy_experiments.sheets.formats import read_table
from rummy_experiments.sheets.reading import refuse_pipe
from rummy_experiments.tournaments.stored import StoredRun

DEALS_IN_A_BLOCK = 256
_UNHELPED = {*BLANKS, "0", "0.0", "false", "no", "n"}


class Sitting(NamedTuple):
    deal: LoggedDeal
    players: list[str]  # by seat, as they are reviewed
    shuffle: int  # equal for the deals of a match, and for deals that were dealt the same cards


class Game(NamedTuple):
    name: str
    entries: list[Entry]
    reviewed_as: Mapping[str, str]  # by player, where one agent has several seats
    unreadable: Refusal | None = None
    orders: Sequence[list[Entry]] = ()  # of a log's rows, likeliest first and without repeats

    def sittings(self, deals: Sequence[LoggedDeal]) -> list[Sitting]:
        """From its checked deals."""
        found = []
        for deal in deals:
            first = deals[0] if deal.rules.match else deal
            cards = first.cut_card, first.first_open, sorted(first.hands)
            key = repr(cards if any(first.hand_given) else (first.game, first.label))
            shuffle = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=7).digest())
            found.append(Sitting(deal, [self.reviewed_as.get(n, n) for n in deal.names], shuffle))
        return found


class Checked(NamedTuple):
    deals: list[LoggedDeal]
    refusals: list[Refusal]
    repeated_rows: int = 0


@dataclass
class Source:
    """`rules` has those of each table size, or why there are none."""

    path: Path
    rules: dict[int, Rules | str]
    report: ColumnReport | None = None
    insisted: Collection[str] = ()  # the rules that the user set one by one
    blocks: int = 1
    start: Standing | None = None
    pools_seats: bool = False  # of our own games: an agent has several seats in one

    def games(self, key: int | str) -> Iterator[Game]:
        """Those of a block, or the parts of the game with a name."""
        raise NotImplementedError

    def sample(self, size: int) -> Iterator[Game]:
        """Whole games from all over a log, to test its rules on. Our own games need no test."""
        return iter(())

    def identity(self) -> dict[str, Any]:
        return {"source_sha256": file_hash(self.path)}

    @property
    def usual_rules(self) -> Rules:
        return next(rules for rules in self.rules.values() if isinstance(rules, Rules))

    def check(self, game: Game) -> Checked:
        if game.unreadable is not None:
            return Checked([], [game.unreadable])
        is_match, tried = self.usual_rules.match is not None, []
        for entries in game.orders or [game.entries]:
            deals, refusals = check_game(game.name, entries, self._rules_for, is_match, self.start)
            checked = Checked(deals, refusals, len(game.entries) - len(entries))
            if not refusals:
                return checked
            opens = not any(refusal.is_unordered for refusal in refusals)
            tried.append(((len(deals), opens), checked))
        return max(tried, key=lambda each: each[0])[1]

    def _rules_for(self, players: int) -> Rules:
        if isinstance(rules := self.rules[players], str):
            raise InputError(rules)
        return rules


@dataclass
class _Log(Source):
    database: Path = Path()
    words: Vocabulary = field(default_factory=Vocabulary)

    def identity(self) -> dict[str, Any]:
        by_size = [r.to_dict() if isinstance(r, Rules) else None for r in self.rules.values()]
        settings = {"rules": self.usual_rules.to_dict(), "rules_by_size": by_size}
        return super().identity() | settings | {"mapping": dataclasses.asdict(self.words)}

    def games(self, key: int | str) -> Iterator[Game]:
        for rows in stored_parts(self.database, key):
            game = self._game(rows)
            if game.entries or game.unreadable:
                yield game

    def sample(self, size: int) -> Iterator[Game]:
        for name in some_games(self.database, size):
            rows = (row for part in stored_parts(self.database, name) for row in part)
            game = self._game(sorted(rows, key=lambda row: row[7]))
            if game.entries:
                yield game

    def _game(self, rows: Sequence[Any]) -> Game:
        name, entries = rows[0][1], []
        stamps: dict[int, tuple[str, str]] = {}
        reviewed_as: dict[str, str] = {}
        for _, _, fault, agent, time, sequence, helped, row, *cells in rows:
            try:
                if fault:
                    raise InputError(fault)
                said = self.words.entries(row, *cells)
                if said and not name:
                    raise InputError("it names no game.")
            except InputError as error:
                return Game(name, [], {}, Refusal(row, str(error)))
            if helped.lower() not in _UNHELPED:
                said = [entry._replace(helped=True) for entry in said]
            entries += said
            stamps |= {entry.row: (time, sequence) for entry in said}
            reviewed_as |= {entry.player: agent for entry in said if agent}
        columns = filter(None, map(moments, zip(*stamps.values(), strict=True)))
        clock = dict(zip(stamps, zip(*columns, strict=True), strict=False))
        return Game(name, entries, reviewed_as, None, orders(entries, clock) if entries else ())


class _Record(Source):
    def __init__(self, path: Path, record: Record) -> None:
        super().__init__(path, {record.rules.players: record.rules})
        self.record, self.pools_seats = record, bool(_pooled(record.names or ()))
        self.start = record.standing if isinstance(record.standing, Standing) else None

    def identity(self) -> dict[str, Any]:
        return {"checks": self.record.to_dict()["checks"], "names": self.record.names}

    def games(self, key: int | str) -> Iterator[Game]:
        record, name = self.record, self.path.stem
        if key in (0, name):
            agents = record.names or [f"player_{seat}" for seat in range(record.rules.players)]
            played = record.rules, record.seed, [record.deal_id], [record.moves]
            (entries,) = own_games(*played, [_seated(agents)], record.deal, record.standing)
            yield Game(name, entries, _pooled(agents))


class _Tournament(Source):
    def __init__(self, path: Path) -> None:
        self.run = run = StoredRun(path)
        rules = run.schedule.rules
        self.step = max(1, DEALS_IN_A_BLOCK // (rules.match_deals or (8 if rules.match else 1)))
        super().__init__(path, {rules.players: rules}, blocks=-(-len(run.games) // self.step))
        self.pools_seats = any(len(set(each)) < rules.players for each in run.schedule.lineups)

    def identity(self) -> dict[str, Any]:
        files = (self.path / name for name in (MANIFEST, "moves.parquet"))
        return {"source_sha256": " ".join(map(file_hash, files))}

    def games(self, key: int | str) -> Iterator[Game]:
        run, schedule = self.run, self.run.schedule
        if isinstance(key, int):
            wanted = run.games[key * self.step :][: self.step]
        else:
            wanted = range(int(key), int(key) + 1) if re.fullmatch(r"\d{1,18}", key) else range(0)
        with run.reading():
            stored = run.of_games("moves", wanted).to_dict(as_series=False)
            if not stored["game"]:
                return
            names = list(map(_seated, stored["agents"]))
            rows = own_games(
                schedule.rules, schedule.seed, stored["shuffle"], stored["moves"], names
            )
        for game, entries, agents in zip(stored["game"], rows, stored["agents"], strict=True):
            yield Game(str(game), entries, _pooled(agents))


def _seated(agents: Sequence[str]) -> list[str]:
    """A log tells its players apart by name."""
    counts = Counter(name.casefold() for name in agents)
    return [
        name if name and counts[name.casefold()] == 1 else f"{name} ({seat})"
        for seat, name in enumerate(agents)
    ]


def _pooled(agents: Sequence[str]) -> dict[str, str]:
    return {
        name: agent for name, agent in zip(_seated(agents), agents, strict=True) if name != agent
    }


def is_record(path: Path) -> bool:
    """Whether a file says that it is one."""
    try:
        with open_text(path) as file:
            head = file.read(20_000)
    except InputError:  # not text, or not there: the reader of logs has the words
        return False
    return re.search(r'"rummy-env record"|"moves"\s*:\s*\[\s*["\]]', head, re.I) is not None


def has_own_rules(path: Path) -> bool:
    """Whether it is a tournament or a record, and not an event log."""
    refuse_pipe(path)
    return path.is_dir() or is_record(path)


def _by_size(rules: RulesLike, changes: Mapping[str, Any]) -> dict[int, Rules | str]:
    found: dict[int, Rules | str] = {}
    changes = rule_fields(changes)
    fields = {} if isinstance(rules, Rules) else rule_fields(rules)
    for players in range(2, MAX_SEATS + 1):
        try:
            found[players] = (
                at_table(rules, players, changes)
                if isinstance(rules, Rules)
                else make_rules(fields, changes, players=players)
            )
        except InputError as error:
            if players == 2:  # every sound set of rules suits two
                raise
            found[players] = str(error)
    return found


@contextmanager
def open_source(
    source: Any,
    rules: RulesLike = None,
    changes: Mapping[str, Any] | None = None,
    columns: MappingLike = None,
    choices: Sequence[str] = (),
    tell: Callable[[int], None] = lambda rows: None,
) -> Iterator[Source]:
    """The rules and the mapping are for a log. `tell` hears how many of its rows are read."""
    if not isinstance(source, Record | str | os.PathLike):
        raise InputError(f"Give an event log, a record or a tournament, not {quote(source)}.")
    path = Path("record") if isinstance(source, Record) else user_path(source)
    if isinstance(source, Record) or has_own_rules(path):
        if rules is not None or changes or columns is not None or choices:
            raise InputError(f"{printable(path)} has its own rules and columns: leave those out.")
        if isinstance(source, Record):
            yield _Record(path, source)
        else:
            yield _Tournament(path) if path.is_dir() else _Record(path, Record.load(path))
        return
    words, by_size = Vocabulary.read(columns, choices), _by_size(rules, changes or {})
    wanted, insisted = words.table_columns(), tuple(rule_fields(changes))
    with tempfile.TemporaryDirectory(prefix="rummy-log-") as scratch:
        database = Path(scratch) / "rows.sqlite"
        log = _Log(path, by_size, wanted.report, insisted, database=database, words=words)
        rows = read_table(path, wanted, words.sheet)
        log.blocks = store_rows(rows, words, database, log.usual_rules.match is not None, tell)
        if not log.blocks:
            raise InputError(f"{printable(path)} holds no events.")
        yield log
