"""The study's main heat map as a picture, for papers and slides."""

import io
import textwrap

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from rummy_env.files import printable
from rummy_env.render import counted
from rummy_experiments.drop_studies.estimates import FEWEST_IN_CELL, Finding, among
from rummy_experiments.drop_studies.plan import AGENT, OPPONENTS
from rummy_experiments.drop_studies.report import DISTANCE_NAMES, FULL_COLOUR, gain, side
from rummy_experiments.drop_studies.wording import end_sizes, label, rule_list

COLOURS = LinearSegmentedColormap.from_list("drop", ["#e08a4c", "#f6f4ee", "#5ba3d4"])


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    return file.getvalue()


def add_note(figure: Figure, found: Finding, note: str, width: int) -> None:
    """Under the figure, followed by who played and the rules."""
    players = f"{label(found, AGENT):.40} against {label(found, OPPONENTS):.40}"
    text = printable(f"{note} {players}. Rules: {rule_list(found)}.")
    figure.supxlabel(textwrap.fill(text, width), size=8, parse_math=False)


def draw(found: Finding, cells: list[Finding]) -> Figure:
    """For the smallest and largest table. With no first drop it shows the middle."""
    drop = "middle" if found["rules"]["first_drop"] is None else "first"
    chosen = among(cells, objective="settlement", map=f"{drop}_by_hand")
    sizes = end_sizes(found)
    names = sorted({cell["row"] for cell in chosen}) or [""]
    figure = Figure((2.6 + 4.2 * len(sizes), 5.6), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    for axes, players in zip(panels, sizes, strict=True):
        margins = np.full((len(names), len(DISTANCE_NAMES)), np.nan)
        for cell in among(chosen, players=players):
            if side(cell) != "unmet":
                row, column = names.index(cell["row"]), cell["distance"] - 1
                margins[row, column] = gain(cell)
                weight = "bold" if side(cell) == "behind" else "normal"
                text = f"{gain(cell):+z.0f}".replace("-", "−")
                axes.text(column, row - 0.05, text, ha="center", va="bottom", weight=weight)
                width = f"±{cell['ci95']:.1f}\n({cell['deals']:,})"
                axes.text(column, row - 0.02, width, ha="center", va="top", size=8)
        axes.imshow(margins, COLOURS, vmin=-FULL_COLOUR, vmax=FULL_COLOUR, aspect="auto")
        decks = found["decks"][found["table_sizes"].index(players)]
        axes.set(title=f"{players} players, {counted(decks, 'deck')}", xlabel="distance")
        axes.set_xticks(range(len(DISTANCE_NAMES)), DISTANCE_NAMES)
        axes.set_yticks(range(len(names)), names)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.suptitle(f"Points gained by playing on instead of a {drop} drop (orange: drop)")
    note = (
        f"Seats are pooled. Distance, pure sequence and jokers count the open card. Each cell has "
        f"its 95% interval and its deals, if {FEWEST_IN_CELL} or more."
    )
    add_note(figure, found, note, 35 + 62 * len(sizes))
    return figure
