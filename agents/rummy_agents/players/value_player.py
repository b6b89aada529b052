"""The agent `value` plays the move with the best value, and `search` looks a draw ahead first."""

from pathlib import Path

import numpy as np

from rummy_agents.agent import CHOICES, built_in, pick
from rummy_agents.processes import stop_if_asked
from rummy_agents.values.afterstates import DRAWING, PARTS, PAYOFF, WIN
from rummy_agents.values.card_sets import rival_seats
from rummy_agents.values.match_equity import in_match, payoff_or_equity
from rummy_agents.values.model import (
    FOLDER,
    V1_FOLDER,
    Valuation,
    ValueModel,
    load_value_model,
    queries_of,
)
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import ACTION_COUNT, CARD_KINDS, NO_CARD
from rummy_env.checks import one_of, whole_number
from rummy_env.jit import kernel
from rummy_env.layout import BASE
from rummy_env.lowlevel import (
    Array,
    as_observation,
    checked_masks,
    checked_observations,
    without_later_rules,
)

SHARPNESS = 3.0  # logits for each point
MATCH_POINTS = 150.0  # what a match counts as, in logits and beside a tie-break
TIE_BREAK = 1e-3  # so that it still plays for points where the match is as good as decided
BY_ID = 2e-5  # in points: so that rounding does not choose between cards that are alike
LEAST, CERTAIN = -1e4, 1e4
CLOSE_DISCARD, CLOSE_DRAW = 2.0, 4.0  # in points: how far behind a move may be, and be looked into
MOST_DISCARDS = 5
SHARED_ERROR = 0.7  # about how often the next turn comes, and is a closed draw


@kernel
def _can_be_valued(rows: Array) -> Array:
    """Where the observer is to move, and has an opponent."""
    found = np.zeros(len(rows), np.bool_)
    for index in range(len(rows)):
        seen = as_observation(rows[index], 0)
        found[index] = seen.to_move == 0 and rival_seats(seen) != 0
    return found


@kernel
def _write_logits(parts: Array, values: Array, is_match: Array, logits: Array) -> None:
    for row in range(len(logits)):
        for action in range(ACTION_COUNT):
            points = payoff = parts[row, action, PAYOFF]
            if is_match[row]:
                points = MATCH_POINTS * values[row, action] + TIE_BREAK * payoff
            points -= BY_ID * action
            wins = action in (TAKE_OPEN, DECLARE) and parts[row, action, WIN] == 1
            logits[row, action] = (
                LEAST if np.isnan(payoff) else CERTAIN if wins else SHARPNESS * points
            )


@built_in
class ValuePlayer:
    """With `choice="sample"`, a move that is a point worse is 20 times less likely."""

    ignores_hints = checks_input = True
    _needs = "hand"

    def __init__(self, folder: Path = FOLDER, choice: str = "argmax") -> None:
        self.folder, self._samples = folder, one_of("choice", choice, CHOICES) == "sample"
        load_value_model(folder)  # now, so that no move is charged with it

    def _parts(self, rows: Array) -> Array:
        return load_value_model(self.folder).parts(rows)

    def logits(self, observation: Array) -> Array:
        """Zeros for a row that is not a decision."""
        rows = checked_observations(observation, needs=self._needs)
        rows = without_later_rules(rows) if self.folder == V1_FOLDER else rows
        is_decision = _can_be_valued(rows)
        logits = np.zeros((len(rows), ACTION_COUNT))
        rows = rows[is_decision]
        parts, found = self._parts(rows), np.empty((len(rows), ACTION_COUNT))
        _write_logits(parts, payoff_or_equity(rows, parts, self.folder), in_match(rows), found)
        logits[is_decision] = found
        return logits

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        logits, masks = self.logits(observation), checked_masks(action_mask, observation)
        return pick(logits, masks, rng if self._samples else None)


@built_in
class LookaheadPlayer(ValuePlayer):
    """`rollouts` is the most hands that one decision may solve ahead."""

    _needs = "whole"

    def __init__(self, folder: Path = FOLDER, rollouts: int = 512) -> None:
        super().__init__(folder)
        self.rollouts = whole_number("rollouts", rollouts, 1, 10**7)

    def _parts(self, rows: Array) -> Array:
        model, found = load_value_model(self.folder), [super()._parts(rows[:0])]
        for at in range(len(rows)):
            stop_if_asked()
            found.append(look_ahead(model, rows[at : at + 1], self.rollouts))
        return np.concatenate(found)


def _after_draw(model: ValueModel, states: Array, feeds: Array) -> Array:
    """For each state's 13 cards, the mean over the closed deck of the best that follows."""
    probs = states["probs"]["draw"][:, :CARD_KINDS] * (states["unseen"] > 0)
    which, cards = np.nonzero(probs)
    queries = queries_of(which, cards, is_unseen=True)
    values = np.zeros((*probs.shape, PARTS))
    values[which, cards] = model.best(states, feeds.repeat(len(states), axis=0), queries)[2]
    totals = probs.sum(axis=1, keepdims=True).clip(1e-9)
    means: Array = (values * probs[..., None]).sum(axis=1) / totals
    return means


def _lookahead_errors(model: ValueModel, found: Valuation, rows: Array, taken: int) -> Array:
    """By how much the network is too low on the hands of these afterstates."""
    afterstates, states = found.afterstates, found.states.repeat(len(rows))
    if taken != NO_CARD:
        states["hand"][:, taken] += 1
    states["hand"][np.arange(len(rows)), afterstates.cards[rows]] -= 1
    states["known"], states["taken_card"] = afterstates.hands_kept["known"][rows], NO_CARD
    errors: Array = _after_draw(model, states, found.feeds) - afterstates.estimates[rows, DRAWING]
    return errors


def look_ahead(model: ValueModel, observation: Array, hands: int) -> Array:
    """The parts of one whole position (1, size), having solved at most so many further hands."""
    found = model.valuation(observation, all_feeds=True)
    afterstates, parts = found.afterstates, found.parts[0]
    affords = hands // max(int(np.count_nonzero(found.states["probs"]["draw"])), 1)
    best = int(afterstates.best[0])
    is_empty = not observation[0, BASE.places["closed_size"]]  # the next card is anyone's guess
    if affords < 2 or is_empty or afterstates.hands_kept["distance"][best] == 0:
        return found.parts
    if np.isnan(parts[DRAW_CLOSED, PAYOFF]):
        behind = afterstates.values[0, PAYOFF] - parts[afterstates.cards, PAYOFF]
        rows = np.argsort(behind)[: min(MOST_DISCARDS, affords)]
        if len(rows := rows[behind[rows] < CLOSE_DISCARD]) > 1:
            errors = _lookahead_errors(model, found, rows, NO_CARD)
            parts[afterstates.cards[rows], :PARTS] += SHARED_ERROR * (errors - errors.mean(axis=0))
        return found.parts
    first, second = -np.sort(-parts[[DRAW_CLOSED, TAKE_OPEN, DROP], PAYOFF])[:2]
    if first - second < CLOSE_DRAW:
        parts[DRAW_CLOSED, :PARTS] = _after_draw(model, found.states, found.feeds)[0]
        if not np.isnan(parts[TAKE_OPEN, PAYOFF]):
            errors = _lookahead_errors(model, found, np.array([best]), found.queries["extra"][0])
            parts[TAKE_OPEN, :PARTS] += SHARED_ERROR * errors[0]
    return found.parts
