"""NumPy records as compiled code's structs: declaring, casting and stack-allocating them."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from rummy_env.jit.compile import Array

CACHE_LINE = 64


def slot(kind: Any, *shape: int) -> Any:
    """Declare a field of a `Struct`: a NumPy type or another `Struct`, and an optional shape."""
    return np.dtype(
        (kind.dtype if isinstance(kind, type) and issubclass(kind, Struct) else kind, shape)
    )


class Struct:
    """Declares a NumPy record. It is never instantiated: compiled code gets records of `dtype`."""

    dtype: ClassVar[np.dtype[Any]]
    readable: ClassVar[np.dtype[Any]]  # the same layout, with booleans as booleans

    def __init_subclass__(cls) -> None:
        fields = [(name, kind) for name, kind in vars(cls).items() if isinstance(kind, np.dtype)]
        cls.readable = np.dtype(fields, align=True)
        # Numba cannot nest arrays of booleans, so compiled code sees them as bytes.
        as_bytes = [(n, (np.int8, k.shape) if k.base == np.bool_ else k) for n, k in fields]
        cls.dtype = np.dtype(as_bytes, align=True)


def record_caster(dtype: np.dtype[Any]) -> Callable[[Array, int], Any]:
    """A compiled function `(row, offset)` that treats a contiguous row's items as one record."""
    record = cast(Any, numba.from_dtype)(dtype)

    def typer(context: Any, row: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(row)(context, builder, args[0]).data
            return builder.bitcast(builder.gep(data, [args[1]]), context.get_value_type(record))

        return record(row, numba.types.intp), emit

    return cast(Callable[[Array, int], Any], intrinsic(typer))


def local_record(dtype: np.dtype[Any]) -> Callable[[], Any]:
    """A compiled function that makes an uninitialised record, which lasts until its caller ends.

    `np.empty(1, dtype)[0]` will not do: Numba frees the array while the record is in use.
    """
    record = cast(Any, numba.from_dtype)(dtype)

    def typer(context: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with builder.goto_entry_block():
                space = builder.alloca(context.get_data_type(record))
            space.align = CACHE_LINE
            return space

        return record(), emit

    return cast(Callable[[], Any], intrinsic(typer))


def field_copier(names: Sequence[str]) -> Callable[[Any, Any], None]:
    """A compiled function `(source, target)` that copies these fields between any two records."""

    def typer(context: Any, source: Any, target: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            for name in names:
                value = context.get_getattr(source, name)(context, builder, source, args[0], name)
                setter = context.get_setattr(name, numba.types.void(target, source.typeof(name)))
                setter(builder, (args[1], value))

        return numba.types.void(source, target), emit

    return cast(Callable[[Any, Any], None], intrinsic(typer))
