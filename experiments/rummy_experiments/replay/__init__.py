"""A record as one self-contained HTML page."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from rummy_env.record import Record
from rummy_env.render.words import seat_names
from rummy_env.rules import Rules
from rummy_experiments.replay.steps import page_data

__all__ = ["replay_page"]


def _subtitle(record: Record) -> str:
    usual = Rules(players=record.rules.players, match=record.rules.match).to_dict()
    changed = [
        f"{name}={str(value).lower()}"
        for name, value in record.rules.to_dict().items()
        if value != usual[name]
    ]
    rules = ", ".join(changed) or "default rules"
    scripted = ", scripted" if record.deal else ""
    return f"Seed {record.seed}, deal id {record.deal_id}{scripted} · {rules}"


def replay_page(
    record: Record, names: Sequence[str] | None = None, *, deal: int | None = None
) -> str:
    """A page that steps through the record and loads nothing else.

    `names` are by seat, and replace the record's own. `deal` picks one deal of a match, from 1.
    """
    names = seat_names(record.names if names is None else names, record.rules.players)
    pages = Environment(
        loader=PackageLoader(__name__, ""), autoescape=True, undefined=StrictUndefined
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.get_template("page.html").render(
        title=f"Indian Rummy: {' v '.join(names)}",
        subtitle=_subtitle(record),
        data=page_data(record, names, deal),
    )
