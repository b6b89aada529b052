"""The single-seat environment as a Stable-Baselines3 `VecEnv`.

It takes a list in `set_options`, and reports episodes as a `Monitor` does.
"""

import time
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import tile_images

from rummy_agents.single_seat.core import Info, LearnerTables, SingleSeat
from rummy_env.actions import ACTION_COUNT
from rummy_env.aec import RENDER_MODES
from rummy_env.lowlevel import Array


class RummyVecEnv(SingleSeat, VecEnv):
    """`num_envs` seats on one batched engine, with the arguments of `IndianRummy-v0`.

    `rules` may also be a list with one entry for each environment.
    """

    def __init__(
        self, num_envs: int, *arguments: Any, seed: int | None = None, **options: Any
    ) -> None:
        self._core = LearnerTables(num_envs, *arguments, **options)
        self.render_mode = self._core.render_mode
        super().__init__(num_envs, self._core.observation_space(), spaces.Discrete(ACTION_COUNT))
        self.metadata = {"render_modes": list(RENDER_MODES)}
        self._actions: Array | None = None
        self._lengths, self._began = np.zeros(num_envs, np.int64), time.monotonic()
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Array:
        # One seed for the whole batch: SB3's `seed + i` would share deals between runs.
        self._core.reset(self._seeds[0], self._options)
        self._lengths[:] = 0
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [self._core.reset_info(row) for row in range(self.num_envs)]
        return self._core.scaled()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[Info]]:
        core = self._core
        ended = core.step(self._actions)
        core.show_ending(ended.rows)
        last_sights, finals = core.scaled(ended.rows), core.final_infos(ended)
        core.restart(ended.rows)
        self._lengths += 1
        seconds = round(time.monotonic() - self._began, 6)
        infos: list[Info] = [{"action_mask": mask} for mask in core.mask.copy()]
        for at, (row, reward) in enumerate(zip(ended.rows, ended.rewards.tolist(), strict=True)):
            self.reset_infos[row] = core.reset_info(row)
            infos[row] |= finals[at] | self.reset_infos[row]
            infos[row] |= {
                "terminal_observation": last_sights[at],
                "TimeLimit.truncated": False,
                "episode": {"r": round(reward, 6), "l": int(self._lengths[row]), "t": seconds},
            }
        self._lengths[ended.rows] = 0
        for row in core.illegal:
            infos[row]["illegal_action"] = True
        return core.scaled(), *ended.by_table(self.num_envs, np.float32), infos

    def render(self, mode: str | None = None) -> Any:
        """Every table: as text, one below the other, or as one tiled picture."""
        mode = mode or self.render_mode
        if mode == "rgb_array":
            return tile_images(self.get_images())
        shown = [self._core.render(row, mode) for row in range(self.num_envs)]
        return "\n\n".join(map(str, shown)) if mode == "ansi" else None

    def get_images(self) -> list[Any]:
        """A picture of each table."""
        return [self._core.render(row, "rgb_array") for row in range(self.num_envs)]

    def close(self) -> None:
        """Nothing is held open."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError("The environments of a RummyVecEnv have no attributes of their own.")

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **options: Any
    ) -> Any:
        if method_name == "action_masks":
            return self.action_masks()[slice(None) if indices is None else np.ravel(indices)]
        if method_name == "set_opponents" and indices is None:
            self.set_opponents(*arguments, **options)
            return [None] * self.num_envs
        raise AttributeError(
            "A RummyVecEnv offers action_masks, and set_opponents for all its environments at once."
        )

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        """Episodes are reported as under SB3's `Monitor`."""
        return [wrapper_class is Monitor] * len(list(self._get_indices(indices)))
