"""The decorators with which this project compiles, and the notice that explains the wait.

`lean_kernel` makes a step 1.09 times as fast without hints. `inlined` and `unsigned` together give
1.04 without hints, and 1.08 with (docs/performance.md).
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

from rummy_env.errors import InputError
from rummy_env.jit.cache import KernelCache

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# An index that cannot be negative. Numba tests every other for counting from the end.
unsigned = cast(Callable[[int], int], np.uint64)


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
