"""Three networks make a value: beliefs, what a discard feeds, and what the kept hand is worth.

Everything here starts from observations, so no hidden card can reach a value.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rummy_agents.values.belief_features import CARD_FEATURES, SEAT_FEATURES, write_evidence
from rummy_agents.values.hand_features import Holding
from rummy_agents.values.options import (
    MOST_OPTIONS,
    OPTION_FEATURES,
    PARTS,
    Query,
    pick_options,
    write_options,
)
from rummy_agents.values.reading import FEED_FEATURES, Reading, write_feeds, write_readings
from rummy_env.cards import CARD_KINDS
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS

Network = Callable[..., Any]  # from float32 arrays to a list of them
QUERIES_AT_ONCE = 128  # more fall out of the processor's cache


class Beliefs(NamedTuple):
    """A row for each opponent who was dealt in. `pairs[position, seat]` is that row, or -1."""

    pairs: Array
    seats: Array  # the features
    cards: Array
    by_hand: Array  # the network's answers
    by_card: Array


class Options(NamedTuple):
    """A row for each discard. Those of query `i` are `starts[i]` to `starts[i + 1]`."""

    starts: Array
    cards: Array
    holdings: Array
    features: Array
    judged: Array  # (rows, KEPT or DRAWING, PARTS), without the feed
    best: Array  # by query, its best row
    values: Array  # by query, that row's value with the feed, or the declaration's


def queries_of(readings: Any, extra: Any, is_taken: Any = False, is_unseen: Any = False) -> Array:
    queries = np.empty(len(readings), Query.dtype)
    queries["reading"], queries["extra"] = readings, extra
    queries["is_taken"], queries["is_unseen"] = is_taken, is_unseen
    return queries


class Judge(NamedTuple):
    belief: Network
    feed: Network
    hand: Network

    def beliefs(self, observations: Array) -> Beliefs:
        most = len(observations) * (MAX_SEATS - 1)
        pairs = np.empty((len(observations), MAX_SEATS), np.int64)
        seats = np.empty((most, SEAT_FEATURES), np.float32)
        cards = np.empty((most, CARD_KINDS, CARD_FEATURES), np.float32)
        count = write_evidence(observations, pairs, seats, cards)
        seats, cards = seats[:count], cards[:count]
        return Beliefs(pairs, seats, cards, *self.belief(seats, cards))

    def read(self, observations: Array, beliefs: Beliefs) -> Array:
        readings = np.zeros(len(observations), Reading.dtype)
        write_readings(observations, beliefs.pairs, beliefs.by_hand, beliefs.by_card, readings)
        return readings

    def feeds(self, readings: Array, beliefs: Beliefs, wanted: Array) -> tuple[Array, Array]:
        """What throwing each `wanted` card adds to a value (n, 53, PARTS), and the features."""
        count = np.count_nonzero(wanted)
        rows, places = np.empty((count, FEED_FEATURES), np.float32), np.empty(count, np.int64)
        write_feeds(readings, beliefs.cards, wanted, rows, places)
        feeds = np.zeros((len(readings) * CARD_KINDS, PARTS), np.float32)
        feeds[places] = self.feed(rows)[0]
        return feeds.reshape(-1, CARD_KINDS, PARTS), rows

    def options(
        self, readings: Array, feeds: Array, queries: Array, prune: bool = False
    ) -> Options:
        size, most = len(queries), len(queries) * MOST_OPTIONS
        starts, cards = np.empty(size + 1, np.int64), np.empty(most, np.int64)
        holdings, rows = (
            np.empty(most, Holding.dtype),
            np.empty((most, OPTION_FEATURES), np.float32),
        )
        count = write_options(readings, queries, prune, starts, cards, holdings, rows)
        cards, holdings, rows = cards[:count], holdings[:count], rows[:count]
        judged = self.hand(rows)[0]
        best, values = np.empty(size, np.int64), np.empty((size, PARTS), np.float32)
        pick_options(readings, feeds, queries, starts, cards, holdings, judged, best, values)
        return Options(starts, cards, holdings, rows, judged, best, values)

    def best(self, readings: Array, feeds: Array, queries: Array) -> tuple[Array, Array, Array]:
        """For any number of queries: the best discard, the hand that it leaves, and its value."""
        cards, holdings = np.empty(len(queries), np.int64), np.empty(len(queries), Holding.dtype)
        values = np.empty((len(queries), PARTS), np.float32)
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            part = slice(start, start + QUERIES_AT_ONCE)
            found = self.options(readings, feeds, queries[part], prune=True)
            cards[part], holdings[part] = found.cards[found.best], found.holdings.take(found.best)
            values[part] = found.values
        return cards, holdings, values
