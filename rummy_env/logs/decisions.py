"""The positions that checked deals went through: to judge, to learn from, and to show."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rummy_env import layout
from rummy_env.cards import CARD_KINDS, DROP, HAND_SIZE, NO_CARD
from rummy_env.engine.events import ACTIONS, CODES, Event
from rummy_env.engine.replay import END, SKIPPED, opened, write_positions
from rummy_env.engine.state import Phase, Table
from rummy_env.jit import Array
from rummy_env.logs.deals import LoggedDeal, Move, SeatResult
from rummy_env.observation.snapshot import DealResult, Snapshot
from rummy_env.rules import MAX_PENALTY
from rummy_env.tables import Tables
from rummy_env.view import cards_of, make_view

_EXITS = ("drop", "forfeit", "wrong_declaration")
_CARDS_GAINED = {"draw": 1, "take": 1, "discard": -1, "declare": -1}


def code_of(move: Move) -> int:
    if move.kind == "skip":
        return SKIPPED
    has_card = move.card != NO_CARD and move.kind in ("draw", "take", "discard")
    return CODES[move.kind, move.card if has_card else None]


def _positions(deals: Sequence[LoggedDeal]) -> tuple[Array, Array]:
    """The table before each move and at each deal's end, and whether the mover's hand is known."""
    openings = opened(
        [(d.rules, d.standing, d.cut_card, d.first_open, d.first_seat) for d in deals]
    )
    moves, hands = [], openings["hands"]
    for row, deal in enumerate(deals):
        for seat, hand in enumerate(deal.hands):
            hands[row, seat] = np.bincount(np.array(hand, int), minlength=CARD_KINDS)
        moves += [(move.seat, code_of(move), move.card) for move in deal.moves]
        moves.append((0, END, NO_CARD))
    tables, is_known = np.empty(len(moves), Table.dtype), np.empty(len(moves), bool)
    write_positions(openings, np.array(moves, np.int64), tables, is_known)
    start = 0
    for deal in deals:
        end = start + len(deal.moves) + 1
        for at, move in enumerate(deal.moves, start + 1):
            if move.kind == "drop":  # the log may say what kind it was, and what it cost
                later, result = tables["public"][at:end], deal.results[move.seat]
                later["status"][:, move.seat] = result.status
                later["penalties"][:, move.seat] = _price(result)
        start = end
    return tables, is_known


def _price(result: SeatResult) -> int:
    return min(result.points or 0, MAX_PENALTY)


class Decisions(NamedTuple):
    """Each move but the missed turns, with a row in every array."""

    deals: Sequence[LoggedDeal]
    deal: Array  # its place among those
    move: Array  # its place in that deal's moves
    row: Array  # of the log
    seat: Array
    action: Array  # or FORFEIT
    card: Array  # drawn, taken, discarded or put in the finish slot
    is_known: Array  # the player's whole hand is
    in_turn: Array
    is_chosen: Array  # by the player, and not by the server on a timeout
    is_helped: Array  # by a tutor
    price: Array  # what leaving the deal by this move costs, or -1 if it does not leave
    tables: Array  # before the move. A hand holds only its known cards

    def records(self, rows: Array) -> Array:
        """The tables, where it is made the turn of one who leaves out of turn."""
        records = self.tables.take(rows)
        public, early = records["public"], ~self.in_turn[rows]
        public["to_move"][early], public["phase"][early] = self.seat[rows][early], Phase.DRAW
        public["taken_card"][early] = NO_CARD
        return records

    def observe(
        self, rows: Array, hints: bool = False, history: int = 0, seats: Array | None = None
    ) -> tuple[Array, Array]:
        """What the players saw, and their masks. Their hands must be known.

        One who leaves out of turn sees the table as on turn, with no open card to take.
        """
        turn = self._tables(rows, hints=hints, history=history).observe(None, seats)
        layout.spec(hints, history).fields(turn.observation)["can_take"][~self.in_turn[rows]] = 0
        return turn.observation, turn.action_mask

    def hands(self, rows: Array) -> Array:
        """The cards that are known, as `Tables.hands` gives them."""
        return self._tables(rows).hands()

    def _tables(self, rows: Array, **options: Any) -> Tables:
        rules = [self.deals[at].rules for at in self.deal[rows]]
        return Tables._of(self.records(rows), rules, auto_deal=False, **options)

    @property
    def is_orderly(self) -> Array:
        """Whether this move and all before it in its deal are moves that the engine could make."""
        after_draw = self.tables["public"]["phase"] == Phase.DISCARD
        is_odd = ~self.in_turn | (after_draw & (self.action == DROP))
        kinds = ([*(move.kind for move in deal.moves), "skip"] for deal in self.deals)
        first_odd = np.array([each.index("skip") for each in kinds])
        np.minimum.at(first_odd, self.deal[is_odd], self.move[is_odd])
        return np.asarray(self.move < first_odd[self.deal])


def decisions_of(deals: Sequence[LoggedDeal]) -> Decisions:
    """For one deal or more."""
    tables, is_known = _positions(deals)
    found, start = [], 0
    for number, deal in enumerate(deals):
        for at, (row, seat, kind, card, *flags) in enumerate(deal.moves):
            if kind not in ("skip", "reshuffle"):
                price = _price(deal.results[seat]) if kind in _EXITS else -1
                action = ACTIONS.get(kind, card)
                found.append((start + at, number, at, row, seat, action, card, price, *flags))
        start += len(deal.moves) + 1
    before, *places, seats, actions, cards, prices, by_server, helped = np.array(found).T.copy()
    in_turn = tables["public"]["to_move"][before] == seats
    columns = *places, seats, actions, cards, is_known[before], in_turn, by_server == 0, helped != 0
    return Decisions._make((deals, *columns, prices, tables.take(before)))


def snapshots_of(deal: LoggedDeal) -> Iterator[Snapshot]:
    """The table as dealt and after each move, with NO_CARD for the cards that are unknown."""
    seats, events = slice(deal.rules.players), list[Event]()
    sizes = [HAND_SIZE if seat in deal.seats else 0 for seat in range(deal.rules.players)]
    finish_card, reshuffles = None, 0
    tables = _positions([deal])[0]
    for at, move in enumerate((None, *deal.moves)):
        public = tables[at]["public"]
        if move is not None and move.kind != "reshuffle":
            card = None if move.card == NO_CARD else move.card
            events.append(Event(move.seat, move.kind, card))
            sizes[move.seat] += _CARDS_GAINED.get(move.kind, 0)
            finish_card = card if move.kind == "declare" else None
        if public["reshuffles"] > reshuffles:
            events.append(Event(int(public["to_move"]), "reshuffle"))
            reshuffles += 1
        hands, result = [cards_of(hand) for hand in tables[at]["hands"][seats]], None
        if public["phase"] == Phase.OVER:  # a hand that was shown may be known only now
            pairs = zip(hands, deal.results, strict=True)
            hands = [max(hand, end.hand, key=len) for hand, end in pairs]
            result = _result(deal, finish_card)
        yield Snapshot.from_view(
            make_view(tables, at, 0, deal.rules),
            hands=tuple((*h, *[NO_CARD] * (n - len(h))) for h, n in zip(hands, sizes, strict=True)),
            closed_deck=(NO_CARD,) * int(public["closed_size"]),
            points=result.points if result else tuple(public["penalties"][seats].tolist()),
            events=tuple(events),
            finish_card=finish_card,
            result=result,
        )


def _result(deal: LoggedDeal, finish_card: int | None) -> DealResult:
    """An unknown score is NaN."""
    unknown = float("nan")
    points = tuple(unknown if end.points is None else end.points for end in deal.results)
    return DealResult(
        ending=deal.ending,
        winners=tuple(seat for seat, end in enumerate(deal.results) if end.won),
        points=points,  # type: ignore[arg-type]
        payoffs=tuple(unknown if payoff is None else payoff for payoff in deal.payoffs),
        status=tuple(end.status for end in deal.results),
        turns=tuple(end.turns for end in deal.results),
        finish_card=finish_card,
        scores=deal.scores_after,
    )
