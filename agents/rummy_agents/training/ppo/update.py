"""The gradient steps after a roll-out. Every worker takes the same ones, on its own share."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.training.distributed.lanes import Lanes
from rummy_agents.training.distributed.team import Team
from rummy_agents.training.ppo.actor_critic import ActorCritic
from rummy_agents.training.ppo.experience import Experience
from rummy_agents.training.ppo.loss import TERMS, ppo_loss
from rummy_agents.training.recipe import Recipe
from rummy_env.lowlevel import Array

LARGEST_GRADIENT = 0.5


def trainable(network: nn.Module) -> list[nn.Parameter]:
    return [each for each in network.parameters() if each.requires_grad]


def gradient(loss: Tensor, parameters: Sequence[nn.Parameter]) -> Tensor:
    """Joined, so that it crosses in one message and is cut in one operation."""
    parts = torch.autograd.grad(loss, parameters, materialize_grads=True)
    return torch.cat([part.reshape(-1) for part in parts])


def descend(
    joined: Tensor,
    optimizer: torch.optim.Optimizer,
    parameters: Sequence[nn.Parameter],
    team: Team,
    largest: float | None = None,
) -> None:
    """One step down the workers' mean `gradient`, its norm cut to `largest`."""
    team.mean(joined)
    if largest:
        joined *= (largest / (joined.norm() + 1e-6)).clamp(max=1)
    parts = joined.split_with_sizes([each.numel() for each in parameters])
    for each, part in zip(parameters, parts, strict=True):
        each.grad = part.view_as(each).type_as(each)
    optimizer.step()


def batches(order: Array, size: int, team: Team, device: torch.device) -> Sequence[Tensor]:
    """This worker's part of each batch of about `size`. All get as many, and none is empty."""
    return [own for (own,) in _batches_by_lane([order], size, team, device)]


def _batches_by_lane(
    orders: Sequence[Array], size: int, team: Team, device: torch.device
) -> list[tuple[Tensor, ...]]:
    sizes = [len(order) for order in orders]
    totals, least = team.gather([sum(sizes), min(sizes)]).T
    if not (count := int(min(math.ceil(totals.sum() / size), least.min()))):
        return []
    return list(
        zip(*(torch.from_numpy(o).to(device).tensor_split(count) for o in orders), strict=True)
    )


def improve_policy(
    network: ActorCritic,
    optimizer: torch.optim.Optimizer,
    by_lane: Sequence[Experience],
    recipe: Recipe,
    left: float,
    team: Team,
    rng: np.random.Generator,
) -> dict[str, float]:
    """The epochs of PPO, with the share `left` of the run to come. Returns terms for the log."""
    parameters, logged = trainable(network), list[Tensor]()
    rate = optimizer.param_groups[0]["lr"] = recipe.learning_rate * left

    def study(part: tuple[Experience, Tensor]) -> tuple[Tensor, Tensor]:
        steps, batch = part
        loss, terms = ppo_loss(network, steps.take(batch), recipe, left)
        return gradient(loss, parameters), terms

    network.train()
    with Lanes(len(by_lane)) as lanes:
        for _ in range(recipe.epochs):
            orders = [rng.permutation(len(steps.rows)) for steps in by_lane]
            for batch in _batches_by_lane(orders, recipe.batch, team, network.device):
                studied = lanes.map(study, list(zip(by_lane, batch, strict=True)))
                gradients, terms = zip(*studied, strict=True)
                joined = functools.reduce(Tensor.add_, gradients).div_(len(gradients))
                descend(joined, optimizer, parameters, team, LARGEST_GRADIENT)
                logged += terms
    network.eval()
    team.share_weights(network)
    explained = 1 - by_lane[0].advantages.var() / by_lane[0].returns.var()
    means = torch.cat([torch.stack(logged).mean(dim=0), explained[None]]).tolist()
    return dict(zip((*TERMS, "explained_variance"), means, strict=True)) | {"learning_rate": rate}
