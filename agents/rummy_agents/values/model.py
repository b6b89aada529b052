"""The value networks.

The belief network estimates what each opponent holds, the feed network what a discard costs by
helping the next player, and the hand network what the 13 cards that are kept are worth.
Everything here starts from observations, so no hidden card can reach a value.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rummy_agents import weights
from rummy_agents.values.afterstates import (
    AFTERSTATE_FEATURES,
    EVERY_DISCARD,
    MAX_AFTERSTATES,
    PARTS,
    PLAUSIBLE,
    V1_AFTERSTATE_FEATURES,
    Query,
    pick_afterstates,
    write_afterstates,
)
from rummy_agents.values.belief_features import (
    CARD_FEATURES,
    FEED_FEATURES,
    PRIOR,
    SEAT_FEATURES,
    TURNS,
    V1_SEAT_FEATURES,
    BeliefState,
    write_belief_states,
    write_evidence,
    write_feeds,
)
from rummy_agents.values.hand_features import SolvedHand
from rummy_agents.values.rule_features import HOUSE_RULE_FEATURES
from rummy_env import Phase
from rummy_env.cards import CARD_KINDS, NO_CARD
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS

FOLDER, V1_FOLDER = weights.FOLDER / "values-v2", weights.FOLDER / "values-v1"
Network = Callable[..., Any]  # from float32 arrays to a list of them
USUAL_CLOSED_SIZE = 20  # for a hand whose history is missing
NETWORKS = ("belief", "feed", "hand")
SEAT_WIDTH = {1: V1_SEAT_FEATURES, 2: SEAT_FEATURES}  # by version
FEED_WIDTH = {1: FEED_FEATURES - HOUSE_RULE_FEATURES, 2: FEED_FEATURES}
HAND_WIDTH = {1: V1_AFTERSTATE_FEATURES, 2: AFTERSTATE_FEATURES}
QUERIES_AT_ONCE = 128  # more fall out of the processor's cache


class Beliefs(NamedTuple):
    """A row for each opponent who was dealt in. `pairs[position, seat]` is that row, or -1."""

    pairs: Array
    seats: Array  # the features
    cards: Array
    by_hand: Array  # the network's answers
    by_card: Array


class Afterstates(NamedTuple):
    """A row for each discard. Those of query `i` are `starts[i]` to `starts[i + 1]`."""

    starts: Array
    cards: Array
    hands_kept: Array
    features: Array
    estimates: Array  # (rows, KEPT or DRAWING, PARTS), without the feed
    best: Array  # by query, its best row
    values: Array  # by query, that row's value with the feed, or the declaration's


def queries_of(states: Any, extra: Any, is_taken: Any = False, is_unseen: Any = False) -> Array:
    queries = np.empty(len(states), Query.dtype)
    queries["state"], queries["extra"] = states, extra
    queries["is_taken"], queries["is_unseen"] = is_taken, is_unseen
    return queries


class ValueModel(NamedTuple):
    belief: Network
    feed: Network
    hand: Network
    version: int = 2  # version 1 reads only the first columns of each row

    def beliefs(self, observations: Array) -> Beliefs:
        most = len(observations) * (MAX_SEATS - 1)
        pairs = np.empty((len(observations), MAX_SEATS), np.int64)
        seats = np.empty((most, SEAT_WIDTH[self.version]), np.float32)
        cards = np.empty((most, CARD_KINDS, CARD_FEATURES), np.float32)
        count = write_evidence(observations, pairs, seats, cards)
        seats, cards = seats[:count], cards[:count]
        return Beliefs(pairs, seats, cards, *self.belief(seats, cards))

    def belief_states(self, observations: Array, beliefs: Beliefs) -> Array:
        states = np.zeros(len(observations), BeliefState.dtype)
        answers = beliefs.pairs, beliefs.by_hand, beliefs.by_card
        write_belief_states(observations, *answers, self.version, states)
        return states

    def feeds(self, states: Array, beliefs: Beliefs, wanted: Array) -> tuple[Array, Array]:
        """What throwing each `wanted` card adds to a value (n, 53, PARTS), and the features."""
        count = np.count_nonzero(wanted)
        rows = np.empty((count, FEED_WIDTH[self.version]), np.float32)
        places = np.empty(count, np.int64)
        write_feeds(states, beliefs.cards, wanted, rows, places)
        feeds = np.zeros((len(states) * CARD_KINDS, PARTS), np.float32)
        feeds[places] = self.feed(rows)[0]
        return feeds.reshape(-1, CARD_KINDS, PARTS), rows

    def afterstates(
        self, states: Array, feeds: Array, queries: Array, prune: int = EVERY_DISCARD
    ) -> Afterstates:
        size, most = len(queries), len(queries) * MAX_AFTERSTATES
        starts, cards = np.empty(size + 1, np.int64), np.empty(most, np.int64)
        hands_kept = np.empty(most, SolvedHand.dtype)
        rows = np.empty((most, HAND_WIDTH[self.version]), np.float32)
        count = write_afterstates(states, queries, prune, starts, cards, hands_kept, rows)
        cards, hands_kept, rows = cards[:count], hands_kept[:count], rows[:count]
        estimates = self.hand(rows)[0]
        best, values = np.empty(size, np.int64), np.empty((size, PARTS), np.float32)
        pick_afterstates(states, feeds, queries, starts, cards, hands_kept, estimates, best, values)
        return Afterstates(starts, cards, hands_kept, rows, estimates, best, values)

    def best(
        self, states: Array, feeds: Array, queries: Array, prune: int = PLAUSIBLE
    ) -> tuple[Array, Array, Array]:
        """For any number of queries: the best discard, the hand that it leaves, and its value."""
        cards = np.empty(len(queries), np.int64)
        hands_kept = np.empty(len(queries), SolvedHand.dtype)
        values = np.empty((len(queries), PARTS), np.float32)
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            part = slice(start, start + QUERIES_AT_ONCE)
            found = self.afterstates(states, feeds, queries[part], prune)
            cards[part], values[part] = found.cards[found.best], found.values
            hands_kept[part] = found.hands_kept.take(found.best)
        return cards, hands_kept, values


@functools.cache
def load_weights(folder: Path, name: str) -> Network:
    session = weights.open_session((folder / f"{name}.onnx").read_bytes())
    inputs = [port.name for port in session.get_inputs()]
    outputs = [port.name for port in session.get_outputs()]
    return lambda *arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))


def load_value_model(folder: Path = FOLDER) -> ValueModel:
    belief, feed, hand = (load_weights(folder, name) for name in NETWORKS)
    return ValueModel(belief, feed, hand, version=1 if folder == V1_FOLDER else 2)


def by_counting(seats: Array, cards: Array) -> tuple[Array, Array]:
    """In place of the belief network: any unseen card is as likely as another."""
    by_hand = seats[:, TURNS, None] * np.array([0.1, 0.2, 0.2, -0.1, -0.3], np.float32)
    by_hand += np.array([0.2, 0.5, 0.7, 0.6, 1.0], np.float32)
    share = 1 / (1 + np.exp(-seats[:, PRIOR, None, None]))
    return by_hand, share * np.full((CARD_KINDS, 4), [1, 1, 0.3, 0.5], np.float32)


def load_no_history_model(folder: Path) -> ValueModel:
    """The model for a hand that is typed without the moves that led to it."""
    feed, hand = load_weights(folder, "typed-feed"), load_weights(folder, "typed-hand")
    return ValueModel(by_counting, feed, hand)


def without_history(observations: Array) -> Array:
    """Base observations with only the hand, the cut card, the open card and the turn order."""
    rows = observations[:, : BASE.size].copy()
    seen, ids = BASE.fields(rows), np.arange(CARD_KINDS)
    # After the draw, the open card is not part of the question.
    on_top = (ids == seen["open_card"][:, None]) & (seen["phase"][:, None] == Phase.DRAW)
    seen["unseen"] += seen["open_deck"] - on_top + seen["known"][:, 1:].sum(axis=1)
    for name in ("took", "threw", "passed", "known", "open_depth", "reshuffled", "reshuffles"):
        seen[name] = 0
    seen["known"][:, 0] = ids == seen["taken_card"][:, None]
    drew_closed = (seen["phase"] == Phase.DISCARD) & (seen["taken_card"] == NO_CARD)
    seen["closed_size"] = np.where(drew_closed, USUAL_CLOSED_SIZE - 1, USUAL_CLOSED_SIZE)
    return rows
