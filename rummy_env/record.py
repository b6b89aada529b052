"""A saved game, which replays exactly, and its JSON file.

A move is written as in `1 discard KS`. Its seat and a drawn card follow from the deal, so they
check it. Whether a declaration was wrong is not written.
"""

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Required, TypedDict

from rummy_env.cards import CARD_NAMES, FORFEIT, format_cards
from rummy_env.checks import check_version, one_of, typed_fields, whole_number
from rummy_env.engine.dealing import read_script
from rummy_env.engine.events import ACTIONS, Event, event_line
from rummy_env.engine.standing import Standing, StandingLike, checked_standing
from rummy_env.engine.state import MAX_DEAL_ID
from rummy_env.errors import InputError
from rummy_env.files import errors_from, plain_values, quote, read_json, write_atomic
from rummy_env.observation.snapshot import DealResult, Snapshot
from rummy_env.rules import Rules
from rummy_env.tables import Tables
from rummy_env.text.rule_files import as_rules, stored_rules
from rummy_env.text.typed_cards import as_card, as_cards
from rummy_env.view import refusal

FORMAT = "rummy-env record"
VERSION = 1
MAX_MOVES = 1_000_000
CHECK_DIGITS = 4

_AS_WRITTEN = ("seed", "deal_id", "deal", "standing", "names")
_VERBS = ("discard", "draw", "take", "drop", "declare", "forfeit")
_MOVE = re.compile(r"([0-9]):?\s+(\w+)(?:\s+(.+))?")


class _Checks(TypedDict):
    start: str
    moves: str


class _File(TypedDict, total=False):
    """`Record` checks those of its own fields."""

    format: str
    version: int
    rules: Required[Any]
    seed: Required[Any]
    moves: Required[list[Any]]
    deal_id: Any
    deal: Any
    standing: Any
    names: Any
    points: Any
    checks: _Checks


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
            moves=tuple(whole_number(f"Move {n}", m, 0, FORFEIT) for n, m in _numbered(self.moves)),
            deal=None if self.deal is None else _deal_as_text(self.deal),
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
        played = list(_moves_in(snapshots))
        digits = (_check_digits(number, move) for number, (move, _) in enumerate(played, 1))
        return {
            "format": FORMAT,
            "version": VERSION,
            "rules": rules,
            "seed": self.seed,
            "deal_id": self.deal_id,
            "deal": self.deal,
            "standing": self.standing.to_dict() if isinstance(self.standing, Standing) else None,
            "names": None if self.names is None else list(self.names),
            "moves": [event_line(move) for move, _ in played],
            "points": [list(result.points) for _, result in played if result],
            "checks": {"start": self._start_check(start, rules), "moves": "".join(digits)},
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Record":
        """A record from plain values, if it replays as it says. Otherwise `InputError`."""
        values = _checked_fields(values)
        moves = [_read_move(*each) for each in _numbered(values["moves"])]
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
        for number, (move, result) in enumerate(_moves_in(snapshots), 1):
            line = event_line(move)
            if move != written[number - 1]:
                raise InputError(
                    f"Move {number} fails: it is written '{event_line(written[number - 1])}', "
                    f"but the deal makes it '{line}'."
                )
            start_at = CHECK_DIGITS * (number - 1)
            if checks and not digits.startswith(_check_digits(number, move), start_at):
                raise InputError(f"Move {number} fails: '{line}' is not the move that was saved.")
            if result is not None:
                points.append(list(result.points))
        if len(digits) > CHECK_DIGITS * len(written):
            raise InputError(f"Move {len(written) + 1} is missing: the record was saved with more.")
        if values.get("points", points) != points:
            raise InputError(
                f"The record gives the points as {quote(values['points'])}, "
                f"but its moves make them {quote(points)}."
            )


def _moves_in(snapshots: Iterable[Snapshot]) -> Iterator[tuple[Event, DealResult | None]]:
    """Each move as it is written, with the result of the deal if it ended one."""
    for snapshot in snapshots:
        if snapshot.events:
            event = next(e for e in reversed(snapshot.events) if e.kind != "reshuffle")
            if event.kind == "wrong_declaration":
                event = Event(event.seat, "declare")
            yield event, snapshot.result


def _numbered(moves: Iterable[Any]) -> Iterable[tuple[int, Any]]:
    if not isinstance(moves, Iterable):
        raise InputError(f"moves must be a list of actions, not {quote(moves)}.")
    given = list(islice(moves, MAX_MOVES + 1))
    if len(given) > MAX_MOVES:
        raise InputError(f"A record holds at most {MAX_MOVES:,} moves.")
    return enumerate(given, 1)


def _checked_names(names: Sequence[str] | None, players: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    listed = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if not listed or len(names) != players:
        raise InputError(f"names must be a list of {players} texts, not {quote(names)}.")
    return tuple(names)


def _check_digits(number: int, move: Event) -> str:
    """Digits that change if this move is swapped for another, even a legal one."""
    return f"{zlib.crc32(f'{number} {event_line(move)}'.encode()):08x}"[:CHECK_DIGITS]


def _deal_as_text(deal: Mapping[str, Any]) -> dict[str, Any]:
    writers: dict[str, Any] = {
        "hands": lambda hands: [format_cards(as_cards("" if h is None else h)) for h in hands],
        "cut": lambda card: CARD_NAMES[as_card(card)],
        "open": lambda card: CARD_NAMES[as_card(card)],
        "closed": lambda cards: format_cards(as_cards(cards)),
        "first": int,
    }
    return {key: write(deal[key]) for key, write in writers.items() if deal.get(key) is not None}


def _checked_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        values: dict[str, Any] = plain_values(dict(given)) if isinstance(given, Mapping) else {}
    except RecursionError:
        raise InputError("The record is nested too deeply.") from None
    check_version("The record", values, VERSION, FORMAT)
    given = {key: value for key, value in values.items() if value is not None}
    return typed_fields(given, _File, "key in a record", "The record")


def _read_move(number: int, text: object) -> Event:
    try:
        match = _MOVE.fullmatch(text.strip()) if isinstance(text, str) else None
        if match is None:
            raise InputError("A move is text such as '0 draw 7H' or '1 drop'.")
        verb = one_of("What a seat does", match[2].lower(), _VERBS)
        if (match[3] is not None) != (verb in ("draw", "take", "discard")):
            raise InputError(f"'{verb}' takes {'no' if match[3] else 'a'} card.")
        return Event(int(match[1]), verb, as_card(match[3]) if match[3] else None)
    except InputError as error:
        raise InputError(f"Move {number}, {quote(text)}, cannot be read. {error}") from None
