"""Games that were played on the engine, as the rows of a log."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rummy_env.cards import DECLARE, DRAW_CLOSED, DROP, FORFEIT, TAKE_OPEN
from rummy_env.engine.standing import StandingLike
from rummy_env.engine.state import Status
from rummy_env.logs.deals import Entry
from rummy_env.rules import Rules
from rummy_env.tables import Tables
from rummy_env.view import cards_of

_EVENTS = {DRAW_CLOSED: "draw", TAKE_OPEN: "take", DROP: "drop", FORFEIT: "forfeit"}


class _Rows:
    """One game's. They count from 1."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.deal = names, 0
        self.entries: list[Entry] = []

    def add(self, seat: int | None, event: str, *cards: int, score: int | None = None) -> None:
        player, groups = "" if seat is None else self.names[seat], (cards,) if cards else ()
        row = len(self.entries) + 1
        self.entries.append(Entry(row, str(self.deal), player, event, groups, score))

    def open(self, table: Any) -> None:
        self.deal = int(table["public"]["sheet"]["deals_played"]) + 1
        for seat in range(len(self.names)):
            if hand := cards_of(table["hands"][seat]):
                self.add(seat, "deal", *hand)
        self.add(None, "cut", int(table["public"]["cut_card"]))
        self.add(None, "open", int(table["public"]["first_open"]))

    def close(self, outcome: Any) -> None:
        for seat in range(len(self.names)):
            if outcome["status"][seat] != Status.ELIMINATED:
                self.add(seat, "score", score=int(outcome["points"][seat]))


def own_games(
    rules: Rules,
    seed: int,
    deal_ids: Sequence[int],
    moves: Sequence[Sequence[int]],
    names: Sequence[Sequence[str]],
    deal: Mapping[str, Any] | None = None,
    standing: StandingLike | None = None,
) -> list[list[Entry]]:
    """The rows of each game, with every card given. The arguments are those of their records."""
    tables = Tables(len(moves), rules, seed, hints=False, auto_deal=False)
    tables.reset(deal_ids, deal=deal, standing=standing)
    records, games = tables._tables, [_Rows(each) for each in names]
    public, lengths = records["public"], np.array([len(each) for each in moves])
    for game, table in zip(games, records, strict=True):
        game.open(table)
    for step in range(lengths.max()):
        rows = np.flatnonzero(lengths > step)
        actions = np.array([moves[row][step] for row in rows.tolist()])
        seats = public["to_move"][rows].tolist()
        drawn = records["closed_deck"][rows, public["closed_size"][rows] - 1]
        taken = public["open_deck"][rows, public["open_size"][rows] - 1]
        cards = np.select([actions == DRAW_CLOSED, actions == TAKE_OPEN], [drawn, taken], actions)
        turn = tables.step(actions, rows, actions == FORFEIT)
        played = zip(rows.tolist(), seats, actions.tolist(), cards.tolist(), strict=True)
        for at, (row, seat, action, card) in enumerate(played):
            game = games[row]
            if action in (DROP, FORFEIT):
                game.add(seat, _EVENTS[action])
            elif action != DECLARE:
                game.add(seat, _EVENTS.get(action, "discard"), card)
            elif turn.outcome[at]["status"][seat] == Status.PLAYING:
                game.add(seat, "declare", int(turn.outcome[at]["finish_card"]))
            else:
                game.add(seat, "wrong_declaration")
            if turn.deal_done[at]:
                game.close(turn.outcome[at])
                if step + 1 < lengths[row]:
                    game.open(records[row])
    return [game.entries for game in games]
