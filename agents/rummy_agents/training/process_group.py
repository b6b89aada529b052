"""The workers of one run, and what they exchange. Each holds the same weights throughout."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from rummy_env.lowlevel import Array


class WorkerError(RuntimeError):
    """A worker of the run has died or failed."""

    exit_status = 1


class ProcessGroup:
    """A torch.distributed process group or, without one, a worker on its own.

    Every worker must make the same calls in the same order. The first one leads: it alone reads
    and writes the run's folder.
    """

    def __init__(self, group: Any = None) -> None:
        self._group = group
        self.rank: int = 0 if group is None else group.rank()
        self.world_size: int = 1 if group is None else group.size()

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def gather(self, values: ArrayLike) -> Array:
        """Every worker's numbers, by rank."""
        table = np.zeros((self.world_size, *np.shape(values)))
        table[self.rank] = values
        self._add_up(torch.from_numpy(table))
        return table

    def share_bytes(self, data: bytes) -> bytes:
        """The leader's."""
        if self.world_size == 1:
            return data
        size = int(self.gather(len(data))[0])
        shared = (
            np.frombuffer(data, np.uint8).copy() if self.is_leader else np.empty(size, np.uint8)
        )
        self._from_leader(torch.from_numpy(shared))
        return shared.tobytes()

    def share_weights(self, network: nn.Module) -> None:
        """The leader's. Running statistics, and rounding on unlike machines, would drift apart."""
        for tensor in network.state_dict().values() if self.world_size > 1 else ():
            self._from_leader(tensor)

    def mean(self, tensor: Tensor) -> Tensor:
        """Over the workers, in place."""
        self._add_up(tensor)
        return tensor.div_(self.world_size) if self.world_size > 1 else tensor

    def _add_up(self, tensor: Tensor) -> None:
        if self.world_size > 1:
            self._exchange("allreduce", [tensor])

    def _from_leader(self, tensor: Tensor) -> None:
        if tensor.numel():
            shared = tensor.contiguous()
            self._exchange("broadcast", shared, 0)
            tensor.copy_(shared)

    def _exchange(self, operation: str, *arguments: Any) -> None:
        try:
            getattr(self._group, operation)(*arguments).wait()
        except RuntimeError as error:
            raise WorkerError(
                "Another worker of this run has ended, or cannot be reached."
            ) from error
