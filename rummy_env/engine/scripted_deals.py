"""Scripted deals: checking one, and turning it into the order of the deck."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rummy_env.cards import HAND_SIZE, NO_CARD
from rummy_env.checks import known_keys, whole_number
from rummy_env.engine.standing import Standing
from rummy_env.engine.status import NO_SEAT
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.rules import Rules
from rummy_env.text.parsing import as_card, as_cards, check_copies

NO_SCRIPT = np.zeros(0, np.int8), NO_SEAT


def read_script(
    deal: Mapping[str, Any], rules: Rules, standing: Standing | None
) -> tuple[Array, int]:
    """The script that `engine.dealing` takes, and the first seat."""
    if not isinstance(deal, Mapping):
        raise InputError(f"A scripted deal must be a mapping, not {deal!r:.60}.")
    known_keys("key in a scripted deal", deal, ("hands", "cut", "open", "closed", "first"))
    given = {key: value for key, value in deal.items() if value is not None}
    out = standing.eliminated if standing and standing.eliminated else [False] * rules.players

    script = [as_card(given[key]) if key in given else NO_CARD for key in ("cut", "open")]
    for seat, hand in enumerate(_hands(given.get("hands", []), rules)):
        if hand and out[seat]:
            raise InputError(f"Seat {seat} is out of the match, and cannot be dealt a hand.")
        script += [] if out[seat] else hand + [NO_CARD] * (HAND_SIZE - len(hand))
    closed = as_cards(given.get("closed", []))
    room = rules.closed_deck_size(list(out).count(False))
    if len(closed) > room:
        raise InputError(f"The closed deck holds {room} cards, but the deal lists {len(closed)}.")
    script += closed
    check_copies([card for card in script if card != NO_CARD], rules.decks, rules.jokers_per_deck)

    first = NO_SEAT
    if "first" in given:
        first = whole_number("The deal's first seat", given["first"], 0, rules.players - 1)
        if out[first]:
            raise InputError(f"Seat {first} is out of the match, and cannot be first.")
    return np.array(script, np.int8), first


def _hands(given: Any, rules: Rules) -> list[list[int]]:
    if not isinstance(given, list | tuple | np.ndarray):
        raise InputError(f"The deal's hands must be a list by seat, not {given!r:.60}.")
    if len(given) > rules.players:
        raise InputError(f"The deal has {len(given)} hands for {rules.players} players.")
    hands = [[] if hand is None else as_cards(hand) for hand in given]
    for seat, hand in enumerate(hands):
        if len(hand) > HAND_SIZE:
            raise InputError(f"Seat {seat}'s hand has {len(hand)} cards; a hand has {HAND_SIZE}.")
    return hands + [[] for _ in range(rules.players - len(hands))]
