"""Plays one block of a tournament: all its games at once, each at its own table."""

import traceback
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.agent import uses_solver
from rummy_agents.evaluation import luck
from rummy_agents.loading import OUR_PACKAGES
from rummy_agents.players import BotError
from rummy_agents.seating import AgentError, Seating
from rummy_env import Ending, Phase, Status, Tables, Turn, View, format_cards
from rummy_env.cards import CARD_NAMES
from rummy_env.files import printable
from rummy_env.logs import check_game, decisions_of, own_games
from rummy_env.lowlevel import Array
from rummy_experiments.runner import Block, RunError, guard, load_agents
from rummy_experiments.runner.watch import CallFailedError
from rummy_experiments.tournaments.plan import Plan, Schedule, seatings

_TASKS = {Phase.DRAW: "to draw or drop", Phase.DISCARD: "to discard or declare"}
_LONGEST_REASON = 500
_DEALS_AT_ONCE = 256


class AgentFailedError(RunError):
    """An agent raised, hung, died or played an illegal action."""

    def __init__(self, message: str, details: dict[str, Any]) -> None:
        super().__init__(message, details)
        self.details = details  # agent, reason, block, game and position
        self.repeat = f"To repeat it, add block={details['block']} to the call."

    def __str__(self) -> str:
        return f"{self.args[0]}\n{self.repeat}"


@dataclass(frozen=True)
class TournamentJob:
    plan: Plan

    def play(self, block: Block) -> dict[str, pl.DataFrame]:
        plan, schedule = self.plan, self.plan.schedule
        shuffles, per_shuffle = plan.shuffles_of(block.number), schedule.games_per_shuffle
        games = np.arange(shuffles.start * per_shuffle, shuffles.stop * per_shuffle)
        ids = games // per_shuffle  # of the cards
        order_rng = None if schedule.kind == "lineups" else block.rng
        seated = seatings(schedule.lineups, len(shuffles), order_rng).reshape(len(games), -1)
        agents = load_agents(plan.entrants, block)
        hints = any(agent.uses_hints for agent in agents)
        tables = Tables(len(games), schedule.rules, schedule.seed, hints, auto_deal=False)
        seating = Seating(
            tables,
            agents,
            seated,
            block.rng,
            on_error="forfeit" if plan.on_failure == "forfeit" else "raise",
            guard=guard(plan.entrants, agents, block),
        )
        seating.spare_hints()
        try:
            moved, actions, ended, outcomes = _play_out(tables, seating, ids)
        except AgentError as error:
            view = tables.view(error.row, error.seat)
            raise _failure(error, view, block, int(games[error.row])) from error
        labels = pl.Series(schedule.labels)
        rows = _rows(schedule, games, seated, ended, outcomes)
        # The first step has every table in order, and a group keeps the order of its rows.
        steps = pl.DataFrame({"table": moved, "move": actions})
        moves = steps.group_by("table", maintain_order=True).agg("move")["move"]
        if schedule.luck:
            rows = rows.with_columns(luck=_luck_by_seat(schedule, ids.tolist(), moves.to_list()))
        names = labels.gather(seated.ravel()).reshape(seated.shape).arr.to_list()
        return {
            "rows": rows,
            "moves": pl.DataFrame({"game": games, "shuffle": ids, "agents": names, "moves": moves}),
            "failures": pl.DataFrame(
                [
                    (games[f.row].item(), f.seat, f.label, failure_reason(f))
                    for f in seating.failures
                ],
                {"game": pl.Int64, "seat": pl.Int32, "agent": pl.String, "reason": pl.String},
                orient="row",
            ),
            "timings": pl.select(
                block=pl.lit(block.number, pl.Int64),
                agent=labels,
                decisions=seating.decisions,
                seconds=seating.seconds,
                unusable=pl.Series([sum(f.label == a for f in seating.unusable) for a in labels]),
                hints=pl.Series(map(uses_solver, agents), dtype=pl.Boolean),
            ),
        }


def _play_out(tables: Tables, seating: Seating, deal_ids: Array) -> tuple[Array, ...]:
    """Each move's table and action, and each finished deal's table and outcome, step by step."""
    start = tables.reset(deal_ids)
    # As bytes, since in a long match, an array for each step would outweigh its content.
    columns = [bytearray() for _ in range(4)]

    def log(rows: Array, turn: Turn, actions: Array | None) -> bool:
        if actions is not None:
            step = (
                rows,
                actions.astype(np.uint8),
                rows[turn.deal_done],
                turn.outcome[turn.deal_done],
            )
            for column, values in zip(columns, step, strict=True):
                column += values.tobytes()
        return False

    seating.play_until(log, start)
    types: list[Any] = [np.intp, np.uint8, np.intp, start.outcome.dtype]
    return tuple(np.frombuffer(column, kind) for column, kind in zip(columns, types, strict=True))


