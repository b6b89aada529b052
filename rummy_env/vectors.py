"""What `planes.py` and `solver/lanes.py` build their vector instructions from.

LLVM translates a vector of any length for any processor, so nothing here is tied to one.
"""

from typing import Any

from llvmlite import ir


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
