"""PPO: collect steps, estimate their advantages, and descend the loss, alike in every worker.

With r the ratio of an action's new probability to its old one, A its advantage and R its return:

    loss = -min(r A, clip(r, 1 - clip, 1 + clip) A) + value_weight (value - R)² - entropy × H

The terms of `dropping` are added to it.
"""

import functools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss
from torch.optim import Optimizer

from rummy_agents.processes import stop_if_asked
from rummy_agents.training.ppo.actor_critic import ActorCritic
from rummy_agents.training.ppo.dropping import drop_loss
from rummy_agents.training.ppo.league import League
from rummy_agents.training.recipe import Recipe
from rummy_agents.training.workers import ProcessGroup
from rummy_env import DRAW_CLOSED, DROP

TERMS = ("loss", "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
MAX_GRAD_NORM = 0.5


class RolloutBuffer(NamedTuple):
    """The steps between two updates: a row for each, on the network's device."""

    rows: Tensor
    privileged: Tensor
    legal: Tensor
    first_turn: Tensor
    actions: Tensor
    old_log_probs: Tensor  # of the actions, as they were played
    advantages: Tensor
    returns: Tensor

    def take(self, index: Tensor) -> "RolloutBuffer":
        return RolloutBuffer(*(part.index_select(0, index) for part in self))


def masked_log_probs(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.where(legal, -1e8).log_softmax(dim=1)


@torch.no_grad()
def collect(league: League, steps: int, gae_lambda: float) -> RolloutBuffer:
    """Play so many steps at every table."""
    network, played, results = league.network, list[Tensor](), []
    for step in range(steps):
        stop_if_asked()
        seen = league.positions()
        logits, values = network.evaluate_in_batches(seen.rows, seen.privileged)
        log_probs = masked_log_probs(logits, seen.legal)
        noise = torch.empty_like(log_probs).uniform_(1e-20, 1, generator=league.generator)
        actions = (log_probs - noise.log_().neg_().log_()).argmax(dim=1)  # with Gumbel noise
        parts = *seen, actions, log_probs.gather(1, actions[:, None])[:, 0], values
        played = played or [part.new_empty(steps, *part.shape) for part in parts]
        for column, part in zip(played, parts, strict=True):
            column[step] = part
        results.append(league.step(actions.cpu().numpy()))
    seen = league.positions()
    last_values = network.evaluate_in_batches(seen.rows, seen.privileged)[1]
    outcomes = torch.from_numpy(np.array(results, np.float32)).to(network.device)
    *columns, values = (column.flatten(0, 1) for column in played)
    by_step = values.view(steps, -1)
    advantages = gae(outcomes[:, 0], outcomes[:, 1], by_step, last_values, gae_lambda).flatten()
    return RolloutBuffer._make([*columns, advantages, advantages + values])


def gae(
    rewards: Tensor, dones: Tensor, values: Tensor, last_values: Tensor, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimates (Schulman et al., 2016), by step and table.

    Nothing is discounted, since that makes a late loss look cheaper than a drop now.
    """
    advantages = torch.empty_like(values)
    next_value, advantage = last_values, torch.zeros_like(last_values)
    for step in reversed(range(len(values))):
        goes_on = 1 - dones[step]
        td_error = rewards[step] + next_value * goes_on - values[step]
        advantages[step] = advantage = td_error + gae_lambda * goes_on * advantage
        next_value = values[step]
    return advantages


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


def _trainable(optimizer: Optimizer) -> list[Tensor]:
    return [each for each in optimizer.param_groups[0]["params"] if each.requires_grad]


def _gradient(loss: Tensor, optimizer: Optimizer) -> Tensor:
    """Joined, so that it crosses in one message and is cut in one operation."""
    parts = torch.autograd.grad(loss, _trainable(optimizer), materialize_grads=True)
    return torch.cat([part.reshape(-1) for part in parts])


def _step(gradient: Tensor, optimizer: Optimizer) -> None:
    parameters = _trainable(optimizer)
    parts = gradient.split_with_sizes([each.numel() for each in parameters])
    for each, part in zip(parameters, parts, strict=True):
        each.grad = part.view_as(each).type_as(each)
    optimizer.step()


def descend(loss: Tensor, optimizer: Optimizer, group: ProcessGroup) -> None:
    """One step down the workers' mean gradient."""
    _step(group.mean(_gradient(loss, optimizer)), optimizer)


def batches(
    shards: Sequence[Tensor], size: int, group: ProcessGroup, rng: np.random.Generator
) -> list[tuple[Tensor, ...]]:
    """One epoch in batches of about `size`. For each: which rows of each of our `shards` are in it.

    All workers get as many batches, and no shard's part of one is empty.
    """
    lengths = [len(rows) for rows in shards]
    totals, least = group.gather([sum(lengths), min(lengths)]).T
    if not (count := int(min(math.ceil(totals.sum() / size), least.min()))):
        return []
    orders = [torch.from_numpy(rng.permutation(len(rows))).to(rows.device) for rows in shards]
    return list(zip(*(order.tensor_split(count) for order in orders), strict=True))


def improve_policy(
    network: ActorCritic,
    optimizer: Optimizer,
    shards: Sequence[RolloutBuffer],
    recipe: Recipe,
    left: float,
    group: ProcessGroup,
    rng: np.random.Generator,
) -> dict[str, float]:
    """The epochs of PPO, with the share `left` of the run to come. Returns terms for the log."""
    logged: list[Tensor] = []
    rate = optimizer.param_groups[0]["lr"] = recipe.learning_rate * left

    def shard_gradient(steps: RolloutBuffer, rows: Tensor) -> tuple[Tensor, Tensor]:
        loss, terms = ppo_loss(network, steps.take(rows), recipe, left)
        return _gradient(loss, optimizer), terms

    network.train()
    with ThreadPoolExecutor(max(len(shards) - 1, 1), "rummy-gradients") as helpers:
        for _ in range(recipe.epochs):
            for batch in batches([steps.rows for steps in shards], recipe.batch, group, rng):
                others = helpers.map(shard_gradient, shards[1:], batch[1:])
                gradients, terms = zip(shard_gradient(shards[0], batch[0]), *others, strict=True)
                gradient = group.mean(functools.reduce(Tensor.add_, gradients).div_(len(shards)))
                gradient *= (MAX_GRAD_NORM / (gradient.norm() + 1e-6)).clamp(max=1)
                _step(gradient, optimizer)
                logged += terms
    network.eval()
    group.share_weights(network)
    explained = 1 - shards[0].advantages.var() / shards[0].returns.var()
    means = torch.cat([torch.stack(logged).mean(dim=0), explained[None]]).tolist()
    return dict(zip((*TERMS, "explained_variance"), means, strict=True)) | {"learning_rate": rate}
