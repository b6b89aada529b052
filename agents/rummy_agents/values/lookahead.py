"""Corrects the values of close moves by looking one draw ahead.

The hand network also says what each kept hand would be worth when about to draw. Trying every card
that the beliefs leave in the closed deck shows how far off that is, for this very hand. Most of
the same error is in the value of the discard that leaves it.
"""

import numpy as np

from rummy_agents.values.judge import Judge, queries_of
from rummy_agents.values.moves import Valuation, value_moves
from rummy_agents.values.options import DRAWING, PARTS, PAYOFF
from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import CARD_KINDS, NO_CARD
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array

CLOSE_DISCARD, CLOSE_DRAW = 2.0, 4.0  # in points: how far behind a move may be, and be looked into
MOST_DISCARDS = 5
SHARED_ERROR = 0.7  # about how often the next turn comes, and is a closed draw


def _after_draw(judge: Judge, readings: Array, feeds: Array) -> Array:
    """For each reading's 13 cards, the mean over the closed deck of the best that follows."""
    chances = readings["odds"]["draw"][:, :CARD_KINDS] * (readings["unseen"] > 0)
    which, cards = np.nonzero(chances)
    queries = queries_of(which, cards, is_unseen=True)
    values = np.zeros((*chances.shape, PARTS))
    values[which, cards] = judge.best(readings, feeds.repeat(len(readings), axis=0), queries)[2]
    means: Array = (values * chances[..., None]).sum(axis=1) / chances.sum(
        axis=1, keepdims=True
    ).clip(1e-9)
    return means


def _errors(judge: Judge, found: Valuation, rows: Array, taken: int) -> Array:
    """By how much the network is too low on the hands of these options."""
    options, readings = found.options, found.readings.repeat(len(rows))
    if taken != NO_CARD:
        readings["hand"][:, taken] += 1
    readings["hand"][np.arange(len(rows)), options.cards[rows]] -= 1
    readings["known"], readings["taken_card"] = options.holdings["known"][rows], NO_CARD
    errors: Array = _after_draw(judge, readings, found.feeds) - options.judged[rows, DRAWING]
    return errors


def look_ahead(judge: Judge, observation: Array, hands: int) -> Array:
    """The parts of one whole position (1, size), having solved at most so many further hands."""
    found = value_moves(judge, observation, all_feeds=True)
    options, parts = found.options, found.parts[0]
    affords = hands // max(int(np.count_nonzero(found.readings["odds"]["draw"])), 1)
    best = int(options.best[0])
    is_empty = not observation[0, BASE.places["closed_size"]]  # the next card is anyone's guess
    if affords < 2 or is_empty or options.holdings["distance"][best] == 0:
        return found.parts
    if np.isnan(parts[DRAW_CLOSED, PAYOFF]):
        behind = options.values[0, PAYOFF] - parts[options.cards, PAYOFF]
        rows = np.argsort(behind)[: min(MOST_DISCARDS, affords)]
        if len(rows := rows[behind[rows] < CLOSE_DISCARD]) > 1:
            errors = _errors(judge, found, rows, NO_CARD)
            parts[options.cards[rows], :PARTS] += SHARED_ERROR * (errors - errors.mean(axis=0))
        return found.parts
    first, second = -np.sort(-parts[[DRAW_CLOSED, TAKE_OPEN, DROP], PAYOFF])[:2]
    if first - second < CLOSE_DRAW:
        parts[DRAW_CLOSED, :PARTS] = _after_draw(judge, found.readings, found.feeds)[0]
        if not np.isnan(parts[TAKE_OPEN, PAYOFF]):
            errors = _errors(judge, found, np.array([best]), found.queries["extra"][0])
            parts[TAKE_OPEN, :PARTS] += SHARED_ERROR * errors[0]
    return found.parts
