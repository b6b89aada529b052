"""Bots in any language: a program that reads a view on each line and writes an action on each."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence

from rummy_agents.agent import Strategy
from rummy_agents.processes import Child, ending
from rummy_env import DROP, InputError, Phase, View
from rummy_env.cards import ACTION_NAMES
from rummy_env.files import quote

WINDOWS = os.name == "nt"
STARTUP_SECONDS = 5.0  # beyond the timeout, for a program's first answer
_RESTART_SECONDS = 1.0
_LONGEST_ANSWER = 65_536
_SECONDS_TO_EXIT = 1.0
_ACTIONS_BY_NAME = {name.lower(): action for action, name in enumerate(ACTION_NAMES)}


class BotError(RuntimeError):
    """A bot's program hung, ended, or wrote something other than an action."""


def split_command(command: str) -> list[str]:
    """A command line's words. No shell runs it."""
    reader = shlex.shlex(command, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    if WINDOWS:  # backslashes belong to paths there, and so does an apostrophe within a word
        reader.escape, reader.quotes = "", "\"'" if re.search(r"(^|[\s=])'", command) else '"'
    try:
        words = list(reader)
    except ValueError as error:
        raise InputError(f"Cannot read the command {quote(command)}: {error}.") from None
    if not words:
        raise InputError('cmd: needs a command, as in cmd:"java -jar bot.jar".')
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111


def join_command(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if WINDOWS else shlex.join(words)


class Bot(Strategy):
    """One program for all of an agent's seats. `timeout` is in seconds for each answer.

    A view holds the whole deal so far, so the program needs no memory, and after a failure a
    fresh one can take over every other table.
    """

    def __init__(self, words: Sequence[str], timeout: float | None) -> None:
        program = shutil.which(words[0])  # in full, or Windows would not find a .bat
        if program is None:
            raise InputError(f"Cannot run {quote(words[0])}: it is not found, or not executable.")
        self._words, self._timeout = [program, *words[1:]], timeout
        self._program: Child | None = None
        self._startup, self._slowest = STARTUP_SECONDS, 0.0

    def __call__(self) -> Strategy:
        """The strategy for a seat, as an `Agent` asks for it."""
        return self

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_program": None}  # a copy starts its own

    def choose(self, view: View) -> int:
        fresh, started = self._program is None, time.monotonic()
        limit = None if self._timeout is None else self._timeout + fresh * self._startup
        if self._program is None:
            try:
                self._program = Child(self._words, lambda pipe: pipe.readline(_LONGEST_ANSWER))
            except OSError as error:
                raise BotError(f"it could not be started ({error.strerror})") from error
            self._startup = _RESTART_SECONDS
        in_step = False
        try:
            action = _exchange(self._program, view, limit, fresh)
            # Under a drop rule a view offers no drop, and asking for one is no fault.
            in_step = action in view.legal_actions or (
                action == DROP and view.phase == Phase.DRAW and view.drop_price is not None
            )
            self._slowest = max(self._slowest, time.monotonic() - started)
            if not in_step:
                _check_in_step(self._program, _SECONDS_TO_EXIT + self._slowest)
        finally:
            if not in_step:  # whatever it writes next could be taken for another view's answer
                self._program.kill()
                self._program = None
        if fresh:
            self._startup = min(STARTUP_SECONDS, _RESTART_SECONDS + time.monotonic() - started)
        return action

    def close(self) -> None:
        """Close the program's input, and kill it if it lingers."""
        if self._program is not None:
            self._program.end(_SECONDS_TO_EXIT)
            self._program = None


def _exchange(program: Child, view: View, limit: float | None, fresh: bool) -> int:
    # Answers are matched to views by their order alone, so one line too many shifts all the rest.
    answer = None if fresh else program.receive(0)
    if answer:
        raise _out_of_step(answer)
    if answer is None:
        program.send(view.to_json().encode() + b"\n")
        answer = program.receive(limit)
    if answer is None:
        raise BotError(f"it gave no answer within {limit:.3g} s (does it flush its output?)")
    if not answer:
        status = program.status(_SECONDS_TO_EXIT)
        if status is None:
            raise BotError("it closed its input or output")
        raise BotError(f"its process ended ({ending(status)})")
    return _read_action(answer)


def _check_in_step(program: Child, seconds: float) -> None:
    """After an illegal action: if another follows, the first was meant for an earlier view."""
    program.close_input()
    line = program.receive(seconds)
    try:
        _read_action(line or b"")
    except BotError:
        return
    raise _out_of_step(line or b"")


def _out_of_step(line: bytes) -> BotError:
    text = quote(line.decode(errors="replace").strip())
    return BotError(f"it wrote more than one line for a view, so {text} was an extra answer")


def _read_action(line: bytes) -> int:
    """An action's id or its name, bare or as `{"action": …}`."""
    text = line.decode("utf-8-sig", errors="replace").strip()
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        answer = text
    if isinstance(answer, dict):
        answer = answer.get("action")
    if isinstance(answer, str):
        answer = _ACTIONS_BY_NAME.get(" ".join(answer.lower().split()))
    if type(answer) is not int:
        raise BotError(f"it wrote {quote(text)}, which is no action (log to stderr, not stdout)")
    return answer
