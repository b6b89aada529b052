"""The gradient steps after a roll-out. Every worker takes the same ones, on its own share."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.training.distributed.team import Team
from rummy_agents.training.ppo.actor_critic import ActorCritic
from rummy_agents.training.ppo.experience import Experience
from rummy_agents.training.ppo.loss import TERMS, ppo_loss
from rummy_agents.training.recipe import Recipe
from rummy_env.lowlevel import Array

LARGEST_GRADIENT = 0.5


def trainable(network: nn.Module) -> list[nn.Parameter]:
    return [each for each in network.parameters() if each.requires_grad]


def descend(
    loss: Tensor,
    optimizer: torch.optim.Optimizer,
    parameters: Sequence[nn.Parameter],
    team: Team,
    largest: float | None = None,
) -> None:
    """One step down the workers' mean gradient, its norm cut to `largest`.

    The gradients are joined, so that they cross in one message and are cut in one operation.
    """
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    joined = team.mean(torch.cat([gradient.reshape(-1) for gradient in gradients]))
    if largest:
        joined *= (largest / (joined.norm() + 1e-6)).clamp(max=1)
    parts = joined.split_with_sizes([each.numel() for each in parameters])
    for each, part in zip(parameters, parts, strict=True):
        each.grad = part.view_as(each).type_as(each)
    optimizer.step()


def batches(order: Array, size: int, team: Team, device: torch.device) -> Sequence[Tensor]:
    """This worker's part of each batch of about `size`. All get as many, and none is empty."""
    counts = team.gather(len(order))
    count = int(min(math.ceil(counts.sum() / size), counts.min()))
    return torch.from_numpy(order).to(device).tensor_split(count) if count else ()


def improve_policy(
    network: ActorCritic,
    optimizer: torch.optim.Optimizer,
    steps: Experience,
    recipe: Recipe,
    left: float,
    team: Team,
    rng: np.random.Generator,
) -> dict[str, float]:
    """The epochs of PPO, with the share `left` of the run to come. Returns terms for the log."""
    parameters, logged = trainable(network), []
    rate = optimizer.param_groups[0]["lr"] = recipe.learning_rate * left
    network.train()
    for _ in range(recipe.epochs):
        for batch in batches(rng.permutation(len(steps.rows)), recipe.batch, team, network.device):
            loss, terms = ppo_loss(network, steps.take(batch), recipe.clip, recipe.entropy * left)
            descend(loss, optimizer, parameters, team, LARGEST_GRADIENT)
            logged.append(terms)
    network.eval()
    team.share_buffers(network)
    explained = 1 - steps.advantages.var() / steps.returns.var()
    means = torch.cat([torch.stack(logged).mean(dim=0), explained[None]]).tolist()
    return dict(zip((*TERMS, "explained_variance"), means, strict=True)) | {"learning_rate": rate}
