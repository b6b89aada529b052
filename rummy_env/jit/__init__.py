"""Compiling with Numba: decorators, the notice that explains the wait, and records as structs.

`lean_kernel` makes a step 1.09 times as fast without hints. `inlined` and `unsigned` together give
1.04 without hints, and 1.08 with (docs/performance.md).
"""

import functools
import gc
import math
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, NoReturn, TypeVar, cast

import numba
import numpy as np
from numba import extending, types
from numba.core import event
from numpy.typing import NDArray

from rummy_env.errors import InputError
from rummy_env.jit import subroutines
from rummy_env.jit.cache import KernelCache

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

SECONDS_BETWEEN_NOTICES = 15
_CALLEE_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNELS: weakref.WeakSet[Any] = weakref.WeakSet()

# An index that cannot be negative. Numba tests every other for counting from the end.
unsigned = cast(Callable[[int], int], np.uint64)

# Typed so that what it makes can be called with the arguments that compiled code passes.
intrinsic: Callable[[Any], Any] = extending.intrinsic


def compiled(function: Function, **options: Any) -> Function:
    """Make a function callable from compiled code. It may not allocate arrays, print or raise."""
    vars(function)["jit_options"] = _CALLEE_OPTIONS | options  # where the compile cache sees them
    subroutines.register(function, _CALLEE_OPTIONS | options)
    return function


def inlined(function: Function) -> Function:
    """`compiled`, for a step of a hot loop: its code is copied into each caller."""
    return compiled(function, forceinline=True)


def instruction(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a compiled function from one that writes its LLVM instructions with a `builder`.

    It gets each integer in 64 bits, and each array as a pointer to its first item.
    """

    def lowered(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if not isinstance(kind, types.Array):
            return value
        if not kind.is_contig:
            raise TypeError(f"This needs a contiguous array, not {kind}.")
        return context.make_array(kind)(context, builder, value).data

    def define(write: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = zip(signature.args, args, strict=True)
            return write(builder, *(lowered(context, builder, *each) for each in given))

        @functools.wraps(write)
        def typer(context: Any, *kinds: Any) -> Any:
            widened = (types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)
            return returns(*widened), emit

        return intrinsic(typer)

    return define


def user_compiled(function: Function) -> Function:
    """`compiled` by Numba's own, slower route, since a user's function may print or raise."""
    vars(function)["jit_options"] = _CALLEE_OPTIONS
    return cast(Function, cast(Any, extending.register_jitable)(**_CALLEE_OPTIONS)(function))


def user_kernel(function: Function) -> Function:
    """A `kernel` that may use anything that Numba supports, and so takes longer to load."""
    return _cached(function, needs_all_of_numba=True)


def kernel(function: Function) -> Function:
    """Compile a function for calls from Python. It releases the GIL and checks no input."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that may not allocate arrays, and so need not count references to them.

    Those counts are atomic: each stalls a loop until its writes are done, and threads share them.
    """
    return _cached(function, _nrt=False)


def atomic_kernel(function: Function) -> Function:
    """A `lean_kernel` that keeps the GIL, so no other runs meanwhile: cheaper than a lock."""
    return _cached(function, _nrt=False, nogil=False)


def _cached(function: Function, needs_all_of_numba: bool = False, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return cast(Function, _refuse_to_interpret)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable, so every run compiles
        dispatcher._cache = KernelCache(function, options, needs_all_of_numba)
    _KERNELS.add(dispatcher)
    return cast(Function, dispatcher)


def _refuse_to_interpret(*_: Any) -> NoReturn:
    raise InputError("rummy-env runs only as compiled code: unset NUMBA_DISABLE_JIT.")


class _CompileWatcher(event.Listener):
    """Explains the wait, and pauses the garbage collector, which would make it a tenth longer."""

    def __init__(self) -> None:
        self._last_notice = -math.inf
        self._depth, self._was_collecting = 0, False

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"] not in _KERNELS:  # all of Numba's compiling comes here
            return
        if time.monotonic() > self._last_notice + SECONDS_BETWEEN_NOTICES:
            self._last_notice = time.monotonic()
            notice = "rummy-env: compiling for this machine; later runs skip this."
            print(notice, file=sys.stderr, flush=True)
        if not self._depth:
            self._was_collecting = gc.isenabled()
            gc.disable()
        self._depth += 1

    def on_end(self, event: Any) -> None:
        if event.data["dispatcher"] in _KERNELS:
            self._depth -= 1
            if not self._depth and self._was_collecting:
                gc.enable()


cast(Any, event).register("numba:compile", _CompileWatcher())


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

        return record(row, types.intp), emit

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
                setter = context.get_setattr(name, types.void(target, source.typeof(name)))
                setter(builder, (args[1], value))

        return types.void(source, target), emit

    return cast(Callable[[Any, Any], None], intrinsic(typer))
