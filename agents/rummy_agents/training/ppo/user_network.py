"""A user's torch module as the network: loading it, and refusing one of the wrong shape.

With `hidden_critic`, a small head of ours corrects the module's values by the hidden cards.
"""

import functools
import hashlib
import inspect
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rummy_agents.loading.names import parse_name
from rummy_agents.loading.user_files import UserFile, option_value
from rummy_agents.training.ppo.actor_critic import ActorCritic, Evaluation, sample_positions
from rummy_agents.training.ppo.network import zeroed
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED
from rummy_env import InputError
from rummy_env.actions import ACTION_COUNT
from rummy_env.layout import ObservationSpec
from rummy_env.lowlevel import Array

CRITIC_WIDTH = 32


class UserNetwork(ActorCritic):
    """Scales the observations for the module, and corrects its values by the hidden cards."""

    def __init__(self, module: nn.Module, spec: ObservationSpec) -> None:
        super().__init__()
        self.module, self.spec = module, spec
        self.scales = nn.Buffer(torch.tensor(spec.scales), persistent=False)
        last = zeroed(nn.Linear(CRITIC_WIDTH, 1))
        self.critic = nn.Sequential(nn.Linear(1 + PRIVILEGED, CRITIC_WIDTH), nn.ReLU(), last)

    def forward(self, observation: Tensor) -> Tensor:
        logits: Tensor = self.module(observation * self.scales)[0]
        return logits

    def _rows(self, observation: Array) -> Array:
        return observation

    def logits_of(self, rows: Tensor) -> Tensor:
        return self.forward(rows)

    def evaluate(self, rows: Tensor, privileged: Tensor) -> Evaluation:
        logits, values = self.module(rows * self.scales)
        correction = self.critic(torch.cat([values[:, None], privileged], dim=1))[:, 0]
        return Evaluation(logits, values + correction)


def user_network(name: str, spec: ObservationSpec, kind: type | None = None) -> UserNetwork:
    """The class `kind`, or else the one that `name` gives as FILE.py:CLASS, with any options."""
    call: Callable[..., Any] = operator.call
    options: dict[str, Any] = {}
    if kind is None:
        parsed = parse_name(name)
        if parsed.kind != "python" or parsed.attribute is None:
            raise InputError(
                f"Name a network as FILE.py:CLASS, such as my_net.py:Net, not {name!r}."
            )
        file = UserFile(Path(parsed.target))
        kind, call = file.attribute(parsed.attribute), file.call
        options = {key: option_value(text) for key, text in parsed.options.items()}
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise _unfit(name, spec, "is not a subclass of torch.nn.Module")
    if "spec" in inspect.signature(kind).parameters:
        options["spec"] = spec
    try:
        module = call(functools.partial(kind, spec.size, **options))
    except Exception as error:
        raise _unfit(name, spec, f"failed to start ({_cause(error)})") from error
    # Two sizes, so that a fixed or transposed shape cannot pass by luck.
    for size in (5, 3):
        sample = sample_positions(spec)[-size:] * torch.tensor(spec.scales)
        try:
            answer = call(module.eval(), sample)
        except Exception as error:
            raise _unfit(name, spec, f"failed on {size} observations ({_cause(error)})") from error
        if fault := _fault(answer, size):
            raise _unfit(name, spec, fault)
    return UserNetwork(module, spec)


def _fault(answer: Any, size: int) -> str | None:
    parts = answer if isinstance(answer, tuple | list) else [answer]
    shapes = [tuple(p.shape) if isinstance(p, Tensor) else type(p).__name__ for p in parts]
    if shapes != [(size, ACTION_COUNT), (size,)]:
        return f"returned {' and '.join(map(str, shapes)) or 'nothing'} for n = {size}"
    if any(part.dtype != torch.float32 for part in parts):
        return f"returned {parts[0].dtype} and {parts[1].dtype}"
    if not all(part.isfinite().all() for part in parts):
        return "returned numbers that are not finite (the trainer applies the mask)"
    return None if parts[0].requires_grad else "has no weight that its logits depend on"


def _unfit(name: str, spec: ObservationSpec, fault: str) -> InputError:
    return InputError(
        f"The network {name} {fault}. It must be a torch.nn.Module that is made as "
        f"Net({spec.size}), takes float32 observations (n, {spec.size}), and returns float32 "
        "logits (n, 57) and values (n,)."
    )


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {error!s:.300}"


def architecture_hash(network: ActorCritic) -> str | None:
    """Of a user's layers and their class's source. A class from a notebook has no file to hash."""
    if not isinstance(network, UserNetwork):
        return None
    text = re.sub("0x[0-9a-f]+", "", repr(network.module))  # addresses differ between processes
    with suppress(OSError, TypeError):
        text += inspect.getsource(type(network.module))
    return hashlib.sha256(text.encode()).hexdigest()
