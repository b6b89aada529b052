"""Reads a position: a whole view, a view without its history, or a typed hand."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from rummy_env.cards import CARD_KINDS, CARD_NAMES, HAND_SIZE, RANKS, wild_rank_of
from rummy_env.checks import by_seat, one_of, whole_number
from rummy_env.engine.standing import Standing, StandingLike, checked_standing
from rummy_env.engine.state import Phase, Status
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.positions.missing_history import Assumption, PartialPosition, TurnOrder, turn_order
from rummy_env.rules import MAX_SEATS, Rules
from rummy_env.text.rule_files import stored_rules
from rummy_env.text.typed_cards import as_card, as_cards, parse_wild
from rummy_env.view import (
    View,
    cards_of,
    check_derived_keys,
    make_view,
    position_fields,
    table_from,
)

_NO_TURNS = [[0] * seats for seats in range(2, MAX_SEATS + 1)]
_STATUSES = {status.name.lower(): status for status in Status}


class FullPosition:
    """A position whose whole history is known. `record` is an array of one table."""

    assumptions: Sequence[Assumption] = []

    def __init__(self, record: Array, rules: Rules, seat: int) -> None:
        self.record, self.rules, self.seat = record, rules, seat
        public = record["public"][0]
        self.cut_card = int(public["cut_card"])
        self.turns = int(public["turns"][seat])  # that the seat has had
        self.to_move = int(public["to_move"])
        self.has_drawn = int(public["phase"]) == Phase.DISCARD
        self.was_reshuffled = bool(public["reshuffles"])

    @property
    def hand(self) -> list[int]:
        return list(cards_of(self.record["hands"][0, self.seat]))

    def records(self, count: int, rng: np.random.Generator) -> Array:
        return self.record.repeat(count)


Position = FullPosition | PartialPosition


def read_position(
    given: View | Mapping[str, Any], rules: Rules | None = None, to_move: bool = True
) -> Position:
    """The position in a view or in its plain values. `rules` serve where it has none.

    With `to_move`, it is refused unless it is the seat's turn.
    """
    if not isinstance(given, View | Mapping):
        raise InputError(f"A position must be a JSON object, not {given!r:.60}.")
    position = _of_view(given) if isinstance(given, View) else _of_values(given, rules)
    if to_move and isinstance(position, FullPosition) and position.to_move != position.seat:
        raise InputError(f"It is not seat {position.seat}'s turn in this position.")
    return position


def _of_view(view: View) -> Position:
    if view.events or not any(view.turns):
        record, seat, rules = table_from(vars(view))
        if make_view(record, 0, seat, rules) == view:
            return FullPosition(record, rules, seat)
    return _of_values(view.to_dict(), None)  # an edited view, whose fault this will name


def _of_values(values: Mapping[str, Any], rules: Rules | None) -> Position:
    if rules is not None and values.get("rules") is None:
        values = {**values, "rules": rules}
    if not values.get("events") and not _is_fresh_view(values):
        return _without_events(values)
    record, seat, own_rules = table_from(values)
    check_derived_keys(values, record, seat, own_rules)
    return FullPosition(record, own_rules, seat)


def _is_fresh_view(values: Mapping[str, Any]) -> bool:
    """Whether it is all of a view from before the first move, whose history is rightly empty."""
    has_all = all(field.name in values for field in fields(View))
    return has_all and values["to_move"] == values["first_seat"] and values["turns"] in _NO_TURNS


def typed_position(
    cards: Any,
    wild: str | int,
    open_card: int | str | None,
    rules: Rules,
    seat: int = 0,
    turn: int = 1,
    dropped: int = 0,
    standing: StandingLike | None = None,
    taken: int | str | None = None,
) -> PartialPosition:
    """A hand at a place in the turn order, where `dropped` opponents left at their first turn.

    Of 14 cards, one was `taken` from the open deck, or else the last was drawn.
    """
    if taken is not None and open_card is not None and as_card(taken) == as_card(open_card):
        open_card = None
    hand, tops = as_cards(cards), [] if open_card is None else [as_card(open_card)]
    notes: tuple[Assumption, ...] = ()
    cut = _named_card(wild) if isinstance(wild, str) else None
    if cut is None:
        cut = _spare_cut_card(parse_wild(wild), [*hand, *tops], rules)
        notes = (Assumption(f"The cut card is {CARD_NAMES[cut]}.", "the cut card's suit"),)
    sheet, more = _standing(standing, rules)
    order = _typed_order(rules, sheet, seat, turn, dropped)
    return _partial(order, hand, taken, cut, tops, False, (*notes, *more))


def _partial(
    order: TurnOrder,
    hand: list[int],
    taken_card: int | str | None,
    cut_card: int,
    open_deck: list[int],
    is_whole: bool,
    notes: tuple[Assumption, ...],
) -> PartialPosition:
    """The position as its turn began, with the draw from a hand of 14 set apart."""
    drawn, taken = [], []
    if taken_card is not None:
        if len(hand) != HAND_SIZE + 1:
            raise InputError(f"After taking the open card a hand has 14 cards, not {len(hand)}.")
        if (card := as_card(taken_card)) not in hand:
            raise InputError(f"The card taken, {CARD_NAMES[card]}, is not among the 14.")
        taken = [hand.pop(hand.index(card))]
    elif len(hand) == HAND_SIZE + 1:
        drawn = [hand.pop()]
    lying = open_deck + taken
    return PartialPosition(order, hand, cut_card, lying, is_whole, notes, drawn, taken).checked()


@functools.lru_cache(maxsize=4096, typed=True)
def _typed_order(
    rules: Rules, sheet: Standing | None, seat: int, turn: int, dropped: int
) -> TurnOrder:
    seat = whole_number("The seat", seat, 0, rules.players - 1)
    turn = whole_number("The turn", turn, 1, rules.max_turns)
    status = _seated(sheet, rules)
    moved = [
        other
        for other, state in enumerate(status)
        if state == Status.PLAYING and other != seat and (turn > 1 or other < seat)
    ]
    most = min(len(moved), status.count(Status.PLAYING) - 2)
    for other in moved[: whole_number("Here, the number who have dropped", dropped, 0, most)]:
        status[other] = Status.FIRST_DROP
    first = next(other for other, state in enumerate(status) if state != Status.ELIMINATED)
    return turn_order(rules, sheet, seat, first, turn - 1, tuple(status))


@functools.lru_cache(maxsize=1024)
def _named_card(text: str) -> int | None:
    try:
        return as_card(text)
    except InputError:
        return None


def _spare_cut_card(rank: int, seen: list[int], rules: Rules) -> int:
    cards = range(rank, CARD_KINDS, 13)  # for aces, this includes the printed joker
    for card in sorted(cards, key=seen.count):
        if seen.count(card) < rules.copies(card):
            return card
    raise InputError(f"No {RANKS[rank]} is left to be the cut card.")


def _assumed(fact: str) -> tuple[Assumption]:
    return (Assumption(f"{fact.capitalize()}.", fact),)


def _standing(
    given: StandingLike | None, rules: Rules
) -> tuple[Standing | None, tuple[Assumption, ...]]:
    if given is not None:
        return checked_standing(given, rules), ()
    return None, _assumed("this is the first deal of the match") if rules.match else ()


def _seated(standing: Standing | None, rules: Rules) -> list[Status]:
    out = (standing and standing.eliminated) or [False] * rules.players
    return [Status.ELIMINATED if eliminated else Status.PLAYING for eliminated in out]


def _without_events(given: Mapping[str, Any]) -> PartialPosition:
    values = position_fields(given, ("seat", "hand", "cut_card"))
    rules = stored_rules(values.get("rules"))
    seat = whole_number("seat", values["seat"], 0, rules.players - 1)
    hand = as_cards(values["hand"])
    phase = "discard" if len(hand) > HAND_SIZE else "draw"
    if values.get("to_move", seat) != seat or str(values.get("phase", phase)).lower() != phase:
        raise InputError(
            f"Without its events, a position must have seat {seat} about to draw, with 13 cards, "
            "or about to discard, with 14."
        )
    sheet, notes = _standing(values.get("standing"), rules)
    if "rules" not in values:
        notes += _assumed("the rules are the default ones, for two players")
    status = _seated(sheet, rules)
    if "first_seat" in values:
        first = whole_number("first_seat", values["first_seat"], 0, rules.players - 1)
    else:
        first = status.index(Status.PLAYING)
        notes += _assumed(f"seat {first} began the deal")
    if "status" in values:
        typed = by_seat("status", values["status"], rules.players)
        listed = [one_of("status", str(s), _STATUSES) for s in typed]
        if [s == "eliminated" for s in listed] != [s == Status.ELIMINATED for s in status]:
            raise InputError("The position's status and standing differ on who is eliminated.")
        status = [_STATUSES[name] for name in listed]
    turns, turn_begun = None, 1 if phase == "discard" else 0
    if "turns" in values:
        listed = by_seat("turns", values["turns"], rules.players)
        begun = [turn_begun if other == seat else 0 for other in range(rules.players)]
        turns = tuple(
            whole_number("turns", n, now, rules.max_turns) - now
            for n, now in zip(listed, begun, strict=True)
        )
    else:
        notes += _assumed("this is the seat's first turn")
    own_turns, open_size = turns[seat] if turns else 0, len(as_cards(values.get("open_deck", [])))
    order = turn_order(rules, sheet, seat, first, own_turns, tuple(status), turns, open_size)

    cut = as_card(values["cut_card"])
    if "wild_rank" in values and parse_wild(str(values["wild_rank"])) != wild_rank_of(cut):
        raise InputError(f"The wild_rank is not that of the cut card, {CARD_NAMES[cut]}.")
    price = rules.drop_price(order.turns[seat] + turn_begun)
    if values.get("drop_price", price) != price:
        raise InputError(f"By the position's rules and turns, its drop_price is {price}.")
    taken = values.get("taken_card")
    shown = _open_cards(values, untouched=not any(order.turns) and taken is None)
    return _partial(order, hand, taken, cut, shown, "open_deck" in values, notes)


def _open_cards(values: Mapping[str, Any], untouched: bool) -> list[int]:
    deck = as_cards(values.get("open_deck", []))
    keys = ["open_card", "first_open"] if untouched else ["open_card"]
    tops = {*deck[-1:], *(as_card(values[key]) for key in keys if key in values)}
    if len(tops) > 1:
        raise InputError("The position has two different open_card.")
    return deck or list(tops)
