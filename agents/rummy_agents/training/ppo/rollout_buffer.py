"""The steps between two updates, and the advantage of each."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rummy_agents.processes import stop_if_asked
from rummy_agents.training.ppo.league import League


class RolloutBuffer(NamedTuple):
    """One row for each step, on the network's device."""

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
