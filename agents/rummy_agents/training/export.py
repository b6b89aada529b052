"""`export`: from a torch network to a policy file.

The last observations that a Stable-Baselines3 model holds show whether it was trained on scaled
observations or on the plain counts. Normalised ones are refused, as are any whose cards or hints do
not add up. A bare `model.policy` holds none, and gets a warning.
"""

import contextlib
import copy
import io
import json
import logging
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rummy_agents.players import onnx_policy
from rummy_agents.players.choosing import CHOICES
from rummy_agents.players.onnx_policy import INPUT, OUTPUT, OnnxPolicy
from rummy_env import DROP, InputError, Rules, Tables, add_hints, layout
from rummy_env.actions import ACTION_COUNT
from rummy_env.checks import MissingExtraError, one_of
from rummy_env.errors import InputWarning
from rummy_env.files import atomic_path, check_results
from rummy_env.layout import ObservationSpec
from rummy_env.lowlevel import Array, checked_observations

_UNCHECKED = (
    "This holds no observation to check, so export takes it that no wrapper changed them in "
    "training. Give it the whole model, not its policy, to be sure."
)


class _Scaled(nn.Module):
    """Feeds a network the observation as the single-seat environments scale it."""

    def __init__(self, network: nn.Module, spec: ObservationSpec) -> None:
        super().__init__()
        self.network = network
        self.scales = nn.Buffer(torch.tensor(spec.scales))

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
    hints: bool | None,
    scaled: bool,
    choice: str,
    history: int = 0,
    base: str | None = None,
) -> None:
    """See `rummy_agents.export`."""
    choice, history = one_of("choice", choice, CHOICES), layout.spec(True, history).history
    policy: Any = model if isinstance(model, nn.Module) else getattr(model, "policy", model)
    if hasattr(policy, "mlp_extractor") and hasattr(policy, "action_net"):
        spec, scaled = _trained_on(model, policy.observation_space)
        policy, hints, history = _Actor(policy), spec.hints, spec.history
    if not isinstance(policy, nn.Module):
        raise InputError(f"export takes a MaskablePPO model or a torch module, not {model!r:.60}.")
    check_results([(path, "ONNX")])
    network: nn.Module = _Logits(copy.deepcopy(policy)).cpu().eval()
    network, hints, sample = _fitted(network, hints, history, scaled)
    graph = traced(network, {INPUT: sample[:5]}, [OUTPUT])
    contract = {
        "version": 1,
        "observation_version": layout.VERSION,
        "hints": hints,
        "choice": choice,
    }
    if history:
        contract |= {"version": 2, "history": history}
    if base:
        contract |= {"version": 3, "base": base}
    graph.metadata_props.add(key=onnx_policy.METADATA_KEY, value=json.dumps(contract))
    with atomic_path(Path(path)) as temporary:
        temporary.write_bytes(graph.SerializeToString())
        _compare(network, OnnxPolicy(temporary), sample)


def _trained_on(model: Any, space: Any) -> tuple[ObservationSpec, bool]:
    """What an SB3 model's observations were, and whether they were scaled. Any others are refused.

    A saved model keeps no wrappers, but it does keep the last observations that it was given.
    """
    if not isinstance(space, spaces.Box) or len(space.shape) != 1:
        raise InputError(
            f"export needs a model that reads one flat observation, not {space!r:.60}."
        )
    spec = layout.spec_of(space.low, layout.spec_with_size(len(space.low)))
    last = getattr(model, "_last_obs", None)
    normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()
    normalized = getattr(normalizer, "norm_obs", False)
    is_trained = getattr(model, "num_timesteps", True)
    if last is None and is_trained and getattr(model, "env", None) and not normalized:
        last = model.env.reset()  # loading with an environment forgets them, and `learn` resets too
        # It may have been trained under a VecNormalize that this environment lacks.
        normalized = normalizer is None and model._last_original_obs is not None
    for scaled in () if normalized else (True, False):
        scales = spec.scales if scaled else 1
        if last is not None:
            if _are_observations(last / scales, spec):
                return spec, scaled
        # A house rule may raise one or two of the bounds.
        elif np.isclose(space.high / scales, spec.bounds()[1]).mean() > 0.99:
            if is_trained:
                warnings.warn(_UNCHECKED, InputWarning, stacklevel=4)
            return spec, scaled
    raise InputError(
        "The model's observations were neither the scaled ones nor the plain counts, as under "
        "VecNormalize or NormalizeObservation, and a policy file would leave that step out. Put it "
        "in a torch module and export that. If VecNormalize had norm_obs=False, load the model "
        "without an environment."
    )


def _are_observations(values: Array, spec: ObservationSpec) -> bool:
    if not np.isfinite(values).all() or not np.allclose(values, values.round(), atol=0.01):
        return False
    try:
        whole = values.round().clip(-(2**15), 2**15 - 1).astype(np.int16)
        rows = checked_observations(whole, spec, "whole")
    except InputError:
        return False
    return not spec.hints or np.array_equal(add_hints(rows), rows)


def sample_positions(spec: ObservationSpec) -> Tensor:
    """Observations from a few turns of random play."""
    tables = Tables(8, Rules(players=3), hints=spec.hints, history=spec.history)
    rng = np.random.default_rng(0)
    turn, seen = tables.reset(), []
    for _ in range(12):
        seen.append(turn.observation)
        scores = rng.random(turn.action_mask.shape) * turn.action_mask
        turn = tables.step(scores[:, :DROP].argmax(axis=1))
    return torch.tensor(np.concatenate(seen), dtype=torch.float32)


def _fitted(
    network: nn.Module, hints: bool | None, history: int, scaled: bool
) -> tuple[nn.Module, bool, Tensor]:
    """The network on raw observations, with the hints setting at which it gives 57 logits."""
    faults = []
    for with_hints in (False, True) if hints is None else (hints,):
        spec = layout.spec(with_hints, history)
        sample, whole = sample_positions(spec), _Scaled(network, spec) if scaled else network
        try:
            with torch.no_grad():
                logits = whole(sample)
        except Exception as error:
            faults.append(f"On {sample.shape[1]} items: {type(error).__name__}: {error}")
            continue
        if not isinstance(logits, Tensor):
            raise InputError(f"The network must return logits, not a {type(logits).__name__}.")
        if (shape := tuple(logits.shape)) != (len(sample), ACTION_COUNT):
            raise InputError(f"The network gave shape {shape}, not ({len(sample)}, 57) logits.")
        if hints is None and not with_hints and _also_takes_hints(network, history):
            raise InputError("The network runs with and without hints: pass hints=True or False.")
        return whole.eval(), with_hints, sample
    raise InputError("The network failed on a batch of observations. " + " ".join(faults))


def _also_takes_hints(network: nn.Module, history: int) -> bool:
    with contextlib.suppress(Exception), torch.no_grad():
        network(sample_positions(layout.spec(True, history)))
        return True
    return False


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
