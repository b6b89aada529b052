"""The steps between two updates, and the advantage of each."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rummy_agents.training.ppo.league import League


class Experience(NamedTuple):
    """One row for each step, on the network's device."""

    rows: Tensor
    privileged: Tensor
    legal: Tensor
    actions: Tensor
    log_chances: Tensor  # of the actions, as they were played
    advantages: Tensor
    returns: Tensor

    def take(self, index: Tensor) -> "Experience":
        return Experience(*(part.index_select(0, index) for part in self))


def log_chances(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.where(legal, -1e8).log_softmax(dim=1)


@torch.no_grad()
def collect(league: League, steps: int, gae_lambda: float) -> Experience:
    """Play so many steps at every table."""
    network, played, results = league.network, [], []
    for _ in range(steps):
        seen = league.positions()
        logits, values = network.judge_many(seen.rows, seen.privileged)
        chances = log_chances(logits, seen.legal)
        gumbel = -(-torch.rand_like(chances).clamp(min=1e-20).log()).log()
        actions = (chances + gumbel).argmax(dim=1)
        played.append((*seen, actions, chances.gather(1, actions[:, None])[:, 0], values))
        results.append(league.step(actions.cpu().numpy()))
    seen = league.positions()
    last_values = network.judge_many(seen.rows, seen.privileged)[1]
    outcomes = torch.from_numpy(np.array(results, np.float32)).to(network.device)
    *columns, values = (torch.cat(column) for column in zip(*played, strict=True))
    by_step = values.view(steps, -1)
    gains = advantages(outcomes[:, 0], outcomes[:, 1], by_step, last_values, gae_lambda).flatten()
    return Experience._make([*columns, gains, gains + values])


def advantages(
    rewards: Tensor, dones: Tensor, values: Tensor, last_values: Tensor, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimates (Schulman et al., 2016), by step and table.

    Nothing is discounted, since that makes a late loss look cheaper than a drop now.
    """
    gains, next_value, gain = torch.empty_like(values), last_values, torch.zeros_like(last_values)
    for step in reversed(range(len(values))):
        goes_on = 1 - dones[step]
        surprise = rewards[step] + next_value * goes_on - values[step]
        gains[step] = gain = surprise + gae_lambda * goes_on * gain
        next_value = values[step]
    return gains
