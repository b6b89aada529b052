"""The history block: the last moves of the deal, in order, as one seat saw them.

Its last item is its length, which tells a history from any other array of that width. In a
determinization, the other seats' past draws have no card even for themselves.
"""

from rummy_env.cards import NO_CARD
from rummy_env.engine.events import eliminated_seats, seat_after
from rummy_env.engine.state import DREW, DROPPED, Table
from rummy_env.engine.status import NO_SEAT
from rummy_env.jit import Array, compiled, lean_kernel
from rummy_env.observation.hidden_cards import card_seen_in


@compiled
def _write(table: Table, viewer: int, kinds: Array, seats: Array, cards: Array) -> None:
    players, gone = table.public.rules.players, eliminated_seats(table.public)
    start = len(kinds) - table.move_count  # below 0 once the oldest moves no longer fit
    for place in range(start):
        kinds[place], seats[place], cards[place] = 0, NO_SEAT, NO_CARD
    mover = int(table.public.first_seat)
    for index in range(table.move_count):
        code, place = int(table.moves[index]), start + index
        if place >= 0:
            kinds[place] = 1 + code // DREW + (code - DROPPED if code > DROPPED else 0)
            seats[place] = (mover - viewer) % players
            cards[place] = card_seen_in(code, mover, viewer)
        mover, gone = seat_after(code, mover, gone, players)


@lean_kernel
def write_histories(
    tables: Array, rows: Array, viewers: Array, length: int, observations: Array
) -> None:
    """Fill the block, which ends each observation. A viewer of -1 is seat 0, as in a step."""
    for index in range(len(rows)):
        block = observations[index, observations.shape[1] - 3 * length - 1 :]
        kinds, seats, cards = block[:length], block[length : 2 * length], block[2 * length : -1]
        _write(tables[rows[index]], max(viewers[index], 0), kinds, seats, cards)
        block[-1] = length
