"""`state()`: everything about a table in one row, for critics that may see hidden cards.

A row is seat 0's observation without hints, then six hands of 53 counts by seat, then the
closed deck as card ids, next card first and padded with -1.
"""

from collections.abc import Iterable

import numpy as np

from rummy_env import layout
from rummy_env.batch import stepping
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.engine.state import MAX_CARDS
from rummy_env.jit import Array
from rummy_env.rules import MAX_SEATS, Rules

HANDS_SIZE = MAX_SEATS * CARD_KINDS


def bounds(rules: Iterable[Rules] = ()) -> tuple[Array, Array]:
    low, high = layout.BASE.bounds(rules)
    sizes = [HANDS_SIZE, MAX_CARDS]
    return (
        np.append(low, np.repeat([0, NO_CARD], sizes)).astype(np.int16),
        np.append(high, np.repeat([4, PRINTED_JOKER], sizes)).astype(np.int16),
    )


def states(tables: Array) -> Array:
    seen = stepping.observations_of(tables, np.zeros(len(tables)))
    places = tables["public"]["closed_size"][:, None] - np.arange(1, MAX_CARDS + 1)
    closed = np.take_along_axis(tables["closed_deck"], places.clip(0), axis=1)
    closed[places < 0] = NO_CARD
    return np.hstack([seen, tables["hands"].reshape(-1, HANDS_SIZE), closed])
