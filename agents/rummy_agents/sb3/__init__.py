"""For Stable-Baselines3's MaskablePPO: a policy that learns rummy, its settings, and self-play."""

import time
from collections import deque
from typing import Any

from rummy_env.checks import require_extra

require_extra("sb3_contrib", "train")

# ruff: noqa: E402
import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import tile_images
from torch import Tensor

from rummy_agents.agent import Agent
from rummy_agents.players.sb3_model import ModelPlayer, spec_of_space
from rummy_agents.single_seat import Info, LearnerTables, SingleSeat
from rummy_agents.training.export import copied
from rummy_agents.training.ppo.algorithm import masked_log_probs
from rummy_agents.training.ppo.dropping import drop_loss, is_first_turn
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED
from rummy_agents.training.ppo.soap import Soap
from rummy_agents.training.recipe import SNAPSHOTS_IN_A_RUN, Recipe, checked_settings
from rummy_env import InputError
from rummy_env.aec import RENDER_MODES
from rummy_env.cards import ACTION_COUNT
from rummy_env.checks import whole_number
from rummy_env.lowlevel import Array

__all__ = ["PPO_SETTINGS", "CardPolicy", "SelfPlay"]

# Tuned for 256 environments.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 512,
    "n_epochs": 2,
    "learning_rate": LinearSchedule(5e-3, 1e-4, 1.0),
    "gamma": 1.0,  # a discount would make a late loss look cheaper than a drop now
    "gae_lambda": 0.8,
    "ent_coef": 0.02,
    "vf_coef": 2.0,
    "stats_window_size": 5000,  # the mean return of the stock 100 deals is off by about 6 points
}


