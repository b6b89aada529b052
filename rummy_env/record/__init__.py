"""A saved game, which replays exactly."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from rummy_env.actions import FORFEIT
from rummy_env.checks import whole_number
from rummy_env.engine.dealing import read_script
from rummy_env.engine.events import ACTIONS, Event, event_line
from rummy_env.engine.standing import Standing, StandingLike, checked_standing
from rummy_env.engine.state import MAX_DEAL_ID
from rummy_env.errors import InputError
from rummy_env.files import errors_from, quote, read_json, write_atomic
from rummy_env.observation.snapshot import Snapshot
from rummy_env.record.json_file import (
    CHECK_DIGITS,
    FORMAT,
    MAX_MOVES,
    VERSION,
    check_digits,
    checked_fields,
    deal_as_text,
    read_moves,
)
from rummy_env.rules import Rules
from rummy_env.tables import Tables
from rummy_env.text.rule_files import as_rules, stored_rules
from rummy_env.text.typed_cards import as_card
from rummy_env.view import refusal

_AS_WRITTEN = ("seed", "deal_id", "deal", "standing", "names")


@dataclass(frozen=True)
class Record:
    """A deal or a match, finished or not, in a form that replays exactly.

    `env.record()` makes one. `moves` are action ids, and 57 is a forfeit. `deal` and `standing`
    are the options that the episode was reset with, and `names` are the players' names by seat.
    """

    rules: Rules
    seed: int
    deal_id: int = 0
    moves: Sequence[int] = ()
    deal: Mapping[str, Any] | None = None
    standing: StandingLike | None = None
    names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        rules = as_rules(self.rules)
        standing = None if self.standing is None else checked_standing(self.standing, rules)
        if self.deal is not None:
            read_script(self.deal, rules, standing)
        vars(self).update(  # written directly, since the instance is frozen
            rules=rules,
            seed=whole_number("seed", self.seed, 0),
            deal_id=whole_number("deal_id", self.deal_id, 0, MAX_DEAL_ID),
            moves=_checked_moves(self.moves),
            deal=None if self.deal is None else deal_as_text(self.deal),
            standing=standing,
            names=_checked_names(self.names, rules.players),
        )

    def replay(self) -> list[Snapshot]:
        """The table as each deal starts and after each move. An illegal move is named."""
        return list(self.iter_replay())

    def iter_replay(self) -> Iterator[Snapshot]:
        """What `replay` returns, one at a time. A deal's first snapshot has no events."""
        tables = Tables(1, self.rules, self.seed, hints=False, auto_deal=False)
        tables.reset([self.deal_id], deal=self.deal, standing=self.standing)
        yield tables.snapshot(0)
        over = False
        for number, move in enumerate(self.moves, 1):
            if over:
                raise InputError(f"Move {number} fails: the game is already over.")
            try:
                after = tables.snapshot(0, after=move)
            except InputError:
                raise InputError(f"Move {number} fails. {refusal(tables.view(0), move)}") from None
            over = bool(tables.step([move], forfeit=[move == FORFEIT]).done[0])
            yield after
            if after.result is not None and not over:
                yield tables.snapshot(0)

    def to_dict(self) -> dict[str, Any]:
        """The record as plain values. It is replayed, so an illegal move raises `InputError`."""
        snapshots = self.iter_replay()
        rules, start = self.rules.to_dict(), next(snapshots)
        moves, points = [], []
        for move, after in _moves_in(snapshots):
            moves.append(move)
            if after.result is not None:
                points.append(list(after.result.points))
        return {
            "format": FORMAT,
            "version": VERSION,
            "rules": rules,
            "seed": self.seed,
            "deal_id": self.deal_id,
            "deal": self.deal,
            "standing": self.standing.to_dict() if isinstance(self.standing, Standing) else None,
            "names": None if self.names is None else list(self.names),
            "moves": [event_line(move) for move in moves],
            "points": points,
            "checks": {
                "start": self._start_check(start, rules),
                "moves": "".join(
                    check_digits(number, move) for number, move in enumerate(moves, 1)
                ),
            },
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Record":
        """A record from plain values, if it replays as it says. Otherwise `InputError`."""
        values = checked_fields(values)
        moves = read_moves(values["moves"])
        actions = [ACTIONS[kind] if kind in ACTIONS else as_card(card) for _, kind, card in moves]
        given = {key: values[key] for key in _AS_WRITTEN if key in values}
        record = cls(stored_rules(values["rules"]), moves=actions, **given)
        record._verify(values, moves)
        return record

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the record as JSON. Each move has a line."""
        lines = (
            f'"{key}": {json.dumps(value, indent=1 if key == "moves" else None)}'
            for key, value in self.to_dict().items()
        )
        write_atomic(path, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Record":
        """Read and verify a saved record."""
        values = read_json(path)
        with errors_from(path):
            return cls.from_dict(values)

    def named(self, names: Sequence[str]) -> "Record":
        """A copy with a name for each seat."""
        return replace(self, names=names)

    def _start_check(self, start: Snapshot, rule_names: Iterable[str]) -> str:
        # Only the rules that the file lists count, so that a later release may add more.
        rules = {name: getattr(self.rules, name) for name in rule_names}
        cards = [start.hands, start.closed_deck, start.open_deck, start.cut_card, start.first_seat]
        standing = start.standing and [start.standing.scores, start.standing.deals_played]
        text = json.dumps([rules, self.seed, self.deal_id, cards, standing], sort_keys=True)
        return f"{zlib.crc32(text.encode()):08x}"

    def _verify(self, values: Mapping[str, Any], written: Sequence[Event]) -> None:
        snapshots = self.iter_replay()
        start, checks = next(snapshots), values.get("checks")
        listed, rules = values["rules"], self.rules.to_dict()
        names = listed if isinstance(listed, dict) and listed.keys() <= rules.keys() else rules
        if checks and checks["start"].lower() != self._start_check(start, names):
            raise InputError(
                "The rules, seed, deal or standing are not those that the record was saved with."
            )
        digits = checks["moves"].lower() if checks else ""
        points = []
        for number, (move, after) in enumerate(_moves_in(snapshots), 1):
            line = event_line(move)
            if move != written[number - 1]:
                raise InputError(
                    f"Move {number} fails: it is written '{event_line(written[number - 1])}', "
                    f"but the deal makes it '{line}'."
                )
            if checks and not digits.startswith(
                check_digits(number, move), CHECK_DIGITS * (number - 1)
            ):
                raise InputError(f"Move {number} fails: '{line}' is not the move that was saved.")
            if after.result is not None:
                points.append(list(after.result.points))
        if len(digits) > CHECK_DIGITS * len(written):
            raise InputError(f"Move {len(written) + 1} is missing: the record was saved with more.")
        if values.get("points", points) != points:
            raise InputError(
                f"The record gives the points as {quote(values['points'])}, "
                f"but its moves make them {quote(points)}."
            )


def _moves_in(snapshots: Iterable[Snapshot]) -> Iterator[tuple[Event, Snapshot]]:
    for snapshot in snapshots:
        if snapshot.events:
            event = next(e for e in reversed(snapshot.events) if e.kind != "reshuffle")
            if event.kind == "wrong_declaration":
                event = Event(event.seat, "declare")
            yield event, snapshot


def _checked_moves(moves: Iterable[int]) -> tuple[int, ...]:
    if not isinstance(moves, Iterable):
        raise InputError(f"moves must be a list of actions, not {quote(moves)}.")
    given = list(islice(moves, MAX_MOVES + 1))
    if len(given) > MAX_MOVES:
        raise InputError(f"A record holds at most {MAX_MOVES:,} moves.")
    return tuple(whole_number(f"Move {n}", move, 0, FORFEIT) for n, move in enumerate(given, 1))


def _checked_names(names: Sequence[str] | None, players: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    listed = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if not listed or len(names) != players:
        raise InputError(f"names must be a list of {players} texts, not {quote(names)}.")
    return tuple(names)
