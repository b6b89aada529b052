"""The value of every legal action, for a batch of checked observations."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rummy_agents import weights
from rummy_agents.values.judge import Judge, Options
from rummy_agents.values.options import DRAWING, KEPT, PARTS, PAYOFF, PENALTY, WIN, Query
from rummy_agents.values.sessions import Model
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.actions import ACTION_COUNT
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.lowlevel import Array, as_observation, compiled, kernel

FOLDER = weights.FOLDER / "values-v1"
ROWS_AT_ONCE = 64  # more fall out of the processor's cache
AT_RISK = PARTS  # after a move's parts: the points of the hand that it leaves, before the cap


class Valuation(NamedTuple):
    parts: Array  # (n, 57, PARTS + 1), with NaN for an action that the rules do not allow
    readings: Array
    feeds: Array
    queries: Array  # one for each position: with the open card, if it may be taken
    options: Options


def load_judge(folder: Path = FOLDER) -> Judge:
    return _judge_in(folder)  # a cache here would tell the default from the same folder, given


@functools.cache
def _judge_in(folder: Path) -> Judge:
    return Judge(*(Model(folder / f"{name}.onnx") for name in Judge._fields))


@kernel
def _write_queries(observations: Array, queries: Array, wanted: Array) -> None:
    for index in range(len(observations)):
        seen, query = as_observation(observations[index], 0), queries[index]
        query.reading, query.is_taken, query.is_unseen = index, seen.can_take, False
        query.extra = seen.open_card if seen.can_take else NO_CARD if seen.phase else PRINTED_JOKER
        for card in range(CARD_KINDS):
            wanted[index, card] = seen.hand[card] > 0


@compiled
def _write_sure(parts: Array, payoff: float, wins: bool) -> None:
    parts[PAYOFF], parts[WIN] = payoff, wins
    parts[PENALTY] = parts[AT_RISK] = max(-payoff, 0.0)


@kernel
def _write_parts(
    observations: Array, queries: Array, feeds: Array, options: Options, parts: Array
) -> None:
    for index in range(len(observations)):
        seen, out = as_observation(observations[index], 0), parts[index]
        out[:] = np.nan
        for row in range(options.starts[index], options.starts[index + 1]):
            card, points = options.cards[row], options.holdings[row].points
            if card == queries[index].extra:
                for part in range(PARTS):
                    out[DRAW_CLOSED, part] = options.judged[row, DRAWING, part]
                out[DRAW_CLOSED, AT_RISK] = points
            elif seen.phase and card != seen.taken_card:
                for part in range(PARTS):
                    out[card, part] = options.judged[row, KEPT, part] + feeds[index, card, part]
                out[card, AT_RISK] = points
        best = options.holdings[options.best[index]]
        if seen.can_take:
            for part in range(PARTS):
                out[TAKE_OPEN, part] = options.values[index, part]
            out[TAKE_OPEN, AT_RISK] = best.points
        if not seen.phase and seen.drop_price >= 0:
            _write_sure(out[DROP], -seen.drop_price, False)
        if seen.phase and best.distance == 0:
            _write_sure(out[DECLARE], options.values[index, PAYOFF], True)
        elif seen.phase and not seen.mask_wrong_declarations:
            _write_sure(out[DECLARE], -seen.wrong_declaration, False)


def value_moves(judge: Judge, observations: Array, all_feeds: bool = False) -> Valuation:
    """In each row the observer must be the seat to move, and have an opponent."""
    size = len(observations)
    queries, wanted = np.empty(size, Query.dtype), np.empty((size, CARD_KINDS), bool)
    _write_queries(observations, queries, wanted)
    beliefs = judge.beliefs(observations)
    readings = judge.read(observations, beliefs)
    feeds = judge.feeds(readings, beliefs, wanted | True if all_feeds else wanted)[0]
    options = judge.options(readings, feeds, queries)
    parts = np.empty((size, ACTION_COUNT, PARTS + 1), np.float32)
    _write_parts(observations, queries, feeds, options, parts)
    return Valuation(parts, readings, feeds, queries, options)


def all_parts(judge: Judge, observations: Array) -> Array:
    """`value_moves(...).parts`, for any number of rows."""
    parts = np.empty((len(observations), ACTION_COUNT, PARTS + 1), np.float32)
    for start in range(0, len(observations), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        parts[some] = value_moves(judge, observations[some]).parts
    return parts
