"""Optional dependencies, and the command that installs each."""

import importlib
from types import ModuleType


class MissingExtraError(ImportError):
    """A feature needs an extra that is not installed."""


def require_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the '{extra}' extra ({error.name or module} is not installed). "
            f'In your clone of rummy-env, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
