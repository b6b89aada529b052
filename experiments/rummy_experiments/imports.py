"""Imports for the processes that are ours alone: the command, and its workers."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Hide what is imported here from the garbage collector.

    It would walk the libraries' objects many times as they load, and again at exit. Users' code
    must be loaded afterwards, so that its files are still closed when the process ends.
    """
    loaded, was_collecting = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > loaded:
            gc.freeze()
        if was_collecting:
            gc.enable()
