"""Vector (SIMD) instructions, and with them whole planes of counts by card id at once.

Numba unrolls a loop over 53 cards instead of vectorising it, so these are written in LLVM's own
vector terms, which it translates for any processor. A plane is handled as two halves that overlap,
and nothing beyond it is touched. Planes must be contiguous, and a target may not be a source.

`Tables.step` is 2.02 times as fast for it without hints, and 1.09 with (docs/performance.md).
"""

from typing import Any

from llvmlite import ir
from numba import types

from rummy_env.cards import ACTION_COUNT, CARD_KINDS
from rummy_env.jit import instruction

INT64 = ir.IntType(64)
HALF = 32
HALVES = (0, CARD_KINDS - HALF)


def _pointer(builder: Any, array: Any, start: Any, lanes: int) -> Any:
    first = builder.gep(array, [INT64(start) if isinstance(start, int) else start])
    return builder.bitcast(first, ir.VectorType(array.type.pointee, lanes).as_pointer())


def load_vector(builder: Any, array: Any, start: Any, lanes: int) -> Any:
    """`array[start : start + lanes]`."""
    return builder.load(_pointer(builder, array, start, lanes), align=1)


def store_vector(builder: Any, array: Any, start: Any, value: Any) -> None:
    builder.store(value, _pointer(builder, array, start, value.type.count), align=1)


def splat(builder: Any, value: Any, like: Any) -> Any:
    """A vector shaped like another, with one value in every lane."""
    item = builder.trunc(value, like.type.element)
    first = builder.insert_element(like.type(None), item, ir.IntType(32)(0))
    lane_zero = ir.VectorType(ir.IntType(32), like.type.count)(None)
    return builder.shuffle_vector(first, first, lane_zero)


def as_bits(builder: Any, flags: Any) -> Any:
    """An int with a bit for each lane of a comparison's result."""
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), INT64)


def as_flags(builder: Any, bits: Any, lanes: int) -> Any:
    """The reverse of `as_bits`, for the lowest bits."""
    lowest = builder.trunc(bits, ir.IntType(lanes))
    return builder.bitcast(lowest, ir.VectorType(ir.IntType(1), lanes))


def _half(builder: Any, plane: Any, start: int) -> Any:
    """Half of an int8 or int16 plane, as int16: the type of every target."""
    half = load_vector(builder, plane, start, HALF)
    return builder.sext(half, ir.VectorType(ir.IntType(16), HALF))


def _sum_less(builder: Any, planes: tuple[Any, ...], start: int) -> Any:
    first, second, less = (_half(builder, plane, start) for plane in planes)
    return builder.sub(builder.add(first, second), less)


@instruction(types.void)
def write_copy(builder: Any, target: Any, source: Any) -> None:
    for start in HALVES:
        store_vector(builder, target, start, _half(builder, source, start))


@instruction(types.void)
def write_sum_less(builder: Any, target: Any, a: Any, b: Any, c: Any) -> None:
    """`target = a + b - c`."""
    for start in HALVES:
        store_vector(builder, target, start, _sum_less(builder, (a, b, c), start))


@instruction(types.void)
def write_capped(builder: Any, target: Any, a: Any, b: Any, c: Any, d: Any, e: Any) -> None:
    """`target = min(a - b, c + d - e)`."""
    for start in HALVES:
        left = builder.sub(_half(builder, a, start), _half(builder, b, start))
        cap = _sum_less(builder, (c, d, e), start)
        capped = builder.select(builder.icmp_signed("<", left, cap), left, cap)
        store_vector(builder, target, start, capped)


@instruction(types.int64)
def more_than(builder: Any, plane: Any, copies: Any) -> Any:
    """One bit for each card id of which the plane holds more than `copies`."""
    bits = INT64(0)
    for start in HALVES:
        half = load_vector(builder, plane, start, HALF)
        more = as_bits(builder, builder.icmp_signed(">", half, splat(builder, copies, half)))
        bits = builder.or_(bits, builder.shl(more, INT64(start)))
    return bits


def _bit_writer(size: int) -> Any:
    @instruction(types.void)
    def write_bits(builder: Any, target: Any, bits: Any) -> None:
        """`target[i] = bits >> i & 1` for the first `size` items."""
        items = ir.VectorType(target.type.pointee, HALF)
        for start in (0, size - HALF):
            flags = as_flags(builder, builder.lshr(bits, INT64(start)), HALF)
            store_vector(builder, target, start, builder.zext(flags, items))

    return write_bits


write_cards = _bit_writer(CARD_KINDS)
write_actions = _bit_writer(ACTION_COUNT)
