"""`train`: from the settings that a user gave to a recipe, a device and a group of workers."""

import functools
import hashlib
import json
import os
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rummy_agents.loading import parse_name
from rummy_agents.training import checkpoint, is_launched
from rummy_agents.training.ppo.warm_start import NEEDED_ARRAYS, Arrays, Blocks, Reporter
from rummy_agents.training.pretrained import SHAPE, find_pretrained, make_network
from rummy_agents.training.recipe import Recipe, checked_settings, is_log, read_settings
from rummy_agents.training.trainer import Run
from rummy_agents.training.workers import ProcessGroup, WorkerError, launched_group, local_group
from rummy_env import InputError, Rules
from rummy_env.checks import whole_number
from rummy_env.errors import InputWarning
from rummy_env.files import user_path
from rummy_env.text import as_rules

MOST_WORKERS, MOST_THREADS, USUAL_THREADS = 256, 256, 4
MOST_SHARDS = 2  # their threads share the interpreter, and more are unmeasured
FEWEST_ROWS = 128  # of tables and of a batch, for a shard to be worth its overhead
# A network that can play already needs smaller steps, and less exploration.
FROM_WEIGHTS: dict[str, Any] = {"learning_rate": 3e-4, "entropy": 0.003, "drop_bonus": 0.001}
FROM_BASE: dict[str, Any] = FROM_WEIGHTS | {"entropy": 0.0, "drop_bonus": 0.0}  # these blur it
FROM_IMITATION: dict[str, Any] = {"learning_rate": 1e-3, "entropy": 0.01}

_training = threading.local()


def start_training(
    out: str | os.PathLike[str],
    recipe: str | os.PathLike[str] | None,
    settings: Mapping[str, Any],
    workers: int,
    device: str,
    threads: int | None,
    report: Reporter | None,
    dataset: Arrays | Blocks | None,
) -> dict[str, Any]:
    """See `rummy_agents.train`."""
    if not isinstance(out, str | os.PathLike) or not isinstance(recipe, str | os.PathLike | None):
        raise InputError("train takes the run's folder, and then perhaps a recipe's file.")
    workers = whole_number("workers", workers, 1, MOST_WORKERS)
    threads = threads if threads is None else whole_number("threads", threads, 1, MOST_THREADS)
    folder, chosen = user_path(out), _device(device)
    given, kind = _given(recipe, dict(settings))
    if dataset is not None and not callable(dataset):
        given["init"], dataset = _named_blocks(dataset, given)
    with _training_into(folder):
        if is_launched(workers):
            own = _own_device(chosen, int(os.environ.get("LOCAL_RANK", 0)))
            group = launched_group()
            plan = _leaders_recipe(given, folder, kind, workers, group)
            return _work(plan, folder, own, threads or _threads(1), kind, group, report, dataset)
        plan = _shared_out(make_recipe(given, folder, kind), workers)
        if workers > 1:
            make_network(plan, kind)  # a network that will be refused starts no process
        work = functools.partial(_work, plan, folder, chosen, threads or _threads(workers), kind)
        with local_group(workers, work) as group:
            return work(group, report, dataset)


def make_recipe(given: dict[str, Any], out: Path, kind: type | None = None) -> Recipe:
    """The settings given, over the defaults that go with their `init` or with the run so far."""
    has_init = given.get("init") is not None and given.get("imitate") is None
    if (out / checkpoint.NAME).is_file():
        kept = [*SHAPE, *FROM_WEIGHTS] if has_init else []  # its source may have changed or gone
        return checkpoint.Checkpoint(out / checkpoint.NAME).resumed_recipe(given, kept)
    if not has_init:
        return Recipe(**given)
    if is_log(given["init"]):
        return Recipe(**FROM_IMITATION | given)
    found = find_pretrained(given["init"])
    if found.weights is None and found.shape and not given.get("network"):
        return Recipe(**found.shape | FROM_BASE | given)
    if found.weights and bool(found.users_network) == bool(given.get("network")):
        recipe = Recipe(**found.shape | FROM_WEIGHTS | given)
        if not found.misfit(recipe, make_network(recipe, kind)):
            return recipe
    return Recipe(**FROM_IMITATION | given)


def _given(
    recipe: str | os.PathLike[str] | None, settings: dict[str, Any]
) -> tuple[dict[str, Any], type | None]:
    """The keywords over the file's settings, and the network's class if it came as one."""
    stored = {} if recipe is None else read_settings(user_path(recipe))
    if "steps" in settings or "minutes" in settings:
        stored |= {"steps": None, "minutes": None}
    kind = settings.get("network") if isinstance(settings.get("network"), type) else None
    if kind is not None:
        settings["network"] = f"{kind.__module__}:{kind.__qualname__}"
    elif isinstance(settings.get("network"), torch.nn.Module):
        raise InputError("Give the network's class, not an instance: each worker makes its own.")
    rules = settings.pop("rules", None)
    changes = {
        each.name: settings.pop(each.name) for each in fields(Rules) if each.name in settings
    }
    if rules is not None or changes:
        if (stored | settings).get("games", ({},)) != ({},):
            raise InputError("The games are listed already: leave out the players and other rules.")
        settings["games"] = [as_rules(rules, changes)]
    return stored | checked_settings(_plain(settings)), kind


