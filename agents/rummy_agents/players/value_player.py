"""`ppo-v1` plays the move with the best value, and `search-v1` looks a draw ahead first."""

from pathlib import Path

import numpy as np

from rummy_agents.players.choosing import CHOICES, pick
from rummy_agents.processes.threads import stop_if_asked
from rummy_agents.values.lookahead import look_ahead
from rummy_agents.values.match_values import in_match, own_units
from rummy_agents.values.moves import FOLDER, all_parts, load_judge
from rummy_agents.values.options import PAYOFF, WIN
from rummy_env import DECLARE, TAKE_OPEN, Status
from rummy_env.actions import ACTION_COUNT
from rummy_env.checks import one_of, whole_number
from rummy_env.lowlevel import Array, as_observation, checked_masks, checked_observations, kernel

SHARPNESS = 3.0  # logits for each point
MATCH_POINTS = 150.0  # what a match counts as, in logits and beside a tie-break
TIE_BREAK = 1e-3  # so that it still plays for points where the match is as good as decided
BY_ID = 2e-5  # in points: so that rounding does not choose between cards that are alike
LEAST, CERTAIN = -1e4, 1e4


@kernel
def _can_be_valued(rows: Array) -> Array:
    """Where the observer is to move, and has an opponent."""
    found = np.zeros(len(rows), np.bool_)
    for index in range(len(rows)):
        seen = as_observation(rows[index], 0)
        for seat in range(1, seen.players):
            found[index] |= seen.status[seat] == Status.PLAYING and seen.to_move == 0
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


class ValuePlayer:
    """With `choice="sample"`, a move that is a point worse is 20 times less likely."""

    ignores_hints = checks_input = True
    folder: Path = FOLDER
    _needs = "hand"

    def __init__(self, choice: str = "argmax") -> None:
        self._samples = one_of("choice", choice, CHOICES) == "sample"
        load_judge()  # now, so that no move is charged with it

    def _parts(self, rows: Array) -> Array:
        return all_parts(load_judge(self.folder), rows)

    def logits(self, observation: Array) -> Array:
        """Zeros for a row that is not a decision."""
        rows = checked_observations(observation, needs=self._needs)
        is_decision = _can_be_valued(rows)
        logits = np.zeros((len(rows), ACTION_COUNT))
        rows = rows[is_decision]
        parts, found = self._parts(rows), np.empty((len(rows), ACTION_COUNT))
        _write_logits(parts, own_units(rows, parts, self.folder), in_match(rows), found)
        logits[is_decision] = found
        return logits

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        logits, masks = self.logits(observation), checked_masks(action_mask, observation)
        return pick(logits, masks, rng if self._samples else None)


class LookaheadPlayer(ValuePlayer):
    """`rollouts` is the most hands that one decision may solve ahead."""

    _needs = "whole"

    def __init__(self, rollouts: int = 512) -> None:
        super().__init__()
        self.rollouts = whole_number("rollouts", rollouts, 1, 10**7)

    def _parts(self, rows: Array) -> Array:
        judge, found = load_judge(self.folder), [super()._parts(rows[:0])]
        for at in range(len(rows)):
            stop_if_asked()
            found.append(look_ahead(judge, rows[at : at + 1], self.rollouts))
        return np.concatenate(found)
