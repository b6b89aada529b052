"""Reviews one block of games, into the rows of a review's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import polars as pl

from rummy_agents.evaluation import (
    ERROR_KINDS,
    JUDGES,
    Errors,
    Habit,
    Opponents,
    judge_moves,
    luck,
    outside_training,
)
from rummy_env import DROP, TAKE_OPEN, format_cards, layout
from rummy_env.cards import ACTION_NAMES, CARD_KINDS, CARD_NAMES
from rummy_env.logs import Decisions, LoggedDeal, decisions_of
from rummy_env.lowlevel import Array
from rummy_experiments.logs.sources import DEALS_IN_A_BLOCK, Sitting, Source
from rummy_experiments.reviews.house_rules import checks, has_other_prices
from rummy_experiments.runner import Block, Entrant, guard, load_agents

HABITS = {habit: habit.name.lower() for habit in Habit}  # the column of each
_COSTS = *ERROR_KINDS, *HABITS.values()


def _schema(*parts: tuple[str, Any]) -> dict[str, Any]:
    return {name: kind for names, kind in parts for name in names.split()}


_TEXT, _WHOLE, _REAL = pl.String, pl.Int64, pl.Float64
SCHEMAS = {
    "decisions": _schema(
        ("game deal player", _TEXT),
        ("row step seat turn", _WHOLE),
        ("kind hand open_card wild move best", _TEXT),
        ("value best_value points_lost", _REAL),
        ("too_close", pl.Boolean),
        ("why habit discard_after_take", _TEXT),
        ("helped", pl.Boolean),
    ),
    "deals": _schema(
        ("game deal player", _TEXT),
        ("seat place players shuffle missed_turns", _WHOLE),
        ("won hand_given judged dropped", pl.Boolean),
        (f"payoff luck {' '.join(_COSTS)}", _REAL),
    ),
    "scores": _schema(
        ("game deal player", _TEXT),
        ("row", _WHOLE),
        ("logged ours", _REAL),
        ("explained_by", _TEXT),
        ("agreeing", _WHOLE),
        ("rule", _TEXT),
    ),
    "refused": _schema(("game", _TEXT), ("row", _WHOLE), ("reason", _TEXT)),
    "replays": _schema(("game deal json", _TEXT), ("repeated_rows", _WHOLE)),
}
Rows = dict[str, list[Sequence[Any]]]


@dataclass(frozen=True)
class ReviewJob:
    source: Source
    judge: str | None  # one of JUDGES, or None if the log's rules are not those given
    entrants: Sequence[Entrant] = ()  # as `Opponents.agents`, to judge drops against

    def play(self, block: Block) -> dict[str, pl.DataFrame]:
        rows: Rows = {name: [] for name in SCHEMAS}
        sittings, opponents = [], None
        if self.entrants:
            agents = load_agents(self.entrants, block)
            opponents = Opponents(agents, block.rng, guard(self.entrants, agents, block))
        for game in self.source.games(block.number):
            deals, refusals, repeated_rows = self.source.check(game)
            rows["refused"] += [(game.name, each.row, each.reason) for each in refusals]
            sittings += game.sittings(deals)
            for deal in deals:
                repeated, text = repeated_rows if deal is deals[0] else 0, msgspec.json.encode(deal)
                rows["replays"].append((deal.game, deal.label, text.decode(), repeated))
        for start in range(0, len(sittings), 2 * DEALS_IN_A_BLOCK):
            self._review(sittings[start : start + 2 * DEALS_IN_A_BLOCK], rows, opponents)
        return {name: pl.DataFrame(rows[name], SCHEMAS[name], orient="row") for name in rows}

    def _review(self, sittings: Sequence[Sitting], rows: Rows, opponents: Opponents | None) -> None:
        decisions = decisions_of([each.deal for each in sittings])
        lucks = luck(decisions)
        costs = np.zeros((*lucks.shape, len(_COSTS)))
        unjudged, dropped = np.zeros((2, *lucks.shape), bool)
        unjudged[[not self._can_judge(each.deal) for each in sittings]] = True
        can_judge = decisions.is_known & ~unjudged[decisions.deal, decisions.seat]
        unjudged[decisions.deal[~can_judge], decisions.seat[~can_judge]] = True
        drops = decisions.is_chosen & (decisions.action == DROP)
        dropped[decisions.deal[drops], decisions.seat[drops]] = True
        if self.judge and len(known := np.flatnonzero(can_judge & decisions.is_chosen)):
            found = judge_moves(decisions, known, JUDGES[self.judge], opponents)
            np.add.at(costs, (decisions.deal[known], decisions.seat[known], found.kind), found.loss)
            for row, reason, loss in zip(known, found.reasons, found.loss, strict=True):
                if reason and reason.habit:
                    column = _COSTS.index(HABITS[reason.habit])
                    costs[decisions.deal[row], decisions.seat[row], column] += loss
            rows["decisions"] += _decision_rows(sittings, decisions, known, found)
        for at, (deal, players, shuffle) in enumerate(sittings):
            key, seats, payoffs = (deal.game, deal.label), deal.seats, deal.payoffs
            for seat in seats:
                place = (seats.index(seat) - seats.index(deal.first_seat)) % len(seats)
                table = seat, place, len(seats), shuffle, deal.missed_turns(seat)
                flags = deal.results[seat].won, deal.hand_given[seat], not unjudged[at, seat]
                figures = payoffs[seat], lucks[at, seat].item() if deal.is_complete else None
                lost = [None] * len(_COSTS) if unjudged[at, seat] else costs[at, seat].tolist()
                own = *table, *flags, bool(dropped[at, seat]), *figures, *lost
                rows["deals"].append((*key, players[seat], *own))
            for seat, *verdict in checks(deal):
                rows["scores"].append((*key, players[seat], deal.results[seat].row, *verdict))

    def _can_judge(self, deal: LoggedDeal) -> bool:
        return bool(self.judge) and not (outside_training(deal.rules) or has_other_prices(deal))


def _decision_rows(
    sittings: Sequence[Sitting], decisions: Decisions, known: Array, found: Errors
) -> Iterator[Sequence[Any]]:
    seen, ids, names = layout.fields(found.observations), np.arange(CARD_KINDS), (*ACTION_NAMES, "")
    turns = seen["turns"][:, 0] + (seen["phase"] == 0)
    is_take = [moves["action"] == TAKE_OPEN for moves in (found.best, found.made)]
    columns = (
        *(each[known] for each in (decisions.deal, decisions.move, decisions.action)),
        *(turns, found.kind, seen["open_card"], found.best["action"], found.too_close),
        np.select(is_take, [found.best["discard"], found.made["discard"]], -1),
        *(found.made["value"], found.best["value"], found.loss),
    )
    by_row = zip(seen["hand"], found.reasons, *(each.tolist() for each in columns), strict=True)
    for hand, why, at, step, action, turn, kind, top, best, too_close, then, *figures in by_row:
        deal, players, _ = sittings[at]
        move = deal.moves[step]
        made = "declare wrongly" if move.kind == "wrong_declaration" else names[action] or move.kind
        yield (
            *(deal.game, deal.label, players[move.seat], move.row, step, move.seat, turn),
            *(ERROR_KINDS[kind], format_cards(ids.repeat(hand).tolist())),
            *(CARD_NAMES[top] if top >= 0 else None, CARD_NAMES[deal.cut_card]),
            *(made, names[best] if figures[-1] else made, *(round(n, 4) for n in figures)),
            *(too_close, why and why.text, why and why.habit and why.habit.value),
            CARD_NAMES[then] if then >= 0 else None,
            move.helped,
        )
