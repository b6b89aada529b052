"""Every key that a command's `--json` printed at the last release is still printed.

`json-keys.json` holds, for each command line, the keys that release 423ea0d printed. A key inside
a list of objects is written as `standings[].agent`. Never write that file from later code.
"""

import json
import re
import shlex
from pathlib import Path

import pytest

from support.games import rummy

RELEASED = json.loads((Path(__file__).parent / "json-keys.json").read_text())
# CHANGELOG.md lists these: the findings by distance went with the rules `distance` and `short`.
REMOVED = {
    "drop-study": ("distance_rule", "short_rule", "thresholds", "pool", "pool_decks", "seats")
}
SLOW_COMMANDS = ("advise", "drop-study", "exploit", "review", "score", "tournament", "train")


def key_paths(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            yield inner
            yield from key_paths(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")


def printed_keys(command):
    result = rummy(*shlex.split(command), "--json")
    assert result.exit_code == 0, result.output
    return set(key_paths(json.loads(result.stdout)))


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(command, marks=[pytest.mark.slow] if command.startswith(SLOW_COMMANDS) else [])
        for command in RELEASED
    ],
)
def test_a_command_keeps_its_json_keys(command, samples):
    removed = REMOVED.get(command.split()[0], ())
    kept = {key for key in RELEASED[command] if re.split(r"\W", key)[0] not in removed}
    assert sorted(kept - printed_keys(command)) == []
