"""Compiling with Numba: decorators, records, vector instructions and the cache on disk."""

from rummy_env.jit.compile import (
    Array,
    atomic_kernel,
    compiled,
    inlined,
    kernel,
    lean_kernel,
    unsigned,
    user_compiled,
    user_kernel,
)
from rummy_env.jit.records import (
    CACHE_LINE,
    Struct,
    field_copier,
    local_record,
    record_caster,
    slot,
)

__all__ = [
    "CACHE_LINE",
    "Array",
    "Struct",
    "atomic_kernel",
    "compiled",
    "field_copier",
    "inlined",
    "kernel",
    "lean_kernel",
    "local_record",
    "record_caster",
    "slot",
    "unsigned",
    "user_compiled",
    "user_kernel",
]
