"""`export`: from a torch network to a policy file."""

import contextlib
import copy
import io
import json
import logging
import os
import warnings
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from rummy_agents.agent import CHOICES
from rummy_agents.loading.agents import is_sb3_model
from rummy_agents.players import onnx_policy
from rummy_agents.players.onnx_policy import INPUT, OUTPUT, OnnxPolicy
from rummy_agents.players.sb3_model import Scaled, actor_of, knows_later_rules
from rummy_agents.training.ppo.actor_critic import ActorCritic, sample_positions
from rummy_env import InputError, layout
from rummy_env.cards import ACTION_COUNT
from rummy_env.checks import MissingExtraError, flag, one_of
from rummy_env.files import atomic_path, check_results

Module = TypeVar("Module", bound=nn.Module)


class _Detaching(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def copied(network: Module) -> Module:
    """A deep copy, also of a network that holds a computed tensor, as `weight_norm` leaves one."""
    with _Detaching():
        return copy.deepcopy(network)


class _Logits(nn.Module):
    """A network's logits, also if it returns them first among other things, such as a value."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor) -> Any:
        result = self.network(observation)
        return result[0] if isinstance(result, tuple | list) else result


def write_policy(
    model: Any,
    path: str | os.PathLike[str],
    hints: bool | None = None,
    scaled: bool | None = None,
    choice: str = "argmax",
    history: int = 0,
) -> None:
    """See `rummy_agents.export`."""
    choice, history = one_of("choice", choice, CHOICES), layout.spec(True, history).history
    all_rules, base = True, None
    if is_sb3_model(model):
        all_rules = knows_later_rules(model)
        (model, spec), scaled = actor_of(model), False
        hints, history = spec.hints, spec.history
    elif isinstance(model, ActorCritic):
        hints, history, scaled = model.spec.hints, model.spec.history, bool(scaled)
        all_rules, base = model.sees_all_rules, model.base
    if not isinstance(model, nn.Module):
        raise InputError(f"export takes a MaskablePPO model or a torch module, not {model!r:.60}.")
    if scaled is None:
        raise InputError(
            "Say which observations this module was trained on, since it would play badly on the "
            "others. Pass scaled=True for floats of about 0 to 1, as Gymnasium, layout.scaled and "
            "env(scaled=True) give them. Pass scaled=False for whole numbers, as Tables gives them."
        )
    check_results([(path, "ONNX")])
    network: nn.Module = _Logits(copied(model)).cpu().eval()
    network, hints, sample = _fitted(network, hints, history, flag("scaled", scaled))
    graph = traced(network, {INPUT: sample[:5]}, [OUTPUT])
    contract = {
        "version": onnx_policy.FORMAT_VERSION,
        "observation_version": layout.VERSION,
        "hints": hints,
        "choice": choice,
        "history": history,
        "all_rules": all_rules,
    } | ({"base": base} if base else {})
    graph.metadata_props.add(key=onnx_policy.METADATA_KEY, value=json.dumps(contract))
    with atomic_path(Path(path)) as temporary:
        temporary.write_bytes(graph.SerializeToString())
        _compare(network, OnnxPolicy(temporary), sample)


def _fitted(
    network: nn.Module, hints: bool | None, history: int, scaled: bool
) -> tuple[nn.Module, bool, Tensor]:
    """The network on raw observations, with the hints setting at which it gives 57 logits."""
    fits, faults = [], []
    for with_hints in (False, True) if hints is None else (hints,):
        spec = layout.spec(with_hints, history)
        sample, whole = sample_positions(spec), Scaled(network, spec) if scaled else network
        try:
            with torch.no_grad():
                fits.append((whole.eval(), with_hints, sample, whole(sample)))
        except Exception as error:
            faults.append(f"On {sample.shape[1]} items: {type(error).__name__}: {error}")
    if not fits:
        raise InputError("The network failed on a batch of observations. " + " ".join(faults))
    whole, hints, sample, logits = fits[0]
    if not isinstance(logits, Tensor):
        raise InputError(f"The network must return logits, not a {type(logits).__name__}.")
    if (shape := tuple(logits.shape)) != (len(sample), ACTION_COUNT):
        raise InputError(f"The network gave shape {shape}, not ({len(sample)}, 57) logits.")
    if len(fits) > 1:
        raise InputError("The network runs with and without hints: pass hints=True or False.")
    return whole, hints, sample


def traced(network: nn.Module, samples: dict[str, Tensor], outputs: list[str]) -> Any:
    """The ONNX model, for batches of any size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        try:
            program = torch.onnx.export(
                network,
                tuple(samples.values()),
                input_names=list(samples),
                output_names=outputs,
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC},) * len(samples),
                verbose=False,
            )
        except Exception as error:
            raise _export_failure(error) from error
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:  # stack traces, which hold the paths of this machine
        del node.metadata_props[:]
    return graph


def _export_failure(error: BaseException) -> Exception:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ImportError):
            return MissingExtraError(
                f"torch's exporter could not import what it needs: {cause}. "
                'In your clone of rummy-env, run: pip install --upgrade ".[train]"'
            )
        error, cause = cause, cause.__cause__
    return InputError(
        f"torch cannot export this network for batches of any size: {error!s:.300}\n"
        "Look for branches on values, and for len(x) where x.shape[0] would work."
    )


def gives_same_logits(network: ActorCritic, policy: OnnxPolicy) -> bool:
    sample = sample_positions(network.spec).numpy().astype(np.int16)
    logits = copied(network).cpu().logits(sample)
    return np.allclose(logits, policy.logits(sample), rtol=1e-3, atol=1e-3)


def _compare(network: nn.Module, exported: OnnxPolicy, sample: Tensor) -> None:
    with torch.no_grad():
        expected = network(sample).numpy()
    exported.base = None  # the network's own logits
    try:
        logits = exported.logits(sample.numpy().astype(np.int16))
    except Exception as error:
        raise InputError(f"The export fails on a new batch size; avoid len(x). {error}") from error
    if logits.shape != expected.shape or not np.allclose(logits, expected, rtol=1e-3, atol=1e-3):
        raise InputError("The exported network does not give the logits that the torch one does.")
