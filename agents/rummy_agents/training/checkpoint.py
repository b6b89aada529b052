"""Checkpoints: NumPy arrays and one JSON header in a single file, written atomically. No pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.recipe import Recipe
from rummy_env import InputError, layout
from rummy_env.checks import check_version
from rummy_env.files import atomic_path

FORMAT = "rummy-checkpoint"
FORMAT_VERSION = 1


@dataclass
class Progress:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0  # of PPO, without imitation and evaluation
    engine_seconds: float = 0.0
    opponent_seconds: float = 0.0
    evaluations: int = 0
    curve: list[dict[str, Any]] = field(default_factory=list)


def save(
    path: Path, recipe: Recipe, progress: Progress, networks: list[CardNetwork], optimizer: Any
) -> None:
    """`networks` are the learner's and then its snapshots."""
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "observation_version": layout.VERSION,
        "recipe": recipe.to_dict(),
        "progress": asdict(progress),
    }
    groups = {f"network{index}": each.state_dict() for index, each in enumerate(networks)}
    groups |= {f"adam{index}": each for index, each in optimizer.state_dict()["state"].items()}
    arrays = {
        f"{group}/{name}": tensor.cpu().numpy()
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def restore(path: Path, recipe: Recipe, networks: list[CardNetwork], optimizer: Any) -> Progress:
    """Load a checkpoint of the same recipe into the networks and the optimiser."""
    damaged = InputError(f"{path} is not a checkpoint of rummy-env, or it is damaged.")
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        header = json.loads(arrays.pop("header").tobytes())
        settings = dict(header["recipe"])
    except Exception:
        raise damaged from None
    check_version(path, header, FORMAT_VERSION, FORMAT)
    check_version(path, header, layout.VERSION, FORMAT, "observation_version")
    before, now = Recipe.from_dict(settings).to_dict(), recipe.to_dict()
    if changed := [name for name in now if now[name] != before[name]]:
        name = changed[0]
        raise InputError(
            f"{path.parent} holds a different run: its {name} is {before[name]!r:.200}, not "
            f"{now[name]!r:.200}. Repeat its settings to resume it, or choose another folder."
        )
    groups: dict[str, dict[str, torch.Tensor]] = {}
    try:
        for key, values in arrays.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = torch.tensor(values)
        for index, network in enumerate(networks):
            network.load_state_dict(groups[f"network{index}"])
        moments = {int(g[4:]): each for g, each in groups.items() if g.startswith("adam")}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return Progress(**header["progress"])
    except (KeyError, RuntimeError, TypeError, ValueError):
        raise damaged from None
