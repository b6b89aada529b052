"""The searches' inner loops, as SIMD instructions with a lane for each meld or each discard.

Numba unrolls loops this short instead of vectorising them, so they are written in LLVM's own
vector terms. Arrays must be long enough.

`Tables.step` is 2.20 times as fast for it with hints, and no faster without (docs/performance.md).
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rummy_env.jit.simd import load_vector, splat, store_vector

WINDOW = 32  # melds tested at once
CARD_LANES = 16  # one for each discard
FIRST = ir.IntType(64)(0)


def _window_test(test: Any) -> Any:
    """A function `(array, start, value)`: bit i says if `array[start + i]` passes the test."""

    def typer(context: Any, array: Any, start: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            items = load_vector(context, builder, array, args[0], args[1], WINDOW)
            passed = test(builder, items, splat(builder, args[2], items))
            return builder.zext(builder.bitcast(passed, ir.IntType(WINDOW)), ir.IntType(64))

        return types.int64(array, types.int64, array.dtype), emit

    return intrinsic(typer)


at_least = _window_test(lambda builder, items, value: builder.icmp_signed(">=", items, value))
disjoint = _window_test(
    lambda builder, items, value: builder.icmp_signed(
        "==", builder.and_(items, value), items.type(None)
    )
)


def _card_lanes(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, ...]:
    """For `(boards, cards, discards, ...)`: the boards, the cards, and which are chosen."""
    boards, cards = (
        load_vector(context, builder, signature.args[at], args[at], FIRST, CARD_LANES)
        for at in (0, 1)
    )
    shared = builder.and_(cards, splat(builder, args[2], cards))
    return boards, cards, builder.icmp_signed("!=", shared, cards.type(None))


@intrinsic
def _masked_or(context: Any, boards: Any, cards: Any, discards: Any, board: Any, sole: Any) -> Any:
    """In each lane whose card is among `discards`: `boards[lane] |= board & ~(card & sole)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, card, chosen = _card_lanes(context, builder, signature, args)
        board, sole = (splat(builder, value, card) for value in args[3:])
        kept = builder.and_(board, builder.not_(builder.and_(card, sole)))
        new = builder.select(chosen, builder.or_(old, kept), old)
        store_vector(context, builder, boards, args[0], FIRST, new)

    return types.void(boards, cards, types.int64, types.int64, types.int64), emit


@intrinsic
def _masked_keep(context: Any, boards: Any, cards: Any, discards: Any) -> Any:
    """In each lane whose card is not among `discards`: `boards[lane] = 0`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, _, chosen = _card_lanes(context, builder, signature, args)
        new = builder.select(chosen, old, old.type(None))
        store_vector(context, builder, boards, args[0], FIRST, new)

    return types.void(boards, cards, types.int64), emit


@intrinsic
def _choose(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, as a select that LLVM may not turn into a jump."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


choose: Any = _choose
masked_or: Any = _masked_or
masked_keep: Any = _masked_keep
