"""Loads classes and functions from users' Python files.

Two bots may each have a `helper.py`, and a bot a `statistics.py`, under those plain names. Each
folder has its own entries in `sys.modules` and `sys.path`. They are put in place when its code is
entered, and taken out when another folder's is. Plain names keep pickles, `import_module` and
edits to `sys.path` working as they do in a script.
"""

import ast
import functools
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, ClassVar

from rummy_env import InputError
from rummy_env.files import suggest

# In a clone, our own packages lie beside the user's bot.
OUR_PACKAGES = frozenset({"rummy_env", "rummy_agents", "rummy_experiments"})


def with_helpers(paths: Iterable[Path]) -> list[Path]:
    """These files, and the modules beside them that the Python ones import, however indirectly."""
    found: dict[Path, None] = {}
    pending = [(path.resolve(), path.resolve().parent) for path in paths]
    while pending:
        path, folder = pending.pop(0)
        if path not in found:
            found[path] = None
            pending += [(helper, folder) for helper in _imported_files(path, folder)]
    return list(found)


def _imported_files(path: Path, folder: Path) -> Iterator[Path]:
    if path.suffix.lower() != ".py":
        return
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return  # loading the agent reports this
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module.partition(".")[0])
    for name in sorted(names - OUR_PACKAGES):
        if (folder / f"{name}.py").is_file():
            yield folder / f"{name}.py"
        elif (folder / name).is_dir():
            yield from (file for file in files_in(folder / name) if file.suffix == ".py")


def files_in(folder: Path) -> list[Path]:
    def is_hidden(file: Path) -> bool:
        return any(part.startswith((".", "__pycache__")) for part in file.relative_to(folder).parts)

    return sorted(file for file in folder.rglob("*") if file.is_file() and not is_hidden(file))


Modules = dict[str, ModuleType]


class Imports:
    """One folder's modules. Its code runs inside `with`."""

    by_folder: ClassVar["dict[Path, Imports]"] = {}
    active: ClassVar["Imports | None"] = None
    _entered: ClassVar["list[Imports]"] = []
    _lock = threading.RLock()

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.modules: Modules = {}
        self.front: list[str] = []  # what its code has put on `sys.path`, ahead of the rest
        self.back: list[str] = []  # and behind
        self.shadowing: set[str] = set()  # its modules that are named as a library is
        self._shadowed: Modules = {}
        self._others: list[str] = []  # the modules that were there when it became active
        self._path: list[str] = []  # as its code was entered

    def __enter__(self) -> None:
        with self._lock:
            if self._entered:
                self._entered[-1]._note_path()
            self._entered.append(self)
            self._activate()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._note_path()
            self._entered.pop()
            if self._entered:  # one bot has called another
                self._entered[-1]._activate()
            elif self.shadowing:  # libraries need their own modules back
                _deactivate()

    def prefer(self, names: Iterable[str]) -> None:
        """Let the folder's modules of these names win over any others, as a script's would."""
        _deactivate()
        for name in set(names) - set(sys.builtin_module_names):
            own, usual = PathFinder.find_spec(name, [str(self.folder)]), _usual_spec(name)
            if own and usual and own.origin and not _same_origin(own, usual):
                self.shadowing.add(name)

    def _activate(self) -> None:
        if Imports.active is not self:
            _deactivate()
            Imports.active = self
            if not self.back and all(_resolved(entry) != self.folder for entry in sys.path):
                self.back.append(str(self.folder))
            sys.path[:] = [*self.front, *sys.path, *self.back]
            self._shadowed = _take(self.shadowing | {_top(name) for name in self.modules})
            self._others = list(sys.modules)
            sys.modules.update(self.modules)
        self._path = list(sys.path)

    def _put_away(self) -> None:
        own = {_top(name) for name in self.modules}
        if len(sys.modules) != len(self._others) + len(self.modules):  # it has imported more
            searched = {self.folder, *map(_resolved, self.front + self.back)}
            others = set(self._others)
            new = {_top(name) for name in sys.modules.keys() - others} - others - OUR_PACKAGES
            own = {name for name in new if _root(name) in searched}
        self.modules = _take(own)
        sys.modules.update(self._shadowed)
        for entry in (*self.front, *self.back):
            if entry in sys.path:
                sys.path.remove(entry)

    def _note_path(self) -> None:
        if Imports.active is not self or sys.path == self._path:
            return
        later, added = list(self._path), list[str]()
        for entry in sys.path:
            if entry in later:
                later.remove(entry)
            elif "site-packages" not in str(entry):  # or a library put it there for itself
                (added if later else self.back).append(entry)
        self.front[:0], self._path = added, list(sys.path)


