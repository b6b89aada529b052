"""Agents as a run knows them: named and hashed at the start, and loaded where blocks are played."""

import inspect
import os
import random
import sys
import uuid
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rummy_agents import Agent, TextAgent, load, loading
from rummy_agents.players import Bot, join_command, split_command
from rummy_agents.runs import MANIFEST, file_hash
from rummy_env import InputError
from rummy_env.errors import InputWarning
from rummy_env.files import printable, quote, read_json, user_path
from rummy_experiments.runner.job import Block
from rummy_experiments.runner.watch import CallFailedError

_SECONDS_TO_LOAD = 120.0  # beyond the move timeout

is_file = os.path.isfile  # `Path.is_file` raises for a word that is too long to be a path


@dataclass(frozen=True)
class Entrant:
    name: str  # as typed
    label: str  # unique in its run
    source: loading.AgentName | None  # with absolute paths
    agent: Agent | None  # instead of a source, for an object in this process
    version: str | None  # whatever else decides how it plays
    hashes: Mapping[Path, str]
    words: tuple[str, ...] = ()  # of a command, which each system quotes in its own way

    @property
    def runs_python(self) -> bool:
        """Whether a user's Python code plays, and so might hang or crash its process."""
        return self.source is None or any(f.suffix.lower() == ".py" for f in self.source.files)

    def to_dict(self) -> dict[str, Any]:
        """For a manifest. It holds no folder names, so a run can move with its files."""
        files = [{"name": path.name, "sha256": digest} for path, digest in self.hashes.items()]
        return {"label": self.label, "name": self.name, "version": self.version, "files": files}


@dataclass(frozen=True)
class NameIn:
    """An agent's name whose paths are relative to a folder."""

    name: str
    folder: Path


def enter(agents: Sequence[Any], files: Iterable[object] = ()) -> tuple[Entrant, ...]:
    """Entrants for names or objects. A repeated label gets `#2`. No file's code is run yet.

    `files` are further files or folders that users' agents read.
    """
    extra = {path: file_hash(path) for path in _listed_files(files)}
    entrants = [_entrant(agent, extra) for agent in agents]
    if extra and not any(entrant.hashes for entrant in entrants):
        raise InputError("Files were listed, but built-in agents read none.")
    taken = {entrant.label for entrant in entrants}
    for index, entrant in enumerate(entrants):
        if any(earlier.label == entrant.label for earlier in entrants[:index]):
            numbered = (f"{entrant.label}#{number}" for number in range(2, 2 * len(entrants) + 2))
            label = next(label for label in numbered if label not in taken)
            entrants[index] = replace(entrant, label=label)
            taken.add(label)
    return tuple(entrants)


def _entrant(given: Any, extra: Mapping[Path, str]) -> Entrant:
    if isinstance(given, str | os.PathLike):
        given = NameIn(os.fspath(given), Path())
    if not isinstance(given, NameIn):
        agent = load(given)
        return Entrant(agent.label, agent.label, None, agent, _object_version(given), extra)
    typed = loading.parse_name(given.name)
    source = typed.moved({f: (given.folder / user_path(f)).resolve() for f in typed.files})
    paths, words = list(source.files), []
    if source.kind == "command":
        words = split_command(source.target)
        for index, file in _files_among(words, given.folder) if given.folder != Path() else ():
            words[index] = str(file.absolute())
        paths += _program_files(words)
        # Absolute paths, so that a cluster's workers can tell which words to replace.
        own = {*loading.with_helpers(paths), *extra}
        for index, file in _files_among(words, Path()):
            if file.resolve() in own:
                words[index] = str(file.resolve())
            elif index == 0:  # not resolved: a virtual environment's Python is a link, and knows it
                words[index] = str(file.absolute())
    hashes = {path: file_hash(path) for path in loading.with_helpers(paths)}
    if hashes or source.kind == "command":
        hashes |= extra
    version = loading.NEWEST.get(source.target, source.target) if source.kind == "builtin" else None
    # Bytes that are not UTF-8 reach us as surrogates, which Parquet cannot hold.
    label = typed.label.encode(errors="backslashreplace").decode()
    return Entrant(given.name, label, source, None, version, hashes, tuple(words))


def stored_setting(out: str | os.PathLike[str] | None, key: str, file: str = MANIFEST) -> Any:
    """What the run in `out` began with, or None. If it is damaged, opening it will say so."""
    try:
        return None if out is None else read_json(user_path(out) / file)[key]
    except (InputError, OSError, KeyError, TypeError):
        return None


