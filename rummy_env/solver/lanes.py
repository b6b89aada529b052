"""Loops over a fixed number of lanes, as vector instructions.

Numba unrolls loops this short instead of vectorising them, so they are written in LLVM's own
vector terms, which it translates for any processor. Arrays must be contiguous and long enough.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WINDOW = 32  # melds tested at once
CARD_LANES = 16  # one for each card of a hand


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: int) -> Any:
    data = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(
        data, ir.VectorType(context.get_value_type(kind.dtype), lanes).as_pointer()
    )


def _splat(builder: Any, value: Any, like: Any) -> Any:
    first = builder.insert_element(like.type(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.VectorType(ir.IntType(32), like.type.count)(None)
    )


def _window_test(test: Any) -> Any:
    """A function `(array, start, value)`: bit i says if `array[start + i]` passes the test."""

    def typer(context: Any, array: Any, start: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            items = builder.load(_pointer(context, builder, array, *args[:2], WINDOW), align=1)
            passed = test(builder, items, _splat(builder, args[2], items))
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
    """For `(boards, cards, discards, ...)`: where boards lie, the cards, and which are chosen."""
    target, source = (
        _pointer(context, builder, signature.args[at], args[at], ir.IntType(64)(0), CARD_LANES)
        for at in (0, 1)
    )
    cards = builder.load(source, align=1)
    shared = builder.and_(cards, _splat(builder, args[2], cards))
    return target, cards, builder.icmp_signed("!=", shared, cards.type(None))


@intrinsic
def _credit(context: Any, boards: Any, cards: Any, discards: Any, board: Any, lost: Any) -> Any:
    """For each lane whose card is among `discards`: `boards[lane] |= board & ~(card & lost)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, card, chosen = _card_lanes(context, builder, signature, args)
        board, lost = (_splat(builder, value, card) for value in args[3:])
        kept = builder.and_(board, builder.not_(builder.and_(card, lost)))
        old = builder.load(target, align=1)
        builder.store(builder.select(chosen, builder.or_(old, kept), old), target, align=1)

    return types.void(boards, cards, types.int64, types.int64, types.int64), emit


@intrinsic
def _retain(context: Any, boards: Any, cards: Any, discards: Any) -> Any:
    """Empty the board of each lane whose card is not among `discards`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, _, chosen = _card_lanes(context, builder, signature, args)
        old = builder.load(target, align=1)
        builder.store(builder.select(chosen, old, old.type(None)), target, align=1)

    return types.void(boards, cards, types.int64), emit


@intrinsic
def _choose(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, marked so that LLVM does not make a jump of it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


choose: Any = _choose
credit: Any = _credit
retain: Any = _retain
