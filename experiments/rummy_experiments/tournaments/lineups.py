"""Who sits at which table. A line-up is a tuple of agent indexes, one for each seat."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rummy_env import InputError

Lineup = tuple[int, ...]

MAX_LINEUPS = 10_000


def round_robin(agents: Sequence[int], seats: int) -> list[Lineup]:
    """Every way to share the seats as evenly as possible, so that all agents are treated alike.

    Two agents at three seats make two line-ups, A A B and A B B.
    """
    each, spare = divmod(seats, len(agents))
    count = math.comb(len(agents), spare)
    if count > MAX_LINEUPS:
        raise InputError(
            f"These agents make {count:,} line-ups, and the limit is {MAX_LINEUPS:,}. "
            "Enter fewer, or state the line-ups."
        )
    return [tuple(sorted((*agents,) * each + extra)) for extra in combinations(agents, spare)]


def challenge(challenger: int, field: Sequence[int], seats: int) -> list[Lineup]:
    """The challenger in one seat, and a round robin of the field in the others."""
    return [(challenger, *others) for others in round_robin(field, seats - 1)]


def seatings(
    lineups: Sequence[Lineup], shuffles: int, rng: np.random.Generator | None
) -> NDArray[np.int64]:
    """The agent in each seat, shaped (shuffles, line-ups, seatings, seats).

    The seatings of a line-up are its rotations, so each member holds each hand once. Rotations
    keep neighbours, and it matters whose discards one gets, so with `rng` the order round the
    table is drawn anew for each shuffle.
    """
    order = np.tile(np.array(lineups, np.int64), (shuffles, 1, 1))
    seats = order.shape[-1]
    if rng is not None and seats > 2:
        order = rng.permuted(order, axis=-1)
    return np.stack([np.roll(order, turn, axis=-1) for turn in range(seats)], axis=2)