def forget(files: Collection[str]) -> None:
    """The next import of each of these files runs it again."""
    _deactivate()
    for modules in (sys.modules, *(each.modules for each in Imports.by_folder.values())):
        for name, module in list(modules.items()):
            if getattr(module, "__dict__", {}).get("__file__") in files:
                del modules[name]


def _deactivate() -> None:
    active, Imports.active = Imports.active, None
    if active is not None:
        active._put_away()


def _top(name: str) -> str:
    return name.partition(".")[0]


def _resolved(entry: str) -> Path:
    return _resolved_in(Path.cwd(), entry)


@functools.cache
def _resolved_in(folder: Path, entry: str) -> Path:
    return (folder / entry).resolve()


def _take(packages: Collection[str]) -> Modules:
    """Remove these modules, with their submodules, from `sys.modules`."""
    present = [name for name in packages if name in sys.modules]
    inside = tuple(f"{name}." for name in present if hasattr(sys.modules[name], "__path__"))
    present += [name for name in list(sys.modules) if name.startswith(inside)] if inside else []
    return {name: sys.modules.pop(name) for name in present}


def _root(name: str) -> Path | None:
    """The folder in which a top-level module was found."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    places = spec and (spec.submodule_search_locations or [spec.has_location and spec.origin])
    place = next(iter(places or ()), None)
    return _resolved(str(Path(place).parent)) if place else None


def _same_origin(one: ModuleSpec, other: ModuleSpec | None) -> bool:
    origins = one.origin, other and other.origin
    return all(origins) and len({_resolved(str(origin)) for origin in origins}) == 1


def _usual_spec(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    specs = (each.find_spec(name, None) for each in sys.meta_path if not isinstance(each, _Finder))
    return next(filter(None, specs), None)


class _Finder:
    """Finds top-level modules in users' folders, and never runs one file twice.

    Ahead of Python's finders it serves the active folder. As the last resort it serves the others,
    for the caller's own imports and pickles.
    """

    def __init__(self, last_resort: bool) -> None:
        self._last_resort = last_resort

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        active, folders = Imports.active, list(Imports.by_folder.values())
        if path is not None or target is not None:  # a submodule, or a reload
            return None
        if self._last_resort:
            entries = [entry for each in folders[::-1] for entry in (*each.front, *each.back)]
            spec = PathFinder.find_spec(name, entries)
        elif active is not None and name in active.shadowing:
            spec = PathFinder.find_spec(name, [str(active.folder)])
        else:
            spec = _usual_spec(name) if any(name in each.modules for each in folders) else None
        for each in folders:
            if spec and _same_origin(spec, getattr(each.modules.get(name), "__spec__", None)):
                return ModuleSpec(name, self, loader_state=each.modules)  # type: ignore[arg-type]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, stand_in: Any) -> None:
        """Put the module that was run before, and its submodules, in the stand-in's place."""
        modules, package = stand_in.__spec__.loader_state, stand_in.__name__
        sys.modules.update({name: each for name, each in modules.items() if _top(name) == package})


sys.meta_path.insert(0, _Finder(last_resort=False))
sys.meta_path.append(_Finder(last_resort=True))


_AGENTS_METHODS = ("__init__", "start_deal", "choose", "end_deal", "act", "prompt", "reply")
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
            folder = self._path.parent
            self._imports = Imports.by_folder.setdefault(folder, Imports(folder))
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
