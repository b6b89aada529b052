"""Tournaments, the benchmark, advice, reviews, the drop study and the `rummy` command."""

import importlib
from typing import Any

# Imported on first use, so that `rummy --help` loads none of them.
_HOMES = {
    "tournament": "tournaments",
    "load_record": "tournaments",
    "RunError": "runner",
    "advise": "advice",
    "Advice": "advice",
    "drop_study": "drop_studies",
    "review": "reviews",
    "write_log": "logs",
    "score": "scoring",
}
__all__ = [
    "Advice",
    "RunError",
    "advise",
    "drop_study",
    "load_record",
    "review",
    "score",
    "tournament",
    "write_log",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
