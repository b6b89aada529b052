"""The value of every legal action, for a batch of checked observations."""

from typing import NamedTuple

import numpy as np

from rummy_agents.values.afterstates import DRAWING, KEPT, PARTS, PAYOFF, PENALTY, WIN, Query
from rummy_agents.values.card_sets import SUITED, in_runs
from rummy_agents.values.hand_features import SolvedHand
from rummy_agents.values.model import Afterstates, ValueModel
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.actions import ACTION_COUNT
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.layout import FLAT_WITHOUT_PURE
from rummy_env.lowlevel import Array, Observation, as_observation

BATCH_SIZE = 64  # more fall out of the processor's cache
AT_RISK = PARTS  # after a move's parts: the points of the hand that it leaves, before the cap


class Valuation(NamedTuple):
    parts: Array  # (n, 57, PARTS + 1), with NaN for an action that the rules do not allow
    states: Array
    feeds: Array
    queries: Array  # one for each position: with the open card, if it may be taken
    afterstates: Afterstates


@kernel
def _write_queries(observations: Array, queries: Array, wanted: Array) -> None:
    for index in range(len(observations)):
        seen, query = as_observation(observations[index], 0), queries[index]
        query.state, query.is_taken, query.is_unseen = index, seen.can_take, False
        query.extra = seen.open_card if seen.can_take else NO_CARD if seen.phase else PRINTED_JOKER
        for card in range(CARD_KINDS):
            wanted[index, card] = seen.hand[card] > 0


@compiled
def _write_sure(parts: Array, payoff: float, wins: bool) -> None:
    parts[PAYOFF], parts[WIN] = payoff, wins
    parts[PENALTY] = parts[AT_RISK] = max(-payoff, 0.0)


@compiled
def _at_risk(seen: Observation, held: SolvedHand) -> int:
    is_flat = seen.deal_show & FLAT_WITHOUT_PURE != 0 and in_runs(held.once & SUITED) == 0
    return int(seen.max_points if is_flat else held.points)


@kernel
def _write_parts(
    observations: Array, queries: Array, feeds: Array, afterstates: Afterstates, parts: Array
) -> None:
    for index in range(len(observations)):
        seen, out = as_observation(observations[index], 0), parts[index]
        out[:] = np.nan
        for row in range(afterstates.starts[index], afterstates.starts[index + 1]):
            card, points = afterstates.cards[row], _at_risk(seen, afterstates.hands_kept[row])
            if card == queries[index].extra:
                for part in range(PARTS):
                    out[DRAW_CLOSED, part] = afterstates.estimates[row, DRAWING, part]
                out[DRAW_CLOSED, AT_RISK] = points
            elif seen.phase and card != seen.taken_card:
                for part in range(PARTS):
                    out[card, part] = (
                        afterstates.estimates[row, KEPT, part] + feeds[index, card, part]
                    )
                out[card, AT_RISK] = points
        best = afterstates.hands_kept[afterstates.best[index]]
        if seen.can_take:
            for part in range(PARTS):
                out[TAKE_OPEN, part] = afterstates.values[index, part]
            out[TAKE_OPEN, AT_RISK] = _at_risk(seen, best)
        if not seen.phase and seen.drop_price >= 0:
            _write_sure(out[DROP], -seen.drop_price, False)
        if seen.phase and best.distance == 0:
            _write_sure(out[DECLARE], afterstates.values[index, PAYOFF], True)
        elif seen.phase and not seen.mask_wrong_declarations:
            _write_sure(out[DECLARE], -seen.wrong_declaration, False)


def run_model(model: ValueModel, observations: Array, all_feeds: bool = False) -> Valuation:
    """In each row the observer must be the seat to move, and have an opponent."""
    size = len(observations)
    queries, wanted = np.empty(size, Query.dtype), np.empty((size, CARD_KINDS), bool)
    _write_queries(observations, queries, wanted)
    beliefs = model.beliefs(observations)
    states = model.belief_states(observations, beliefs)
    feeds = model.feeds(states, beliefs, np.ones_like(wanted) if all_feeds else wanted)[0]
    afterstates = model.afterstates(states, feeds, queries)
    parts = np.empty((size, ACTION_COUNT, PARTS + 1), np.float32)
    _write_parts(observations, queries, feeds, afterstates, parts)
    return Valuation(parts, states, feeds, queries, afterstates)


def all_parts(model: ValueModel, observations: Array) -> Array:
    """`run_model(...).parts`, for any number of rows."""
    parts = np.empty((len(observations), ACTION_COUNT, PARTS + 1), np.float32)
    for start in range(0, len(observations), BATCH_SIZE):
        some = slice(start, start + BATCH_SIZE)
        parts[some] = run_model(model, observations[some]).parts
    return parts
