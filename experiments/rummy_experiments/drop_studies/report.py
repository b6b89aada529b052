"""A study's page and picture, and the numbers behind them as flat Parquet files."""

import base64
import io
import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rummy_agents.drop import LATE_TURN, NEVER
from rummy_agents.runs import Format, read_manifest
from rummy_env import InputError
from rummy_env.files import atomic_path, printable, read_json, write_atomic
from rummy_experiments.drop_studies import price_tables, tables
from rummy_experiments.drop_studies.estimates import FEWEST_IN_CELL, Finding, among
from rummy_experiments.drop_studies.plan import AGENT, FORMAT, OPPONENTS, price_text
from rummy_experiments.reporting.pages import render_page

FINDINGS, REPORT = "findings.json", "report.html"
_COLOURS = LinearSegmentedColormap.from_list("drop", ["#e08a4c", "#f6f4ee", "#5ba3d4"])
_COLOUR_OF_SIZE = {2: "#0072b2", 3: "#009e73", 4: "#e69f00", 5: "#cc79a7", 6: "#222222"}
_FULL_COLOUR = 40  # points gained or lost
_BEYOND = 6  # counts shown on each side of the limits
_WORDS = {"never": math.inf, "always": -math.inf}  # in stored studies' break-even distances


def write_report(folder: Path, kind: Format = FORMAT) -> Finding:
    """Write the report, the picture and their data from a finished study. Returns its findings."""
    read_manifest(folder, kind)
    found: Finding = read_json(folder / FINDINGS)
    if kind == FORMAT:
        template, picture_name, draw = "study.html", "card.png", draw_card
    else:
        template, picture_name, draw = "prices.html", "prices.png", draw_curve
    picture = io.BytesIO()
    try:
        if "card" in found or kind != FORMAT:
            draw(found).savefig(picture, format="png", metadata={"Software": None})
        page = render_page(
            Path(__file__).with_name(template),
            found=found,
            tables=tables,
            curve=price_tables,
            LATE_TURN=LATE_TURN,
            picture=base64.b64encode(picture.getvalue()).decode(),
        )
    except (LookupError, TypeError) as error:
        raise InputError(f"The study in {folder} is damaged: {error!r:.200}") from error
    # The page of a study with tables by distance shows more than a new one would.
    if "thresholds" not in found or not (folder / REPORT).exists():
        write_atomic(folder / REPORT, page)
    if picture.getvalue():
        write_atomic(folder / picture_name, picture.getvalue())
    write_figure_data(folder, found)
    return found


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
        when = f"{tables.seat(line['place'])} seat" if line["turn"] == 1 else f"turn {line['turn']}"
        names.append(f"{line['players']} players, {when}")
        for cell in (cell for cell in among(cells, **key) if cell["count"] in counts):
            column, gain = cell["count"] - counts.start, cell["gain"]
            gains[at, column], is_clear = gain["mean"], abs(gain["mean"]) > gain["ci95"]
            text = f"{gain['mean']:+z.0f}".replace("-", "−")
            colour = "black" if is_clear else "grey"
            axes.text(column, at, text, ha="center", va="center", size=8, color=colour)
        if line["limit"] != NEVER:
            axes.vlines(line["limit"] - counts.start - 0.5, at - 0.5, at + 0.5, "black", lw=2.5)
    axes.imshow(gains, _COLOURS, vmin=-_FULL_COLOUR, vmax=_FULL_COLOUR, aspect="auto")
    axes.set_xticks(range(len(counts)), map(str, counts))
    axes.set_yticks(range(len(names)), names)
    axes.set_xlabel("the hand's count")
    axes.tick_params(length=0, labeltop=True)
    axes.spines[:].set_visible(False)
    figure.suptitle("Points gained by playing on instead of dropping. Drop left of the black bar.")
    note = (
        "Seats are for your first turn, and later turns are for any seat. A grey figure is within "
        f"its margin of error of 0. Cells with under {FEWEST_IN_CELL} hands are blank."
    )
    _add_note(figure, found, note, f", with drops at {price_text(found['rules'])}")
    return figure


def draw_curve(found: Finding) -> Figure:
    points = among(found["prices"], players=found["table_sizes"][0])
    firsts = np.array([each["first_drop"] for each in points], float)
    # To scale by the first drop's price, unless that would crowd the labels.
    is_to_scale = len(points) > 1 and np.diff(firsts).min() > np.ptp(firsts) / 12
    x = firsts if is_to_scale else np.arange(len(points))
    figure = Figure((11, 4.8), dpi=100, layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("drop_rate", "gain"), strict=True):
        title, interval, _ = price_tables.FIGURES[name]
        for players in reversed(found["table_sizes"]):
            rows = among(found["prices"], players=players)
            y, errors = [row[name] for row in rows], [row[interval] for row in rows]
            looks = {"color": _COLOUR_OF_SIZE[players], "label": f"{players} players"}
            axes.errorbar(x, y, errors, marker="o", markersize=4, capsize=3, **looks)
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set_xticks(x, map(price_text, points), rotation=0 if len(points) < 9 else 90)
        axes.set(title=title, xlabel="points for a first drop / a middle drop")
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[1].legend(frameon=False)
    _add_note(
        figure, found, f"Bars are 95% intervals, from {found['deals']:,} deals at each point."
    )
    return figure


def _add_note(figure: Figure, found: Finding, note: str, terms: str = "") -> None:
    players = f"{tables.label(found, AGENT):.40} against {tables.label(found, OPPONENTS):.40}"
    text = printable(f"{note} Played by {players}{terms}.")
    figure.supxlabel(textwrap.fill(text, 175), size=8, parse_math=False)


def write_figure_data(folder: Path, found: Finding) -> None:
    for name, rows in found.items():
        if name != Path(name).stem or name in ("agents", "against"):
            continue
        if rows and isinstance(rows, list) and isinstance(rows[0], dict):
            frame = pl.DataFrame([_flat(row) for row in rows], infer_schema_length=None)
            with atomic_path(folder / "figures" / f"{name}.parquet") as temporary:
                frame.write_parquet(temporary)


def _flat(row: Finding, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}_")
        else:
            is_word = prefix and isinstance(value, str)
            flat[prefix + key] = _WORDS.get(value, value) if is_word else value
    return flat
