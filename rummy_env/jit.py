"""How this project compiles with Numba, and how compiled code declares its records."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, NoReturn, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from rummy_env.compile_cache import KernelCache
from rummy_env.errors import InputError

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# An index that cannot be negative. Numba tests every other for counting from the end.
unsigned = cast(Callable[[int], int], np.uint64)

CACHE_LINE = 64


def compiled(function: Function) -> Function:
    """Make a function callable from compiled code. It may not allocate arrays."""
    return _jitable(function)


def inlined(function: Function) -> Function:
    """`compiled`, for a step of a hot loop: its code is copied into each caller."""
    return _jitable(function, forceinline=True)


def _jitable(function: Function, **options: Any) -> Function:
    options |= {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    vars(function)["jit_options"] = options  # where the compile cache sees them
    return cast(Function, cast(Any, register_jitable)(**options)(function))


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


def _cached(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return cast(Function, _refuse_to_interpret)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable, so every run compiles
        dispatcher._cache = KernelCache(function, options)
    return cast(Function, dispatcher)


def _refuse_to_interpret(*_: Any) -> NoReturn:
    raise InputError("rummy-env runs only as compiled code: unset NUMBA_DISABLE_JIT.")


class _CompileNotice(event.Listener):
    """Explains the wait, once in each process that has to compile."""

    said = False

    def on_start(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""  # users' functions come here too
        if not self.said and module.startswith("rummy_"):
            self.said = True
            print("rummy-env: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


cast(Any, event).register("numba:compile", _CompileNotice())


def slot(kind: Any, *shape: int) -> Any:
    """Declare a field of a `Struct`: a NumPy type or another `Struct`, and an optional shape."""
    return np.dtype((kind.dtype if issubclass(kind, Struct) else kind, shape))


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
