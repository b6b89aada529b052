"""A record, or a logged game, as one self-contained HTML page."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rummy_env import DealResult, InputError, Record, Rules, parse_cards, render
from rummy_env.cards import CARD_NAMES, NO_CARD, wild_rank_of
from rummy_env.files import printable
from rummy_env.logs import LoggedDeal, snapshots_of
from rummy_env.render import Scene, Snapshot, deal_number, seat_names
from rummy_experiments.reporting.figures import house_rules
from rummy_experiments.reporting.pages import hand_data, pile_data, render_page, seat_data

MAX_STEPS = 50_000
ONLOOKER = -1  # a seat that no table has, and which so sees nobody's draws


def replay_page(record: Record, *, deal: int | None = None) -> str:
    """A page that steps through the record, or one `deal` of it from 1, and loads nothing else."""
    return _page(record, None if deal is None else range(deal, deal + 1))


def opening_page(record: Record, most_moves: int) -> tuple[str, str | None]:
    """A page of the whole deals that `most_moves` reach, or else of that much of the first deal.

    If that is not the whole record, it comes with what it holds, such as "the first 12 deals".
    """
    if len(record.moves) <= most_moves:
        return replay_page(record), None
    record = replace(record, moves=record.moves[:most_moves])
    ended = [deal_number(snapshot) for snapshot in record.iter_replay() if snapshot.result]
    count, noun = (len(ended), "deal") if ended else (most_moves, "move")
    part = f"the first {noun}" if count == 1 else f"the first {count:,} {noun}s"
    only = range(ended[0], ended[-1] + 1) if ended else None
    return _page(record, only, f" · only {part}"), part


def _page(record: Record, only: range | None, remark: str = "") -> str:
    names = seat_names(record.names, record.rules.players)
    _check_length(len(record.moves) if only is None else 0)
    cards = f"seed {record.seed}, shuffle {record.deal_id}{', scripted' if record.deal else ''}"
    subtitle = f"Cards from {cards} · {house_rules(record.rules).lower()}{remark}"
    return _rendered(_page_data(record.iter_replay(), names, only), subtitle)


def logged_page(deals: Sequence[tuple[LoggedDeal, Sequence[Mapping[str, Any]]]]) -> str:
    """A page of some deals at one table, each with the rows that a review has of its bad moves."""
    first = deals[0][0]
    _check_length(sum(len(deal.moves) for deal, _ in deals))
    snapshots = (snapshot for deal, _ in deals for snapshot in snapshots_of(deal))
    data = _page_data(snapshots, seat_names(first.names, len(first.names)), None)
    for (_, moves), shown in zip(deals, data["deals"], strict=True):
        for move in moves:
            data["steps"][shown["first"] + move["step"]]["advice"] = _advice(move, first.rules)
    return _rendered(data, f"Game {printable(first.game)} · {house_rules(first.rules).lower()}")


def _rendered(data: dict[str, Any], subtitle: str) -> str:
    title = f"Indian Rummy: {' v '.join(data['names'])}"
    page = Path(__file__).with_name("page.html")
    return render_page(page, title=title, subtitle=subtitle, data=data)


def _check_length(moves: int) -> None:
    if moves > MAX_STEPS:
        raise InputError(
            f"A page holds {MAX_STEPS:,} moves, and this match has {moves:,}. "
            "Pick one deal with --deal."
        )


def _page_data(
    snapshots: Iterable[Snapshot], names: Sequence[str], only: range | None
) -> dict[str, Any]:
    """Everything that the page shows, as plain values. `only` holds the numbers of its deals."""
    hands: dict[str, int] = {}
    seats: dict[str, int] = {}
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
        scene = render.build_scene(snapshot, names=names)
        if not snapshot.events:
            cut = {"cut": scene.cut_card, "wild": scene.wild_rank}
            deals.append({"number": numbers[-1], "title": scene.title, "first": len(steps), **cut})
        deals[-1]["last"] = len(steps)
        if scene.sheet is not None:
            totals[len(results)] = scene.sheet.rows[-1]
            sheet = snapshot, len(results)
        places = []
        for seat, cards in zip(scene.seats, snapshot.hands, strict=True):
            shown = seat_data(seat)
            shown["hand"] = shown["hand"] and _stored_once(shown["hand"], hands)
            shown["partly"] = [] if seat.hand else [card for card in cards if card != NO_CARD]
            places.append(_stored_once(shown, seats))
        where = {"deal": len(deals) - 1, "dealsScored": len(results), "seats": places}
        steps.append(_step(snapshot, scene, names) | where)
    if only is not None and not steps:
        raise InputError(f"There is no deal {only.start}: it holds {numbers[0]} to {numbers[-1]}.")
    full = sheet and render.score_sheet(sheet[0], results[: sheet[1]])
    return {
        "names": list(names),
        "scoring": snapshot.rules.scoring,
        "geometry": render.table_geometry(len(names)),
        "maxPoints": max(2, min(snapshot.rules.max_points, 130)),
        "largestDistance": max([6, *(json.loads(hand)["distance"] for hand in hands)]),
        "hands": list(map(json.loads, hands)),
        "seats": list(map(json.loads, seats)),
        "deals": deals,
        "steps": steps,
        "sheet": full and {"title": full.title, "rows": full.rows[:-1], "totals": totals},
    }


def _stored_once(value: Any, pool: dict[str, int]) -> int:
    """A value's place among the distinct ones, which the pool holds as JSON."""
    return pool.setdefault(json.dumps(value), len(pool))


def _step(snapshot: Snapshot, scene: Scene, names: Sequence[str]) -> dict[str, Any]:
    event = snapshot.events[-1] if snapshot.events and snapshot.result is None else None
    return {
        "caption": scene.caption,
        "publicCaption": render.caption(snapshot, names, ONLOOKER),
        "mover": event.seat if event and event.kind != "reshuffle" else None,
        "gained": event.card if event and event.kind in ("draw", "take") else None,
        **pile_data(scene),
    }


def _advice(move: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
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
        hand = None if leaves else hand_data(render.hold(tuple(sorted(cards)), wild, rules))
        return {"name": name, "words": render.move_words(name) + note, "hand": hand}

    said = {key: move[key] for key in ("seat", "points_lost", "why", "habit")}
    return said | {"played": after(move["move"]), "better": after(move["best"])}