class CardPolicy(MaskableActorCriticPolicy):
    """The network of `rummy train`, as a policy for MaskablePPO.

    It reads the observations of the single-seat environments, with or without hints. Its critic
    sees no hidden cards. Give `card_width` and the arguments after it in `policy_kwargs`.

    Args:
        observation_space: MaskablePPO passes this, and `action_space` and `lr_schedule`.
        card_width: The size of the layers that all cards share.
        table_width: The size of the layers that sum up the hand and the table.
        drop_bonus: The weight of a bonus that keeps the drop tried. It falls as the learning rate
            does, and with a constant rate there is none.
        max_drop_rate: The share of deals dropped above which drops are penalised in training.
        options: `optimizer_class` and `optimizer_kwargs`. The default is the trainer's SOAP.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Schedule,
        card_width: int = 48,
        table_width: int = 96,
        drop_bonus: float = Recipe.drop_bonus,
        max_drop_rate: float = Recipe.max_drop_rate,
        **options: Any,
    ) -> None:
        if unknown := sorted(options.keys() - {"optimizer_class", "optimizer_kwargs"}):
            raise InputError(
                f"CardPolicy has no option {unknown[0]!r}. Size it with card_width and table_width."
            )
        sizes = {"card_width": card_width, "table_width": table_width}
        limits = {"drop_bonus": drop_bonus, "max_drop_rate": max_drop_rate}
        self._settings = checked_settings(sizes | limits)
        self._spec = spec_of_space(observation_space)
        options = {"optimizer_class": Soap} | options
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        sizes = self._settings["card_width"], self._settings["table_width"]
        self.card_network = CardNetwork(self._spec.hints, *sizes)
        self._first_rate, self._fades = lr_schedule(1), lr_schedule(0) < lr_schedule(1)
        options: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return self._settings | {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
        }

    def _evaluate(self, obs: Any, action_masks: Any) -> tuple[Tensor, Tensor, Tensor, Array]:
        """The log-probabilities of all actions, the values, the mask, and the plain counts."""
        counts = np.ascontiguousarray(self._spec.unscaled(obs.detach().cpu().numpy()))
        rows = torch.from_numpy(self.card_network.rows(counts)).to(self.device)
        logits, values, _ = self.card_network.evaluate(rows, rows.new_zeros(len(rows), PRIVILEGED))
        masks = torch.ones_like(logits) if action_masks is None else action_masks
        legal = torch.as_tensor(masks, dtype=torch.bool, device=self.device).view(-1, ACTION_COUNT)
        # Stable-Baselines3 normalises before it masks, which would round the other logits away
        # beside that of a declaration.
        return masked_log_probs(logits, legal), values[:, None], legal, counts

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values, *_ = self._evaluate(obs, action_masks)
        distribution = self.action_dist.proba_distribution(log_probs)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values, legal, counts = self._evaluate(obs, action_masks)
        first_turn = torch.from_numpy(is_first_turn(counts)).to(self.device)
        # A bonus that never faded would leave the policy dropping far too often.
        left = self.optimizer.param_groups[0]["lr"] / self._first_rate if self._fades else 0
        limits = self._settings["drop_bonus"] * left, self._settings["max_drop_rate"]
        log_prob = log_probs.gather(1, actions.long().view(-1, 1))[:, 0]
        loss = drop_loss(log_probs, legal, first_turn, *limits)
        if loss.requires_grad:
            # MaskablePPO has no place for a term of the policy's own. So the term joins the graph
            # with no effect on it, and gets the gradient that it would get as a part of the loss.
            loss.register_hook(torch.ones_like)  # type: ignore[no-untyped-call]
            log_prob = log_prob + 0 * loss
        return values, log_prob, -(log_probs.softmax(dim=1) * log_probs).sum(dim=1)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(self._evaluate(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> Tensor:
        return self._evaluate(obs, None)[1]


class RummyVecEnv(SingleSeat, VecEnv):
    """`num_envs` seats on one batched engine, with the arguments of `IndianRummy-v0`.

    `rules` may also be a list with one entry for each environment. It takes a list in
    `set_options`, and reports episodes as a `Monitor` does.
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
        finals, last_sights = core.finish(ended), core.scaled(ended.rows)
        core.restart(ended.rows)
        self._lengths += 1
        seconds = round(time.monotonic() - self._began, 6)
        infos: list[Info] = [{"action_mask": mask} for mask in core.mask.copy()]
        for row, reward, sight in zip(finals, ended.rewards.tolist(), last_sights, strict=True):
            self.reset_infos[row] = core.reset_info(row)
            infos[row] |= finals[row] | self.reset_infos[row]
            infos[row] |= {
                "terminal_observation": sight,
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


class _PastSelf(ModelPlayer):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.actor = copied(self.actor).eval()


class SelfPlay(BaseCallback):
    """A callback that adds the learner's past selves to the environment's own opponents.

    Each is named for the steps that it had trained, as in "self@50000". They leave the environment
    when `learn` ends, and return if it is called with this callback again. If you call
    `set_opponents` during training, they return with the next snapshot.

    Args:
        every: The steps from one snapshot to the next. By default, it is a twentieth of the run.
        pool_size: How many of the latest snapshots are kept.
        share: The share of the opponents' seats that they fill, above 0 and at most 1.
    """

    def __init__(self, every: int | None = None, pool_size: int = 5, share: float = 0.5) -> None:
        super().__init__()
        if not isinstance(share, int | float) or not 0 < share <= 1:
            raise InputError(f"share must be above 0 and at most 1, not {share!r:.60}.")
        self.every = every if every is None else whole_number("every", every, 1)
        self.share = share
        self.pool: deque[Agent] = deque(maxlen=whole_number("pool_size", pool_size, 1))
        self._own: dict[int | None, dict[Agent, float]] = {}  # by environment

    def _on_training_start(self) -> None:
        if not self.training_env.has_attr("set_opponents"):
            raise InputError("SelfPlay needs rummy_agents.make_vec_env, or IndianRummy-v0.")
        length = self.model._total_timesteps - self.model.num_timesteps
        self._steps_between = self.every or length / SNAPSHOTS_IN_A_RUN
        self._due = self.model.num_timesteps + self._steps_between
        self._own = {}
        self._seat(list(self.pool))

    def _on_rollout_start(self) -> None:
        """The weights change only between roll-outs."""
        if (steps := self.model.num_timesteps) < self._due:
            return
        self._due += self._steps_between * ((steps - self._due) // self._steps_between + 1)
        player = _PastSelf(self.model)
        self.pool.append(Agent(f"self@{steps}", player, uses_hints=player.observation_spec.hints))
        self._seat(list(self.pool))

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._seat([])

    def _seat(self, selves: list[Agent]) -> None:
        env = self.training_env
        for index in [None] if isinstance(env.unwrapped, RummyVecEnv) else range(env.num_envs):
            # The user may have set other opponents since the last snapshot.
            now = env.get_attr("opponents", index)[0]
            own = {a: weight for a, weight in now.items() if not isinstance(a.policy, _PastSelf)}
            own = self._own[index] = own or self._own[index]  # none is left at a share of 1
            if selves:
                scale = (1 - self.share) / sum(own.values())
                own = {agent: weight * scale for agent, weight in own.items()}
            weights = own | {agent: self.share / len(selves) for agent in selves}
            env.env_method("set_opponents", weights, indices=index)
