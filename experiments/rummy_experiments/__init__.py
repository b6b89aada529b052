"""Tournaments, scores, advice, reviews, datasets, the drop study and the `rummy` command."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Imported on first use, so that `rummy --help` loads none of them.
_HOMES = {
    "tournament": "tournaments.running",
    "load_record": "tournaments.stored",
    "RunError": "runner",
    "advise": "advice",
    "Advice": "advice",
    "drop_study": "drop_studies.study",
    "review": "reviews.running",
    "dataset": "datasets",
    "write_log": "logs",
    "score": "scoring.play",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


@contextmanager
def lasting_imports() -> Iterator[None]:
    """In the command and its workers: hide what is imported here from the garbage collector.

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
