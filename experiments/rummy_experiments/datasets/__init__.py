"""Datasets: games as arrays with a row for each decision, replayed as a review replays them."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from rummy_env.text import RulesLike
from rummy_experiments.datasets.files import write_dataset
from rummy_experiments.datasets.rows import Dataset
from rummy_experiments.logs.sources import open_source
from rummy_experiments.logs.words import MappingLike


def dataset(
    source: Any,
    *,
    values: bool = False,
    drops: bool = False,
    player: str | Sequence[str] = (),
    part: str | None = None,
    test_share: float = 0.1,
    seed: int = 0,
    hints: bool = True,
    history: int = 0,
    rules: RulesLike = None,
    columns: MappingLike = None,
    out: str | os.PathLike[str] | None = None,
    minari: str | None = None,
    **rule_changes: Any,
) -> dict[str, Any]:
    """Turn games into a dict of arrays with a row for each decision, in the order of play.

    docs/datasets.md describes the arrays. With `out` or `minari`, they are written a block at a
    time and not kept, and the result is what `rummy dataset --json` prints.

    Args:
        source: A tournament's folder, a `Record` or its file, or an event log.
        values: Add `move_values`, which are those of `rummy_agents.move_values`.
        drops: Keep only the decisions that allowed a drop, with `drop_value` and `play_value`.
        player: Keep only the decisions of this agent or player, or of these.
        part: Keep only the `"train"` or the `"test"` part. No shuffle is in both.
        test_share: About this share of the shuffles is in the test part.
        seed: Chooses the test part. A shuffle is then in the same part in every source.
        hints: Whether observations include the solver's results, as for `env`.
        history: How many of the deal's latest moves an observation lists, as for `env`.
        rules: A log's rules, as for `review`.
        columns: A TOML file, or its table, that maps a log's headings and words.
        out: A .npz or .parquet file to write.
        minari: The id of a new Minari dataset to write, such as `"rummy/ppo-v0"`.
        rule_changes: Any field of `Rules`, such as `match="pool101"`.
    """
    with open_source(source, rules, rule_changes, columns) as games:
        data = Dataset(games, values, drops, player, part, test_share, seed, hints, history)
        if out is not None or minari is not None:
            return write_dataset(data, out, minari, [rules, columns])
        blocks = list(data.blocks())
    return {name: np.concatenate([each.pop(name) for each in blocks]) for name in list(blocks[0])}
