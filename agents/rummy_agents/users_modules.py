"""Imports users' files so that the modules beside each are its own.

Two bots may each have a `helper.py`, and a bot's `statistics.py` shares its name with a library.
So each folder is a package under `USERS_PACKAGE`, and its modules get an `__import__` that looks in
the folder first, as a script's would. The package's name spells out the folder, so another process
can unpickle what is defined there.
"""

import builtins
import functools
import importlib
import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

USERS_PACKAGE = "rummy_agents.users"
_ENTRY = "_file_"  # begins the module name of a file that was asked for by its path
# In a clone, our own packages lie beside the user's bot.
_NEVER_OWN = {"rummy_env", "rummy_agents", "rummy_experiments", *sys.builtin_module_names}

_folders: dict[str, "_Folder"] = {}  # by package name
_lent: set[str] = set()  # plain names under which users' modules have been imported too


def import_file(path: Path) -> ModuleType:
    """Run a file, unless it has been run since it and its helpers were last edited."""
    path = path.resolve()
    folder = _folder(f"{USERS_PACKAGE}.{_spell(str(path.parent))}")
    if any(not file.is_file() or file.read_bytes() != ran for file, ran in folder.sources.items()):
        folder.forget()
    return importlib.import_module(f"{folder.package}.{_ENTRY}{_spell(path.name)}")


def forget_users_modules() -> None:
    """The next import of each runs it again."""
    for folder in _folders.values():
        folder.forget()


def _spell(text: str) -> str:
    return "".join(chr(b) if bytes([b]).isalnum() else f"_{b:02x}" for b in os.fsencode(text))


def _read_out(spelled: str) -> str:
    return os.fsdecode(re.sub(rb"_(..)", lambda at: bytes([int(at[1], 16)]), spelled.encode()))


def _folder(package: str) -> "_Folder":
    if package not in _folders:
        _forget(*_lent)  # the new folder may have modules of those names
        _folders[package] = _Folder(package)
    return _folders[package]


def _forget(*packages: str) -> None:
    prefixes = tuple(f"{package}." for package in packages)
    for name in [name for name in sys.modules if f"{name}.".startswith(prefixes)]:
        del sys.modules[name]
    _lent.difference_update(packages)


class _Folder:
    def __init__(self, package: str) -> None:
        self.package, self.path = package, Path(_read_out(package.rpartition(".")[2]))
        self.sources: dict[Path, bytes] = {}
        self.builtins = vars(builtins) | {"__import__": self._import}
        # Then the caller's own program may import the same modules, and should share them.
        self._on_path = any(Path(entry).resolve() == self.path for entry in sys.path)
        self._owned: dict[str, bool] = {}

    def forget(self) -> None:
        _forget(self.package, *_lent)
        self.sources.clear()
        self._owned.clear()
        importlib.invalidate_caches()

    def find(self, name: str) -> ModuleSpec | None:
        return None if name in _NEVER_OWN else PathFinder.find_spec(name, [str(self.path)])

    def _owns(self, name: str) -> bool:
        own = self.find(name)
        if own is None:
            return False
        if own.origin is None:  # a folder without an __init__.py loses to any real package
            usual = _usual_spec(name)
            return usual is None or usual.origin is None
        return not (self._on_path and getattr(_usual_spec(name), "origin", None) == own.origin)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # C code, such as pickle's, passes a list, and then looks the plain name up itself.
        if level or isinstance(fromlist, list):
            return builtins.__import__(name, globals, locals, fromlist, level)
        top = name.partition(".")[0]
        if top not in self._owned:
            self._owned[top] = self._owns(top)
        # A bot called random.py that imports random does not mean itself.
        itself = (globals or {}).get("__name__") == f"{self.package}.{_ENTRY}{_spell(top)}_2epy"
        if self._owned[top] and not itself:
            module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
            return module if fromlist else sys.modules[f"{self.package}.{top}"]
        module = builtins.__import__(name, globals, locals, fromlist)
        if len(_folders) > 1:
            self._refuse_anothers(top, getattr(sys.modules.get(top), "__file__", None))
        return module

    @functools.cache  # noqa: B019
    def _refuse_anothers(self, name: str, file: str | None) -> None:
        """Bots that each put a subfolder on `sys.path` would all get the first one's module."""
        for other in list(_folders.values()):
            if (
                file
                and other is not self
                and (got := Path(file).resolve()).is_relative_to(other.path)
            ):
                own = self.path / got.relative_to(other.path)
                searched = {Path(entry).resolve() for entry in sys.path}
                if own.is_file() and searched.intersection(own.parents[:2]) - {self.path.parent}:
                    raise _clash(name, [got, own])


def _usual_spec(name: str) -> ModuleSpec | None:
    if name in sys.modules and name not in _lent:
        return getattr(sys.modules[name], "__spec__", None)
    specs = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not _Lender)
    return next(filter(None, specs), None)


def _clash(name: str, files: Sequence[object]) -> ImportError:
    return ImportError(
        f"The module '{name}' could be {' or '.join(map(str, files))}. Give them different "
        "names, or keep each beside its bot and use a plain import statement."
    )


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._home().builtins
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        """From the source: cached byte code misses an edit that keeps the size and the second."""
        source = self._home().sources[Path(self.path)] = Path(self.path).read_bytes()
        return compile(source, self.path, "exec", dont_inherit=True)

    def _home(self) -> _Folder:
        return _folder(".".join(self.name.split(".")[:3]))


class _Finder:
    """Finds `USERS_PACKAGE` and all that is in it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not f"{name}.".startswith(f"{USERS_PACKAGE}."):
            return None
        parent, _, leaf = name.rpartition(".")
        if USERS_PACKAGE in (name, parent):
            package = ModuleSpec(name, None, is_package=True)
            if parent == USERS_PACKAGE:
                package.submodule_search_locations = [str(_folder(name).path)]
            return package
        if parent in _folders and leaf.startswith(_ENTRY):
            file = str(_folders[parent].path / _read_out(leaf.removeprefix(_ENTRY)))
            return spec_from_file_location(name, file, loader=_Loader(name, file))
        spec = PathFinder.find_spec(name, path)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Lender:
    """The last resort, for `import_module` and pickles: a name that just one folder has."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None:
            return None
        homes = [
            folder for folder in list(_folders.values()) if folder.sources and folder.find(name)
        ]
        if len(homes) > 1:
            raise _clash(name, [f"the one in {home.path}" for home in homes])
        return ModuleSpec(name, cls, loader_state=homes[0].package) if homes else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: Any) -> None:
        name, package = module.__name__, module.__spec__.loader_state
        sys.modules[name] = importlib.import_module(f"{package}.{name}")
        _lent.add(name)


sys.meta_path.insert(0, _Finder)
sys.meta_path.append(_Lender)
