"""Writes the tables of docs/benchmark.md from the committed results."""

import json
import re
from pathlib import Path

from rummy_experiments.reporting.tables import markdown_table, tabulate
from rummy_experiments.scoring.play import markdown, shown

ROOT = Path(__file__).resolve().parents[2]


def table(name: str) -> str:
    found = json.loads((ROOT / f"experiments/results/{name}.json").read_text())
    if name != "benchmark-curves":
        return markdown(found).partition("\n\n")[0]
    rows: dict[str, dict[str, str]] = {}
    for point in found:
        rows.setdefault(point["method"], {"steps": point["method"]})[f"{point['steps']:,}"] = shown(
            point
        )
    return markdown_table(tabulate(rows.values()))


def filled(page: str) -> str:
    """The page, with each table after its `<!-- name -->` line."""
    return re.sub(r"(<!-- (\S+) -->\n)(?:\|.*\n)*", lambda at: f"{at[1]}{table(at[2])}\n", page)


if __name__ == "__main__":
    path = ROOT / "docs/benchmark.md"
    path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
