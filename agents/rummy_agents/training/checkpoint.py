"""Checkpoints: NumPy arrays and one JSON header in a single file, written atomically. No pickle.

Stable-Baselines3's files are not used: they are pickles, which run code when loaded and break
between versions. For the same reason a checkpoint never loads a user's network by itself.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.loading.names import with_versions
from rummy_agents.runs import RunFolder, difference
from rummy_agents.training.recipe import Recipe, checked_settings
from rummy_env import InputError, layout
from rummy_env.checks import check_version
from rummy_env.files import atomic_path, errors_from
from rummy_env.rules import with_later_rules

NAME = "checkpoint.npz"
FORMAT = "rummy-checkpoint"
FORMAT_VERSION = 3
NAMING = ("games", "opponents", "evaluate_against", "imitate")  # the settings that name agents
AGENT_VERSIONS = {1: 0, 2: 1}  # what a bare name meant, by the version of the checkpoint
# How runs were trained before each of these settings existed.
_BEFORE_SETTINGS: dict[str, Any] = {
    "adam_beta1": 0.9,
    "adam_beta2": 0.999,
    "network_version": 1,
    "optimizer": "adam",
    "value_weight": 0.5,
    "drop_bonus": 0.0,
    "max_drop_rate": 1.0,
}
# Defaults of earlier releases. A run that has one of these keeps it, unless it is given another.
_FORMER_DEFAULTS = {name: (value,) for name, value in _BEFORE_SETTINGS.items()} | {
    "card_width": (48,),
    "table_width": (96,),
    "hidden_critic": (True,),
    "rollout": (12,),
    "batch": (512,),
    "learning_rate": (2e-3, 3e-3),
    "entropy": (0.01,),
    "snapshot_every": (1_000_000,),
    "drop_from": (0.0, 0.15, 0.3),
}


@dataclass
class Progress:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0  # of PPO, without imitation and evaluation
    engine_seconds: float = 0.0
    opponent_seconds: float = 0.0
    evaluations: int = 0
    curve: list[dict[str, Any]] = field(default_factory=list)
    may_drop: bool = False  # kept, so that a run that is lengthened does not unlearn the drop
    start: str = "scratch"  # or "weights", "imitation" or "log"
    imitation: dict[str, Any] = field(default_factory=dict)  # how well a log was learned
    inputs: dict[str, str] = field(default_factory=dict)  # as `RunFolder` has them
    architecture: str | None = None  # a hash of a user's network, without its weights


def save(
    path: Path, recipe: Recipe, progress: Progress, networks: Sequence[nn.Module], optimizer: Any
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


class Checkpoint:
    """One that has been read. Only the leader has the file, so the others are given its `data`."""

    def __init__(self, path: Path, data: bytes | None = None) -> None:
        self.path = path
        self._damaged = InputError(f"{path} is not a checkpoint of rummy-env, or it is damaged.")
        self._groups: dict[str, dict[str, Tensor]] = {}
        try:
            with np.load(path if data is None else io.BytesIO(data), allow_pickle=False) as stored:
                arrays = dict(stored)
            header = json.loads(arrays.pop("header").tobytes())
            settings = dict(header["recipe"])
        except Exception:
            raise self._damaged from None
        check_version(path, header, FORMAT_VERSION, FORMAT)
        check_version(path, header, layout.VERSION, FORMAT, "observation_version")
        if (agents := AGENT_VERSIONS.get(header["version"])) is not None:
            settings |= {n: with_versions(settings[n], agents) for n in NAMING if n in settings}
        with errors_from(path):
            self.recipe = Recipe(**checked_settings(_BEFORE_SETTINGS | settings))
        try:
            for key, values in arrays.items():
                group, name = key.split("/", 1)
                self._groups.setdefault(group, {})[name] = torch.tensor(values)
            self.weights = self._groups["network0"]
            self.progress = progress = Progress(**header["progress"])
            if header["version"] == 1:
                done = self.recipe.progress(progress.steps, progress.seconds)
                progress.may_drop = done >= self.recipe.drop_from
                progress.start = "imitation" if self.recipe.imitate else "scratch"
        except (KeyError, TypeError, ValueError):
            raise self._damaged from None

    @property
    def is_finished(self) -> bool:
        return self.recipe.progress(self.progress.steps, self.progress.seconds) == 1

    def resumed_recipe(self, given: dict[str, Any], kept: list[str]) -> Recipe:
        """The settings given, over this run's own values of those `kept` and of former defaults."""
        before = self.recipe.to_dict()
        defaults = {name: before[name] for name in kept}
        if before["network_version"] == 1 and before["optimizer"] == "adam":  # as all old runs are
            defaults |= {n: before[n] for n, old in _FORMER_DEFAULTS.items() if before[n] in old}
        # A bare name goes on meaning the agent that the run began with.
        same = {
            name: before[name]
            for name in NAMING
            for version in AGENT_VERSIONS.values()
            if with_versions(given.get(name), version) == before[name]
        }
        return Recipe(**defaults | given | same)

    def check_same_run(self, recipe: Recipe) -> None:
        """Refuse a recipe that differs in anything but being longer."""
        before, now = self.recipe.to_dict(), recipe.to_dict()
        for settings in (before, now):
            settings["games"] = list(map(with_later_rules, settings["games"]))
        if recipe.outlasts(self.recipe):
            del now["steps"], now["minutes"]
        if why := difference(before, now):
            remedy = "Repeat its settings to resume it, raise its steps to go on from it"
            raise RunFolder(self.path.parent).different_run(why, remedy)

    def restore(self, networks: Sequence[nn.Module], optimizer: Any) -> None:
        if self.recipe.network and (fault := misfit(self.weights, networks[0])):
            raise InputError(
                f"{self.recipe.network} has changed since {self.path} was written: {fault}. "
                "Undo that, or choose another folder."
            )
        try:
            for index, network in enumerate(networks):
                network.load_state_dict(self._groups[f"network{index}"])
            moments = {int(g[4:]): each for g, each in self._groups.items() if g.startswith("adam")}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        except (KeyError, RuntimeError, TypeError, ValueError):
            raise self._damaged from None


def misfit(weights: dict[str, Tensor], network: nn.Module) -> str | None:
    """Why these weights do not fit the network, if they do not."""
    had, has = (
        {name: tuple(tensor.shape) for name, tensor in each.items()}
        for each in (weights, network.state_dict())
    )
    for name in had | has:
        if had.get(name) != has.get(name):
            return f"{name} was {had.get(name, 'absent')} and is {has.get(name, 'absent')}"
    return None
