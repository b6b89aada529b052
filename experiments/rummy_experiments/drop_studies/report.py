"""The HTML report: one file that loads nothing else, in the style of a tournament's."""

from dataclasses import dataclass

import jinja2

from rummy_env.files import printable
from rummy_experiments.drop_studies import seat_wording, wording
from rummy_experiments.drop_studies.estimates import FARTHEST, FEWEST_IN_CELL, Finding
from rummy_experiments.drop_studies.forks import OBJECTIVES
from rummy_experiments.drop_studies.terminal import verdicts
from rummy_experiments.tournaments.report import Plot, interval_plot

FULL_COLOUR = 40  # points from the price
DISTANCES = range(1, FARTHEST + 1)
DISTANCE_NAMES = ["0–1", *map(str, DISTANCES[1:-1]), f"{FARTHEST}+"]
_TITLES = {
    "first_by_hand": "First drop, by pure sequence and jokers (seats pooled)",
    "first_by_seat": "First drop, by seat (0 moves first; hands pooled)",
    "middle_by_hand": "Middle drop, by pure sequence and jokers (seats and turns pooled)",
    "middle_by_turn": "Middle drop, by turn (seats and jokers pooled)",
}


@dataclass(frozen=True)
class HeatMap:
    title: str
    rows: dict[str, list[Finding | None]]


def report_page(found: Finding, cells: list[Finding]) -> str:
    packages = ("rummy_experiments.drop_studies", "rummy_experiments.tournaments")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    sizes = found["table_sizes"]
    return environment.get_template("study.html").render(
        found=found,
        wording=wording,
        seat_wording=seat_wording,
        verdicts=verdicts(found),
        distances=DISTANCE_NAMES,
        fewest=FEWEST_IN_CELL,
        plots={players: _policies_plot(found, players) for players in (sizes[0], sizes[-1])},
        overviews={
            objective: _overviews(wording.among(cells, objective=objective))
            for objective in OBJECTIVES
        },
        details={
            (objective, players): _details(
                wording.among(cells, objective=objective, players=players)
            )
            for objective in OBJECTIVES
            for players in sizes
        },
    )


def _policies_plot(found: Finding, players: int) -> Plot:
    rows = wording.among(found["policies"], objective="settlement", players=players)
    items = [(r["policy"], r["given_up"]["mean"], r["given_up"]["ci95"], r["best"]) for r in rows]
    items.sort(key=lambda item: item[1])
    return interval_plot(items, 0, ".2f", f"points per deal given up, {players} players")


def _overviews(cells: list[Finding]) -> list[HeatMap]:
    by_size = [cell | {"row": f"{cell['players']} players"} for cell in cells]
    title = "{} drop, by table size (seats and hands pooled)"
    maps = (
        _heat_map(title.format(name.title()), wording.among(by_size, map=name))
        for name in ("first", "middle")
    )
    return [each for each in maps if each.rows]


def _details(cells: list[Finding]) -> list[HeatMap]:
    maps = (_heat_map(title, wording.among(cells, map=name)) for name, title in _TITLES.items())
    return [each for each in maps if each.rows]


def _heat_map(title: str, cells: list[Finding]) -> HeatMap:
    shown = {(cell["row"], cell["distance"]): _shown(cell) for cell in cells}
    names = dict.fromkeys(name for name, _ in shown)
    return HeatMap(title, {name: [shown.get((name, at)) for at in DISTANCES] for name in names})


def gain(cell: Finding) -> float:
    """What playing on gains over dropping. A cell's `mean` is not net of the price."""
    return float(cell["mean"] + cell["price"])


def side(cell: Finding) -> str:
    """Whether playing on is clearly ahead of dropping, clearly behind, level, or too rare."""
    if cell["deals"] < FEWEST_IN_CELL:
        return "unmet"
    margin = gain(cell)
    return "level" if abs(margin) <= cell["ci95"] else "ahead" if margin > 0 else "behind"


def _shown(cell: Finding) -> Finding:
    colour = min(abs(gain(cell)) / FULL_COLOUR, 1)
    text = wording.estimate(cell | {"mean": gain(cell)}, "+.1f")
    return {
        "text": wording.UNKNOWN if side(cell) == "unmet" else text,
        "count": f"{cell['decisions']:,}",
        "side": side(cell),
        "strength": round(0.14 + 0.4 * colour, 2),
    }
