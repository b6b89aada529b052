"""The Python function behind `rummy drop-study`."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from rummy_env import InputError
from rummy_env.files import read_json, write_atomic
from rummy_env.text import RulesLike
from rummy_experiments.drop_studies.plan import DEALS, FORMAT, make_plan
from rummy_experiments.drop_studies.stages import WORK, Progress, Stages
from rummy_experiments.runner import RunFolder, read_manifest
from rummy_experiments.runner.entrants import as_begun

FINDINGS, CELLS, REPORT, FIGURE = "findings.json", "cells.csv", "report.html", "first-drop.png"
CARD_FIGURE = "card.png"


def drop_study(
    out: str | os.PathLike[str],
    agent: Any = "expert",
    opponents: Any = "expert",
    *,
    rules: RulesLike = None,
    players: int | None = None,
    deals: int = DEALS,
    score: Sequence[str] = (),
    weaker: Any = "mindist",
    stronger: Any = "ppo",
    rounds: int = 4,
    seed: int = 0,
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
    against: Sequence[Any] = (),
) -> dict[str, Any]:
    """Run or resume a drop study in the folder `out`, and return its findings.

    Args:
        out: Gets the data set, the models, the findings and the report.
        agent: The player whose decisions are forked.
        opponents: The agent in every other seat.
        rules: A `Rules`, a preset, a file or a table of fields. A match gives its prices, and a
            pool is the one that is studied.
        players: One table size. By default, all from 2 to 6, or 2 if `rules` is a file or a
            table that sets one deck.
        deals: For each table size, once to fit and once to measure. Side questions get shares.
        score: Further drop rules to score, such as "my_rules.py:my_drop".
        weaker: A weaker player, to see whether the thresholds hold.
        stronger: A stronger one. Its own choice to drop is scored too.
        rounds: The most times that the opponents take over the last answer.
        seed: Decides the cards, the agents' choices and the fits.
        workers: Local processes to play in.
        cluster: The address of a Dask scheduler to play on.
        progress: Called with a stage's name, its blocks played and all its blocks.
        against: Further opponents, to see how far they move the card's limits.
    """
    from rummy_experiments.drop_studies.study import Study

    agents = (agent, opponents, weaker, stronger)
    plan = make_plan(rules, players, agents, score, deals, rounds, seed, against)
    plan = replace(plan, entrants=as_begun(plan.entrants, Path(out)))
    plan = replace(plan, against=as_begun(plan.against, Path(out), "against"))
    with RunFolder(Path(out), FORMAT, plan.identity(), tables=()) as folder:
        if not folder.complete:
            stages = Stages(plan, folder, workers, cluster, progress or (lambda *_: None))
            study = Study(stages)
            study.run()
            head = {"format": FORMAT.name, "format_version": FORMAT.version, **plan.identity()}
            write_atomic(folder.path / FINDINGS, _json_lines(head | study.found))
            write_atomic(folder.path / CELLS, study.cell_table().write_csv())
            folder.finish(range(0))
        shutil.rmtree(folder.path / WORK, ignore_errors=True)
        return write_report(folder.path)


def write_report(folder: Path) -> dict[str, Any]:
    """Write the report, the figures and their data again. Returns its findings."""
    from rummy_experiments.drop_studies.card.figure import draw_card
    from rummy_experiments.drop_studies.figure import draw, png
    from rummy_experiments.drop_studies.figure_data import write_figure_data
    from rummy_experiments.drop_studies.report import report_page

    read_manifest(folder, FORMAT)
    found: dict[str, Any] = read_json(folder / FINDINGS)
    try:
        cells = pl.read_csv((folder / CELLS).read_bytes(), infer_schema_length=None).to_dicts()
        pictures = {FIGURE: png(draw(found, cells))}
        if "card" in found:
            pictures[CARD_FIGURE] = png(draw_card(found))
        page = report_page(found, cells, pictures.get(CARD_FIGURE))
    except (OSError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The study in {folder} is damaged: {error!r:.200}") from error
    write_atomic(folder / REPORT, page)
    for name, picture in pictures.items():
        write_atomic(folder / name, picture)
    write_figure_data(folder, found, cells)
    return found


def _json_lines(found: dict[str, Any]) -> str:
    """JSON with one finding on a line."""

    def text(value: Any) -> str:
        if value and isinstance(value, list) and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'"{key}": {text(value)}' for key, value in found.items()) + "\n}\n"
