"""`export`: from a torch network to a policy file."""

import contextlib
import copy
import io
import json
import logging
import os
import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents import onnx_policy
from rummy_agents.onnx_policy import CHOICES, INPUT, OUTPUT, OnnxPolicy
from rummy_env import Rules, Tables, layout
from rummy_env.actions import ACTION_COUNT, DROP
from rummy_env.checks import one_of
from rummy_env.errors import InputError
from rummy_env.files import atomic_path


class _Scaled(nn.Module):
    """Feeds a network the observation as the single-seat environments scale it."""

    def __init__(self, network: nn.Module, hints: bool) -> None:
        super().__init__()
        self.network = network
        self.scales = nn.Buffer(torch.tensor(layout.SCALES[: layout.size(hints)]))

    def forward(self, observation: Tensor) -> Any:
        return self.network(observation * self.scales)


class _Actor(nn.Module):
    """The logits of a Stable-Baselines3 actor-critic policy."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.features = policy.pi_features_extractor
        self.body, self.head = policy.mlp_extractor, policy.action_net

    def forward(self, observation: Tensor) -> Any:
        return self.head(self.body.forward_actor(self.features(observation)))


def write_policy(
    model: Any, path: str | os.PathLike[str], hints: bool | None, scaled: bool, choice: str
) -> None:
    """See `rummy_agents.export`."""
    choice = one_of("choice", choice, CHOICES)
    policy: Any = model if isinstance(model, nn.Module) else getattr(model, "policy", model)
    if hasattr(policy, "mlp_extractor") and hasattr(policy, "action_net"):
        if getattr(model, "get_vec_normalize_env", lambda: None)() is not None:
            raise InputError("The model was trained under VecNormalize, which export leaves out.")
        hints, scaled = layout.has_hints(cast(Any, policy).observation_space.low), True
        policy = _Actor(policy)
    if not isinstance(policy, nn.Module):
        raise InputError(f"export takes a MaskablePPO model or a torch module, not {model!r:.60}.")
    network = copy.deepcopy(policy).cpu().eval()
    network, hints, sample = _fitted(network, hints, scaled)
    graph = _trace(network, sample)
    contract = {
        "version": onnx_policy.FORMAT_VERSION,
        "observation_version": layout.VERSION,
        "hints": hints,
        "choice": choice,
    }
    graph.metadata_props.add(key=onnx_policy.METADATA_KEY, value=json.dumps(contract))
    with atomic_path(Path(path)) as temporary:
        temporary.write_bytes(graph.SerializeToString())
        _compare(network, OnnxPolicy(temporary), sample)


def _positions(hints: bool) -> Tensor:
    """Observations from a few turns of random play."""
    tables, rng = Tables(8, Rules(players=3), hints=hints), np.random.default_rng(0)
    turn, seen = tables.reset(), []
    for _ in range(12):
        seen.append(turn.observation)
        scores = rng.random(turn.action_mask.shape) * turn.action_mask
        turn = tables.step(scores[:, :DROP].argmax(axis=1))
    return torch.tensor(np.concatenate(seen), dtype=torch.float32)


def _fitted(network: nn.Module, hints: bool | None, scaled: bool) -> tuple[nn.Module, bool, Tensor]:
    """The network on raw observations, with the hints setting at which it gives 57 logits."""
    faults = []
    for with_hints in (False, True) if hints is None else (hints,):
        sample, whole = _positions(with_hints), _Scaled(network, with_hints) if scaled else network
        try:
            with torch.no_grad():
                shape = tuple(whole(sample).shape)
        except Exception as error:
            faults.append(f"On {sample.shape[1]} items: {type(error).__name__}: {error}")
            continue
        if shape != (len(sample), ACTION_COUNT):
            raise InputError(f"The network gave shape {shape}, not ({len(sample)}, 57) logits.")
        if hints is None and not with_hints and _also_takes_hints(network):
            raise InputError("The network runs with and without hints: pass hints=True or False.")
        return whole.eval(), with_hints, sample
    raise InputError("The network must take float32 observations. " + " ".join(faults))


def _also_takes_hints(network: nn.Module) -> bool:
    with contextlib.suppress(Exception), torch.no_grad():
        network(_positions(True))
        return True
    return False


def _trace(network: nn.Module, sample: Tensor) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        try:
            program = torch.onnx.export(
                network,
                (sample[:5],),
                input_names=[INPUT],
                output_names=[OUTPUT],
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
                verbose=False,
            )
        except Exception as error:
            raise InputError(
                "torch cannot export this network for batches of any size. A common cause is "
                f"len(x), where x.shape[0] would work. It said: {error.__cause__ or error!s:.300}"
            ) from error
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:  # stack traces, which hold the paths of this machine
        del node.metadata_props[:]
    return graph


def _compare(network: nn.Module, exported: OnnxPolicy, sample: Tensor) -> None:
    with torch.no_grad():
        expected = network(sample).numpy()
    try:
        logits = exported.logits(sample.numpy().astype(np.int16))
    except Exception as error:
        raise InputError(f"The export fails on a new batch size; avoid len(x). {error}") from error
    if logits.shape != expected.shape or not np.allclose(logits, expected, rtol=1e-3, atol=1e-3):
        raise InputError("The exported network does not give the logits that the torch one does.")