def _rows(
    schedule: Schedule, games: Array, seated: Array, tables: Array, outcomes: Array
) -> pl.DataFrame:
    """One row for each seat of each deal, in the order of game, deal and seat."""
    players, order = schedule.rules.players, np.argsort(tables, kind="stable")
    tables, outcomes = tables[order], outcomes[order]
    deal_numbers = np.arange(len(tables)) - np.searchsorted(tables, tables)
    last_deals = np.searchsorted(tables, tables, side="right") - 1

    dealt_in = outcomes["status"][:, :players] != Status.ELIMINATED
    after_first = (np.arange(players) - outcomes["first_seat"][:, None]) % players
    earlier = after_first[:, None, :] < after_first[:, :, None]
    places = (earlier & dealt_in[:, None, :]).sum(axis=2)
    deal, seat = np.nonzero(dealt_in)
    game, won = games[tables[deal]], outcomes["won"][deal, seat]
    # A seat that was still playing at the end lost, unless it won.
    statuses = pl.Series([status.name.lower() for status in Status]).replace("playing", "lost")
    fates = statuses.gather(outcomes["status"][deal, seat]).set(pl.Series(won), "won")
    endings = pl.Series([ending.name.lower() for ending in Ending])
    rows = pl.DataFrame(
        {
            "shuffle": game // schedule.games_per_shuffle,
            "lineup": (game // players % len(schedule.lineups)).astype(np.int32),
            "seating": (game % players).astype(np.int32),
            "game": game,
            "deal": deal_numbers[deal].astype(np.int32),
            "seat": seat.astype(np.int32),
            "place": places[deal, seat].astype(np.int32),
            "agent": pl.Series(schedule.labels).gather(seated[tables[deal], seat]),
            "payoff": outcomes["payoff"][deal, seat],
            "points": outcomes["points"][deal, seat].astype(np.int32),
            "won": won,
            "fate": fates,
            "turns": outcomes["turns"][deal, seat].astype(np.int32),
            "ending": endings.gather(outcomes["ending"][deal]),
            "score": outcomes["score"][deal, seat],
            "match_won": outcomes["match_won"][last_deals[deal], seat],
        }
    )
    if schedule.rules.match:
        return rows
    return rows.with_columns(score=pl.lit(None, pl.Float64), match_won=pl.lit(None, pl.Boolean))


def failure_reason(error: AgentError) -> str:
    """What went wrong, with the line of the agent's own code that raised it."""
    cause = error.__cause__
    if isinstance(cause, CallFailedError | BotError):
        return f"{cause}."
    reason = printable(error.cause[:_LONGEST_REASON])
    frames = list(traceback.walk_tb(cause.__traceback__)) if cause else []
    for frame, line in reversed(frames):
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in OUR_PACKAGES:
            return f"{reason} ({printable(Path(frame.f_code.co_filename).name)}, line {line})"
    return reason


def _failure(error: AgentError, view: View, block: Block, game: int) -> AgentFailedError:
    open_card = "none" if view.open_card is None else CARD_NAMES[view.open_card]
    task = _TASKS[view.phase] if view.to_move == view.seat else "not to move"
    message = (
        f"The agent {printable(error.label)} failed: {failure_reason(error)}\n"
        f"The position, in game {game}: seat {view.seat} {task}, holding "
        f"{format_cards(view.hand)}; cut card {CARD_NAMES[view.cut_card]}, open card {open_card}."
    )
    details = {
        "agent": error.label,
        "reason": failure_reason(error),
        "block": block.number,
        "game": game,
        "position": view.to_dict(),
    }
    return AgentFailedError(message, details)


def _luck_by_seat(schedule: Schedule, shuffles: list[int], moves: list[list[int]]) -> Array:
    """For each seat that was dealt in, in the order of game, deal and seat."""
    rules, found = schedule.rules, []
    names = [list(map(str, range(rules.players)))] * len(shuffles)
    deals = (
        deal
        for entries in own_games(rules, schedule.seed, shuffles, moves, names)
        for deal in check_game("", entries, lambda _: rules, rules.match is not None)[0]
    )
    while some := list(islice(deals, _DEALS_AT_ONCE)):
        found += [row[deal.seats] for row, deal in zip(luck(decisions_of(some)), some, strict=True)]
    return np.concatenate(found).round(4)
