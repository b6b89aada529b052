"""Loads classes and functions from users' Python files."""

import ast
import functools
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from rummy_agents.loading.user_imports import OUR_PACKAGES, Imports, forget, with_helpers
from rummy_env import InputError
from rummy_env.files import suggest

_AGENTS_METHODS = ("__init__", "start_deal", "choose", "end_deal", "act")
_sources: dict[Path, bytes] = {}  # of each helper, when it was last loaded
_loading = threading.RLock()  # or a second thread would be handed a module that is half run


class UserFile:
    """A Python file that has been run, as importing it would.

    Unpickling one runs the file there too, so that its classes can be unpickled after it.
    """

    def __init__(self, path: Path, player: str | None = None) -> None:
        self._typed, self._path, self._player = path, path.resolve(), player
        try:
            source = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        # Named by path and content: two files called bot.py stay apart, and an edit is picked up.
        name = "_rummy_user_" + hashlib.sha256(bytes(self._path) + source).hexdigest()[:16]
        with _loading:
            self._imports = Imports.of(self._path.parent)
            self._prepare_helpers()
            with self._imports:
                self._module = sys.modules.get(name) or self._run(name, source)
        if player is not None:
            self.player(player)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._imports:  # leaves its helpers where the pickler will look for them
            return UserFile, (self._path, self._player)

    def __deepcopy__(self, memo: Any) -> "UserFile":
        return self

    def attribute(self, name: str | None) -> Any:
        module, path = self._module, self._typed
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

    def player(self, name: str | None) -> Any:
        """A class or an object whose methods, as an agent's, run among the folder's modules."""
        player, self._player = self.attribute(name), name
        kind = player if isinstance(player, type) else type(player)
        is_ours = kind.__module__.partition(".")[0] in OUR_PACKAGES
        if not is_ours and (hasattr(kind, "choose") or hasattr(kind, "act")):
            for method in _AGENTS_METHODS:
                function = inspect.getattr_static(kind, method, None)
                if isinstance(function, FunctionType) and not hasattr(function, "_has_imports"):
                    setattr(kind, method, _among(self._imports, function))
        return player

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._imports:
            return function(*arguments)

    def _prepare_helpers(self) -> None:
        folder, helpers = self._path.parent, with_helpers([self._path])[1:]
        sources = {helper: helper.read_bytes() for helper in helpers}
        if any(_sources.get(helper, source) != source for helper, source in sources.items()):
            forget({str(path) for path in (self._path, *helpers)})
        _sources.update(sources)
        self._imports.prefer(Path(path.relative_to(folder).parts[0]).stem for path in helpers)

    def _run(self, name: str, source: bytes) -> ModuleType:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(self._path)
        try:
            exec(compile(source, self._path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{self._path} failed to load: {cause}") from error
        return module


def _among(imports: Imports, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def method(*arguments: Any, **options: Any) -> Any:
        with imports:
            return function(*arguments, **options)

    vars(method)["_has_imports"] = True
    return method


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
