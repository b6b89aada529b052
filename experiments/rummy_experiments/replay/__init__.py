"""A record as one self-contained HTML page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rummy_env import Record
from rummy_env.render import deal_number, seat_names
from rummy_experiments.replay.steps import page_data
from rummy_experiments.reporting.pages import render_page
from rummy_experiments.reporting.wording import house_rules

__all__ = ["opening_page", "replay_page"]


def _subtitle(record: Record) -> str:
    rules = house_rules(record.rules).lower()
    scripted = ", scripted" if record.deal else ""
    return f"Seed {record.seed}, deal id {record.deal_id}{scripted} · {rules}"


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
    return render_page(
        Path(__file__).with_name("page.html"),
        title=f"Indian Rummy: {' v '.join(names)}",
        subtitle=_subtitle(record) + remark,
        data=page_data(record, names, only),
    )
