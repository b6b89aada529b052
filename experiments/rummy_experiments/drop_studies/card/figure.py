"""What playing on gains at each count, with the card's limits drawn in."""

import numpy as np
from matplotlib.figure import Figure

from rummy_agents.drop.card import NEVER
from rummy_experiments.drop_studies.estimates import FEWEST_IN_CELL, Finding, among
from rummy_experiments.drop_studies.figure import COLOURS, add_note
from rummy_experiments.drop_studies.report import FULL_COLOUR
from rummy_experiments.drop_studies.wording import seat

_BEYOND = 6  # counts shown on each side of the limits


def draw_card(found: Finding) -> Figure:
    lines = sorted(found["card_limits"], key=lambda line: (line["turn"] > 1, line["players"]))
    cells = [cell for cell in found["card_gains"] if cell["hands"] >= FEWEST_IN_CELL]
    limits = [line["limit"] for line in lines if line["limit"] != NEVER] or [_BEYOND]
    least = max(min(limits) - _BEYOND, min((cell["count"] for cell in cells), default=0))
    counts = range(min(least, *limits), max(limits) + _BEYOND)
    gains, names = np.full((len(lines), len(counts)), np.nan), []
    figure = Figure((11, 1.8 + 0.25 * len(lines)), dpi=100, layout="constrained")
    axes = figure.subplots()
    for at, line in enumerate(lines):
        key = {name: line[name] for name in ("players", "turn", "place")}
        when = f"{seat(line['place'])} seat" if line["turn"] == 1 else f"turn {line['turn']}"
        names.append(f"{line['players']} players, {when}")
        for cell in (cell for cell in among(cells, **key) if cell["count"] in counts):
            column, gain = cell["count"] - counts.start, cell["gain"]
            gains[at, column], is_clear = gain["mean"], abs(gain["mean"]) > gain["ci95"]
            text = f"{gain['mean']:+z.0f}".replace("-", "−")
            colour = "black" if is_clear else "grey"
            axes.text(column, at, text, ha="center", va="center", size=8, color=colour)
        if line["limit"] != NEVER:
            axes.vlines(line["limit"] - counts.start - 0.5, at - 0.5, at + 0.5, "black", lw=2.5)
    axes.imshow(gains, COLOURS, vmin=-FULL_COLOUR, vmax=FULL_COLOUR, aspect="auto")
    axes.set_xticks(range(len(counts)), map(str, counts))
    axes.set_yticks(range(len(names)), names)
    axes.set_xlabel("the hand's count")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.suptitle(
        "Points gained by playing on instead of dropping. The card drops left of the bar."
    )
    note = (
        f"Seats are for a first drop, and turns for a middle drop in any seat. A grey figure's 95% "
        f"interval covers 0. Cells with under {FEWEST_IN_CELL} hands are blank."
    )
    add_note(figure, found, note, 175)
    return figure
