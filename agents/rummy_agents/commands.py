"""Bots in any language: a program that reads a view on each line and writes an action on each."""

import json
import os
import queue
import shlex
import shutil
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress

from rummy_agents.agent import Agent, Strategy
from rummy_env.actions import ACTION_NAMES
from rummy_env.errors import InputError
from rummy_env.files import quote
from rummy_env.view import View

STARTUP_SECONDS = 5.0  # beyond the timeout, for a program's first answer
_RESTART_SECONDS = 1.0
_LONGEST_ANSWER = 65_536
_SECONDS_TO_EXIT = 1.0
_ACTIONS_BY_NAME = {name.lower(): action for action, name in enumerate(ACTION_NAMES)}


class BotError(RuntimeError):
    """A bot's program hung, ended, or wrote something other than an action."""


def command_agent(command: str, timeout: float | None) -> Agent:
    """The agent for a command line. `timeout` is in seconds for each answer."""
    return Agent(f"cmd:{command}", strategy=Bot(split_command(command), timeout))


def split_command(command: str) -> list[str]:
    """A command line's words. No shell runs it."""
    try:
        if os.name == "nt":  # backslashes belong to paths there
            words = [word.strip("\"'") for word in shlex.split(command, posix=False)]
        else:
            words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"Cannot read the command {quote(command)}: {error}.") from None
    if not words:
        raise InputError('cmd: needs a command, as in cmd:"java -jar bot.jar".')
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111


def join_command(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


class Bot:
    """One program for all of an agent's seats. Calling it gives the strategy for a seat.

    A view holds the whole deal so far, so the program needs no memory, and after a failure a
    fresh one can take over every other table.
    """

    def __init__(self, words: Sequence[str], timeout: float | None) -> None:
        if shutil.which(words[0]) is None:
            raise InputError(f"Cannot run {quote(words[0])}: it is not found, or not executable.")
        self._words, self._timeout = list(words), timeout
        self._program: _Program | None = None
        self._startup = STARTUP_SECONDS

    def __call__(self) -> Strategy:
        return _Seat(self)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_program": None}  # a copy starts its own

    def ask(self, view: View) -> int:
        fresh, started = self._program is None, time.monotonic()
        limit = None if self._timeout is None else self._timeout + fresh * self._startup
        if self._program is None:
            self._program, self._startup = _Program(self._words), _RESTART_SECONDS
        try:
            action = _read_action(self._program.exchange(view.to_json(), limit))
        except BaseException:
            # Whatever it writes next would be taken for the answer to another view.
            self._program.end(patience=0)
            self._program = None
            raise
        if fresh:
            self._startup = min(STARTUP_SECONDS, _RESTART_SECONDS + time.monotonic() - started)
        return action

    def close(self) -> None:
        """Close the program's input, and kill it if it lingers."""
        if self._program is not None:
            self._program.end(_SECONDS_TO_EXIT)
            self._program = None


class _Seat(Strategy):
    def __init__(self, bot: Bot) -> None:
        self._bot = bot

    def choose(self, view: View) -> int:
        return self._bot.ask(view)


class _Program:
    """A running bot. A thread works its pipes, since writing can block as well as reading."""

    def __init__(self, words: list[str]) -> None:
        try:
            # In a session of its own, so that the children of a wrapper script end with it.
            self._process = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            raise BotError(f"it could not be started ({error.strerror})") from error
        self._questions: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        pipes = (self._process, self._questions, self._answers)
        threading.Thread(target=_converse, args=pipes, daemon=True).start()
        self._kill = weakref.finalize(self, _kill, self._process, self._questions)

    def exchange(self, line: str, limit: float | None) -> bytes:
        self._questions.put(line.encode() + b"\n")
        try:
            answer = self._answers.get(timeout=limit and min(limit, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise BotError(
                f"it gave no answer within {limit:.3g} s (does it flush its output?)"
            ) from None
        if answer:
            return answer
        try:
            status = self._process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            raise BotError("it closed its input or output") from None
        how = f"exit status {status}" if status >= 0 else f"signal {-status}"
        raise BotError(f"its process ended ({how})")

    def end(self, patience: float) -> None:
        self._questions.put(None)
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            self._kill()


def _converse(
    process: "subprocess.Popen[bytes]",
    questions: "queue.SimpleQueue[bytes | None]",
    answers: "queue.SimpleQueue[bytes]",
) -> None:
    assert process.stdin is not None and process.stdout is not None
    with suppress(OSError), process.stdout, process.stdin:
        while (question := questions.get()) is not None:
            process.stdin.write(question)
            process.stdin.flush()
            answers.put(process.stdout.readline(_LONGEST_ANSWER))
    answers.put(b"")


def _kill(process: "subprocess.Popen[bytes]", questions: "queue.SimpleQueue[bytes | None]") -> None:
    questions.put(None)
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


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
