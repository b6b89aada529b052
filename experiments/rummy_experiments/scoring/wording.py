"""The scores as Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from rummy_experiments.reporting.tables import markdown_table, tabulate
from rummy_experiments.reporting.wording import UNKNOWN, measured

Row = Mapping[str, Any]


def shown(row: Row, name: str = "score", width: str = "ci95") -> str:
    return measured(row[name], row[width], ".1%" if row["unit"] == "matches won" else "+.2f")


def _name(row: Row) -> str:
    """A bare `ppo` means another agent in a later release, so its version is named."""
    label, version = row["agent"], row["version"]
    return str(version if version and version.rpartition("-")[0] == label else label)


def _table(heading: str, cells: Sequence[tuple[Any, str, str, str]]) -> str:
    rows: dict[Any, dict[str, str]] = {}
    blank = dict.fromkeys((task for _, _, task, _ in cells), UNKNOWN)
    for key, name, task, text in cells:
        rows.setdefault(key, {heading: name} | blank)[task] = text
    return markdown_table(tabulate(rows.values()))


def markdown(found: Row) -> str:
    tasks, methods = found["tasks"], found["methods"]
    sizes = {row["task"]: f"{row['unit']}, {row['shuffles']:,} shuffles" for row in tasks}
    parts = [
        _table("agent", [(row["agent"], _name(row), row["task"], shown(row)) for row in tasks]),
        "Higher is better, and each ± or range is a 95% interval over the shuffles. "
        + " ".join(f"{task}: {size}." for task, size in sizes.items()),
    ]
    if methods:
        cells = []
        for row in methods:
            for key, width, word in (("score", "ci95", "mean"), ("iqm", "iqm_ci95", "IQM")):
                if row[key] is not None:
                    name = f"{row['method']}, {word} of {row['runs']} runs"
                    cells.append((name, name, row["task"], shown(row, key, width)))
        parts += [_table("method", cells), "These intervals cover the training seeds too."]
    return "\n\n".join([*parts, f"Cite as: {found['cite']}"])
