"""The single-seat environment as a Stable-Baselines3 `VecEnv`.

It takes a list in `set_options`, and reports episodes as a `Monitor` does.
"""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import tile_images

from rummy_agents.single_seat.core import Ended, HasOpponents, LearnerTables, Opponents
from rummy_env import Rules
from rummy_env.actions import ACTION_COUNT
from rummy_env.aec import RENDER_MODES, rendered
from rummy_env.checks import one_of
from rummy_env.lowlevel import Array
from rummy_env.text import RulesLike, as_rules


class RummyVecEnv(HasOpponents, VecEnv):
    """`num_envs` seats on one batched engine, with the arguments of `IndianRummy-v0`.

    `rules` may also be a list with one entry for each environment.
    """

    render_mode: str | None = None

    def __init__(
        self,
        num_envs: int,
        opponents: Opponents = "mindist",
        rules: RulesLike | Sequence[RulesLike] = None,
        hints: bool = True,
        reward: str = "settlement",
        on_illegal: str = "forfeit",
        seed: int | None = None,
        threads: int = 1,
        render_mode: str | None = None,
        *,
        history: int = 0,
        **fields: Any,
    ) -> None:
        chosen: Rules | list[Rules]
        if isinstance(rules, Sequence) and not isinstance(rules, str):
            chosen = [as_rules(each, fields) for each in rules]
        else:
            chosen = as_rules(rules, fields)
        self._core = LearnerTables(
            num_envs, opponents, chosen, hints, reward, on_illegal, threads, history
        )
        self.render_mode = render_mode and one_of("render_mode", render_mode, RENDER_MODES)
        self._core.keeps_sheets = render_mode is not None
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
        self._note_walkovers(self._core.rows)
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        ended = self._core.step(self._actions)
        rewards, dones = np.zeros(self.num_envs, np.float32), np.zeros(self.num_envs, bool)
        rewards[ended.rows], dones[ended.rows] = ended.rewards, True
        self._lengths += 1
        infos = self._restart(ended)
        self._lengths[ended.rows] = 0
        return self._observe(), rewards, dones, infos

    def _observe(self) -> Array:
        return self._core.scaled()

    def _restart(self, ended: Ended) -> list[dict[str, Any]]:
        core = self._core
        core.show_ending(ended.rows)
        last_sights, finals = core.scaled(ended.rows), core.final_infos(ended)
        core.restart(ended.rows)
        self._note_walkovers(ended.rows)
        infos: list[dict[str, Any]] = [{"action_mask": mask} for mask in core.mask.copy()]
        for row, final, sight in zip(ended.rows, finals, last_sights, strict=True):
            infos[row] |= final | self.reset_infos[row]
            infos[row] |= {"terminal_observation": sight, "TimeLimit.truncated": False}
        seconds = round(time.monotonic() - self._began, 6)
        for row, reward in zip(ended.rows, ended.rewards.tolist(), strict=True):
            infos[row]["episode"] = {
                "r": round(reward, 6),
                "l": int(self._lengths[row]),
                "t": seconds,
            }
        for row in core.illegal:
            infos[row]["illegal_action"] = True
        return infos

    def _note_walkovers(self, rows: Array) -> None:
        for row in rows.tolist():
            self.reset_infos[row] = {
                "walkovers": int(self._core.walkovers[row]),
                "walkover_reward": float(self._core.walkover_reward[row]),
            }

    def action_masks(self) -> Array:
        """The legal actions, one row for each environment."""
        masks: Array = self._core.mask != 0
        return masks

    def render(self, mode: str | None = None) -> Any:
        """Every table: as text, one below the other, or as one tiled picture."""
        mode = mode or self.render_mode
        if mode == "rgb_array":
            return tile_images(self.get_images())
        shown = [self._rendered(mode, row) for row in range(self.num_envs)]
        return "\n\n".join(map(str, shown)) if mode == "ansi" else None

    def get_images(self) -> list[Any]:
        """A picture of each table."""
        return [self._rendered("rgb_array", row) for row in range(self.num_envs)]

    def _rendered(self, mode: str | None, row: int) -> Any:
        return rendered(mode, self._core.tables.snapshot(row), self._core.sheets.get(row, []))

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
