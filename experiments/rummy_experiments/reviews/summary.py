"""Reads a finished review's folder, and sums it up for each player."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from rummy_agents.evaluation import JUDGES, outside_training
from rummy_agents.runs import Format
from rummy_env import InputError, Rules
from rummy_env.logs import LoggedDeal
from rummy_experiments.reviews.blocks import SCHEMAS
from rummy_experiments.reviews.other_rules import Scores, better_rules
from rummy_experiments.reviews.players import JUDGE_ERROR, Row, player_rows
from rummy_experiments.reviews.scores import as_settings

FORMAT = Format("rummy-review", 1)
BAD_MOVE = 1.0  # points lost; a move that lost less is not worth showing
MOST_LISTED = 1000
MOVES_IN_ALL, FEWEST_MOVES_EACH = 120, 3


@dataclass(frozen=True)
class StoredReview:
    folder: Path

    def table(self, name: str) -> pl.LazyFrame:
        """The columns that an earlier release did not write are null."""
        path, schema = (self.folder / f"{name}.parquet").absolute(), SCHEMAS[name]
        return pl.scan_parquet(path, glob=False, schema=schema, missing_columns="insert")

    @property
    def mismatches(self) -> pl.LazyFrame:
        return (
            self.table("scores")
            .filter(pl.col("logged").ne_missing(pl.col("ours")))
            .drop("agreeing", "rule")
        )

    @property
    def bad_moves(self) -> pl.LazyFrame:
        """Those that surely lost points."""
        is_clear = pl.col("too_close").ne_missing(True)
        return self.table("decisions").filter(pl.col("points_lost") >= BAD_MOVE, is_clear)

    def deals(self, keys: pl.DataFrame) -> list[tuple[LoggedDeal, list[Row]]]:
        """The deals that match these rows of `game` and perhaps `deal`, each with its bad moves."""
        options: Any = {"other": keys.lazy(), "on": keys.columns, "how": "semi"}
        options["maintain_order"] = "left"
        try:
            moves = (
                self.bad_moves.join(**options)
                .collect(engine="streaming")
                .rows_by_key(["game", "deal"], named=True, include_key=True)
            )
            stored = self.table("replays").join(**options).collect(engine="streaming")
            return [
                (msgspec.json.decode(text, type=LoggedDeal), moves.get((game, deal), []))
                for game, deal, text, _ in stored.iter_rows()
            ]
        except (OSError, pl.exceptions.PolarsError, msgspec.MsgspecError) as error:
            raise InputError(f"The review in {self.folder} is damaged ({error}).") from error


@dataclass(frozen=True)
class Summary:
    rules: Rules
    games: int
    deals: int
    decisions: int
    players: list[Row]  # each with its `costliest` moves
    refused: list[Row]  # the first few
    refused_count: int
    mismatches: list[Row]
    mismatch_count: int
    better_rules: Row | None  # `settings` that fit more scores, and the `mismatches` left
    repeated_rows: int  # left out, since two exports both held them
    judge: str
    opponents: str | None  # against whom drops were judged
    caution: str | None

    def to_json(self) -> Row:
        return vars(self) | {"rules": self.rules.to_dict()}


def summarize(
    review: StoredReview, rules: Rules, judge: str, opponents: str | None, caution: str | None
) -> Summary:
    def count(table: pl.LazyFrame, what: pl.Expr | None = None) -> int:
        return int(table.select(pl.len() if what is None else what).collect().item())

    def first(table: pl.LazyFrame) -> list[Row]:
        return table.head(MOST_LISTED).collect().to_dicts()

    players = player_rows(review.table("deals"), rules.largest_penalty, JUDGE_ERROR[judge])
    judged = sum(row["deals_judged"] > 0 for row in players)
    each = max(FEWEST_MOVES_EACH, MOVES_IN_ALL // max(judged, 1))
    costliest = _costliest(review.bad_moves.collect_batches(chunk_size=20_000), each)
    mismatch_count = count(review.mismatches)
    return Summary(
        rules=rules,
        games=count(review.table("replays"), pl.col("game").n_unique()),
        deals=count(review.table("replays")),
        decisions=count(review.table("decisions")),
        players=[row | {"costliest": costliest.get(row["player"], [])} for row in players],
        refused=first(review.table("refused")),
        refused_count=count(review.table("refused")),
        mismatches=first(review.mismatches),
        mismatch_count=mismatch_count,
        better_rules=_better_rules(review, rules, mismatch_count),
        repeated_rows=count(review.table("replays"), pl.sum("repeated_rows")),
        judge=judge,
        opponents=opponents,
        caution=caution or _caution(rules, judge),
    )


def _caution(rules: Rules, judge: str) -> str | None:
    if untrained := outside_training(rules):
        return f"{untrained} So this review gives results and luck, but does not judge the moves."
    if judge != list(JUDGES)[-1]:
        return (
            f"An earlier release began this review, with the older {judge}. "
            "For reasons, habits and the newest values, review into a new folder."
        )
    return None


def _costliest(batches: Iterable[pl.DataFrame], each: int) -> dict[str, list[Row]]:
    kept: list[pl.DataFrame] = []
    for batch in batches:
        worst = pl.concat([*kept, batch]).sort("points_lost", descending=True, maintain_order=True)
        kept = [worst.filter(pl.int_range(pl.len()).over("player") < each)]
    return dict(kept[0].rows_by_key("player", named=True, include_key=True)) if kept else {}


def _better_rules(review: StoredReview, rules: Rules, mismatches: int) -> Row | None:
    counts = review.table("scores").group_by(Scores._fields[:-1]).len().sort(pl.all()).collect()
    changes, gain = better_rules(list(map(Scores._make, counts.rows())), rules)
    return {"settings": as_settings(changes), "mismatches": mismatches - gain} if changes else None
