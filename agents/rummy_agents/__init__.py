"""Players for rummy-env, and single-seat environments to train more of them."""

import os
from typing import Any

import gymnasium

from rummy_agents.agent import Agent, Strategy
from rummy_agents.loading import load
from rummy_agents.rollouts import Outcomes, rollout
from rummy_agents.seating import AgentError, Seating
from rummy_env.checks import require_extra
from rummy_env.old_paths import serve_old_paths

__all__ = [
    "Agent",
    "AgentError",
    "Outcomes",
    "Seating",
    "Strategy",
    "export",
    "load",
    "make_vec_env",
    "rollout",
]

serve_old_paths(__name__)

gymnasium.register(
    "IndianRummy-v0",
    entry_point="rummy_agents.single_seat.gym:SingleSeatEnv",
    vector_entry_point="rummy_agents.single_seat.gym:SingleSeatVectorEnv",
)


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    hints: bool | None = None,
    scaled: bool = False,
    choice: str = "argmax",
) -> None:
    """Write a policy file that `load` plays without torch, once it gives the same logits.

    Args:
        model: A MaskablePPO model trained on a single-seat environment, or a torch module from
            float32 observations (n, size) to logits (n, 57), or to a tuple that begins with them.
        path: The ONNX file to write.
        hints: Whether a module takes observations with hints; by default, whichever it runs on.
        scaled: Whether a module takes the single-seat scaling, rather than the plain counts.
        choice: Whether the policy plays its best legal action ("argmax") or draws one ("sample").
    """
    for module in ("torch", "onnx", "onnxscript"):
        require_extra(module, "train")
    from rummy_agents.training.export import write_policy

    write_policy(model, path, hints, scaled, choice)


def make_vec_env(num_envs: int, *arguments: Any, **options: Any) -> Any:
    """A Stable-Baselines3 `VecEnv` on the batched engine.

    It takes the arguments of `IndianRummy-v0`, and `seed` and `threads`.
    """
    require_extra("stable_baselines3", "train")
    from rummy_agents.single_seat.sb3 import RummyVecEnv

    return RummyVecEnv(num_envs, *arguments, **options)
