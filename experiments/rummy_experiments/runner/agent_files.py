"""Finds the files that an agent is made of, to hash them and to send them to a cluster."""

import os
from collections.abc import Iterable
from pathlib import Path

from rummy_agents.loading.user_helpers import files_in
from rummy_env import InputError
from rummy_env.files import quote, user_path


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
        path = user_path(given).resolve()
        files += files_in(path) if path.is_dir() else [path]
    return files


def is_file(path: str | Path) -> bool:
    """False, too, for a word that is too long to be a path."""
    return os.path.isfile(path)  # noqa: PTH113
