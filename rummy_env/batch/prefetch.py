"""Loads the next table, and its observation's memory, into the cache while this one is stepped.

Without hints, a step is 1.25 times as fast for the first, and 1.36 for the second
(docs/performance.md).
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rummy_env.cards import CARD_KINDS
from rummy_env.engine.state import Public, Table
from rummy_env.jit import CACHE_LINE, Array, inlined, intrinsic
from rummy_env.observation.encode import as_observation


@intrinsic
def prefetch(context: Any, record: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(builder.bitcast(args[0], cgutils.voidptr_t), [args[1]])
        for_reading, in_all_caches, as_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, for_reading, in_all_caches, as_data])

    return types.void(record, types.int64), emit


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
