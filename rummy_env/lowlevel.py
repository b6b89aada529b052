"""The one door for compiled agents."""

from rummy_env.jit import Array, Struct, compiled, kernel, local_record, slot

__all__ = ["Array", "Struct", "compiled", "kernel", "local_record", "slot"]
