"""A position in words, for a language model."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from rummy_env.cards import ACTION_NAMES, DRAW_CLOSED, TAKE_OPEN, format_cards
from rummy_env.rules import Rules

_GAME = (
    "You are playing 13-card Indian Rummy. A turn is a draw from the closed or the open deck, and "
    "then a discard. To win, declare with all 13 cards in sequences and sets, among them two "
    "sequences, one of them pure (no joker stands in). Losers pay the winner for their cards."
)
_FREE = {
    "one_pure": "If a hand has a pure sequence, its sequences and sets count 0.",
    "two_sequences": "A pure sequence counts 0. With a second sequence, so do all melds.",
    "two_or_nothing": "Melds count 0 only if a hand has a pure sequence and a second sequence.",
}
_IN_SENTENCES = {"players", "decks", "first_drop", "middle_drop", "max_points", "scoring"}
_MOVES = {"draw": ACTION_NAMES[DRAW_CLOSED], "take": ACTION_NAMES[TAKE_OPEN]}


def prompt(view: Mapping[str, Any], rules: Rules, hints: Mapping[str, Any]) -> str:
    """`view` holds a view's plain values, and `hints` solved hands by their headings."""
    seat, standing = view["seat"], view["standing"]
    lines = [
        _GAME,
        _rules(rules),
        f"You are seat {seat}. Seat {view['first_seat']} began the deal.",
    ]
    if standing:
        kind = "Penalty totals" if rules.pool_limit else "Chips"
        scores = ", ".join(f"seat {at} has {n:g}" for at, n in enumerate(standing["scores"]))
        lines.append(f"{kind} after {standing['deals_played']} deals of the match: {scores}.")
    lines += [
        f"The cut card is {view['cut_card']}, so every {view['wild_rank']} is a joker, as is JK.",
        f"The first open card was {view['first_open']}.",
    ]
    for mover, events in groupby(view["events"], lambda event: event["seat"]):
        moves = (f"{_MOVES.get(e['kind'], e['kind'])} {e.get('card', '')}".strip() for e in events)
        lines.append(f"{'You' if mover == seat else f'Seat {mover}'}: {', '.join(moves)}.")
    lines += [
        f"Seat {at} is out ({status.replace('_', ' ')})."
        for at, status in enumerate(view["status"])
        if status != "playing"
    ]
    lines += [
        f"Open deck, top card last: {view['open_deck'] or 'empty'}.",
        f"The closed deck has {view['closed_size']} cards.",
        f"Your hand: {view['hand']}.",
    ]
    lines += [
        f"{heading}: {hand.points} points, {hand.distance} swaps from a valid hand, "
        f"brought nearer by {format_cards(hand.outs) or 'no card'}."
        for heading, hand in hints.items()
    ]
    legal = ", ".join(_offer(action, view) for action in view["legal_actions"])
    ending = f"Legal moves: {legal}.\nReply with one of these moves."
    return "\n".join([*lines, ending if legal else "It is not your turn."])


def _offer(action: int, view: Mapping[str, Any]) -> str:
    name = ACTION_NAMES[action]
    notes = {"take open": f" ({view['open_card']})", "drop": f" (pay {view['drop_price']} points)"}
    return name + notes.get(name, "")


def _rules(rules: Rules) -> str:
    prices = [
        "is forbidden" if price is None else f"costs {price}"
        for price in (rules.first_drop, rules.middle_drop)
    ]
    usual = Rules().to_dict()
    others = [
        f"{name}={value}"
        for name, value in rules.to_dict().items()
        if name not in _IN_SENTENCES and value != usual[name]
    ]
    return (
        f"Aces and face cards count 10, jokers 0, and a hand at most {rules.max_points}. "
        f"{_FREE[rules.scoring]} To drop out of the deal {prices[0]} before your first draw, and "
        f"{prices[1]} later. There are {rules.players} players and "
        f"{'one deck' if rules.decks == 1 else 'two decks'}."
    ) + (f" House rules: {', '.join(others)}." if others else "")
