"""A Stable-Baselines3 model as a player, and as a network from plain counts to logits.

The last observations that a model holds show whether it was trained on scaled observations or on
the plain counts. Normalised ones are refused, as are any whose cards or hints do not add up. A bare
`model.policy` holds none, and gets a warning.
"""

import warnings
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rummy_agents.agent import built_in, pick
from rummy_env import InputError, add_hints, layout
from rummy_env.errors import InputWarning
from rummy_env.layout import ObservationSpec
from rummy_env.lowlevel import Array, checked_observations, without_later_rules

_UNCHECKED = (
    "This holds no observation to check, so it is taken that no wrapper changed them in training. "
    "Give the whole model, not its policy, to be sure."
)


class Scaled(nn.Module):
    """Feeds a network the observation as the single-seat environments scale it."""

    def __init__(self, network: nn.Module, spec: ObservationSpec) -> None:
        super().__init__()
        self.network = network
        self.scales = nn.Buffer(torch.tensor(spec.scales))

    def forward(self, observation: Tensor) -> Any:
        return self.network(observation * self.scales)


class _Actor(nn.Module):
    """The logits of one of Stable-Baselines3's own actor-critic policies."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.features = policy.pi_features_extractor
        self.body, self.head = policy.mlp_extractor, policy.action_net

    def forward(self, observation: Tensor) -> Any:
        return self.head(self.body.forward_actor(self.features(observation)))


@built_in
class ModelPlayer:
    """It shares the model's weights, so it improves as the model trains."""

    shipped = False  # a user's layers may mix the rows of a batch

    def __init__(self, model: Any) -> None:
        self.actor, self.observation_spec = actor_of(model)
        self._sees_all_rules = knows_later_rules(model)

    @torch.no_grad()
    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        observation = observation if self._sees_all_rules else without_later_rules(observation)
        if hasattr(self.actor, "logits"):  # the built-in network, whose compiled features are quick
            return pick(self.actor.logits(observation), action_mask, rng)  # type: ignore[operator]
        counts = torch.tensor(observation, device=next(self.actor.parameters()).device).float()
        return pick(self.actor(counts).cpu().numpy(), action_mask, rng)


def actor_of(model: Any) -> tuple[nn.Module, ObservationSpec]:
    """A model's own layers as a module that takes plain counts, and the observations it reads."""
    policy = getattr(model, "policy", model)
    if network := getattr(policy, "card_network", None):
        return network, network.spec
    spec, scaled = _trained_on(model, policy.observation_space)
    return (Scaled(_Actor(policy), spec).to(policy.device) if scaled else _Actor(policy)), spec


def knows_later_rules(model: Any) -> bool:
    """Whether it was trained with a flat rule or `throw_back` in sight, as its space tells."""
    space = getattr(model, "policy", model).observation_space
    return bool(space.high[spec_of_space(space).places["deal_show"]] > layout.DEAL_SHOW)


def spec_of_space(space: Any) -> ObservationSpec:
    if not isinstance(space, spaces.Box) or len(space.shape) != 1:
        raise InputError(f"The model must read one flat observation, not {space!r:.60}.")
    return layout.spec_of(space.low, layout.spec_with_size(len(space.low)))


def _trained_on(model: Any, space: Any) -> tuple[ObservationSpec, bool]:
    """What an SB3 model's observations were, and whether they were scaled. Any others are refused.

    A saved model keeps no wrappers, but it does keep the last observations that it was given.
    """
    spec = spec_of_space(space)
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
        # House rules may raise a few of the bounds.
        elif np.isclose(space.high / scales, spec.bounds()[1]).mean() > 0.95:
            if is_trained:
                warnings.warn(_UNCHECKED, InputWarning, stacklevel=5)
            return spec, scaled
    raise InputError(
        "The model's observations were neither the scaled ones nor the plain counts, as under "
        "VecNormalize or NormalizeObservation, and it would play without that step. Put the step "
        "and the model in one torch module, and export that. If VecNormalize had norm_obs=False, "
        "load the model without an environment."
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
