"""`View`: all that one seat knows, in readable form and as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rummy_env.actions import ACTION_COUNT
from rummy_env.cards import CARD_KINDS, RANKS, Rank, card_name, format_cards
from rummy_env.checks import check_version, known_keys, one_of, whole_number
from rummy_env.engine.events import CODES, KINDS, Event
from rummy_env.engine.replay import rebuild
from rummy_env.engine.standing import Standing, checked_standing, read_sheet
from rummy_env.engine.state import MAX_MOVES
from rummy_env.engine.status import Phase, Status
from rummy_env.errors import InputError
from rummy_env.files import errors_from, parse_json
from rummy_env.jit import Array
from rummy_env.observation.hidden_cards import Known, hide_draws, known_to
from rummy_env.rules import Rules
from rummy_env.text.parsing import as_card, as_cards, check_copies, parse_wild
from rummy_env.text.reading_rules import stored_rules

FORMAT_VERSION = 1
_REQUIRED = ("seat", "hand", "cut_card", "first_open", "first_seat")
_GIVEN = (*_REQUIRED, "version", "rules", "events", "standing")
_CARD_IDS = np.arange(CARD_KINDS)


@dataclass(frozen=True)
class View:
    """All that one seat knows. Cards are ids, and seats are the table's own numbers."""

    seat: int
    rules: Rules
    standing: Standing | None  # as the deal began; None outside a match
    hand: tuple[int, ...]
    cut_card: int
    wild_rank: int
    first_open: int  # the card turned up at the deal
    first_seat: int
    events: tuple[Event, ...]
    open_card: int | None
    open_deck: tuple[int, ...]  # bottom first
    closed_size: int
    to_move: int | None
    phase: Phase
    taken_card: int | None  # from the open deck in this turn
    status: tuple[Status, ...]
    turns: tuple[int, ...]  # each counted at its draw
    drop_price: int | None  # of this seat's next drop; None if forbidden
    legal_actions: tuple[int, ...]  # empty unless this seat is to move

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with cards as text. docs/environment.md describes them."""
        return {
            "version": FORMAT_VERSION,
            "seat": self.seat,
            "rules": self.rules.to_dict(),
            "standing": self.standing and self.standing.to_dict(),
            "hand": format_cards(self.hand),
            "cut_card": _name(self.cut_card),
            "wild_rank": RANKS[self.wild_rank],
            "first_open": _name(self.first_open),
            "first_seat": self.first_seat,
            "events": [
                {"seat": seat, "kind": kind} | ({} if card is None else {"card": _name(card)})
                for seat, kind, card in self.events
            ],
            "open_card": _name(self.open_card),
            "open_deck": format_cards(self.open_deck),
            "closed_size": self.closed_size,
            "to_move": self.to_move,
            "phase": self.phase.name.lower(),
            "taken_card": _name(self.taken_card),
            "status": [status.name.lower() for status in self.status],
            "turns": list(self.turns),
            "drop_price": self.drop_price,
            "legal_actions": list(self.legal_actions),
        }

    def to_json(self) -> str:
        """One line of JSON."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "View":
        """A view from plain values, if its position can arise. Derived keys are optional."""
        tables, seat, rules = table_from(values)
        check_derived_keys(values, tables, seat, rules)
        return make_view(known_to(tables[0], seat), seat, rules)

    @classmethod
    def from_json(cls, text: str) -> "View":
        """A view from JSON text, checked as in `from_dict`."""
        return cls.from_dict(parse_json(text, "The position"))


_KEYS = ("version", *(field.name for field in fields(View)))


def _name(card: int | None) -> str | None:
    return None if card is None else card_name(card)


def _same(key: str, given: Any, expected: Any) -> bool:
    if given != expected and given is not None and expected is not None:
        if key in ("open_card", "taken_card"):
            return as_card(given) == as_card(expected)
        if key == "open_deck":
            return as_cards(given) == as_cards(expected)
        if key == "wild_rank" and isinstance(given, str):
            return parse_wild(given) == parse_wild(expected)
        if key in ("phase", "status"):
            return str(given).lower() == str(expected)
    return bool(given == expected)


def optional(value: Any) -> int | None:
    """A card, seat or price of the engine's, with None for its -1."""
    return None if value < 0 else int(value)


def cards_of(counts: Array) -> tuple[int, ...]:
    return tuple(_CARD_IDS.repeat(counts).tolist())


