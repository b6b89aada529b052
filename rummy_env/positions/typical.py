"""Observations of many positions at once, without playing out a history for each."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from rummy_env.actions import ACTION_COUNT, TAKE_OPEN
from rummy_env.cards import HAND_SIZE, NO_CARD
from rummy_env.engine.public_moves import note_draw, note_take, open_deal
from rummy_env.engine.rule_set import rule_set
from rummy_env.engine.standing import write_sheet
from rummy_env.engine.state import PLAYING, Table
from rummy_env.jit import Array, kernel
from rummy_env.layout import BASE, HINTED
from rummy_env.observation.hidden_cards import observe
from rummy_env.positions.missing_history import TAKE_SHARE, PartialPosition, TurnOrder
from rummy_env.positions.reading import Position
from rummy_env.rules import MAX_SEATS, MAX_TURNS
from rummy_env.solver.melds import new_solver

QUANTILES = 8


def observations_of(positions: Sequence[Position], hints: bool = False) -> Array:
    """Each seat's own. Where the history is missing, they show no earlier move."""
    rows = np.empty((len(positions), (HINTED if hints else BASE).size), np.int16)
    _observe(_records(positions), np.array([p.seat for p in positions], np.int64), hints, rows)
    return rows


@kernel
def _observe(tables: Array, seats: Array, hints: bool, rows: Array) -> None:
    solver, mask = new_solver(), np.empty(ACTION_COUNT, np.int8)
    for index in range(len(rows)):
        observe(tables[index], seats[index], hints, solver, rows[index], mask)


def typical_observations(positions: Sequence[Position]) -> Iterator[Array]:
    """The observations to average a value over. Each overwrites the last.

    Without a history, nobody knows how many open cards each opponent took. So that number goes
    through the quantiles of its binomial distribution. Which cards they were is not modelled.
    """
    observations = observations_of(positions, hints=True)
    seen = HINTED.fields(observations)
    partial = np.array([isinstance(position, PartialPosition) for position in positions])
    turns = seen["turns"][partial, 1:] * (seen["status"][partial, 1:] == PLAYING)
    for quantile in range(QUANTILES if seen["turns"][partial, 1:].any() else 1):
        taken = _taken()[turns, (quantile + 3 * np.arange(MAX_SEATS - 1)) % QUANTILES]
        seen["known"][partial, 1:, :HAND_SIZE] = np.arange(HAND_SIZE) < taken[..., None]
        yield observations


@functools.cache
def _taken() -> Array:
    """By a seat's turns: evenly spaced quantiles of the number of open cards that it took."""
    from scipy.special import bdtr  # slow to import

    turns, counts = np.arange(MAX_TURNS + 1)[:, None, None], np.arange(HAND_SIZE)
    levels = (np.arange(QUANTILES)[:, None] + 0.5) / QUANTILES
    quantiles: Array = (bdtr(np.minimum(counts, turns), turns, TAKE_SHARE) < levels).sum(axis=2)
    return quantiles


@functools.lru_cache(maxsize=4096)
def _seated(order: TurnOrder) -> bytes:
    """A table at this point of the turn order, without its cards."""
    record, rules = np.zeros(1, Table.dtype), order.rules
    public, seats = record["public"], slice(rules.players)
    public["rules"] = rule_set(rules)
    write_sheet(public["sheet"], order.standing)
    public["status"][0, seats], public["turns"][0, seats] = order.status, order.turns
    public["to_move"], public["first_seat"] = order.seat, order.first_seat
    for seat, dropped in order.steps:
        public["penalties"][0, seat] = rules.drop_price(order.turns[seat]) if dropped else 0
    return record.tobytes()


@kernel
def _deal_cards(tables: Array, rows: Array, cards: Array) -> None:
    """Each row of `cards` is the cut card, the open card, the draw or -1, and the hand."""
    for index, row in enumerate(rows):
        table, public, seat = tables[row], tables[row].public, tables[row].public.to_move
        top, draw = cards[index, 1], cards[index, 2]
        open_deal(public, cards[index, 0], max(top, 0), public.first_seat)
        if top == NO_CARD:  # after a closed draw it may be unknown
            public.open_size, public.unplaced[0] = 0, public.unplaced[0] + 1
        public.to_move, public.first_open_remains = seat, public.turns.sum() == 0
        for card in cards[index, 3:]:
            table.hands[seat, card] += 1
        if draw == TAKE_OPEN:
            note_take(public)
            table.hands[seat, top] += 1
        elif draw != NO_CARD:
            note_draw(public)
            table.hands[seat, draw] += 1


def _cards(position: PartialPosition) -> tuple[int, ...]:
    top = position.open_deck[-1] if position.open_deck else NO_CARD
    draw = TAKE_OPEN if position.has_taken else position.drawn[0] if position.drawn else NO_CARD
    return position.cut_card, top, draw, *position.before_draw


def _records(positions: Sequence[Position]) -> Array:
    # Joined as bytes, since NumPy is slow to compare nested record types.
    parts = (
        _seated(p.order) if isinstance(p, PartialPosition) else p.record.tobytes()
        for p in positions
    )
    records = np.frombuffer(bytearray().join(parts), Table.dtype)
    if partial := {at: p for at, p in enumerate(positions) if isinstance(p, PartialPosition)}:
        _deal_cards(records, np.array(list(partial)), np.array([*map(_cards, partial.values())]))
    for at, position in partial.items():
        for card in position.open_deck[:-1]:
            records["public"]["unplaced"][at, card] -= 1
    return records
