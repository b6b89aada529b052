"""`View`: all that one seat knows, in readable form and as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rummy_env import layout
from rummy_env.analysis import Hand, analyze_under
from rummy_env.batch.stepping import observe_one
from rummy_env.cards import (
    ACTION_COUNT,
    ACTION_NAMES,
    CARD_KINDS,
    HAND_SIZE,
    RANK_OBJECTS,
    RANKS,
    card_name,
    format_cards,
)
from rummy_env.checks import check_version, flag, known_keys, one_of, whole_number
from rummy_env.engine.events import CODES, EVENTS, KINDS, Event, read_events
from rummy_env.engine.legality import why_illegal
from rummy_env.engine.replay import rebuild
from rummy_env.engine.standing import Standing, checked_standing, read_sheet
from rummy_env.engine.state import MAX_CARDS, MAX_MOVES, Phase, Status
from rummy_env.errors import InputError
from rummy_env.files import errors_from, parse_json
from rummy_env.jit import Array
from rummy_env.jit.lists import read_lists
from rummy_env.observation.hidden_cards import hide_draws, write_known
from rummy_env.observation.snapshot import Snapshot, read_result
from rummy_env.rules import Rules
from rummy_env.text.prompts import prompt
from rummy_env.text.replies import action_in
from rummy_env.text.rule_files import stored_rules
from rummy_env.text.typed_cards import as_card, as_cards, check_copies, parse_wild

FORMAT_VERSION = 1
_REQUIRED = ("seat", "hand", "cut_card", "first_open", "first_seat")
_GIVEN = (*_REQUIRED, "version", "rules", "events", "standing")
_CARD_IDS = np.arange(CARD_KINDS)
_POSSIBLE_EVENTS = frozenset(EVENTS.values())
_PHASES, _STATUSES = tuple(Phase), tuple(Status)
_MOST_BYTES = 2 * MAX_MOVES + MAX_CARDS + ACTION_COUNT + 64  # that `write_known` writes


@dataclass(frozen=True)
class View:
    """All that one seat knows, in readable form.

    Cards are ids, and seats have the table's own numbers. A view never holds a hidden card.

    Example:
        >>> env = rummy_env.env()
        >>> env.reset(seed=0)
        >>> view = env.view(env.agent_selection)
        >>> len(view.hand), view.drop_price
        (13, 20)
    """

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

    def analyze(self) -> Hand:
        """This seat's 13 cards, solved under the table's rules."""
        if len(self.hand) != HAND_SIZE:
            advice = " After the draw, use view.discards()." if len(self.hand) > HAND_SIZE else ""
            raise InputError(f"Seat {self.seat} holds {len(self.hand)} cards, not 13.{advice}")
        return self._solved(self.hand)

    def discards(self) -> dict[int, Hand]:
        """Each legal discard, and the hand that it leaves. The seat must have drawn."""
        if self.phase != Phase.DISCARD or self.to_move != self.seat:
            raise InputError(f"Seat {self.seat} is not to discard. Use view.analyze().")
        hand, legal = self.hand, self.legal_actions
        places = {card: at for at, card in enumerate(hand) if card in legal}
        return {card: self._solved(hand[:at] + hand[at + 1 :]) for card, at in places.items()}

    def _solved(self, cards: tuple[int, ...]) -> Hand:
        return analyze_under(self.rules, cards, RANK_OBJECTS[self.wild_rank])

    def observation(self, hints: bool = True, history: int = 0) -> Array:
        """This seat's observation array, as `env(hints=hints, history=history)` gives it."""
        spec = layout.spec(flag("hints", hints), history)
        return observe_one(table_from(vars(self))[0], self.seat, spec)[0]

    def to_text(self, hints: bool = False) -> str:
        """A prompt for a language model: the rules, all that the seat knows, and its legal moves.

        With `hints`, it adds the solver's points, distance and outs: those of the hand or, after
        the draw, those that each discard leaves.
        """
        solved = {}
        if flag("hints", hints) and self.phase == Phase.DISCARD and self.legal_actions:
            solved = {f"Without {card_name(card)}": hand for card, hand in self.discards().items()}
        elif hints and len(self.hand) == HAND_SIZE:
            solved = {"Your hand, solved": self.analyze()}
        return prompt(self.to_dict(), self.rules, solved)

    def parse_move(self, text: str) -> int:
        """The legal action that a reply names. It raises `InputError` if it cannot be sure of one.

        It reads the sentence after the last label such as "Answer:", or else the sentences that
        begin with a move, or else the whole reply. It skips questions, moves that the reply
        rejects ("I won't drop") and anything inside `<think>` tags.

        Example:
            >>> env = rummy_env.env()
            >>> env.reset(seed=0)
            >>> env.view(env.agent_selection).parse_move("I won't drop, so I draw a card.")
            53
        """
        if not self.legal_actions:
            raise InputError(f"It is not seat {self.seat}'s turn.")
        action = action_in(text, self.phase == Phase.DISCARD, self.open_card)
        if action not in self.legal_actions:
            raise InputError(refusal(self, action))
        return action

    def to_dict(self) -> dict[str, Any]:
        """The view as plain values that JSON can hold, with cards as text."""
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
        """The view as one line of JSON."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "View":
        """Make a view from plain values, and refuse a position that cannot arise.

        Only `seat`, `hand`, `cut_card`, `first_open` and `first_seat` are required, with the
        `events` so far. Any key that follows from those is checked against them.
        """
        tables, seat, rules = table_from(values)
        check_derived_keys(values, tables, seat, rules)
        return make_view(tables, 0, seat, rules)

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


def cards_of(counts: Array) -> tuple[int, ...]:
    return tuple(_CARD_IDS.repeat(counts).tolist())


def make_view(tables: Array, row: int, seat: int, rules: Rules) -> View:
    buffer = bytearray(_MOST_BYTES)
    lists = read_lists(buffer, write_known(tables, row, seat, buffer))
    numbers, hand, open_deck, status, turns, legal, events = lists
    cut_card, wild_rank, first_open, first_seat, closed_size, phase, to_move, taken_card = numbers
    view = object.__new__(View)  # a frozen class's own __init__ takes as long as all the rest
    vars(view).update(
        seat=seat,
        rules=rules,
        standing=read_sheet(tables[row]["public"]["sheet"], rules) if rules.match else None,
        hand=tuple(hand),
        cut_card=cut_card,
        wild_rank=RANK_OBJECTS[wild_rank],
        first_open=first_open,
        first_seat=first_seat,
        events=tuple(map(EVENTS.__getitem__, memoryview(events).cast("H"))),
        open_card=open_deck[-1] if open_deck else None,
        open_deck=tuple(open_deck),
        closed_size=closed_size,
        to_move=to_move - 1 if to_move else None,
        phase=_PHASES[phase],
        taken_card=taken_card - 1 if taken_card else None,
        status=tuple(map(_STATUSES.__getitem__, status)),
        turns=tuple(turns),
        drop_price=rules.drop_price(turns[seat]),
        legal_actions=tuple(legal),
    )
    return view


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
    expected = make_view(tables, 0, seat, rules).to_dict() if derived else {}
    for key in derived:
        if not _same(key, values[key], expected[key]):
            raise InputError(
                f"The position gives {key} as {values[key]!r:.80}, "
                f"but its events make it {expected[key]!r}."
            )


def table_from(values: Mapping[str, Any]) -> tuple[Array, int, Rules]:
    """Check a view's fields or plain values. Returns a table of them, the seat and the rules."""
    position_fields(values, _REQUIRED)
    rules = stored_rules(values.get("rules"))
    standing = values.get("standing")
    standing = None if standing is None else checked_standing(standing, rules)
    seat = whole_number("seat", values["seat"], 0, rules.players - 1)
    first_seat = whole_number("first_seat", values["first_seat"], 0, rules.players - 1)
    hand = as_cards(values["hand"])
    cut_card, first_open = as_card(values["cut_card"]), as_card(values["first_open"])
    check_copies(hand, rules)
    check_copies([cut_card, first_open], rules)
    given = values.get("events", [])
    if not isinstance(given, list | tuple) or len(given) > MAX_MOVES:
        raise InputError(f"A position's events must be a list of at most {MAX_MOVES} moves.")
    # A server's log may show what others drew, which this seat did not see.
    events = hide_draws((_read_event(*each, rules) for each in enumerate(given)), seat)
    opening = cut_card, first_open, first_seat
    return rebuild(rules, standing, seat, hand, opening, events), seat, rules


def _read_event(index: int, given: Any, rules: Rules) -> Event:
    if type(given) is Event and given in _POSSIBLE_EVENTS:  # as in a View
        return given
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


def refusal(view: View, action: int) -> str:
    """A sentence for an action that is not among the view's legal ones."""
    if not 0 <= action < ACTION_COUNT:
        return f"There is no action {action}: actions run from 0 to {ACTION_COUNT - 1}."
    reason = why_illegal(action, view.phase, view.turns[view.seat], view.open_card, view.taken_card)
    return f"Seat {view.seat} cannot {ACTION_NAMES[action]} (action {action}): {reason}."


def make_snapshot(tables: Array, outcome: Any, rules: Rules) -> Snapshot:
    """A snapshot of the first of these tables."""
    table = tables[0]
    public, seats = table["public"], range(rules.players)
    result = read_result(outcome, rules)
    return Snapshot.from_view(
        make_view(tables, 0, 0, rules),
        hands=tuple(cards_of(table["hands"][seat]) for seat in seats),
        closed_deck=tuple(table["closed_deck"][: public["closed_size"]][::-1].tolist()),
        points=result.points,
        events=read_events(table),
        finish_card=result.finish_card,
        result=result if result.ending else None,
    )
