"""The searches' inner loops, as SIMD instructions with a lane for each meld or each discard.

Numba unrolls loops this short instead of vectorising them, so they are written in LLVM's own
vector terms. Arrays must be long enough.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rummy_env.jit import intrinsic
from rummy_env.jit.simd import INT64, load_vector, splat, store_vector

WINDOW = 32  # melds tested at once
CARD_LANES = 16  # one for each card of the hand, and its twin
FIRST = INT64(0)


def _window_test(test: Any) -> Any:
    """A function `(array, start, value)`: bit i says if `array[start + i]` passes the test."""

    def typer(context: Any, array: Any, start: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            items = load_vector(context, builder, array, args[0], args[1], WINDOW)
            passed = test(builder, items, splat(builder, args[2], items))
            return builder.zext(builder.bitcast(passed, ir.IntType(WINDOW)), INT64)

        return types.int64(array, types.int64, array.dtype), emit

    return intrinsic(typer)


at_least = _window_test(lambda builder, items, value: builder.icmp_signed(">=", items, value))
disjoint = _window_test(
    lambda builder, items, value: builder.icmp_signed(
        "==", builder.and_(items, value), items.type(None)
    )
)


def _load_lanes(context: Any, builder: Any, signature: Any, args: Any, at: int = 0) -> Any:
    return load_vector(context, builder, signature.args[at], args[at], FIRST, CARD_LANES)


def _flags(builder: Any, lanes: Any) -> Any:
    bits = builder.trunc(lanes, ir.IntType(CARD_LANES))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), CARD_LANES))


@intrinsic
def lanes_of(context: Any, cards: Any, board: Any) -> Any:
    """A bit for each lane whose card is on the board."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        card = _load_lanes(context, builder, signature, args)
        found = builder.icmp_signed(
            "!=", builder.and_(card, splat(builder, args[1], card)), card.type(None)
        )
        return builder.zext(builder.bitcast(found, ir.IntType(CARD_LANES)), INT64)

    return types.int64(cards, types.int64), emit


@intrinsic
def board_in(context: Any, cards: Any, lanes: Any) -> Any:
    """The bitboard of the cards in these lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        card = _load_lanes(context, builder, signature, args)
        chosen = builder.select(_flags(builder, args[1]), card, card.type(None))
        kind, name = ir.FunctionType(INT64, [card.type]), f"llvm.vector.reduce.or.v{CARD_LANES}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [chosen])

    return types.int64(cards, types.int64), emit


@intrinsic
def masked_or(context: Any, boards: Any, lanes: Any, board: Any, cards: Any, sole: Any) -> Any:
    """In each of these lanes: `boards[lane] |= board & ~(cards[lane] & sole)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, card = (_load_lanes(context, builder, signature, args, at) for at in (0, 3))
        board, sole = (splat(builder, args[at], card) for at in (2, 4))
        kept = builder.and_(board, builder.not_(builder.and_(card, sole)))
        new = builder.select(_flags(builder, args[1]), builder.or_(old, kept), old)
        store_vector(context, builder, boards, args[0], FIRST, new)

    return types.void(boards, types.int64, types.int64, cards, types.int64), emit


@intrinsic
def masked_clear(context: Any, boards: Any, lanes: Any) -> Any:
    """In each of these lanes: `boards[lane] = 0`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old = _load_lanes(context, builder, signature, args)
        new = builder.select(_flags(builder, args[1]), old.type(None), old)
        store_vector(context, builder, boards, args[0], FIRST, new)

    return types.void(boards, types.int64), emit


@intrinsic
def max_by_byte(context: Any, first: Any, second: Any) -> Any:
    """Of two ints that each hold eight signed bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one, other = (builder.bitcast(each, ir.VectorType(ir.IntType(8), 8)) for each in args)
        larger = builder.select(builder.icmp_signed(">", one, other), one, other)
        return builder.bitcast(larger, INT64)

    return types.int64(types.int64, types.int64), emit


@intrinsic
def choose(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, as a select that LLVM may not turn into a jump."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit
