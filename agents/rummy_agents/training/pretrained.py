"""A recipe's network, and the weights of a run or of a policy file back in torch."""

import functools
import os
import sys
from dataclasses import dataclass
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from rummy_agents.agent import Agent
from rummy_agents.loading import BUILT_IN, NEWEST, load
from rummy_agents.loading.names import parse_name
from rummy_agents.players.onnx_policy import BASE, OnnxPolicy
from rummy_agents.players.value_player import ValuePlayer
from rummy_agents.training import checkpoint
from rummy_agents.training.export import gives_same_logits
from rummy_agents.training.ppo.actor_critic import ActorCritic
from rummy_agents.training.ppo.network import CardNetwork, CorrectionNetwork, DropHeadNetwork
from rummy_agents.training.ppo.user_network import user_network
from rummy_agents.training.recipe import Recipe
from rummy_agents.values.model import V1_FOLDER
from rummy_env import InputError
from rummy_env.files import user_path

# The settings that weights depend on.
SHAPE = ("hints", "history", "card_width", "table_width", "network_version", "base")
_BY_VERSION = {each.version: each for each in (CardNetwork, DropHeadNetwork)}


def make_network(recipe: Recipe, kind: type | None = None) -> ActorCritic:
    """Untrained. `kind` is a user's class that was given as such, and not by its name."""
    torch.manual_seed(recipe.seed)
    if recipe.network is not None:
        network = user_network(recipe.network, recipe.spec, kind).eval()
        network.sees_all_rules = recipe.network_version > 1
        return network
    built_in = CorrectionNetwork if recipe.base else _BY_VERSION[recipe.network_version]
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
