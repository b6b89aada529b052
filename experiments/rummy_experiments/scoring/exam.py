"""The exam `positions-v1`: fixed positions with a value for every move. It never changes.

experiments/recipes/positions_v1.py made the file. Each position has a `weight`: how many of one
player's decisions in a deal, at a table of its size, it stands for.
Its `turns` are the draws that the player has made.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rummy_agents import AgentError, Seating
from rummy_agents.agent import uses_solver
from rummy_agents.runs import Format
from rummy_agents.seating import NOBODY
from rummy_agents.stats import Floats, mean_interval
from rummy_env import DRAW_CLOSED, DROP
from rummy_env.cards import ACTION_COUNT
from rummy_env.files import parse_json, printable
from rummy_env.lowlevel import Array, tables_of
from rummy_env.positions import read_position
from rummy_experiments.runner import (
    Block,
    BlockFolder,
    Entrant,
    RunError,
    guard,
    load_agents,
    run_blocks,
)
from rummy_experiments.scoring.suite import Result
from rummy_experiments.tournaments.config import Venue
from rummy_experiments.tournaments.play import failure_reason

EXAM = "positions-v1"
KINDS = ("all", "drop", "draw", "discard")
UNIT = "points lost a deal"
SHARES = {2: 0.7, 3: 0.1, 4: 0.1, 6: 0.1}  # of the deals, by the number of players
POSITIONS = Path(__file__).with_name(f"{EXAM}.parquet")
FORMAT = Format("rummy-exam", 1)
UNUSABLE = -1  # in place of an action
_BLOCK_SIZE = 250
_SEED = int.from_bytes(EXAM.encode())
_RARE_LOSS = 5.0  # in points: the intervals allow for such a mistake that no position has shown


def read_positions() -> pl.DataFrame:
    return pl.read_parquet(POSITIONS.read_bytes())


@dataclass(frozen=True)
class ExamJob:
    entrant: Entrant

    def play(self, block: Block) -> dict[str, pl.DataFrame]:
        first = block.number * _BLOCK_SIZE
        views = read_positions()["view"].slice(first, _BLOCK_SIZE)
        positions = [read_position(parse_json(view, EXAM)) for view in views]
        # These tables hold only what each seat knows, so there is no hidden card to leak.
        records = np.concatenate([each.records(1, block.rng) for each in positions])
        tables = tables_of(records, [each.rules for each in positions])
        turn, agents = tables.observe(), load_agents([self.entrant], block)
        lineup = np.where(np.arange(tables.players) == turn.seat[:, None], 0, NOBODY)
        watched = guard([self.entrant], agents, block)
        seating = Seating(tables, agents, lineup, block.rng, "random", watched)
        seating.duplicate = False
        try:
            actions = seating.choose(turn).tolist()
        except AgentError as error:
            raise RunError(
                f"The agent {printable(error.label)} failed at position {first + error.row} of "
                f"{EXAM}: {failure_reason(error)}\nAn agent that fails gets no score."
            ) from error
        faults, agent = {each.row: printable(each.cause) for each in seating.unusable}, agents[0]
        answers = pl.DataFrame(
            {
                "position": range(first, first + len(actions)),
                "action": [UNUSABLE if at in faults else move for at, move in enumerate(actions)],
                "fault": pl.Series(map(faults.get, range(len(actions))), dtype=pl.String),
                "drop_rule": agent.overrides_drops,
            }
        )
        return {"answers": answers.with_columns(hints=pl.lit(uses_solver(agent), pl.Boolean))}


def take_exam(
    entrant: Entrant, venue: Venue, timeout: float | None, progress: Callable[[int, int], None]
) -> Iterator[Result]:
    """A result for each of `KINDS`."""
    positions, identity = read_positions(), {"suite": EXAM, "agents": [entrant.to_dict()]}
    count = len(positions)
    with BlockFolder(venue.out, FORMAT, identity, ["answers"]) as folder:
        run_blocks(
            ExamJob(entrant),
            folder,
            blocks=-(-count // _BLOCK_SIZE),
            seed=_SEED,
            entrants=[entrant],
            workers=venue.workers,
            cluster=venue.cluster,
            timeout=timeout,
            progress=lambda blocks: progress(min(blocks * _BLOCK_SIZE, count), count),
        )
        answers = pl.read_parquet(folder.table("answers").read_bytes())
    actions = answers["action"].to_numpy()
    mistakes = mistakes_in(positions["values"].to_numpy(), actions, answers["drop_rule"][0])
    shared = {
        "version": entrant.version if entrant.source else None,
        "unit": UNIT,
        "positions": count,
        "illegal_rate": float(np.mean(actions == UNUSABLE)),
        "hints": answers["hints"][0],
    }
    for kind in KINDS:
        row, samples, jump = graded(positions, mistakes[kind], mistakes["wrong_drop"])
        yield Result({"task": kind, "agent": entrant.label} | row | shared, samples, jump)


def mistakes_in(values: Array, actions: Array, drop_rule: bool = False) -> pl.DataFrame:
    """By position: the points lost of each kind and, where a drop is wrong, whether it was made.

    An unusable answer counts as the mean of the legal moves, which hold no drop if a `drop_rule`
    has decided to play on. To play on when a drop is best is a mistake of dropping, and the wrong
    draw then adds to it.
    """
    is_legal, is_drop = ~np.isnan(values), np.arange(ACTION_COUNT) == DROP
    made = np.arange(ACTION_COUNT) == actions[:, None]
    made[actions == UNUSABLE] = (is_legal & ~(is_drop & drop_rule))[actions == UNUSABLE]
    playing_on = np.nanmax(values[:, ~is_drop], axis=1, keepdims=True)
    best = np.nanmax(values, axis=1, keepdims=True)
    total = np.mean(best - values, axis=1, where=made)
    drop = np.mean(best - np.where(is_drop, values, playing_on), axis=1, where=made)
    draws, rest = is_legal[:, DRAW_CLOSED], total - drop
    wrong_drop = np.where(values[:, DROP] < best[:, 0], made[:, DROP] / made.sum(axis=1), np.nan)
    by_kind = dict(zip(KINDS, (total, drop, rest * draws, rest * ~draws), strict=True))
    return pl.DataFrame(by_kind | {"wrong_drop": wrong_drop})


def shares_of_loss(weights: Floats, turns: Array, losses: Floats, wrong_drops: Floats) -> Floats:
    """Each position's share of the points lost a deal, at one table size.

    A player drops only once, so a position counts by the probability that the agent has not
    already dropped a playable hand. Its rates of such first and middle drops are estimates, whose
    error the shares carry into the interval by the delta method. That leaves their sum as it is.
    """
    passed = np.stack([np.minimum(turns, 1), np.maximum(turns - 1, 0)])  # first and middle drops
    tested = weights * np.stack([turns == 0, turns > 0]) * ~np.isnan(wrong_drops)
    tested /= tested.sum(axis=1, keepdims=True)
    stayed = 1 - np.nan_to_num(wrong_drops)
    stay_rates = (tested @ stayed)[:, None]
    reached = stay_rates**passed
    slopes = (passed * stay_rates ** np.maximum(passed - 1, 0) * reached[::-1]) @ (weights * losses)
    shares: Floats = weights * losses * reached.prod(axis=0)
    errors: Floats = slopes @ (tested * (stayed - stay_rates))
    return shares + errors


def graded(positions: pl.DataFrame, losses: pl.Series, wrong_drops: pl.Series) -> Result:
    """The points lost a deal over the mix of table sizes, at each size, and in each place."""
    own = positions.select("players", "place", "weight", "turns", loss=losses, drop=wrong_drops)
    parts, splits = [], dict[str, Any](by_players=[], by_place=[])
    for players, share in SHARES.items():
        _, places, weights, turns, lost, drops = own.filter(players=players).to_numpy().T
        shares = shares_of_loss(weights, turns, lost, drops)
        parts.append((share * shares, share * weights))
        splits["by_players"].append({"players": players} | _summed(shares, weights).row)
        for place in range(players):
            shares = shares_of_loss(weights, turns, players * lost * (places == place), drops)
            row = _summed(shares, players * weights).row
            splits["by_place"].append({"players": players, "place": place} | row)
    whole = _summed(*np.hstack(parts))
    return whole._replace(row=whole.row | splits)


def _summed(shares: Floats, weights: Floats) -> Result:
    samples, jump = shares * len(shares), _RARE_LOSS * weights.sum()
    score, ci95 = mean_interval(samples, jump)
    return Result({"score": score, "ci95": ci95}, samples, jump)
