"""What a seat knows. All that an agent is given comes through here.

A seat knows the public state, its own hand and its own draws. Observations and views are made
from those alone, by code that is never handed the table.
"""

from typing import Any, NamedTuple

from rummy_env.engine.events import Event, read_moves
from rummy_env.engine.state import Table
from rummy_env.jit import Array, compiled
from rummy_env.jit.simd import write_actions
from rummy_env.layout import BASE_SIZE
from rummy_env.observation.encode import as_observation, encode
from rummy_env.observation.hints import write_hints
from rummy_env.solver.melds import Solver


@compiled
def observe(table: Table, seat: int, solver: Solver, row: Array, mask: Array) -> None:
    """Write a seat's observation, with hints if `row` has room for them, and its mask."""
    encode(table.public, seat, table.hands[seat], table.drawn[seat], row)
    if len(row) > BASE_SIZE:
        write_hints(as_observation(row, 0), solver, table.memo)
    write_actions(mask, table.legal if seat == table.public.to_move else 0)


class Known(NamedTuple):
    public: Any
    hand: Array
    events: tuple[Event, ...]
    legal: int


def known_to(table: Any, seat: int) -> Known:
    """What a view of `seat` is made from."""
    public = table["public"]
    events = read_moves(public, table["moves"][: table["move_count"]], draws_of=(seat,))
    legal = int(table["legal"]) if seat == public["to_move"] else 0
    return Known(public, table["hands"][seat], events, legal)
