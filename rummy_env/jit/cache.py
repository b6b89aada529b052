"""Keeps compiled kernels on disk, and never serves one that is stale or damaged.

Numba's own cache watches only the file that a kernel is in, and raises on a damaged entry. Here an
entry is one file, sealed with a digest of its content and of all that the kernel was compiled from.
"""

import functools
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, config, serialize
from numba.core.runtime.nrt import rtsys

from rummy_env.files import write_atomic
from rummy_env.jit import subroutines

# Their versions stand for their code.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_SEAL_BYTES = 32


class KernelCache(caching.NullCache):
    """Raises `RuntimeError` if there is no folder to write to."""

    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], needs_all_of_numba: bool
    ) -> None:
        self._needs_all_of_numba = needs_all_of_numba
        self._function, self._options = function, options
        self._format: Any = caching.CompileResultCacheImpl(function)

    @property
    def cache_path(self) -> Any:
        return self._format.locator.get_cache_path()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None. An entry that cannot be loaded is a miss."""
        if self._needs_all_of_numba:
            context.refresh()
        else:
            rtsys.initialize(context)  # all that our kernels need of `refresh`, which imports SciPy
        with suppress(Exception):
            stored = self._path(signature, context.codegen()).read_bytes()
            seal, content = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
            if seal == self._seal(content):
                return self._format.rebuild(context, pickle.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """A full disk costs only the time to compile again."""
        with suppress(Exception):
            if self._format.check_cachable(compiled):
                content = serialize.dumps(self._format.reduce(compiled))
                write_atomic(self._path(signature, compiled.codegen), self._seal(content) + content)

    def _path(self, signature: Any, codegen: Any) -> Path:
        """A changed kernel replaces its old entry. Other machines and settings keep theirs."""
        switches = [getattr(config, name) for name in ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")]
        variant = [self._function.__module__, signature, codegen.magic_tuple(), switches]
        digest = hashlib.sha256(repr([*variant, sys.implementation.cache_tag]).encode())
        module = Path(self._function.__code__.co_filename).stem
        name = f"{module}.{self._function.__name__}.{digest.hexdigest()[:16]}.kernel"
        return Path(self.cache_path) / name

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._ingredients + content).digest()

    @functools.cached_property
    def _ingredients(self) -> bytes:
        versions = [library.__version__ for library in (llvmlite, numba, np)]
        digest = hashlib.sha256(repr([versions, self._options]).encode())
        digest.update(_source_digest(subroutines.__file__))
        for part in _reached(self._function, (), set()):
            digest.update(part.encode() if isinstance(part, str) else part)
        return digest.digest()


def _reached(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str | bytes]:
    """A value, and all the code and constants that compiled code can reach through it.

    It follows the loaded objects, so it does not matter how they were imported. Of a module or a
    class it follows the attributes in `names`, which are those that the calling code mentions.
    """
    if type(value).__module__.startswith("numba."):
        # Numba's decorators keep the function that they wrap. A jitclass has none, and the repr of
        # its type holds an address, so a kernel that uses one is never taken from the cache.
        value = getattr(value, "__wrapped__", getattr(value, "class_type", value))
    if isinstance(value, FunctionType | ModuleType | type):
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        yield f"{home}.{value.__name__}"
        key = value if isinstance(value, FunctionType) else (value, names)
        if home.partition(".")[0] in _LIBRARIES or key in seen:
            return
        seen.add(key)
        if isinstance(value, FunctionType):
            yield from _function_parts(value, seen)
        else:
            yield from _reached({n: v for n, v in vars(value).items() if n in names}, names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code
        yield from _reached((value.co_names, value.co_consts), (), seen)
    elif isinstance(value, np.ndarray):
        yield from (f"{value.dtype!r}{value.shape}", value.tobytes())
    elif isinstance(value, dict | list | tuple):
        yield f"{type(value).__name__}{getattr(value, '_fields', len(value))}"
        for item in value.items() if isinstance(value, dict) else value:
            yield from _reached(item, names, seen)
    else:
        yield repr(sorted(map(repr, value)) if isinstance(value, frozenset | set) else value) + ","


def _function_parts(function: FunctionType, seen: set[Any]) -> Iterator[str | bytes]:
    code, names = function.__code__, tuple(_names(function.__code__))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    # The source adds what the loaded code does not show: decorators, and `@overload`s beside it.
    yield _source_digest(code.co_filename)
    yield from _reached((code, function.__defaults__, vars(function), used), names, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@functools.cache
def _source_digest(file: str) -> bytes:
    path = Path(file)
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b""
