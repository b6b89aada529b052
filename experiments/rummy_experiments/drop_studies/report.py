"""The HTML report, with its heat maps."""

import base64
from pathlib import Path

from rummy_experiments.drop_studies import tables, wording
from rummy_experiments.drop_studies.card import tables as card_tables
from rummy_experiments.drop_studies.estimates import FARTHEST, FEWEST_IN_CELL, Finding, among
from rummy_experiments.drop_studies.forks import OBJECTIVES
from rummy_experiments.reporting.pages import render_page
from rummy_experiments.reporting.plots import HeatCell, Plot, interval_plot, side_of
from rummy_experiments.reporting.wording import UNKNOWN, measured

FULL_COLOUR = 40  # points from the price
DISTANCE_NAMES = ["0–1", *map(str, range(2, FARTHEST)), f"{FARTHEST}+"]
_OVERVIEWS = {
    "first": "First drop, by table size (seats and hands pooled)",
    "middle": "Middle drop, by table size (seats and hands pooled)",
}
_DETAILS = {
    "first_by_hand": "First drop, by pure sequence and jokers (seats pooled)",
    "first_by_seat": "First drop, by seat (0 moves first; hands pooled)",
    "middle_by_hand": "Middle drop, by pure sequence and jokers (seats and turns pooled)",
    "middle_by_turn": "Middle drop, by turn (seats and jokers pooled)",
}

HeatMap = dict[str, list[HeatCell | None]]  # by row, a cell for each distance


def report_page(found: Finding, cells: list[Finding], card_picture: bytes | None) -> str:
    by_size = [cell | {"row": f"{cell['players']} players"} for cell in cells]
    return render_page(
        Path(__file__).with_name("templates") / "study.html",
        found=found,
        tables=tables,
        wording=wording,
        card=card_tables,
        card_picture=card_picture and base64.b64encode(card_picture).decode(),
        distances=DISTANCE_NAMES,
        fewest=FEWEST_IN_CELL,
        plots={players: _policies_plot(found, players) for players in wording.end_sizes(found)},
        objectives=OBJECTIVES,
        overviews=lambda **which: _heat_maps(_OVERVIEWS, among(by_size, **which)),
        details=lambda **which: _heat_maps(_DETAILS, among(cells, **which)),
    )


def _policies_plot(found: Finding, players: int) -> Plot:
    rows = among(found["policies"], objective="settlement", players=players)
    items = [(r["policy"], r["given_up"]["mean"], r["given_up"]["ci95"], r["best"]) for r in rows]
    items.sort(key=lambda item: item[1])
    return interval_plot(items, 0, ".2f", f"points per deal given up, {players} players")


def _heat_maps(titles: dict[str, str], cells: list[Finding]) -> dict[str, HeatMap]:
    """By title, those that have any cells."""
    maps: dict[str, HeatMap] = {}
    for name, title in titles.items():
        for cell in among(cells, map=name):
            row = maps.setdefault(title, {}).setdefault(cell["row"], [None] * FARTHEST)
            row[cell["distance"] - 1] = _shown(cell)
    return maps


def gain(cell: Finding) -> float:
    """What playing on gains over dropping. A cell's `mean` is not net of the price."""
    return float(cell["mean"] + cell["price"])


def side(cell: Finding) -> str:
    """Whether playing on is clearly ahead of dropping, clearly behind, level, or too rare."""
    return "unmet" if cell["deals"] < FEWEST_IN_CELL else side_of(gain(cell), cell["ci95"])


def _shown(cell: Finding) -> HeatCell:
    text = UNKNOWN if side(cell) == "unmet" else measured(gain(cell), cell["ci95"], "+.1f")
    colour = min(abs(gain(cell)) / FULL_COLOUR, 1)
    return HeatCell(text, f"{cell['decisions']:,}", side(cell), round(0.14 + 0.4 * colour, 2))
