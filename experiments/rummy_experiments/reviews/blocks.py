"""Reviews one block of games, into the rows of a review's tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from rummy_agents.evaluation import ERROR_KINDS, JUDGES, Errors, judge_moves, luck, outside_training
from rummy_env import format_cards, layout
from rummy_env.actions import ACTION_NAMES
from rummy_env.cards import CARD_KINDS, CARD_NAMES
from rummy_env.logs import Decisions, LoggedDeal, decisions_of, shuffles_of
from rummy_env.lowlevel import Array
from rummy_experiments.logs.sources import DEALS_IN_A_BLOCK, Source
from rummy_experiments.reviews.scores import checks
from rummy_experiments.runner import Block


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
    ),
    "deals": _schema(
        ("game deal player", _TEXT),
        ("seat place players shuffle missed_turns", _WHOLE),
        ("won hand_given judged", pl.Boolean),
        (f"payoff luck {' '.join(ERROR_KINDS)}", _REAL),
    ),
    "scores": _schema(
        ("game deal player", _TEXT),
        ("row", _WHOLE),
        ("logged ours", _REAL),
        ("explained_by", _TEXT),
        ("agreeing", _WHOLE),
    ),
    "refused": _schema(("game", _TEXT), ("row", _WHOLE), ("reason", _TEXT)),
    "replays": _schema(("game deal json", _TEXT)),
}
Rows = dict[str, list[Sequence[Any]]]


class _Sitting(NamedTuple):
    deal: LoggedDeal
    players: list[str]  # by seat, as they are reviewed
    shuffle: int


@dataclass(frozen=True)
class ReviewJob:
    source: Source
    judge: str  # one of JUDGES

    def play(self, block: Block) -> dict[str, pl.DataFrame]:
        rows: Rows = {name: [] for name in SCHEMAS}
        sittings: list[_Sitting] = []
        for game in self.source.games(block.number):
            deals, refusals = self.source.check(game)
            rows["refused"] += [(game.name, each.row, each.reason) for each in refusals]
            sittings += _sittings(deals, game.reviewed_as)
        for start in range(0, len(sittings), 2 * DEALS_IN_A_BLOCK):
            _review(sittings[start : start + 2 * DEALS_IN_A_BLOCK], rows, self.judge)
        tables = {name: pl.DataFrame(rows[name], SCHEMAS[name], orient="row") for name in rows}
        if self.judge == "values-v1":  # the blocks that such a folder holds lack this column
            tables["decisions"] = tables["decisions"].drop("too_close")
        return tables


def _sittings(deals: Sequence[LoggedDeal], reviewed_as: Mapping[str, str]) -> Iterator[_Sitting]:
    for deal, shuffle in zip(deals, shuffles_of(deals), strict=True):
        yield _Sitting(deal, [reviewed_as.get(name, name) for name in deal.names], shuffle)


def _review(sittings: Sequence[_Sitting], rows: Rows, judge: str) -> None:
    decisions = decisions_of([each.deal for each in sittings])
    lucks = luck(decisions)
    errors, unjudged = np.zeros((*lucks.shape, len(ERROR_KINDS))), np.zeros(lucks.shape, bool)
    is_trained = np.array([not outside_training(each.deal.rules) for each in sittings])
    can_judge = decisions.is_known & is_trained[decisions.deal]
    unjudged[decisions.deal[~can_judge], decisions.seat[~can_judge]] = True
    unjudged[~is_trained] = True
    if len(known := np.flatnonzero(can_judge & decisions.is_chosen)):
        found = judge_moves(decisions, known, JUDGES[judge])
        np.add.at(errors, (decisions.deal[known], decisions.seat[known], found.kind), found.loss)
        rows["decisions"] += _decision_rows(sittings, decisions, known, found)
    for at, (deal, players, shuffle) in enumerate(sittings):
        key, seats, payoffs = (deal.game, deal.label), deal.seats, deal.payoffs
        rows["replays"].append((*key, msgspec.json.encode(deal).decode()))
        for seat in seats:
            place = (seats.index(seat) - seats.index(deal.first_seat)) % len(seats)
            table = seat, place, len(seats), shuffle, deal.missed_turns(seat)
            flags = deal.results[seat].won, deal.hand_given[seat], not unjudged[at, seat]
            figures = payoffs[seat], lucks[at, seat].item() if deal.is_complete else None
            lost = [None] * len(ERROR_KINDS) if unjudged[at, seat] else errors[at, seat].tolist()
            rows["deals"].append((*key, players[seat], *table, *flags, *figures, *lost))
        for seat, *verdict in checks(deal):
            end = deal.results[seat]
            logged = end.logged if end.won else abs(end.logged or 0)
            rows["scores"].append((*key, players[seat], end.row, logged, *verdict))


def _decision_rows(
    sittings: Sequence[_Sitting], decisions: Decisions, known: Array, found: Errors
) -> Iterator[Sequence[Any]]:
    seen, ids, names = layout.fields(found.observations), np.arange(CARD_KINDS), (*ACTION_NAMES, "")
    turns = seen["turns"][:, 0] + (seen["phase"] == 0)
    columns = (
        *(each[known] for each in (decisions.deal, decisions.move, decisions.action)),
        *(turns, found.kind, seen["open_card"], found.best, found.too_close),
        *(found.value, found.best_value, found.loss),
    )
    by_row = zip(seen["hand"], *(column.tolist() for column in columns), strict=True)
    for hand, at, step, action, turn, kind, top, best, too_close, *figures in by_row:
        deal, players, _ = sittings[at]
        move = deal.moves[step]
        made = "declare wrongly" if move.kind == "wrong_declaration" else names[action] or move.kind
        yield (
            *(deal.game, deal.label, players[move.seat], move.row, step, move.seat, turn),
            *(ERROR_KINDS[kind], format_cards(ids.repeat(hand).tolist())),
            *(CARD_NAMES[top] if top >= 0 else None, CARD_NAMES[deal.cut_card]),
            *(made, names[best] if figures[-1] else made, *(round(n, 4) for n in figures)),
            too_close,
        )
