"""The value networks, and by them the value of every legal action.

The belief network estimates what each opponent holds, the feed network what a discard costs by
helping the next player, and the hand network what the 13 cards that are kept are worth.
Everything here starts from checked observations, so no hidden card can reach a value.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rummy_agents import weights
from rummy_agents.values import belief_features
from rummy_agents.values.afterstates import (
    EVERY_DISCARD,
    HAND_WIDTH,
    MAX_AFTERSTATES,
    PARTS,
    PLAUSIBLE,
    Afterstates,
    Query,
    pick_afterstates,
    write_afterstates,
    write_parts,
    write_queries,
)
from rummy_agents.values.belief_features import CARD_FEATURES, FEED_WIDTH, SEAT_WIDTH, Beliefs
from rummy_agents.values.hand_features import SolvedHand
from rummy_env import Phase
from rummy_env.cards import ACTION_COUNT, CARD_KINDS, NO_CARD
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS

FOLDER, V1_FOLDER = weights.FOLDER / "values-v2", weights.FOLDER / "values-v1"
Network = Callable[..., Any]  # from float32 arrays to a list of them
USUAL_CLOSED_SIZE = 20  # for a hand whose history is missing
NETWORKS = ("belief", "feed", "hand")
BATCH_SIZE, QUERIES_AT_ONCE = 64, 128  # more fall out of the processor's cache


class Valuation(NamedTuple):
    parts: Array  # (n, 57, PARTS + 1), with NaN for an action that the rules do not allow
    states: Array
    feeds: Array
    queries: Array  # one for each position: with the open card, if it may be taken
    afterstates: Afterstates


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
        count = belief_features.write_evidence(observations, pairs, seats, cards)
        seats, cards = seats[:count], cards[:count]
        return Beliefs(pairs, seats, cards, *self.belief(seats, cards))

    def belief_states(self, observations: Array, beliefs: Beliefs) -> Array:
        states = np.zeros(len(observations), belief_features.BeliefState.dtype)
        belief_features.write_belief_states(observations, beliefs, self.version, states)
        return states

    def feeds(self, states: Array, beliefs: Beliefs, wanted: Array) -> tuple[Array, Array]:
        """What throwing each `wanted` card adds to a value (n, 53, PARTS), and the features."""
        places = np.flatnonzero(wanted)
        rows = np.empty((len(places), FEED_WIDTH[self.version]), np.float32)
        belief_features.write_feeds(states, beliefs.cards, places, rows)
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
        count = write_afterstates(states, queries, prune, (starts, cards, hands_kept, rows))
        cards, hands_kept, rows = cards[:count], hands_kept[:count], rows[:count]
        best, values = np.empty(size, np.int64), np.empty((size, PARTS), np.float32)
        found = Afterstates(starts, cards, hands_kept, rows, self.hand(rows)[0], best, values)
        pick_afterstates(states, feeds, queries, found)
        return found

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

    def valuation(self, observations: Array, all_feeds: bool = False) -> Valuation:
        """In each row the observer must be the seat to move, and have an opponent."""
        size = len(observations)
        queries, held = np.empty(size, Query.dtype), np.empty((size, CARD_KINDS), bool)
        write_queries(observations, queries, held)
        beliefs = self.beliefs(observations)
        states = self.belief_states(observations, beliefs)
        feeds = self.feeds(states, beliefs, np.ones_like(held) if all_feeds else held)[0]
        afterstates = self.afterstates(states, feeds, queries)
        parts = np.empty((size, ACTION_COUNT, PARTS + 1), np.float32)
        write_parts(observations, queries, feeds, afterstates, parts)
        return Valuation(parts, states, feeds, queries, afterstates)

    def parts(self, observations: Array) -> Array:
        """The `parts` of a valuation, for any number of rows."""
        parts = np.empty((len(observations), ACTION_COUNT, PARTS + 1), np.float32)
        for start in range(0, len(observations), BATCH_SIZE):
            some = slice(start, start + BATCH_SIZE)
            parts[some] = self.valuation(observations[some]).parts
        return parts


@functools.cache
def load_weights(folder: Path, name: str) -> Network:
    session = weights.open_session((folder / f"{name}.onnx").read_bytes())
    inputs = [port.name for port in session.get_inputs()]
    outputs = [port.name for port in session.get_outputs()]
    return lambda *arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))


@functools.cache
def load_value_model(folder: Path = FOLDER, has_history: bool = True) -> ValueModel:
    if not has_history:  # for a hand that is typed without the moves that led to it
        feed, hand = load_weights(folder, "typed-feed"), load_weights(folder, "typed-hand")
        return ValueModel(belief_features.by_counting, feed, hand)
    belief, feed, hand = (load_weights(folder, name) for name in NETWORKS)
    return ValueModel(belief, feed, hand, version=1 if folder == V1_FOLDER else 2)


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
