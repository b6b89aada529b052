"""The decorators with which this project compiles, and the notice that explains the wait.

`lean_kernel` makes a step 1.09 times as fast without hints. `inlined` and `unsigned` together give
1.04 without hints, and 1.08 with (docs/performance.md).
"""

import gc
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
from rummy_env.jit import subroutines
from rummy_env.jit.cache import KernelCache

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# What a user is waiting for, by the first of these that starts the name of a kernel's module.
_PARTS = {
    "rummy_env.analysis": "the solver",
    "rummy_env.": "the engine",
    "rummy_agents.players.": "the built-in players",
    "rummy_agents.values.": "the values of moves",
    "rummy_agents.training.": "the trainer",
    "rummy_agents.": "the roll-outs",
    "rummy_experiments.": "this command",
}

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
    # A user's function may print or raise, which only Numba's own way supports.
    if subroutines.IS_SUPPORTED and function.__module__.startswith("rummy_"):
        subroutines.register(function, options)
        return function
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


class _CompileWatcher(event.Listener):
    """Says what each wait is for, and stops the garbage collector, which would add a tenth."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self._depth, self._was_collecting = 0, False

    def on_start(self, event: Any) -> None:
        if (module := _our_module(event)) is None:
            return
        part = next(name for start, name in _PARTS.items() if module.startswith(start))
        if part not in self._said:
            self._said.add(part)
            note = f"rummy-env: compiling {part} for this machine; later runs skip this."
            print(note, file=sys.stderr, flush=True)
        if not self._depth:
            self._was_collecting = gc.isenabled()
            gc.disable()
        self._depth += 1

    def on_end(self, event: Any) -> None:
        if _our_module(event):
            self._depth -= 1
            if not self._depth and self._was_collecting:
                gc.enable()


def _our_module(event: Any) -> str | None:
    module = event.data["dispatcher"].py_func.__module__ or ""  # users' functions come here too
    return module if module.startswith(tuple(_PARTS)) else None


cast(Any, event).register("numba:compile", _CompileWatcher())