def as_begun(
    entrants: Sequence[Entrant], out: str | Path | None, key: str = "agents", file: str = MANIFEST
) -> tuple[Entrant, ...]:
    """A bare name keeps the version that it meant when the run in `out` began."""
    try:
        versions = {each["name"]: each["version"] for each in stored_setting(out, key, file) or ()}
    except (KeyError, TypeError):  # opening the folder says what is wrong
        versions = {}

    def kept(entrant: Entrant) -> Entrant:
        source, version = entrant.source, str(versions.get(entrant.name))
        if source and version in loading.BUILT_IN and version.rpartition("-")[0] == source.target:
            return replace(entrant, source=replace(source, target=version), version=version)
        return entrant

    return tuple(map(kept, entrants))


def _files_among(words: list[str], folder: Path) -> list[tuple[int, Path]]:
    """The words of a command that name files. A program's bare name is looked up on PATH."""
    start = int(Path(words[0]).name == words[0])
    return [(at, folder / w) for at, w in enumerate(words) if at >= start and is_file(folder / w)]


def _object_version(given: Any) -> str:
    """A class is known by its file. An instance may have changed, so it never matches a folder."""
    if isinstance(given, type) and "<locals>" not in given.__qualname__:
        with suppress(TypeError, ValueError, OSError):
            return file_hash(Path(inspect.getfile(given)))
    return f"object {uuid.uuid4().hex}"


def load_agents(entrants: Sequence[Entrant], block: Block) -> list[Agent]:
    """Fresh agents for one block, so that nothing an agent keeps can carry over to the next."""
    if block.own_process and any(entrant.runs_python for entrant in entrants):
        files = (block.copies.get(path, path) for entrant in entrants for path in entrant.hashes)
        loading.forget({str(path) for path in files if path.suffix.lower() == ".py"})
        _seed_global_generators(block)
    agents = [replace(_load(entrant, block), label=entrant.label) for entrant in entrants]
    if block.own_process:
        _seed_global_generators(block)  # again, since only the first block imports libraries
    return agents


def _load(entrant: Entrant, block: Block) -> Agent:
    if entrant.source is None:
        return load(entrant.agent)
    source = entrant.source.moved(block.copies)
    if entrant.words:
        words = [str(block.copies.get(Path(word), word)) for word in entrant.words]
        source = replace(source, target=join_command(words))
    name = replace(source, label=entrant.label)  # errors from loading use it
    try:
        agent = block.watch.call(load, name, block.watch.timeout, extra=_SECONDS_TO_LOAD)
    except CallFailedError as error:
        raise InputError(f"The agent {entrant.label} failed to load: {error}.") from None
    if isinstance(agent.strategy, Bot):
        block.cleanup.callback(agent.strategy.close)
    return agent


def _seed_global_generators(block: Block) -> None:
    """The process is ours, so even a bot that calls `random.choice` can be made repeatable."""
    seed = np.random.SeedSequence(block.seed, spawn_key=(block.number, 0)).generate_state(4)
    random.seed(seed.tobytes())
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(int(seed[0]))


def guard(entrants: Sequence[Entrant], agents: Sequence[Agent], block: Block) -> Callable[..., Any]:
    """A `guard` for `Seating` that watches users' Python code. A `cmd:` bot has its own clock."""
    watched = [entrant.source is None or entrant.source.kind == "python" for entrant in entrants]

    def call(index: int, function: Callable[..., Any], *arguments: Any) -> Any:
        if function is agents[index].drop_function:
            return block.watch.call(function, *arguments)
        if isinstance(agents[index].strategy, TextAgent):  # it answers a list of views at once
            return block.watch.call(function, *arguments, moves=len(arguments[0]))
        return block.watch.call(function, *arguments) if watched[index] else function(*arguments)

    return call


def warn_if_not_replayed(entrants: Sequence[Entrant], folder: Path) -> None:
    """A user's program can read files that no hash covers, so say that nothing was played."""
    for entrant in entrants:
        if entrant.runs_python or entrant.words:
            warnings.warn(
                f"Nothing was played: these are the results stored in {printable(folder)}. If "
                f"anything that {printable(entrant.label)} depends on has changed, remove that "
                "folder or choose another, to play again.",
                InputWarning,
                stacklevel=2,
            )
            return


def _program_files(words: list[str]) -> list[Path]:
    """The file that a command runs: the program, or else the script that it interprets.

    Later arguments are left alone, since one may be a log that the bot writes.
    """
    files = dict(_files_among(words, Path()))
    if program := files.pop(0, None):
        is_on_path = program.parent in map(Path, os.get_exec_path())
        if not (is_on_path or (program.parent.name.lower() in ("bin", "scripts") and files)):
            return [program]
    return list(files.values())[:1]


def _listed_files(paths: Iterable[object]) -> list[Path]:
    """The files that a user names, one by one or by their folder."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    files = []
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"files must be paths, not {quote(given)}.")
        path = user_path(given).resolve()
        files += loading.files_in(path) if path.is_dir() else [path]
    return files
