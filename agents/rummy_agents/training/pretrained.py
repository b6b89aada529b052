"""A recipe's network, ours or a user's, and the weights of a run or a policy file back in torch.

A user's module of the wrong shape is refused. With `hidden_critic`, a small head of ours corrects
its values by the hidden cards.
"""

import functools
import hashlib
import inspect
import operator
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from rummy_agents.agent import Agent
from rummy_agents.loading import BUILT_IN, NEWEST, load, parse_name
from rummy_agents.loading.user_files import UserFile, option_value
from rummy_agents.players.onnx_policy import BASE, OnnxPolicy
from rummy_agents.players.value_player import ValuePlayer
from rummy_agents.training import checkpoint
from rummy_agents.training.export import gives_same_logits
from rummy_agents.training.ppo.actor_critic import ActorCritic, Evaluation, sample_positions
from rummy_agents.training.ppo.network import (
    CardNetwork,
    CorrectionNetwork,
    DropHeadNetwork,
    zeroed,
)
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED
from rummy_agents.training.recipe import Recipe
from rummy_agents.values.model import V1_FOLDER
from rummy_env import InputError
from rummy_env.cards import ACTION_COUNT
from rummy_env.files import user_path
from rummy_env.layout import ObservationSpec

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


# The settings that weights depend on.
SHAPE = ("hints", "history", "card_width", "table_width", "network_version", "base")


def make_network(recipe: Recipe, kind: type | None = None) -> ActorCritic:
    """Untrained. `kind` is a user's class that was given as such, and not by its name."""
    torch.manual_seed(recipe.seed)
    if recipe.network is not None:
        network = user_network(recipe.network, recipe.spec, kind).eval()
        network.sees_all_rules = recipe.network_version > 1
        return network
    by_version = DropHeadNetwork if recipe.network_version == 1 else CardNetwork
    built_in = CorrectionNetwork if recipe.base else by_version
    return built_in(recipe.hints, recipe.card_width, recipe.table_width).eval()


@dataclass(frozen=True)
class Pretrained:
    """What `init` names: weights, or an agent to imitate, or both."""

    weights: dict[str, Tensor] | None
    shape: dict[str, Any]
    agent: str | None
    has_critic: bool = False
    users_network: str | None = None  # its name in the run's recipe

    def misfit(self, recipe: Recipe, network: nn.Module) -> str | None:
        """Why the weights do not fit that recipe's network, if they do not."""
        if bool(self.users_network) != bool(recipe.network):
            return f"they are those of {self.users_network or 'the built-in network'}"
        for setting in ("hints", "history", "base"):
            if self.shape.get(setting) != getattr(recipe, setting):
                return f"they were trained with {setting} = {self.shape.get(setting)}".lower()
        return checkpoint.misfit(self.weights or {}, network)


def find_pretrained(name: str) -> Pretrained:
    """From a run's folder or checkpoint, or from any agent's name."""
    path = user_path(name)
    is_folder = os.path.isdir(path)  # noqa: PTH112, since a name may be too long for a path
    # A built-in agent comes before a folder that happens to have its name: write ./ppo for that.
    if path.suffix.lower() == ".npz" or (is_folder and name not in {*NEWEST, *BUILT_IN}):
        file = path / checkpoint.NAME if is_folder else path
        if not file.is_file():
            raise InputError(f"There is no run to start from: {file} does not exist.")
        stored, policy = checkpoint.Checkpoint(file), file.with_name("policy.onnx")
        shape = {setting: getattr(stored.recipe, setting) for setting in SHAPE}
        agent = str(policy) if policy.is_file() else None
        return Pretrained(stored.weights, shape, agent, True, stored.recipe.network)
    player = load(name)
    network = _network_of(player)
    if network is None:
        is_v1 = type(player.policy) is ValuePlayer and player.policy.folder == V1_FOLDER
        is_base = is_v1 and not (player.drop_rule or player.needs_views)
        return Pretrained(None, {"base": BASE} if is_base else {}, name)
    widths = network.read_card.out_features, network.read_table.out_features
    shape = dict(zip(SHAPE, (network.spec.hints, 0, *widths, network.version, None), strict=True))
    return Pretrained(network.state_dict(), shape, name)


def load_network(name: str, network: type | str | None) -> ActorCritic:
    """See `rummy_agents.load_network`."""
    found = find_pretrained(name)
    if found.weights is None or found.shape["base"]:
        raise InputError(
            f"{name} does not hold the weights of one network, as ppo does. "
            "For a network of your own, give its run's folder and not its policy file."
        )
    if network is not None and not found.users_network:
        raise InputError(f"{name} holds the built-in network: leave out network.")
    named = network if isinstance(network, str) else found.users_network
    kind = network if isinstance(network, type) else _imported_class(named)
    with torch.random.fork_rng(devices=[]):
        made = make_network(Recipe(**found.shape, network=named), kind)
    if fault := checkpoint.misfit(found.weights, made):
        raise InputError(f"The weights of {name} do not fit {named or 'its network'}: {fault}.")
    made.load_state_dict(found.weights)
    return made


def _imported_class(name: str | None) -> type | None:
    """The class that a run names as MODULE:CLASS, if it was given one. Nothing is imported."""
    if name is None or parse_name(name).kind == "python":
        return None
    module, _, path = name.partition(":")
    try:
        kind: type = functools.reduce(getattr, path.split("."), sys.modules[module])  # type: ignore[assignment]
    except (KeyError, AttributeError):
        raise InputError(
            f"The run trained the class {name}, which is not imported. Pass it as network=."
        ) from None
    return kind


def _network_of(agent: Agent) -> CardNetwork | None:
    """The built-in network that gives the same logits as this agent's policy file, if any."""
    policy = agent.policy
    if not isinstance(policy, OnnxPolicy):
        return None
    try:
        weights = _named_weights(onnx.load_model_from_string(policy.model).graph)
        widths = len(weights["read_card.bias"]), len(weights["read_table.bias"])
        with torch.random.fork_rng(devices=[]):  # a policy file has no critic, so it is made anew
            torch.default_generator.manual_seed(0)
            kind = DropHeadNetwork if "stakes.0.weight" in weights else CardNetwork
            network = kind(policy.uses_hints, *widths).eval()
        wanted = network.state_dict()
        network.load_state_dict({name: weights.get(name, wanted[name]) for name in wanted})
        return network if gives_same_logits(network, policy) else None
    except (KeyError, RuntimeError, TypeError, InputError):
        return None


def _named_weights(graph: Any) -> dict[str, Tensor]:
    """The exporter transposes some weights and drops their names. Their biases still have them."""
    inside = (each for each in graph.initializer if each.data_location != each.EXTERNAL)
    weights = {
        each.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(each))
        for each in inside
    }
    products = {node.output[0]: node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for node in graph.node:
        if node.op_type == "Add" and node.input[0] in products and node.input[1].endswith(".bias"):
            layer = node.input[1].removeprefix("network.").removesuffix(".bias")
            weights[f"{layer}.weight"] = weights[products[node.input[0]]].T
    return weights
