"""Tables at which seat 0 is the learner's, and agents play all moves in between."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rummy_agents.loading import AgentLike
from rummy_agents.seating import NOBODY, Seating
from rummy_env import Rules, Tables, Turn, layout
from rummy_env.actions import ACTION_COUNT
from rummy_env.aec import final_info
from rummy_env.checks import whole_number
from rummy_env.engine.state import Outcome
from rummy_env.errors import InputError
from rummy_env.jit import Array

LEARNER = 0
# Tournaments number their shuffles from 0, so no seed makes them repeat a training deal.
FIRST_DEAL_ID = 2**62
MAX_WALKOVERS = 1000


class Ended(NamedTuple):
    """The tables at which the learner's episode has just ended, and how."""

    rows: Array
    outcomes: Array

    @property
    def rewards(self) -> Array:
        return self.outcomes["reward"][:, LEARNER]


class Clock:
    """Adds up the time spent inside `with`."""

    seconds = 0.0

    def __enter__(self) -> None:
        self.seconds -= time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter()


def observation_space(hints: bool) -> spaces.Box:
    low, high = layout.bounds(hints)
    return spaces.Box(layout.scaled(low), layout.scaled(high), dtype=np.float32)


class LearnerTables:
    """`observation` and `mask` always hold the learner's position at each table.

    Each episode draws its opponents, seat by seat, from `opponents` by its table's `weights`.
    """

    def __init__(
        self,
        n: int,
        opponents: AgentLike | Sequence[AgentLike],
        rules: Rules | Sequence[Rules],
        hints: bool,
        reward: str,
        on_illegal: str,
        threads: int = 1,
    ) -> None:
        self.tables = Tables(
            n, rules, 0, hints, reward, on_illegal=on_illegal, auto_deal=False, threads=threads
        )
        pool = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        if not pool:
            raise InputError("opponents must name at least one agent.")
        self._rng = np.random.default_rng()
        self.seating = Seating(self.tables, pool, np.full(self.tables.players, NOBODY), self._rng)
        self.weights = np.ones((n, len(pool)))
        self.rows = np.arange(n)
        self.observation = np.zeros((n, layout.size(hints)), np.int16)
        self.mask = np.zeros((n, ACTION_COUNT), np.int8)
        # Episodes that ended before the learner's first move, on the way to the current one.
        self.walkovers, self.walkover_reward = np.zeros(n, np.int64), np.zeros(n)
        self.clock = Clock()  # includes the opponents' `seating.seconds`
        self.started = False

    def reset(self, seed: int | None, options: Mapping[str, Any] | None = None) -> None:
        """Start every table's episode. `options` may hold a `deal` and a `standing`."""
        deal, standing = ((options or {}).get(key) for key in ("deal", "standing"))
        if seed is None and not self.started:
            seed = int(self._rng.integers(2**63))
        ids = (
            FIRST_DEAL_ID + self.rows if seed is not None else self.tables.deal_ids + len(self.rows)
        )
        turn = self.tables.reset(ids, seed=seed, deal=deal, standing=standing)
        if turn.outcome["eliminated"][0, LEARNER]:
            self.started = False
            raise InputError("The learner has seat 0, which this standing has out of the match.")
        if seed is not None:
            entropy = whole_number("The seed", seed, 0)
            self._rng.bit_generator.state = np.random.default_rng(entropy).bit_generator.state
        self.started = True
        with self.clock:
            self._open(self.rows, turn)

    def restart(self, rows: Array) -> None:
        """Start the next episode at these tables."""
        if len(rows):
            with self.clock:
                self._open(rows, self.tables.redeal(rows))

    def step(self, actions: Any, rows: Array | None = None) -> Ended:
        """Play the learner's actions, then the opponents' until it is to move again or is done."""
        if not self.started:
            raise InputError("The game has not been dealt: call reset() first.")
        rows = self.rows if rows is None else rows
        with self.clock:
            self.seating.begin(rows)
            ended = self._play_opponents(rows, self.tables.step(actions, rows))
        self.mask[ended.rows] = 0
        return ended

    def show_ending(self, rows: Array) -> None:
        """Put the learner's last sight of these tables in `observation`."""
        if len(rows):
            self.observation[rows] = self.tables.observe(rows, rows * 0 + LEARNER).observation

    def final_infos(self, ended: Ended) -> list[dict[str, Any]]:
        pairs = zip(ended.rows.tolist(), ended.outcomes, strict=True)
        return [final_info(outcome, LEARNER, self.tables.rules(row)) for row, outcome in pairs]

    def _open(self, rows: Array, turn: Turn) -> None:
        self.walkovers[rows], self.walkover_reward[rows] = 0, 0.0
        for _ in range(MAX_WALKOVERS):
            self.seating.abandon(rows)
            self.seating.lineup[rows, 1:] = self._draw_opponents(rows)
            ended = self._play_opponents(rows, turn)
            if not len(rows := ended.rows):
                return
            self.walkovers[rows] += 1
            self.walkover_reward[rows] += ended.rewards
            turn = self.tables.redeal(rows)
        raise InputError(f"{MAX_WALKOVERS} episodes in a row ended before the learner could move.")

    def _draw_opponents(self, rows: Array) -> Array:
        ends = self.weights[rows, None].cumsum(axis=2)
        luck = self._rng.random((len(rows), self.tables.players - 1, 1))
        drawn: Array = (ends / ends[..., -1:] <= luck).sum(axis=2)
        return drawn

    def _play_opponents(self, rows: Array, turn: Turn) -> Ended:
        ended_rows, outcomes = [rows[:0]], [np.zeros(0, Outcome.readable)]
        while True:
            self.seating.notice(turn, rows)
            finished = turn.outcome["finished"][:, LEARNER]
            if finished.any():
                ended_rows.append(rows[finished])
                outcomes.append(turn.outcome[finished])
            ready = (turn.seat == LEARNER) & ~finished
            self.observation[rows[ready]] = turn.observation[ready]
            self.mask[rows[ready]] = turn.action_mask[ready]
            waiting = ~(ready | finished)
            if not waiting.any():
                return Ended(np.concatenate(ended_rows), np.concatenate(outcomes))
            seats = np.where(waiting, turn.seat, NOBODY)
            actions = self.seating.decide(rows, seats, turn.observation, turn.action_mask)
            rows = rows[waiting]
            turn = self.tables.step(actions[waiting], rows)
