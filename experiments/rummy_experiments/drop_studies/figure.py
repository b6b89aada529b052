"""The study's main heat map as a picture, for papers and slides."""

import io

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from rummy_experiments.drop_studies.estimates import Finding
from rummy_experiments.drop_studies.report import DISTANCE_NAMES, FULL_COLOUR, side
from rummy_experiments.drop_studies.wording import among

_COLOURS = LinearSegmentedColormap.from_list("drop", ["#e08a4c", "#f6f4ee", "#5ba3d4"])


def first_drop_figure(found: Finding, cells: list[Finding]) -> bytes:
    """A PNG file, for the smallest and largest table. With no first drop it shows the middle."""
    drop = "middle" if found["rules"]["first_drop"] is None else "first"
    chosen = among(cells, objective="settlement", map=f"{drop}_by_hand")
    sizes = sorted({found["table_sizes"][0], found["table_sizes"][-1]})
    names = sorted({cell["row"] for cell in chosen}) or [""]
    figure = Figure((2.2 + 4.4 * len(sizes), 4.2), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    for axes, players in zip(panels, sizes, strict=True):
        margins = np.full((len(names), len(DISTANCE_NAMES)), np.nan)
        for cell in among(chosen, players=players):
            if side(cell) != "unmet":
                row, column = names.index(cell["row"]), cell["distance"] - 1
                margins[row, column] = cell["mean"] + cell["price"]
                weight = "bold" if side(cell) == "behind" else "normal"
                text = f"{cell['mean']:+z.0f}".replace("-", "−")
                axes.text(column, row, text, ha="center", va="bottom", weight=weight)
                width = f"±{cell['ci95']:.1f}"
                axes.text(column, row + 0.08, width, ha="center", va="top", size=8)
        axes.imshow(margins, _COLOURS, vmin=-FULL_COLOUR, vmax=FULL_COLOUR, aspect="auto")
        axes.set(title=f"{players} players", xlabel="distance, counting the open card")
        axes.set_xticks(range(len(DISTANCE_NAMES)), DISTANCE_NAMES)
        axes.set_yticks(range(len(names)), names)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.suptitle(f"Points from playing on instead of a {drop} drop (orange: dropping is better)")
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    return file.getvalue()
