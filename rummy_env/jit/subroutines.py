"""Compiles the functions that kernels call to LLVM's IR only, and to machine code with the kernel.

Numba's `register_jitable` optimises each function together with all that it calls, and makes
machine code of that, so a function five calls deep is compiled six times. This route does it once,
which makes a first tournament 2.2 times as fast. It builds on Numba's internals, so
pyproject.toml allows only the version of Numba that it has been tested with.
"""

import functools
import inspect
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba import types
from numba.core import cgutils, codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.cpython import builtins
from numba.extending import intrinsic, lower_builtin, type_callable


class _Subroutine(codegen.CPUCodeLibrary):
    """One function's IR. What it calls is joined to it only when a kernel asks for it."""

    _shared_module: Any

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        if self._shared_module is None:
            reached = _reached(self, {})
            module = self._final_module.clone()
            for library in reversed(list(reached)[:-1]):  # callers first, or LLVM leaves them out
                is_ours = isinstance(library, _Subroutine)
                part = library._final_module if is_ours else library._get_module_for_linking()
                module.link_in(part, preserve=True)
            for function in module.functions:
                if not function.is_declaration and function.linkage.name == "external":
                    function.linkage = "linkonce_odr"  # so that two copies become one
            self._shared_module = module
        return self._shared_module


def _reached(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """A library and those that it calls, each after its callees."""
    if library not in found:
        for callee in library._linking_libraries if isinstance(library, _Subroutine) else ():
            _reached(callee, found)
        found[library] = None
    return found


class _Pipeline(compiler.CompilerBase):
    """Numba's own, less the passes for closures and array expressions, which need allocation."""

    def define_pipelines(self) -> list[Any]:
        passes: Any = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        unused = ("InlineClosureLikes", "NopythonRewrites", "InlineOverloads")
        passes.passes = [each for each in passes.passes if each[0].__name__ not in unused]
        return [passes]


def _extreme(comparison: Callable[[Any, Any], Any]) -> Any:
    def typer(context: Any, *kinds: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0])
            return builtins.do_minmax(context, builder, kinds, values, comparison)

        return context.unify_types(*kinds)(types.StarArgTuple.from_types(kinds)), emit

    return intrinsic(typer)


@functools.cache
def _builtins() -> dict[str, Any]:
    """As single instructions. Numba would compile a whole function for each pair of types."""
    return {"min": _extreme(operator.lt), "max": _extreme(operator.gt), "int": builtins.cast_int}


def _widened(kind: Any) -> Any:
    """Compiled arithmetic is in 64 bits anyway, so one version serves all signed integers."""
    kind = types.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind


def register(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """As `register_jitable(**options)`."""
    target: Any = cpu_target

    @functools.cache
    def compiled_for(arguments: tuple[Any, ...]) -> Any:
        # Said outright, so that they are not taken over from whoever calls it first.
        own = {"forceinline": False, "fastmath": False} | options
        own |= {"nopython": True, "no_cpython_wrapper": True}
        flags = target.options.parse_as_flags(compiler.Flags(), own)
        flags.no_compile = True
        contexts = target.typing_context, target.target_context
        library = _Subroutine(contexts[1].codegen(), function.__qualname__)
        names = function.__globals__ | _builtins()
        code = FunctionType(function.__code__, names, None, None, function.__closure__)
        return _Pipeline(*contexts, library, arguments, None, flags, {}).compile_extra(code)

    @functools.wraps(function)
    def signature(*given: Any, **named: Any) -> Any:
        arguments = tuple(map(_widened, inspect.signature(function).bind(*given, **named).args))
        return templates.signature(compiled_for(arguments).signature.return_type, *arguments)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled_for(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    type_callable(function)(lambda _: signature)
    lower_builtin(function, types.VarArg(types.Any))(call)
