"""The PPO loss, and the gradient steps on it. Every worker takes the same ones.

With r the ratio of an action's new probability to its old one, A its advantage and R its return:

    loss = -min(r A, clip(r, 1 - clip, 1 + clip) A) + value_weight (value - R)² - entropy × H

The terms of `dropping` are added to it.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from rummy_agents.training.ppo.actor_critic import ActorCritic
from rummy_agents.training.ppo.dropping import drop_loss
from rummy_agents.training.ppo.rollout_buffer import RolloutBuffer, masked_log_probs
from rummy_agents.training.process_group import ProcessGroup
from rummy_agents.training.recipe import Recipe
from rummy_agents.training.threads import GradientThreads
from rummy_env import DRAW_CLOSED, DROP
from rummy_env.lowlevel import Array

TERMS = ("loss", "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")


def ppo_loss(
    network: ActorCritic, steps: RolloutBuffer, recipe: Recipe, left: float
) -> tuple[Tensor, Tensor]:
    """The loss with the share `left` of the run to come, and the `TERMS` for the log."""
    clip = recipe.clip
    logits, values, drop_values = network.evaluate(steps.rows, steps.privileged)
    log_probs = masked_log_probs(logits, steps.legal)
    # softmax is exp here, which is slow on the huge negatives of illegal actions.
    entropy_loss = (log_probs.softmax(dim=1) * log_probs).sum(dim=1).mean()
    log_ratio = log_probs.gather(1, steps.actions[:, None])[:, 0] - steps.old_log_probs
    ratio, advantages = log_ratio.exp(), steps.advantages
    if len(advantages) > 1:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    policy_loss = -torch.min(
        advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)
    ).mean()
    value_loss = mse_loss(steps.returns, values)
    loss = policy_loss + recipe.entropy * left * entropy_loss + recipe.value_weight * value_loss
    if drop_values is None:
        limits = recipe.drop_bonus * left, recipe.max_drop_rate
        loss = loss + drop_loss(log_probs, steps.legal, steps.first_turn, *limits)
    else:
        loss = loss + _drop_head_loss(drop_values, steps)
    with torch.no_grad():
        moved = (ratio - 1 - log_ratio).mean(), ((ratio - 1).abs() > clip).float().mean()
        return loss, torch.stack([loss, policy_loss, value_loss, entropy_loss, *moved])


def _drop_head_loss(drop_values: Tensor, steps: RolloutBuffer) -> Tensor:
    """The squared error of the value of what was chosen, in the decisions before a draw."""
    chosen = drop_values.gather(1, (steps.actions[:, None] == DROP).long())[:, 0]
    before_draw = steps.legal[:, DRAW_CLOSED]
    return ((chosen - steps.returns).square() * before_draw).mean()


def critic_loss(network: ActorCritic, steps: RolloutBuffer) -> Tensor:
    return mse_loss(network.evaluate(steps.rows, steps.privileged).values, steps.returns)


MAX_GRAD_NORM = 0.5


def trainable(network: nn.Module) -> list[nn.Parameter]:
    return [each for each in network.parameters() if each.requires_grad]


def gradient(loss: Tensor, parameters: Sequence[nn.Parameter]) -> Tensor:
    """Joined, so that it crosses in one message and is cut in one operation."""
    parts = torch.autograd.grad(loss, parameters, materialize_grads=True)
    return torch.cat([part.reshape(-1) for part in parts])


def gradient_step(
    joined: Tensor,
    optimizer: torch.optim.Optimizer,
    parameters: Sequence[nn.Parameter],
    group: ProcessGroup,
    largest: float | None = None,
) -> None:
    """One step down the workers' mean `gradient`, its norm cut to `largest`."""
    group.mean(joined)
    if largest:
        joined *= (largest / (joined.norm() + 1e-6)).clamp(max=1)
    parts = joined.split_with_sizes([each.numel() for each in parameters])
    for each, part in zip(parameters, parts, strict=True):
        each.grad = part.view_as(each).type_as(each)
    optimizer.step()


def batches(order: Array, size: int, group: ProcessGroup, device: torch.device) -> Sequence[Tensor]:
    """This worker's part of each batch of about `size`. All get as many, and none is empty."""
    return [own for (own,) in _batches_by_thread([order], size, group, device)]


def _batches_by_thread(
    orders: Sequence[Array], size: int, group: ProcessGroup, device: torch.device
) -> list[tuple[Tensor, ...]]:
    sizes = [len(order) for order in orders]
    totals, least = group.gather([sum(sizes), min(sizes)]).T
    if not (count := int(min(math.ceil(totals.sum() / size), least.min()))):
        return []
    return list(
        zip(*(torch.from_numpy(o).to(device).tensor_split(count) for o in orders), strict=True)
    )


def improve_policy(
    network: ActorCritic,
    optimizer: torch.optim.Optimizer,
    by_thread: Sequence[RolloutBuffer],
    recipe: Recipe,
    left: float,
    group: ProcessGroup,
    rng: np.random.Generator,
) -> dict[str, float]:
    """The epochs of PPO, with the share `left` of the run to come. Returns terms for the log."""
    parameters, logged = trainable(network), list[Tensor]()
    rate = optimizer.param_groups[0]["lr"] = recipe.learning_rate * left

    def shard_gradient(part: tuple[RolloutBuffer, Tensor]) -> tuple[Tensor, Tensor]:
        steps, batch = part
        loss, terms = ppo_loss(network, steps.take(batch), recipe, left)
        return gradient(loss, parameters), terms

    network.train()
    with GradientThreads(len(by_thread)) as shards:
        for _ in range(recipe.epochs):
            orders = [rng.permutation(len(steps.rows)) for steps in by_thread]
            for batch in _batches_by_thread(orders, recipe.batch, group, network.device):
                results = shards.map(shard_gradient, list(zip(by_thread, batch, strict=True)))
                gradients, terms = zip(*results, strict=True)
                joined = functools.reduce(Tensor.add_, gradients).div_(len(gradients))
                gradient_step(joined, optimizer, parameters, group, MAX_GRAD_NORM)
                logged += terms
    network.eval()
    group.share_weights(network)
    explained = 1 - by_thread[0].advantages.var() / by_thread[0].returns.var()
    means = torch.cat([torch.stack(logged).mean(dim=0), explained[None]]).tolist()
    return dict(zip((*TERMS, "explained_variance"), means, strict=True)) | {"learning_rate": rate}
