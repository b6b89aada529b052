"""Spares a large batch its waits for memory. docs/performance.md has the measurements.

Prefetching loads the next table, and its observation's memory, into the cache while this one is
stepped. Without hints, a step is 1.25 times as fast for the first, and 1.36 for the second.

A pool of output buffers avoids the page faults of fresh memory. At 16,384 tables, a step is 1.15
times as fast without hints, and 1.03 with.
"""

import math
from collections import deque
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from rummy_env.cards import CARD_KINDS
from rummy_env.engine.state import Public, Table
from rummy_env.jit import CACHE_LINE, Array, inlined, instruction
from rummy_env.observation.encode import as_observation


@instruction(types.void)
def prefetch(builder: Any, record: Any, offset: Any) -> None:
    address = builder.gep(builder.bitcast(record, cgutils.voidptr_t), [offset])
    for_reading, in_all_caches, as_data = map(cgutils.int32_t, (0, 3, 1))
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(function, [address, for_reading, in_all_caches, as_data])


def _offset(name: str) -> int:
    """Where a field of a table, or of its public part, lies in the table."""
    table: Any = Table.dtype.fields
    public: Any = Public.dtype.fields
    return int(table[name][1] if name in table else table["public"][1] + public[name][1])


BY_SEAT = tuple(map(_offset, ("took", "threw", "passed", "known", "hands", "drawn")))
HEAD_END, TAIL, TAIL_END = map(_offset, ("took", "closed_deck", "moves"))


@inlined
def _prefetch_range(record: Any, start: int, end: int) -> None:
    while start < end:
        prefetch(record, start)
        start += CACHE_LINE
    prefetch(record, end - 1)


@inlined
def prefetch_table(table: Table, players: int) -> None:
    """Start loading the parts of a table that a step uses. This changes nothing."""
    _prefetch_range(table, 0, HEAD_END)
    for start in BY_SEAT:
        _prefetch_range(table, start, start + players * CARD_KINDS)
    _prefetch_range(table, TAIL, TAIL_END)


@inlined
def prefetch_observation(row: Array, part: int) -> None:
    """One of three parts: a processor has few loads under way at once, and would wait for more."""
    size = 2 * len(row) // 3
    _prefetch_range(as_observation(row, 0), part * size, (part + 1) * size)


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
