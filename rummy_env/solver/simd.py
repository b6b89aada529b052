"""The searches' inner loops, as SIMD instructions with a lane for each meld or each discard.

Numba unrolls loops this short instead of vectorising them, so they are written in LLVM's own
vector terms. Arrays must be long enough.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rummy_env.jit import instruction
from rummy_env.jit.simd import INT64, as_bits, as_flags, load_vector, splat, store_vector

WINDOW = 32  # melds tested at once
CARD_LANES = 16  # one for each card of the hand, and its twin


@instruction(types.int64)
def at_least(builder: Any, array: Any, start: Any, least: Any) -> Any:
    """Bit i says that `array[start + i] >= least`."""
    items = load_vector(builder, array, start, WINDOW)
    return as_bits(builder, builder.icmp_signed(">=", items, splat(builder, least, items)))


@instruction(types.int64)
def disjoint(builder: Any, array: Any, start: Any, bits: Any) -> Any:
    """Bit i says that `array[start + i] & bits == 0`."""
    items = load_vector(builder, array, start, WINDOW)
    shared = builder.and_(items, splat(builder, bits, items))
    return as_bits(builder, builder.icmp_signed("==", shared, items.type(None)))


@instruction(types.int64)
def lanes_of(builder: Any, cards: Any, board: Any) -> Any:
    """A bit for each lane whose card is on the board."""
    card = load_vector(builder, cards, 0, CARD_LANES)
    shared = builder.and_(card, splat(builder, board, card))
    return as_bits(builder, builder.icmp_signed("!=", shared, card.type(None)))


@instruction(types.int64)
def board_in(builder: Any, cards: Any, lanes: Any) -> Any:
    """The bitboard of the cards in these lanes."""
    card = load_vector(builder, cards, 0, CARD_LANES)
    chosen = builder.select(as_flags(builder, lanes, CARD_LANES), card, card.type(None))
    kind, name = ir.FunctionType(INT64, [card.type]), f"llvm.vector.reduce.or.v{CARD_LANES}i64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [chosen])


@instruction(types.void)
def masked_or(builder: Any, boards: Any, lanes: Any, board: Any, cards: Any, sole: Any) -> None:
    """In each of these lanes: `boards[lane] |= board & ~(cards[lane] & sole)`."""
    old, card = (load_vector(builder, each, 0, CARD_LANES) for each in (boards, cards))
    board, sole = splat(builder, board, card), splat(builder, sole, card)
    kept = builder.and_(board, builder.not_(builder.and_(card, sole)))
    new = builder.select(as_flags(builder, lanes, CARD_LANES), builder.or_(old, kept), old)
    store_vector(builder, boards, 0, new)


@instruction(types.void)
def masked_clear(builder: Any, boards: Any, lanes: Any) -> None:
    """In each of these lanes: `boards[lane] = 0`."""
    old = load_vector(builder, boards, 0, CARD_LANES)
    new = builder.select(as_flags(builder, lanes, CARD_LANES), old.type(None), old)
    store_vector(builder, boards, 0, new)


@instruction(types.int64)
def max_by_byte(builder: Any, first: Any, second: Any) -> Any:
    """Of two ints that each hold eight signed bytes."""
    eight_bytes = ir.VectorType(ir.IntType(8), 8)
    one, other = builder.bitcast(first, eight_bytes), builder.bitcast(second, eight_bytes)
    return builder.bitcast(builder.select(builder.icmp_signed(">", one, other), one, other), INT64)


@instruction(types.int64)
def choose(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, as a select that LLVM may not turn into a jump."""
    chosen = builder.select(condition, if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen
