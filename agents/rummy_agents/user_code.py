"""Loads classes and functions from users' Python files."""

import ast
from pathlib import Path
from types import ModuleType
from typing import Any

from rummy_agents.users_modules import import_file
from rummy_env.errors import InputError
from rummy_env.files import suggest


def load_attribute(path: Path, name: str | None) -> Any:
    """Something that a Python file defines. Loading runs the file, as importing it would."""
    module = _load_module(path)
    defined = [
        key
        for key, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not key.startswith("_")
    ]
    example = f" It defines {', '.join(defined)}." if defined else ""
    if name is None:
        raise InputError(f"Say what to use from {path}, as in {path.name}:MyBot.{example}")
    if not hasattr(module, name):
        raise InputError(f"{path} has no {name!r}.{suggest(name, defined) or example}")
    return getattr(module, name)


def _load_module(path: Path) -> ModuleType:
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return import_file(path)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error


def option_value(text: str) -> Any:
    """An option for a user's class: a number, true, false or none if it reads as one, else text."""
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, int | float) else text
