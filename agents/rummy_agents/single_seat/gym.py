"""The Gymnasium environment `IndianRummy-v0`, single and vectorised.

`np_random_seed` deals the same cards again, and an `np_random` that the caller assigns decides
them. The vector environment's `reset` also takes a list of seeds, or the option `reset_mask`. A
scripted deal that ends before the learner's first move is dealt again, with its other cards
shuffled anew. `info["walkovers"]` counts how often, and what they would have paid is not a reward.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rummy_agents.single_seat import LEARNER, Info, LearnerTables, SingleSeat
from rummy_env import InputError, View
from rummy_env.aec import RENDER_MODES
from rummy_env.cards import ACTION_COUNT, as_action
from rummy_env.checks import one_of, whole_number, whole_numbers
from rummy_env.lowlevel import Array

_SET_BY_HAND = -1  # Gymnasium's `np_random_seed` once `np_random` has been assigned


def _seed_for(env: Any, seed: Any) -> Any:
    """The seed of a reset, or None to go on to the next deal of the last seed.

    It makes the cards follow the environment's `np_random`, however that was seeded.
    """
    generator = env.np_random
    if seed is None and env.np_random_seed == _SET_BY_HAND:
        entropy = getattr(generator.bit_generator.seed_seq, "entropy", None)
        state = repr(generator.bit_generator.state)
        drawn = int(generator.integers(2**63))
        # An unused default_rng(5) deals as reset(seed=5) does.
        unused = np.random.default_rng(entropy) if type(entropy) is int else None
        seed = entropy if unused and state == repr(unused.bit_generator.state) else drawn
    elif seed is None and generator is not env._followed:
        seed = env.np_random_seed
    env._followed = generator
    return seed


class SingleSeatEnv(SingleSeat, gymnasium.Env[Array, Any]):
    """One seat, against agents. An episode ends with the deal or match, or when the learner is out.

    Args:
        opponents: An agent, a list of them, or a mapping from agents to weights. Each seat of each
            episode draws one. A MaskablePPO model is an agent too.
        rules: `Rules`, a preset's name or a TOML file. Any of their fields also works as a keyword.
        hints: Whether observations carry the solver's hints.
        reward: "settlement", "penalty" or "win".
        on_illegal: "forfeit", the default since environment checkers ignore masks, or "raise".
        render_mode: "ansi", "human", "rgb_array" or None.
        history: How many of the deal's last moves observations carry, in order.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 1}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        self._core = LearnerTables(1, **options)
        self._running, self._followed = False, None
        self.render_mode = self._core.render_mode
        self.observation_space = self._core.observation_space()
        self.action_space = spaces.Discrete(ACTION_COUNT)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        core = self._core
        core.reset(_seed_for(self, seed), options)
        self._running = True
        return self._observe(), {"action_mask": core.mask[0].copy()} | core.reset_info(0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if not self._running:
            raise InputError("No episode is running: call reset() first.")
        core = self._core
        ended = core.step([as_action(action)])
        self._running = not len(ended.rows)
        info = {"action_mask": core.mask[0].copy()} | core.finish(ended).get(0, {})
        if len(core.illegal):
            info["illegal_action"] = True
        return self._observe(), float(ended.rewards.sum()), not self._running, False, info

    def action_masks(self) -> Array:
        mask: Array = super().action_masks()[0]
        return mask

    def view(self) -> View:
        """All that the learner knows, in readable form."""
        return self._core.tables.view(0, LEARNER)

    def render(self) -> Any:
        return self._core.render(0, self.render_mode)

    def _observe(self) -> Array:
        if self.render_mode == "human":
            self.render()
        return self._core.scaled(0)


class SingleSeatVectorEnv(SingleSeat, VectorEnv[Array, Array, Array]):
    """`num_envs` seats on one batched engine. The arguments are those of `SingleSeatEnv`.

    `autoreset_mode` is Gymnasium's "NextStep" or "SameStep", and `threads` that of `Tables`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self._same_step = one_of("autoreset_mode", mode, ("NextStep", "SameStep")) == "SameStep"
        if options.get("render_mode") is not None:
            raise InputError("The vector environment does not render; the single one does.")
        self._core = LearnerTables(num_envs, **options)
        self._over, self._followed = np.zeros(num_envs, bool), None
        self.metadata = {"autoreset_mode": AutoresetMode(mode), "render_modes": []}
        self.num_envs = num_envs
        self.single_observation_space = self._core.observation_space()
        self.single_action_space = spaces.Discrete(ACTION_COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """With `options["reset_mask"]`, only the environments where it is true."""
        options, rows = dict(options or {}), self._core.rows
        if (mask := options.pop("reset_mask", None)) is not None:
            mask = np.asarray(mask)
            if mask.dtype != bool or mask.shape != rows.shape or not mask.any():
                raise InputError(f"reset_mask must be {self.num_envs} booleans, not all false.")
            rows = rows[mask]
        if not isinstance(seed, list | tuple | None):
            super().reset(seed=whole_number("The seed", seed, 0))
        self._core.reset(_seed_for(self, seed), options, rows)
        self._over[rows] = False
        return self._core.scaled(), self._info(rows)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        core, live = self._core, ~self._over
        ended = core.step(whole_numbers("actions", actions, self.num_envs)[live], core.rows[live])
        rewards, terminated = ended.by_table(self.num_envs, np.float64)
        endings: Info = {}
        for row, final in core.finish(ended).items():
            if self._same_step:
                final = {"final_obs": core.scaled(row), "final_info": final}
            endings = self._add_info(endings, final, row)
        for row in core.illegal.tolist():
            endings = self._add_info(endings, {"illegal_action": True}, row)
        fresh = ended.rows if self._same_step else core.rows[self._over]
        core.restart(fresh)
        self._over = terminated & (not self._same_step)
        truncated = np.zeros_like(terminated)
        return core.scaled(), rewards, terminated, truncated, self._info(fresh) | endings

    def _info(self, fresh: Array) -> Info:
        core, is_fresh = self._core, np.zeros(self.num_envs, bool)
        is_fresh[fresh] = True
        return {
            "action_mask": core.mask.copy(),
            "_action_mask": np.ones(self.num_envs, bool),
            "walkovers": core.walkovers * is_fresh,
            "_walkovers": is_fresh,
            "walkover_reward": core.walkover_reward * is_fresh,
            "_walkover_reward": is_fresh.copy(),
        }
