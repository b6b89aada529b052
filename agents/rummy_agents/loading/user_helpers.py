"""Finds the modules that a user's file imports from beside it, without running it."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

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
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not any(
            part.startswith((".", "__pycache__")) for part in file.relative_to(folder).parts
        )
    )
