"""The numbers behind each of a study's tables and pictures, as flat Parquet files.

Each is a list of findings.json, with nested keys joined by `_`. An estimate has `mean` and `ci95`.
`place` counts from 0, and null pools the seats. `objective` is "settlement", or "penalty" for own
points alone.

By the card's count. A limit or a shift has `best`, `low` and `high`, which stop at `least_seen` and
`most_seen`.

    card_limits       each `limit` of the card, and the best one on fresh deals
    card_gains        the `gain` of playing on over dropping, at each `count`
    card_costs        the card beside the `best` policy, the common advice and never dropping
    card_sensitivity  the shifts of the `first` and `middle` limits, in each `scenario`
    card_pools        the shift of the first limits, at each standing

By the solver's distance, counting the open card. A break-even point has `distance`, `low` and
`high`, judged over the distances `seen`. Infinity is "never" drop, and its negative "always".

    policies          each one's `result`, what it has `given_up` on the `best`, and its `drop_rate`
    thresholds        break-even points and drop rates, and what a `refit` to that scenario gains
    seats             the same by seat, and what the rule `short` gives up on the model
    folklore          the `margin` of playing on with a kind of `hands`
    folklore_by_seat  the same by seat, and without the `open_card` too
    pool              `break_even` and `match_chance` at two players, solved backwards over scores
    cells             heat maps: the gain is `mean` + `price`; distance 1 holds 0, and 6 the rest

The stages `players` and `round-N` fit a further model to even deal ids, and score it on odd ones.
Rounds have settled when a new answer's gain is within its interval of 0, and under half a point.
"""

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
