"""Vector (SIMD) instructions, and with them whole planes of counts by card id at once.

Numba unrolls a loop over 53 cards instead of vectorising it, so these are written in LLVM's own
vector terms, which it translates for any processor. A plane is handled as two halves that overlap,
and nothing beyond it is touched. Planes must be contiguous, and a target may not be a source.

`Tables.step` is 2.02 times as fast for it without hints, and 1.09 with (docs/performance.md).
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from rummy_env.actions import ACTION_COUNT
from rummy_env.cards import CARD_KINDS
from rummy_env.jit import intrinsic

HALF = 32
HALVES = (0, CARD_KINDS - HALF)
INT64 = ir.IntType(64)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: int) -> Any:
    if not kind.is_contig:
        raise TypeError(f"Vector instructions need a contiguous array, not {kind}.")
    data = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    vector = ir.VectorType(context.get_value_type(kind.dtype), lanes)
    return builder.bitcast(data, vector.as_pointer())


def load_vector(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: int) -> Any:
    """`array[start : start + lanes]`, where `kind` is the array's Numba type."""
    return builder.load(_pointer(context, builder, kind, array, start, lanes), align=1)


def store_vector(context: Any, builder: Any, kind: Any, array: Any, start: Any, value: Any) -> None:
    builder.store(value, _pointer(context, builder, kind, array, start, value.type.count), align=1)


def splat(builder: Any, value: Any, like: Any) -> Any:
    """A vector shaped like another, with one value in every lane."""
    first = builder.insert_element(like.type(None), value, ir.IntType(32)(0))
    lane_zero = ir.VectorType(ir.IntType(32), like.type.count)(None)
    return builder.shuffle_vector(first, first, lane_zero)


def _planewise(formula: Callable[..., Any]) -> Any:
    """A function `(target, sources)`: `target[card] = formula(*(s[card] for s in sources))`.

    The sources are a tuple of int8 or int16 planes, and the target an int16 plane.
    """

    def typer(context: Any, target: Any, sources: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            wide = ir.VectorType(ir.IntType(16), HALF)
            for start in map(INT64, HALVES):
                values = []
                for index, kind in enumerate(sources):
                    plane = builder.extract_value(args[1], index)
                    half = load_vector(context, builder, kind, plane, start, HALF)
                    values.append(builder.sext(half, wide))
                store_vector(context, builder, target, args[0], start, formula(builder, *values))

        return types.void(target, sources), emit

    return intrinsic(typer)


def _sum_less(builder: Any, first: Any, second: Any, less: Any) -> Any:
    return builder.sub(builder.add(first, second), less)


def _capped_difference(builder: Any, plus: Any, minus: Any, *terms: Any) -> Any:
    difference, cap = builder.sub(plus, minus), _sum_less(builder, *terms)
    return builder.select(builder.icmp_signed("<", difference, cap), difference, cap)


write_copy = _planewise(lambda builder, plane: plane)
write_sum_less = _planewise(_sum_less)  # a + b - c
write_capped_difference = _planewise(_capped_difference)  # min(a - b, c + d - e)


@intrinsic
def more_than(context: Any, plane: Any, copies: Any) -> Any:
    """One bit for each card id of which the plane holds more than `copies`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = INT64(0)
        for start in map(INT64, HALVES):
            half = load_vector(context, builder, plane, args[0], start, HALF)
            more = builder.icmp_signed(">", half, splat(builder, args[1], half))
            found = builder.zext(builder.bitcast(more, ir.IntType(HALF)), INT64)
            bits = builder.or_(bits, builder.shl(found, start))
        return bits

    return types.int64(plane, plane.dtype), emit


def _bit_writer(size: int) -> Any:
    """A function `(target, bits)`: `target[i] = bits >> i & 1` for the first `size` items."""

    def typer(context: Any, target: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            items = ir.VectorType(context.get_value_type(target.dtype), HALF)
            for start in map(INT64, (0, size - HALF)):
                half = builder.trunc(builder.lshr(args[1], start), ir.IntType(HALF))
                flags = builder.bitcast(half, ir.VectorType(ir.IntType(1), HALF))
                store_vector(context, builder, target, args[0], start, builder.zext(flags, items))

        return types.void(target, types.int64), emit

    return intrinsic(typer)


write_cards = _bit_writer(CARD_KINDS)
write_actions = _bit_writer(ACTION_COUNT)
