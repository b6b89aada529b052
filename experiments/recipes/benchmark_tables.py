"""Writes the benchmark's tables into its pages, from the committed results."""

import json
import re
from pathlib import Path

from rummy_experiments.reporting.tables import markdown_table, tabulate
from rummy_experiments.scoring.report import markdown, shown

ROOT = Path(__file__).resolve().parents[2]
PAGES = ROOT / "docs/benchmark.md", ROOT / "experiments/results/training.md"
SHOWN_STEPS = (125_000, 500_000, 2_000_000)  # the picture has the rest of each curve


def results(name: str):
    return json.loads((ROOT / f"experiments/results/{name}.json").read_text())


def method(point: dict) -> str:
    return f"{point['method']}, {'hints' if point['hints'] else 'no hints'}"


def curves() -> str:
    rows: dict[str, dict[str, str]] = {}
    for point in results("benchmark-curves"):
        if point["task"] == "two-players" and point["steps"] in SHOWN_STEPS:
            blank = {"method": method(point)} | {f"{steps:,} steps": "" for steps in SHOWN_STEPS}
            rows.setdefault(method(point), blank)[f"{point['steps']:,} steps"] = shown(point)
    return markdown_table(tabulate(rows.values()))


def other_tasks() -> str:
    """Of the curves' last points."""
    rows: dict[str, dict[str, str]] = {}
    for point in results("benchmark-curves"):
        if point["task"] != "two-players":
            rows.setdefault(point["run"], {"method": method(point)})[point["task"]] = shown(point)
    return markdown_table(tabulate(rows.values()))


def table(name: str) -> str:
    if name == "benchmark-curves":
        return curves()
    if name == "benchmark-other-tasks":
        return other_tasks()
    return markdown(results(name)).partition("\n\n")[0]


def filled(page: str) -> str:
    """The page, with each table after its `<!-- name -->` line."""
    return re.sub(r"(<!-- (\S+) -->\n)(?:\|.*\n)*", lambda at: f"{at[1]}{table(at[2])}\n", page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
