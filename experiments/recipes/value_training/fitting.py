"""Plain supervised fitting, for the small networks that follow self-play."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rummy_env.lowlevel import Array

BATCH = 512


def fit(
    network: nn.Module,
    loss: Callable[..., Tensor],
    columns: Sequence[Array],
    epochs: int,
    rate: float,
    seed: int,
) -> None:
    """`loss` takes a batch of each column. The learning rate falls to 0."""
    rng, size = np.random.default_rng(seed), len(columns[0])
    order = np.concatenate([rng.permutation(size) for _ in range(epochs)])
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    for start in range(0, len(order), BATCH):
        optimizer.param_groups[0]["lr"] = rate * (1 - start / len(order))
        batch = (torch.from_numpy(column[order[start : start + BATCH]]) for column in columns)
        optimizer.zero_grad()
        torch.autograd.backward(loss(*batch))
        optimizer.step()
