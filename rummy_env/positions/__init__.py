"""What a seat knows, from a view, a view without its history, or a typed hand."""

# ruff: noqa: F401
# mypy: implicit-reexport
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rummy_env.batch.stepping import observations_of
from rummy_env.cards import NO_CARD, TAKE_OPEN
from rummy_env.engine.public_moves import note_draw, note_take, open_deal
from rummy_env.engine.standing import StandingLike, checked_standing, write_sheet
from rummy_env.engine.state import Table, rule_set
from rummy_env.jit import Array, kernel
from rummy_env.layout import BASE
from rummy_env.positions.from_input import FullPosition, Position, read_position, typed_position
from rummy_env.positions.missing_history import Assumption, PartialPosition, TurnOrder


@dataclass(frozen=True)
class Positions:
    """A batch of positions, each as one seat knows it.

    Typed hands, views, logs and live tables all become this type before they are valued.
    """

    observations: Array  # without hints
    has_history: Array  # false where the deal's earlier moves were not given
    sources: Sequence[Position] = ()  # empty if only observations were given. Roll-outs need them

    @classmethod
    def of(cls, sources: Sequence[Position]) -> "Positions":
        """From what `read_position` and `typed_position` return."""
        rows = observations_of(_records(sources), [each.seat for each in sources])
        has_history = np.array([isinstance(each, FullPosition) for each in sources], bool)
        seen = BASE.fields(rows)
        # Before a deal's first move there is no history to miss.
        is_first_move = (seen["turns"].sum(axis=1) == 0) & (seen["penalties"].sum(axis=1) == 0)
        return cls(rows, has_history | is_first_move, sources)

    @classmethod
    def observed(cls, observations: Array) -> "Positions":
        """From observations that the engine wrote, or that have been checked."""
        rows = np.ascontiguousarray(observations[:, : BASE.size])
        return cls(rows, np.ones(len(rows), bool))

    def __len__(self) -> int:
        return len(self.observations)

    @property
    def seen(self) -> Array:
        """The observations by field name."""
        return BASE.fields(self.observations)

    @property
    def in_match(self) -> Array:
        return np.asarray(self.seen["match_deals"] != 0)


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
    draw = TAKE_OPEN if position.taken else position.drawn[0] if position.drawn else NO_CARD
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
