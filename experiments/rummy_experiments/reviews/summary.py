"""Reads a finished review's folder, and sums up each player's results, mistakes and habits."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from rummy_agents.evaluation import ERROR_KINDS, JUDGES, Habit, outside_training
from rummy_agents.runs import Format
from rummy_agents.stats import Ratios
from rummy_env import InputError, Rules
from rummy_env.logs import LoggedDeal
from rummy_experiments.reviews.blocks import HABITS, SCHEMAS
from rummy_experiments.reviews.house_rules import Check, as_settings, better_rules

FORMAT = Format("rummy-review", 1)
BAD_MOVE = 1.0  # points lost; a move that lost less is not worth showing
MOST_LISTED = 1000
MOVES_IN_ALL, FEWEST_MOVES_EACH = 120, 3
LEAST_HABIT = 0.05  # points a deal
FEWEST_FOR_NEVER = 10  # deals without a drop
# Whether a log gives a card or a score often depends on how the deal went, so a mean over the deals
# that do would be biased. With at most this share missing, the interval is widened to allow for it.
MOST_MISSING = 0.01
BLUNDER = 0.5  # of the largest penalty
# By judge: the share by which a mean of errors may miss their true cost, however many deals it has.
# The largest miss seen against real margins was 24%.
JUDGE_ERROR = {"values-v1": 0.0, "values-v2": 0.25}

Row = dict[str, Any]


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


class Summary:
    """The attributes are the keys of summary.json. `against` is the opponents' label."""

    def __init__(
        self, review: StoredReview, rules: Rules, judge: str, against: str | None, doubt: str | None
    ) -> None:
        replays, refused = review.table("replays"), review.table("refused")
        players = _player_rows(review.table("deals"), rules.largest_penalty, JUDGE_ERROR[judge])
        judged = sum(row["deals_judged"] > 0 for row in players)
        each = max(FEWEST_MOVES_EACH, MOVES_IN_ALL // max(judged, 1))
        costliest = _costliest(review.bad_moves.collect_batches(chunk_size=20_000), each)
        for row in players:
            row["costliest"] = costliest.get(row["player"], [])
        self.rules = rules
        self.games = _count(replays.select(pl.col("game").unique()))
        self.deals, self.decisions = _count(replays), _count(review.table("decisions"))
        self.players = players
        self.refused = refused.head(MOST_LISTED).collect().to_dicts()
        self.refused_count = _count(refused)
        self.mismatches = review.mismatches.head(MOST_LISTED).collect().to_dicts()
        self.mismatch_count = _count(review.mismatches)
        self.better_rules = _better_rules(review, rules, self.mismatch_count)
        # These were left out, since two exports both held them.
        self.repeated_rows: int = replays.select(pl.sum("repeated_rows")).collect().item()
        self.judge, self.opponents = judge, against
        self.caution = doubt or _caution(rules, judge)

    def to_json(self) -> Row:
        return vars(self) | {"rules": self.rules.to_dict()}


def _count(table: pl.LazyFrame) -> int:
    return int(table.select(pl.len()).collect().item())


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
    """`settings` that fit more scores, and the `mismatches` that they leave."""
    alike = review.table("scores").group_by(Check._fields[1:]).len().sort(pl.all()).collect()
    changes, gain = better_rules(Counter({Check(0, *key): n for *key, n in alike.rows()}), rules)
    return {"settings": as_settings(changes), "mismatches": mismatches - gain} if changes else None


def _player_rows(deals: pl.LazyFrame, penalty: int, judge_error: float) -> list[Row]:
    """Worst first. `penalty` is the most that a deal can cost."""
    counts = deals.group_by("player").agg(
        deals=pl.len(),
        judged=pl.sum("judged"),
        missed_turns=pl.sum("missed_turns"),
        drops=pl.sum("dropped"),
    )
    players = counts.sort("deals", "player", descending=[True, False]).collect(engine="streaming")
    keyed = players.with_row_index("at").select(
        "player", "at", nearly_all=pl.col("judged") >= (1 - MOST_MISSING) * pl.col("deals")
    )
    deals = deals.join(keyed.lazy(), "player")
    # That a hand is given is settled before it is played, so those deals are a fair sample.
    judged = deals.filter(pl.col("nearly_all") | pl.col("hand_given"))

    def means(some: pl.LazyFrame, value: pl.Expr) -> list[Row]:
        return _means(some, value, len(players), penalty, some is judged)

    points = means(deals, pl.col("payoff"))
    adjusted = means(deals, pl.col("payoff") - pl.col("luck"))
    errors = means(judged, pl.sum_horizontal(ERROR_KINDS, ignore_nulls=False))
    habits = {habit: means(judged, pl.col(column)) for habit, column in HABITS.items()}
    for row in chain(errors, *habits.values()):
        if row["ci95"] is not None and judge_error:
            row["ci95"] = round(math.hypot(row["ci95"], judge_error * row["mean"]), 6)
    by_kind = {kind: means(judged, pl.col(kind)) for kind in ERROR_KINDS}
    rows = [
        {
            "player": row["player"],
            "deals": row["deals"],
            "points_per_deal": points[at]["mean"],
            "points_ci95": points[at]["ci95"],
            "error_per_deal": errors[at]["mean"],
            "error_ci95": errors[at]["ci95"],
            "errors_by_kind": {kind: by_kind[kind][at]["mean"] for kind in ERROR_KINDS},
            "luck_adjusted": adjusted[at]["mean"],
            "luck_adjusted_ci95": adjusted[at]["ci95"],
            "deals_judged": errors[at]["known"],
            "deals_scored": points[at]["known"],
            "deals_with_all_cards": adjusted[at]["known"],
            "missed_turns": row["missed_turns"],
            "habits": _habits({habit: habits[habit][at] for habit in habits}, row["drops"]),
        }
        for at, row in enumerate(players.iter_rows(named=True))
    ]
    return sorted(
        rows, key=lambda row: 1 if row["error_per_deal"] is None else -row["error_per_deal"]
    )


def _habits(costs: dict[Habit, Row], drops: int) -> list[Row]:
    """The costliest first."""
    names = {habit: habit.value for habit in costs}
    if not drops and costs[Habit.DROPS_TOO_SELDOM]["known"] >= FEWEST_FOR_NEVER:
        names[Habit.DROPS_TOO_SELDOM] = "never drops"
    found = [
        {"habit": names[habit], "cost_per_deal": cost["mean"], "ci95": cost["ci95"]}
        for habit, cost in costs.items()
        if (cost["mean"] or 0) >= LEAST_HABIT
    ]
    return sorted(found, key=lambda row: -row["cost_per_deal"])


def _means(
    deals: pl.LazyFrame, value: pl.Expr, size: int, penalty: int, of_errors: bool
) -> list[Row]:
    by_shuffle = deals.group_by("at", "shuffle").agg(
        total=value.sum(), known=value.count(), deals=pl.len()
    )
    sums = by_shuffle.sort("at", "shuffle").collect(engine="streaming")
    # What may be too rare to have been seen: a shuffle's swing, or one deal's blunder.
    per_shuffle = sums.group_by("at").agg(pl.mean("deals"))
    blunders = np.zeros(size)
    blunders[per_shuffle["at"]] = BLUNDER * penalty / per_shuffle["deals"].to_numpy()
    ratios, shares = Ratios(size, blunders if of_errors else penalty), Ratios(size, 0)
    ratios.add_to(sums["at"], sums["total"], sums["known"])
    shares.add_to(sums["at"], sums["deals"] - sums["known"], sums["deals"])
    found, rows = ratios.estimate(), []
    for at, missing in enumerate(shares.estimate().value.tolist()):
        is_fair, width = missing <= MOST_MISSING, found.half_width[at] + missing * penalty
        rows.append(
            {
                "mean": round(float(found.value[at]), 6) + 0.0 if is_fair else None,
                "ci95": round(float(width), 6) if is_fair and math.isfinite(width) else None,
                "known": int(ratios.counts[at]),
            }
        )
    return rows
