"""A record, or a logged game, as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rummy_env import Record
from rummy_env.files import printable
from rummy_env.logs import LoggedDeal, snapshots_of
from rummy_env.render import deal_number, seat_names
from rummy_experiments.replay.steps import advice_data, check_length, page_data
from rummy_experiments.reporting.figures import house_rules
from rummy_experiments.reporting.pages import render_page

__all__ = ["logged_page", "opening_page", "replay_page"]


def _subtitle(record: Record) -> str:
    rules = house_rules(record.rules).lower()
    scripted = ", scripted" if record.deal else ""
    return f"Cards from seed {record.seed}, shuffle {record.deal_id}{scripted} · {rules}"


def replay_page(
    record: Record, names: Sequence[str] | None = None, *, deal: int | None = None
) -> str:
    """A page that steps through the record and loads nothing else.

    `names` are by seat, and replace the record's own. `deal` picks one deal of a match, from 1.
    """
    return _page(record, names, None if deal is None else range(deal, deal + 1))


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
    return _page(record, None, only, f" · only {part}"), part


def _page(record: Record, names: Sequence[str] | None, only: range | None, remark: str = "") -> str:
    names = seat_names(record.names if names is None else names, record.rules.players)
    check_length(len(record.moves) if only is None else 0)
    return _rendered(page_data(record.iter_replay(), names, only), _subtitle(record) + remark)


def logged_page(deals: Sequence[tuple[LoggedDeal, Sequence[Mapping[str, Any]]]]) -> str:
    """A page of some deals at one table, each with the rows that a review has of its bad moves."""
    first = deals[0][0]
    check_length(sum(len(deal.moves) for deal, _ in deals))
    snapshots = (snapshot for deal, _ in deals for snapshot in snapshots_of(deal))
    data = page_data(snapshots, seat_names(first.names, len(first.names)), None)
    for (_, moves), shown in zip(deals, data["deals"], strict=True):
        for move in moves:
            data["steps"][shown["first"] + move["step"]]["advice"] = advice_data(move, first.rules)
    rules = house_rules(first.rules).lower()
    return _rendered(data, f"Game {printable(first.game)} · {rules}")


def _rendered(data: dict[str, Any], subtitle: str) -> str:
    title = f"Indian Rummy: {' v '.join(data['names'])}"
    page = Path(__file__).with_name("page.html")
    return render_page(page, title=title, subtitle=subtitle, data=data)
