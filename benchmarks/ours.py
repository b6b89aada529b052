"""Our workloads. Random play picks evenly among the legal actions other than the drop."""

import random
from typing import Any

import numpy as np

import rummy_env
from benchmarks import timing
from rummy_env import DROP, Rules, Tables, Turn
from rummy_env.jit import kernel
from rummy_env.lowlevel import Array

TABLES = 1024


@kernel
def _pick(masks: Array, chances: Array, actions: Array) -> None:
    legal = np.empty(masks.shape[1], np.int64)
    for row in range(len(masks)):
        choices = 0
        for action in range(masks.shape[1]):
            legal[choices] = action
            choices += (masks[row, action] != 0) & (action != DROP)
        actions[row] = legal[int(chances[row] * choices)]


def random_actions(observation: Array, masks: Array, rng: np.random.Generator) -> Array:
    actions = np.empty(len(masks), np.int64)
    _pick(masks, rng.random(len(masks)), actions)
    return actions


class AecLoop:
    """PettingZoo's usual loop. Each call plays one episode, and all of its time counts."""

    def __init__(self, rules: Rules, hints: bool, seed: int) -> None:
        self._env = rummy_env.env(rules, hints=hints)
        self._env.reset(seed=seed)
        self._random = random.Random(seed).random

    def __call__(self) -> tuple[int, float]:
        env, chance, decisions = self._env, self._random, 0
        start = timing.clock()
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, _, _ = env.last()
            if terminated:
                env.step(None)
                continue
            mask = seen["action_mask"]
            mask[DROP] = 0
            legal = mask.nonzero()[0]
            env.step(legal[int(chance() * len(legal))])
            decisions += 1
        return decisions, timing.clock() - start


class TablesLoop:
    """Each call steps every table once. Only the time in `step` counts, unless `whole_loop`."""

    def __init__(
        self,
        rules: Rules,
        hints: bool,
        seed: int,
        *,
        tables: int = TABLES,
        threads: int = 1,
        agent: str | None = None,
        whole_loop: bool = False,
    ) -> None:
        self._rng, self._whole_loop = np.random.default_rng(seed), whole_loop
        self._act: Any = random_actions
        if agent is not None:
            import rummy_agents

            self._act = rummy_agents.load(agent).act
        self.tables = Tables(min(tables, TABLES), rules, seed, hints, threads=threads)
        self._stagger(2 * rules.players * (rules.max_turns if agent is None else 10))
        if tables > TABLES:
            self.tables = self.tables.fork(np.arange(tables) % TABLES)
        self._turn = self.tables.observe()

    def _choose(self, turn: Turn) -> Array:
        actions: Array = self._act(turn.observation, turn.action_mask, self._rng)
        return actions

    def _stagger(self, steps: int) -> None:
        """Spread the tables over all stages of a deal, so that every step has its share of each."""
        turn, count = self.tables.reset(), len(self.tables)
        for step in range(steps):
            rows = np.arange(count - count * step // steps)
            turn = self.tables.step(self._choose(turn)[: len(rows)], rows)

    def __call__(self) -> tuple[int, float]:
        before = timing.clock()
        actions = self._choose(self._turn)
        start = before if self._whole_loop else timing.clock()
        self._turn = self.tables.step(actions)
        return len(actions), timing.clock() - start