def _named_blocks(dataset: Arrays, given: Mapping[str, Any]) -> tuple[str, Blocks]:
    """Arrays have no file, so a recipe names them by a hash. Its suffix satisfies `is_log`."""
    for name in filter(given.get, ("init", "imitate", "log_columns", "log_players")):
        raise InputError(f"Give dataset or {name}, not both.")
    if not isinstance(dataset, Mapping) or any(name not in dataset for name in NEEDED_ARRAYS):
        raise InputError(f"dataset must be a dict with the arrays {', '.join(NEEDED_ARRAYS)}.")
    digest, arrays = hashlib.sha256(), dict(dataset)  # an .npz file is read only once
    for name in NEEDED_ARRAYS:
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return f"dataset-{digest.hexdigest()[:16]}.log", lambda _: [arrays]


def _plain(value: Any) -> Any:
    """Paths and rules as a recipe's file would have them."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Rules):
        return value.to_dict()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _leaders_recipe(
    given: dict[str, Any], out: Path, kind: type | None, workers: int, group: ProcessGroup
) -> Recipe:
    own = json.dumps(given, sort_keys=True).encode()
    if group.gather(group.share_bytes(own) != own).any():
        raise InputError("The workers were given different settings. Run one command on them all.")
    if group.is_leader and workers not in (1, group.world_size):
        note = f"The run has the launcher's {group.world_size} workers, and not {workers}."
        warnings.warn(note, InputWarning, stacklevel=4)
    settled = make_recipe(given, out, kind).to_dict() if group.is_leader else {}
    return _shared_out(Recipe(**group.share(settled)), group.world_size)


def _shared_out(recipe: Recipe, workers: int) -> Recipe:
    if workers > min(recipe.tables, recipe.batch // 2):
        raise InputError(
            f"Each of {workers} workers needs a table and two steps of a batch, and the recipe has "
            f"{recipe.tables} tables and a batch of {recipe.batch}."
        )
    return recipe


def _work(
    recipe: Recipe,
    out: Path,
    device: torch.device,
    threads: int,
    kind: type | None,
    group: ProcessGroup,
    report: Reporter | None = None,
    dataset: Blocks | None = None,
) -> dict[str, Any]:
    told = report if report and group.is_leader else lambda *_: None
    before = torch.get_num_threads()
    shards = shard_count(recipe, device, threads, group.world_size)
    torch.set_num_threads(threads // shards)
    # Far-apart logits give subnormal probabilities, which slow a backward pass by 5%.
    torch.set_flush_denormal(True)
    try:
        device = _own_device(device, group.rank)
        return Run(recipe, out, device, told, group, kind, shards, dataset).complete()
    finally:
        torch.set_flush_denormal(False)  # it changes all of this thread's arithmetic
        torch.set_num_threads(before)


def shard_count(recipe: Recipe, device: torch.device, threads: int, workers: int) -> int:
    """How many threads of a worker each play a shard of its tables, and learn from that shard.

    torch's own threads meet at every small operation and spin until all have come, so one busy
    process stalls them all. Ours meet once a batch, and sleep while they wait, which makes training
    1.3 times as fast. Users' code gets one, since it may keep state or draw from a global source.
    """
    count = min(threads, MOST_SHARDS, min(recipe.tables, recipe.batch) // workers // FEWEST_ROWS)
    if count < 2 or device.type != "cpu" or recipe.network is not None:
        return 1
    # By their names: loading them here would hide from the run which files they read.
    return 1 if any(parse_name(name).is_users_code for name in recipe.opponent_names) else count


def _threads(workers: int) -> int:
    return min(max(torch.get_num_threads() // workers, 1), USUAL_THREADS)


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except Exception as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot train on the device {name!r}: {reason:.200}") from None
    return torch.device(name)


def _own_device(device: torch.device, place: int) -> torch.device:
    """Plain "cuda" spreads a machine's workers over its GPUs."""
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", place % torch.cuda.device_count())
    return device


@contextmanager
def _training_into(out: Path) -> Iterator[None]:
    # A network's file is run to load it, and it may be the very script that calls `train`.
    if getattr(_training, "now", False):
        raise InputError("It calls train itself. Put that call under `if __name__ == '__main__':`.")
    _training.now = True
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    except WorkerError as error:
        if (out / checkpoint.NAME).is_file():
            error.add_note(f"The same command resumes from {out}, with any number of workers.")
        raise
    finally:
        _training.now = False
