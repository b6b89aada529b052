"""The decorators with which this project compiles, and the notice that explains the wait.

`lean_kernel` makes a step 1.09 times as fast without hints. `inlined` and `unsigned` together give
1.04 without hints, and 1.08 with (docs/performance.md).
"""

import gc
import math
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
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


def compiled(function: Function) -> Function:
    """Make a function callable from compiled code. It may not allocate arrays, print or raise."""
    return _subroutine(function)


def inlined(function: Function) -> Function:
    """`compiled`, for a step of a hot loop: its code is copied into each caller."""
    return _subroutine(function, forceinline=True)


def _subroutine(function: Function, **options: Any) -> Function:
    vars(function)["jit_options"] = _CALLEE_OPTIONS | options  # where the compile cache sees them
    subroutines.register(function, _CALLEE_OPTIONS | options)
    return function


def user_compiled(function: Function) -> Function:
    """`compiled` by Numba's own, slower route, since a user's function may print or raise."""
    vars(function)["jit_options"] = _CALLEE_OPTIONS
    return cast(Function, cast(Any, register_jitable)(**_CALLEE_OPTIONS)(function))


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
