"""A pool of output buffers, which spares a large batch the page faults of fresh memory.

At 16,384 tables, a step is 1.15 times as fast without hints, and 1.03 with (docs/performance.md).
"""

import math
from collections import deque
from typing import Any

import numpy as np

from rummy_env.jit import Array

# The C library keeps smaller blocks for reuse itself. It hands larger ones back to the system,
# which then clears every page of the next.
LARGE_BYTES = 16 << 20


class _Lease:
    """The base of an array and of all its views. The block is free once the last has gone."""

    def __init__(self, block: Array, free: deque[Array]) -> None:
        self._block, self._free = block, free
        self.__array_interface__ = block.__array_interface__

    def __del__(self) -> None:
        self._free.append(self._block)


class Recycler:
    """Makes arrays like `np.empty`, large ones from the memory of those that nobody holds."""

    def __init__(self) -> None:
        self._free: deque[Array] = deque(maxlen=1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, ()

    def empty(self, shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
        if math.prod(shape) * np.dtype(dtype).itemsize < LARGE_BYTES:
            return np.empty(shape, dtype)
        block = self._free.pop() if self._free else None
        if block is None or block.shape != shape or block.dtype != dtype:
            block = np.empty(shape, dtype)
        return np.asarray(_Lease(block, self._free))
