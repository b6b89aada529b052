"""Finds the files that an agent is made of, to hash them and to send them to a cluster."""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rummy_env.errors import InputError
from rummy_env.files import quote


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
        elif isinstance(node, ast.ImportFrom) and (not node.level or path.parent == folder):
            beside = [node.module] if node.module else [alias.name for alias in node.names]
            names |= {name.partition(".")[0] for name in beside}
    # In a clone, our own packages lie beside the user's bot.
    for name in sorted(names - {"rummy_env", "rummy_agents", "rummy_experiments"}):
        if (folder / f"{name}.py").is_file():
            yield folder / f"{name}.py"
        elif (folder / name).is_dir():
            yield from (file for file in _files_in(folder / name) if file.suffix == ".py")


def program_files(words: list[str]) -> list[Path]:
    """The file that a command runs: the program, or else the script that it interprets.

    Later arguments are left alone, since one may be a log that the bot writes.
    """
    program = Path(words[0])
    on_path = {Path(folder) for folder in os.get_exec_path()}
    installed = program.parent in on_path or (
        program.parent.name.lower() in ("bin", "scripts") and any(map(is_file, words[1:]))
    )
    if program.name != words[0] and not installed and is_file(program):
        return [program]
    return [Path(word) for word in words[1:] if is_file(word)][:1]


def listed_files(paths: Iterable[object]) -> list[Path]:
    """The files that a user names, one by one or by their folder."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    files = []
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"files must be paths, not {quote(given)}.")
        path = Path(given).expanduser().resolve()
        files += _files_in(path) if path.is_dir() else [path]
    return files


def is_file(path: str | Path) -> bool:
    """False, too, for a word that is too long to be a path."""
    return os.path.isfile(path)  # noqa: PTH113


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not any(
            part.startswith((".", "__pycache__")) for part in file.relative_to(folder).parts
        )
    )
