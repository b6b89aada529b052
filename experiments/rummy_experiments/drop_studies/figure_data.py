"""The numbers behind each of a study's tables and pictures, as flat Parquet files."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from rummy_env.files import atomic_path
from rummy_experiments.drop_studies.estimates import Finding

FOLDER = "figures"
_BEYOND = {"never": math.inf, "always": -math.inf}  # of a break-even distance


def write_figure_data(folder: Path, found: Finding, cells: list[Finding]) -> None:
    for name, rows in (found | {"cells": cells}).items():
        if name != Path(name).stem or name in ("agents", "against"):
            continue
        if rows and isinstance(rows, list) and isinstance(rows[0], dict):
            frame = pl.DataFrame([_flat(row) for row in rows], infer_schema_length=None)
            with atomic_path(folder / FOLDER / f"{name}.parquet") as temporary:
                frame.write_parquet(temporary)


def _flat(row: Finding, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}_")
        else:
            is_word = prefix and isinstance(value, str)
            flat[prefix + key] = _BEYOND.get(value, value) if is_word else value
    return flat
