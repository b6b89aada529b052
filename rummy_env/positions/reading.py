"""Reads a position: a whole view, a view without its history, or a typed hand."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rummy_env.cards import ACE, CARD_NAMES, PRINTED_JOKER, RANKS, wild_rank_of
from rummy_env.checks import one_of, whole_number
from rummy_env.engine.standing import Standing, StandingLike, checked_standing
from rummy_env.engine.status import Phase, Status
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.positions.missing_history import PartialPosition, TurnOrder, turn_order
from rummy_env.rules import Rules
from rummy_env.text.parsing import as_card, as_cards, parse_wild
from rummy_env.text.reading_rules import stored_rules
from rummy_env.view import View, cards_of, check_derived_keys, position_fields, table_from

_STATUSES = {status.name.lower(): status for status in Status}


class FullPosition(NamedTuple):
    """A position whose whole history is known."""

    record: Array
    rules: Rules
    seat: int

    @property
    def hand(self) -> list[int]:
        return list(cards_of(self.record["hands"][0, self.seat]))

    @property
    def cut_card(self) -> int:
        return int(self.record["public"]["cut_card"][0])

    @property
    def turns(self) -> int:
        """That the seat has had."""
        return int(self.record["public"]["turns"][0, self.seat])

    @property
    def has_drawn(self) -> bool:
        return bool(self.record["public"]["phase"][0] == Phase.DISCARD)

    @property
    def was_reshuffled(self) -> bool:
        return bool(self.record["public"]["reshuffles"][0])

    @property
    def assumptions(self) -> list[str]:
        return []

    @property
    def guesses(self) -> list[str]:
        return []

    def records(self, count: int, rng: np.random.Generator) -> Array:
        return self.record.repeat(count)


Position = FullPosition | PartialPosition


def read_position(given: View | Mapping[str, Any], rules: Rules | None = None) -> Position:
    """The position of a seat that is to move. `rules` serve where it has none of its own."""
    values = given.to_dict() if isinstance(given, View) else given
    if not isinstance(values, Mapping):
        raise InputError(f"A position must be a JSON object, not {values!r:.60}.")
    if rules is not None and values.get("rules") is None:
        values = {**values, "rules": rules.to_dict()}
    if not values.get("events"):
        return _without_events(values)
    record, seat, own_rules = table_from(values)
    check_derived_keys(values, record, seat, own_rules)
    if record["public"]["to_move"][0] != seat:
        raise InputError(f"It is not seat {seat}'s turn in this position.")
    return FullPosition(record, own_rules, seat)


def typed_position(
    cards: Any,
    wild: str | int,
    open_card: int | str,
    rules: Rules,
    seat: int = 0,
    turn: int = 1,
    dropped: int = 0,
    standing: StandingLike | None = None,
) -> PartialPosition:
    """A hand at a place in the turn order, where `dropped` opponents left at their first turn."""
    hand, top = as_cards(cards), as_card(open_card)
    notes: tuple[str, ...] = ()
    cut = _named_card(wild) if isinstance(wild, str) else None
    if cut is None:
        cut = _spare_cut_card(parse_wild(wild), [*hand, top], rules)
        notes = (f"The cut card is {CARD_NAMES[cut]}.",)
    sheet, more = _standing(standing, rules)
    order = _typed_order(rules, sheet, seat, turn, dropped)
    return PartialPosition(order, hand, cut, [top], False, (*notes, *more)).checked()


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
    cards = [*range(rank, PRINTED_JOKER, 13), *[PRINTED_JOKER] * (rank == ACE)]
    for card in sorted(cards, key=seen.count):
        if seen.count(card) < rules.copies(card):
            return card
    raise InputError(f"No {RANKS[rank]} is left to be the cut card.")


def _standing(given: StandingLike | None, rules: Rules) -> tuple[Standing | None, tuple[str, ...]]:
    if given is not None:
        return checked_standing(given, rules), ()
    return None, ("This is the first deal of the match.",) if rules.match else ()


def _seated(standing: Standing | None, rules: Rules) -> list[Status]:
    out = (standing and standing.eliminated) or [False] * rules.players
    return [Status.ELIMINATED if eliminated else Status.PLAYING for eliminated in out]


def _by_seat(name: str, values: Any, rules: Rules) -> list[Any]:
    if not isinstance(values, list | tuple) or len(values) != rules.players:
        raise InputError(f"{name} must list all {rules.players} seats, not {values!r:.60}.")
    return list(values)


def _without_events(given: Mapping[str, Any]) -> PartialPosition:
    values = position_fields(given, ("seat", "hand", "cut_card"))
    rules = stored_rules(values.get("rules"))
    seat = whole_number("seat", values["seat"], 0, rules.players - 1)
    if values.get("to_move", seat) != seat or str(values.get("phase", "draw")).lower() != "draw":
        raise InputError(f"Without its events, a position must have seat {seat} about to draw.")
    sheet, notes = _standing(values.get("standing"), rules)
    notes += () if "rules" in values else ("The rules are the default ones, for two players.",)
    status = _seated(sheet, rules)
    first = whole_number(
        "first_seat", values.get("first_seat", status.index(Status.PLAYING)), 0, rules.players - 1
    )
    notes += () if "first_seat" in values else (f"Seat {first} began the deal.",)
    if "status" in values:
        typed = _by_seat("status", values["status"], rules)
        listed = [one_of("status", str(s), _STATUSES) for s in typed]
        if [s == "eliminated" for s in listed] != [s == Status.ELIMINATED for s in status]:
            raise InputError("The position's status and standing differ on who is eliminated.")
        status = [_STATUSES[name] for name in listed]
    turns = None
    if "turns" in values:
        listed = _by_seat("turns", values["turns"], rules)
        turns = tuple(whole_number("turns", n, 0, rules.max_turns) for n in listed)
    else:
        notes += ("This is the seat's first turn.",)
    order = turn_order(rules, sheet, seat, first, turns[seat] if turns else 0, tuple(status), turns)

    cut = as_card(values["cut_card"])
    if "wild_rank" in values and parse_wild(str(values["wild_rank"])) != wild_rank_of(cut):
        raise InputError(f"The wild_rank is not that of the cut card, {CARD_NAMES[cut]}.")
    price = rules.drop_price(order.turns[seat])
    if values.get("drop_price", price) != price:
        raise InputError(f"By the position's rules and turns, its drop_price is {price}.")
    open_deck = _open_cards(values, untouched=not any(order.turns))
    hand = as_cards(values["hand"])
    return PartialPosition(order, hand, cut, open_deck, "open_deck" in values, notes).checked()


def _open_cards(values: Mapping[str, Any], untouched: bool) -> list[int]:
    deck = as_cards(values.get("open_deck", []))
    keys = ["open_card", *["first_open"] * untouched]
    tops = {*deck[-1:], *(as_card(values[key]) for key in keys if key in values)}
    if len(tops) != 1:
        raise InputError(f"The position has {'two different' if tops else 'no'} open_card.")
    return deck or list(tops)