def public_fields(public: Any, rules: Rules) -> dict[str, Any]:
    """What a view and a snapshot both say of the public state."""
    return {
        "rules": rules,
        "standing": read_sheet(public["sheet"], rules),
        "cut_card": int(public["cut_card"]),
        "wild_rank": Rank(public["wild_rank"]),
        "first_seat": int(public["first_seat"]),
        "open_deck": tuple(public["open_deck"][: public["open_size"]].tolist()),
        "to_move": optional(public["to_move"]),
        "phase": Phase(int(public["phase"])),
        "taken_card": optional(public["taken_card"]),
        "status": tuple(map(Status, public["status"][: rules.players].tolist())),
        "turns": tuple(public["turns"][: rules.players].tolist()),
    }


def make_view(known: Known, seat: int, rules: Rules) -> View:
    shown = public_fields(known.public, rules)
    return View(
        seat=seat,
        hand=cards_of(known.hand),
        first_open=int(known.public["first_open"]),
        events=known.events,
        open_card=shown["open_deck"][-1] if shown["open_deck"] else None,
        closed_size=int(known.public["closed_size"]),
        drop_price=rules.drop_price(shown["turns"][seat]),
        legal_actions=tuple(a for a in range(ACTION_COUNT) if known.legal >> a & 1),
        **shown,
    )


def position_fields(given: Mapping[str, Any], required: tuple[str, ...]) -> dict[str, Any]:
    """The values that a position gives, once its version and keys are checked."""
    if not isinstance(given, Mapping):
        raise InputError(f"A position must be a JSON object, not {given!r:.60}.")
    check_version("This position", given, FORMAT_VERSION)
    known_keys("key in a position", given, _KEYS)
    for key in required:
        if given.get(key) is None:
            raise InputError(f"The position has no {key}.")
    return {key: value for key, value in given.items() if value is not None}


def check_derived_keys(values: Mapping[str, Any], tables: Array, seat: int, rules: Rules) -> None:
    """Refuse a value that does not follow from the rest, which `table_from` has replayed."""
    derived = [key for key in values if key not in _GIVEN]
    expected = make_view(known_to(tables[0], seat), seat, rules).to_dict() if derived else {}
    for key in derived:
        if not _same(key, values[key], expected[key]):
            raise InputError(
                f"The position gives {key} as {values[key]!r:.80}, "
                f"but its events make it {expected[key]!r}."
            )


def table_from(values: Mapping[str, Any]) -> tuple[Array, int, Rules]:
    """Check a view's plain values. Returns a table of what is known, the seat and the rules."""
    position_fields(values, _REQUIRED)
    rules = stored_rules(values.get("rules"))
    standing = values.get("standing")
    standing = None if standing is None else checked_standing(standing, rules)
    seat = whole_number("seat", values["seat"], 0, rules.players - 1)
    first_seat = whole_number("first_seat", values["first_seat"], 0, rules.players - 1)
    hand = as_cards(values["hand"])
    cut_card, first_open = as_card(values["cut_card"]), as_card(values["first_open"])
    check_copies(hand, rules.decks, rules.jokers_per_deck)
    check_copies([cut_card, first_open], rules.decks, rules.jokers_per_deck)
    given = values.get("events", [])
    if not isinstance(given, list | tuple) or len(given) > MAX_MOVES:
        raise InputError(f"A position's events must be a list of at most {MAX_MOVES} moves.")
    # A server's log may show what others drew, which this seat did not see.
    events = hide_draws((_read_event(*each, rules) for each in enumerate(given)), seat)
    opening = cut_card, first_open, first_seat
    return rebuild(rules, standing, seat, hand, opening, events), seat, rules


def _read_event(index: int, given: Any, rules: Rules) -> Event:
    with errors_from(f"Event {index + 1}"):
        if isinstance(given, list | tuple) and len(given) in (2, 3):
            given = dict(zip(Event._fields, given, strict=False))
        if not isinstance(given, Mapping):
            raise InputError(f"expected a seat, a kind and perhaps a card, not {given!r:.60}.")
        known_keys("key", given, Event._fields)
        seat = whole_number("seat", given.get("seat"), 0, rules.players - 1)
        kind = one_of("kind", given.get("kind"), KINDS)
        card = None if given.get("card") is None else as_card(given["card"])
        if (kind, card) not in CODES:
            raise InputError(f"a {kind} {'needs a' if card is None else 'has no'} card.")
    return Event(seat, kind, card)
