"""Agents' names: `expert:drop=never`, `run/policy.onnx`, `my_bot.py:MyBot:depth=2`, `cmd:...`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rummy_env import InputError

_OPTION = re.compile(r":([A-Za-z_]\w*)=")
_PYTHON = re.compile(r"(.+\.py)(?::(\w+))?", re.IGNORECASE | re.DOTALL)
COMMAND_PREFIX = "cmd:"
MAX_NAME_LENGTH = 4096


@dataclass(frozen=True)
class AgentName:
    kind: str  # "builtin", "policy", "python" or "command"
    target: str  # the built-in name, the path or the command line
    attribute: str | None  # in a Python file
    options: dict[str, str]
    label: str  # the `label` option, or else the name as typed

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that loading this agent reads."""
        paths = [self.target] if self.kind in ("policy", "python") else []
        paths += filter(None, [drop_file(self.options.get("drop", ""))])
        return tuple(Path(path) for path in paths)

    @property
    def is_users_code(self) -> bool:
        """Whether the agent, or its way of dropping, is a user's program or Python file."""
        return self.kind == "command" or any(path.suffix.lower() == ".py" for path in self.files)

    def moved(self, places: Mapping[Path, Path]) -> "AgentName":
        """The same name, with its files elsewhere."""
        target, options = self.target, dict(self.options)
        if self.kind in ("policy", "python"):
            target = str(places.get(Path(target), target))
        if old := drop_file(options.get("drop", "")):
            options["drop"] = str(places.get(Path(old), old)) + options["drop"][len(old) :]
        return replace(self, target=target, options=options)


def split_python(text: str) -> tuple[str, str | None] | None:
    """The path and the attribute of `file.py:name`, if the text has that form."""
    match = _PYTHON.fullmatch(text)
    return None if match is None else (match[1], match[2])


def drop_file(rule: str) -> str | None:
    """The file that a `drop=` option names, if any."""
    if python := split_python(rule):
        return python[0]
    return rule if rule.lower().endswith(".json") else None


def parse_name(text: str) -> AgentName:
    """Options begin at the first `:name=`, so a path may hold colons."""
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_NAME_LENGTH:
        raise InputError(f"An agent's name must be text such as 'mindist', not {text!r:.60}.")
    head, *parts = _OPTION.split(text.strip())
    options: dict[str, str] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        if key in options:
            raise InputError(f"The option {key!r} is given twice in {text!r}.")
        options[key] = value
    label = options.pop("label", text)
    if not label.strip():
        raise InputError(f"The label in {text!r} is empty.")
    if head.startswith(COMMAND_PREFIX):
        command = head.removeprefix(COMMAND_PREFIX).strip()
        if len(command) > 1 and command[0] == command[-1] == '"' and command.count('"') == 2:
            command = command[1:-1]
        return AgentName("command", command, None, options, label)
    if python := split_python(head):
        return AgentName("python", *python, options, label)
    is_path = re.search(r"[./\\]", head) is not None
    return AgentName("policy" if is_path else "builtin", head, None, options, label)


def with_versions(setting: Any, version: int) -> Any:
    """With the bare names `ppo` and `search` pinned to this version of those agents."""
    if isinstance(setting, dict):
        return {key: with_versions(each, version) for key, each in setting.items()}
    if isinstance(setting, list | tuple):
        return [with_versions(each, version) for each in setting]
    if isinstance(setting, str):
        return re.sub(r"^(ppo|search)(?=:|$)", rf"\1-v{version}", setting)
    return setting
