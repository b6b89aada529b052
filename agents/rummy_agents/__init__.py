"""Players for rummy-env, and single-seat environments to train more of them."""

import os
from collections.abc import Callable
from typing import Any

import gymnasium

from rummy_agents.agent import Agent, Strategy, TextAgent
from rummy_agents.evaluation import card_beliefs, match_chances, move_values
from rummy_agents.loading import load
from rummy_agents.rollouts import Outcomes, rollout
from rummy_agents.seating import AgentError, Seating
from rummy_env.checks import require_extra

__all__ = [
    "Agent",
    "AgentError",
    "Outcomes",
    "Seating",
    "Strategy",
    "TextAgent",
    "card_beliefs",
    "export",
    "load",
    "load_network",
    "make_vec_env",
    "match_chances",
    "move_values",
    "rollout",
    "train",
]

gymnasium.register(
    "IndianRummy-v0",
    entry_point="rummy_agents.single_seat.gym:SingleSeatEnv",
    vector_entry_point="rummy_agents.single_seat.gym:SingleSeatVectorEnv",
)


def train(
    out: str | os.PathLike[str],
    recipe: str | os.PathLike[str] | None = None,
    *,
    workers: int = 1,
    device: str = "cpu",
    threads: int | None = None,
    report: Callable[[str, float], None] | None = None,
    dataset: Any = None,
    **settings: Any,
) -> dict[str, Any]:
    """Train a PPO agent, write `out`/policy.onnx, and return the run's summary.

    The same call resumes a run that was stopped, and with more `steps` goes on from a finished one.

    Args:
        out: The run's folder.
        recipe: A TOML file of settings. The keywords override it.
        workers: How many processes share the tables. Under `torchrun`, its processes do.
        device: Any torch device, or "auto".
        threads: Cores for each worker. By default, its share of the cores, and at most 4.
        report: Called with the current task, and its share that is done.
        dataset: Decisions to imitate, as `rummy_experiments.dataset` returns them. PPO follows
            only if you give `steps` or `minutes`.
        settings: Any of a recipe's, such as `steps`, `network` and `init`. docs/training.md lists
            them. `network` may be a class. `rules`, or any of their fields, sets the one game.
    """
    # torch reads this as it loads. Threads that spin on stall each other beside a busy process.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    for module in ("torch", "tensorboard", "onnx", "onnxscript"):
        require_extra(module, "train")
    from rummy_agents.training.start import start_training

    return start_training(out, recipe, settings, workers, device, threads, report, dataset)


def load_network(name: str | os.PathLike[str] = "ppo", network: type | str | None = None) -> Any:
    """A trained network as a torch module, from float32 counts (n, size) to logits (n, 57).

    For a run of your own network, the result's `module` is that network, with its weights. Making
    it runs the Python file that the run names, so open only runs that you trust.

    Args:
        name: "ppo", "ppo-v0", a run's folder, or a policy file of the built-in network.
        network: Your network's class or FILE.py:CLASS, if it is no longer where the run names it.
    """
    for module in ("torch", "onnx"):
        require_extra(module, "train")
    from rummy_agents.training import pretrained

    return pretrained.load_network(os.fspath(name), network)


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    hints: bool | None = None,
    scaled: bool | None = None,
    choice: str = "argmax",
    history: int = 0,
) -> None:
    """Write a policy file that `load` plays without torch. It is checked to give the same logits.

    Args:
        model: A MaskablePPO model, or a torch module from observations to logits. The first is
            trained on a single-seat environment. The second takes float32 (n, size), and gives
            (n, 57) or a tuple that begins with that.
        path: The ONNX file to write.
        hints: Whether a module takes observations with hints. By default, whichever it runs on.
        scaled: For a module, True if it takes scaled observations and False if plain counts. It
            is required, unless the module is from `load_network`.
        choice: "argmax" plays the best legal action; "sample" draws one.
        history: How many past moves a module's observations hold.
    """
    for module in ("torch", "onnx", "onnxscript"):
        require_extra(module, "train")
    from rummy_agents.training.export import write_policy

    write_policy(model, path, hints, scaled, choice, history)


def make_vec_env(num_envs: int, *arguments: Any, **options: Any) -> Any:
    """A Stable-Baselines3 `VecEnv` on the batched engine.

    After `num_envs` it takes the arguments of `IndianRummy-v0`, and `seed` and `threads`.
    """
    require_extra("stable_baselines3", "train")
    from rummy_agents.sb3 import RummyVecEnv

    return RummyVecEnv(num_envs, *arguments, **options)
