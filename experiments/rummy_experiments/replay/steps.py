"""What the page's script draws: a scene for each step, with repeated parts stored once."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rummy_env import DealResult, InputError, Rules, parse_cards
from rummy_env.cards import CARD_NAMES, NO_CARD, wild_rank_of
from rummy_env.render import (
    Scene,
    SeatScene,
    Snapshot,
    build_scene,
    caption,
    deal_number,
    hold,
    move_words,
    score_sheet,
    table_geometry,
)
from rummy_experiments.reporting.card_table import hand_data, pile_data, seat_data

MAX_STEPS = 50_000
# A seat that no table has, and which so sees nobody's draws.
ONLOOKER = -1


class _Pool:
    """Distinct values, each known by its place in the list."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._places: dict[str, int] = {}

    def place(self, value: Any) -> int:
        place = self._places.setdefault(json.dumps(value), len(self.values))
        if place == len(self.values):
            self.values.append(value)
        return place


def _seat(seat: SeatScene, cards: Sequence[int], hands: _Pool) -> dict[str, Any]:
    return seat_data(seat) | {
        "hand": None if seat.hand is None else hands.place(hand_data(seat.hand)),
        "partly": [] if seat.hand else [card for card in cards if card != NO_CARD],
    }


def _step(snapshot: Snapshot, scene: Scene, names: Sequence[str]) -> dict[str, Any]:
    event = snapshot.events[-1] if snapshot.events and snapshot.result is None else None
    return {
        "caption": scene.caption,
        "publicCaption": caption(snapshot, names, ONLOOKER),
        "mover": event.seat if event and event.kind != "reshuffle" else None,
        "gained": event.card if event and event.kind in ("draw", "take") else None,
        **pile_data(scene),
    }


def advice_data(move: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """A review's row of one bad move, with the hand that it and the better move each leave."""
    wild = wild_rank_of(CARD_NAMES.index(move["wild"]))

    def after(name: str) -> dict[str, Any]:
        cards, note = parse_cards(move["hand"]), ""
        verb, _, card = name.partition(" ")
        if verb == "take":
            cards += parse_cards(move["open_card"])
            card = move["discard_after_take"]
            note = f", and then discard {card}" if card else ""
        if verb in ("take", "discard") and card:
            cards.remove(CARD_NAMES.index(card))
        leaves = verb in ("drop", "forfeit")
        hand = None if leaves else hand_data(hold(tuple(sorted(cards)), wild, rules))
        return {"name": name, "words": move_words(name) + note, "hand": hand}

    said = {key: move[key] for key in ("seat", "points_lost", "why", "habit")}
    return said | {"played": after(move["move"]), "better": after(move["best"])}


def check_length(moves: int) -> None:
    if moves > MAX_STEPS:
        raise InputError(
            f"A page holds {MAX_STEPS:,} moves, and this match has {moves:,}. "
            "Pick one deal with --deal."
        )


def page_data(
    snapshots: Iterable[Snapshot], names: Sequence[str], only: range | None
) -> dict[str, Any]:
    """Everything that the page shows, as plain values. `only` holds the numbers of its deals."""
    hands, seats = _Pool(), _Pool()
    steps: list[dict[str, Any]] = []
    deals: list[dict[str, Any]] = []
    results: list[DealResult] = []
    numbers, totals, sheet = [], {}, None
    for snapshot in snapshots:
        numbers.append(deal_number(snapshot))
        if snapshot.result is not None:
            results.append(snapshot.result)
        if only is not None and numbers[-1] not in only:
            if steps:
                break
            continue
        scene = build_scene(snapshot, names=names)
        if not snapshot.events:
            cut = {"cut": scene.cut_card, "wild": scene.wild_rank}
            deals.append({"number": numbers[-1], "title": scene.title, "first": len(steps), **cut})
        deals[-1]["last"] = len(steps)
        if scene.sheet is not None:
            totals[len(results)] = scene.sheet.rows[-1]
            sheet = snapshot, len(results)
        steps.append(
            _step(snapshot, scene, names)
            | {
                "deal": len(deals) - 1,
                "dealsScored": len(results),
                "seats": [
                    seats.place(_seat(*each, hands))
                    for each in zip(scene.seats, snapshot.hands, strict=True)
                ],
            }
        )
    if only is not None and not steps:
        raise InputError(f"There is no deal {only.start}: it holds {numbers[0]} to {numbers[-1]}.")
    full = sheet and score_sheet(sheet[0], results[: sheet[1]])
    return {
        "names": list(names),
        "scoring": snapshot.rules.scoring,
        "geometry": table_geometry(len(names)),
        "maxPoints": max(2, min(snapshot.rules.max_points, 130)),
        "largestDistance": max([6, *(hand["distance"] for hand in hands.values)]),
        "hands": hands.values,
        "seats": seats.values,
        "deals": deals,
        "steps": steps,
        "sheet": full and {"title": full.title, "rows": full.rows[:-1], "totals": totals},
    }
