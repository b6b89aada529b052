"""The product opens no connection that the user did not ask for. Nothing here opens one either."""

import json
import os
import re
import subprocess
import sys

import pytest

from support import ROOT

# onnxruntime's telemetry is in C++, out of an audit hook's sight, so the import itself is stopped.
AT_THE_IMPORT = """
import os, sys
class Stop:
    def find_spec(name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
            os._exit(0)
sys.meta_path.insert(0, Stop)
"""
EVERY_COMMAND = """
import json, sys
attempts = []
def refuse(event, arguments):
    if event.startswith("socket.") and event not in ("socket.__new__", "socket.gethostname"):
        attempts.append(f"{event} {arguments}")
        raise OSError("no network")
sys.addaudithook(refuse)
from rummy_experiments.cli import main
for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as end:
        assert not end.code, command
print(json.dumps(attempts))
"""


@pytest.mark.parametrize(
    ("program", "users_choice", "expected"),
    [
        ("import rummy_agents; rummy_agents.load('ppo')", None, "1"),
        ("import rummy_env, onnxruntime", None, "1"),
        ("from rummy_experiments.cli import main; main(['tournament', 'ppo'])", None, "1"),
        ("import rummy_agents; rummy_agents.load('ppo')", "0", "0"),
    ],
)
def test_telemetry_is_off_before_onnxruntime_is_imported(program, users_choice, expected):
    variables = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    variables |= {"ORT_DISABLE_TELEMETRY": users_choice} if users_choice else {}
    command = [sys.executable, "-u", "-c", AT_THE_IMPORT + program]
    assert subprocess.check_output(command, env=variables, text=True).strip() == expected


@pytest.mark.slow
def test_no_command_touches_a_socket(tmp_path):
    (tmp_path / "small.toml").write_text("tables = 8\nrollout = 4\nevaluation_deals = 2")
    hand = "2S,4S,8S,KS,AH,4H,3D,6D,9D,JD,2C,5C,7C --wild 7D"
    commands = [
        "train --recipe small.toml --steps 32 --out run",
        "tournament ppo run/policy.onnx --deals 2 --out games --log-drops drops.jsonl",
        "replay games --game 0",
        "review games --workers 1 --out why",
        "score random --quick --task online --workers 1",
        "advise --file drops.jsonl --fast --out audited.jsonl",
        f"advise {hand} --open QH --precision 9",
        f"hand {hand}",
        "drop-study --players 2 --deals 100 --rounds 1",
    ]
    command = [sys.executable, "-c", EVERY_COMMAND, *commands]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout.splitlines()[-1]) == []


def test_the_manuals_dask_commands_serve_only_this_machine():
    commands = re.findall(r"^dask .*", (ROOT / "docs/tournaments.md").read_text(), re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        assert "--host 127.0.0.1" in command and "--dashboard-address 127.0.0.1:0" in command
