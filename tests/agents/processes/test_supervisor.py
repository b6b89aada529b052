"""Bots' programs and workers: they stay in step, and never outlive their run."""

import io
import json
import pickle
import signal
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import psutil
import pytest

from rummy_agents import processes
from rummy_agents.players import subprocess_bots
from rummy_env import Rules
from rummy_experiments import tournament
from rummy_experiments.runner import cluster
from rummy_experiments.tournaments import plan
from support.tournaments import RUMMY, cli_json, command_bot, is_gone, start, wait_until

pytestmark = pytest.mark.slow

STUTTERER = """
import json, os, sys, time
for line in sys.stdin:
    legal = json.loads(line)["legal_actions"]
    answer = 53 if 53 in legal else legal[0]
    time.sleep({think})
    if not os.path.exists("stuttered"):
        open("stuttered", "w").close()
        print(answer, flush=True)
        time.sleep({pause})
    print(answer, flush=True)
"""
HANGS = "import os, time; open(f'pid-{os.getpid()}', 'w').close(); time.sleep(600)"
STUCK_IN_C = """
import itertools, os, rummy_agents
class Bot(rummy_agents.Strategy):
    def choose(self, view):
        open(f"pid-{os.getpid()}", "w").close()
        sum(itertools.repeat(0))  # holds the GIL for ever
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("think", "pause"), [(0, 0), (0, 0.2), (0.01, 0.02)])
def test_one_answer_too_many_costs_one_forfeit_and_is_named(think, pause):
    Path("bot.py").write_text(STUTTERER.format(think=think, pause=pause))
    options = ("--deals", 10, "--set", "max_turns=2", "--on-failure", "forfeit")
    (failure,) = cli_json(command_bot("bot.py"), "mindist", *options)["failures"]
    assert failure["count"] == 1 and "more than one line" in failure["reason"]


@pytest.mark.parametrize(
    ("bot", "blow"),
    [
        ("program", signal.SIGTERM),
        ("program", signal.SIGKILL),
        ("own group", signal.SIGTERM),
        ("own group", signal.SIGKILL),
        ("in a worker", signal.SIGKILL),
        ("stuck", signal.SIGKILL),
    ],
)
def test_nothing_outlives_a_run(bot, blow):
    opening = "import os; os.setpgrp(); os.fork(); " if bot == "own group" else ""
    Path("hangs.py").write_text(opening + HANGS)
    Path("stuck.py").write_text(STUCK_IN_C)
    name = "stuck.py:Bot" if bot == "stuck" else command_bot("hangs.py")
    run = start(name, "random", "--move-timeout", 0, "--workers", 1 + (bot == "in a worker"))
    wait_until(lambda: any(Path().glob("pid-*")))
    family = psutil.Process(run.pid).children(recursive=True)
    try:
        run.send_signal(blow)
        wait_until(lambda: all(map(is_gone, family)), 60)
    finally:
        for process in family:
            if not is_gone(process):
                process.kill()
    run.communicate(timeout=60)
    assert run.returncode == (143 if blow == signal.SIGTERM else -9)


KILLED_AS_ITS_CHILD_STARTS = """
import os, subprocess
from rummy_agents import processes
class Popen(subprocess.Popen):
    def __init__(self, words, **options):
        super().__init__(words, **options)
        if words[0] == "sleep":
            print(self.pid, flush=True)
            input()
subprocess.Popen = Popen
processes.Child(["sleep", "600"], processes.receive)
"""


def test_a_child_does_not_outlive_a_run_that_is_killed_as_it_starts():
    words = [sys.executable, "-c", KILLED_AS_ITS_CHILD_STARTS]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        child = psutil.Process(int(run.stdout.readline()))
        run.kill()
    try:
        wait_until(lambda: is_gone(child), 30)
    finally:
        if not is_gone(child):
            child.kill()


IN_A_TERMINAL = """
import os, sys
from rummy_agents import processes
os.login_tty(os.openpty()[1])
os.system("stty tostop")
child = processes.Child(["sh", "-c", "echo log >&2; echo answer"], lambda pipe: pipe.readline())
sys.exit(child.receive(30) != b"answer\\n")
"""


def test_a_child_can_log_to_a_terminal_that_stops_background_writers():
    assert subprocess.run([sys.executable, "-c", IN_A_TERMINAL], timeout=120).returncode == 0


def test_a_finished_run_leaves_no_process():
    Path("drop.py").write_text("import sys\nfor line in sys.stdin: print(55, flush=True)")
    before = set(psutil.Process().children())
    tournament(command_bot("drop.py"), "random", deals=4, block_size=1)
    assert set(psutil.Process().children()) <= before


def test_ctrl_c_stops_advice_in_a_match_that_would_take_hours():
    program = (
        "from rummy_agents.rollouts import outcomes; play_out = outcomes._play_out\n"
        "outcomes._play_out = lambda *given: (open('begun', 'w').close(), play_out(*given))[1]\n"
        "from rummy_experiments.cli import main; main()"
    )
    words = "advise 2S,4S,8S,KS,AH,4H,3D,6D,9D,JD,2C,5C,7C --wild 7D --open QH --players 3 "
    words += "--agent search --opponents search --hidden uniform --set match=deals10000"
    with subprocess.Popen([RUMMY[0], "-c", program, *words.split()]) as run:
        try:
            wait_until(Path("begun").exists)
            run.send_signal(signal.SIGINT)
            assert run.wait(120) == 130
        finally:
            run.kill()


@pytest.mark.parametrize("match", ["deals100", "deals1000", "deals10000"])
def test_a_block_holds_no_more_deals_in_a_longer_match(match):
    rules = Rules(match=match)
    games = 2 * plan.make_plan(["random", "mindist"], rules, deals=10_000).block_size
    assert 40_000 <= games * rules.match_deals <= 51_200


def test_a_run_resumes_with_its_own_blocks_when_the_default_has_changed(monkeypatch):
    run = ("random", "mindist", "--deals", 4, "--set", "match=deals2", "--set", "max_turns=1")
    first = cli_json(*run, "--out", "run")
    manifest = Path("run/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"complete": False}))
    monkeypatch.setattr(plan, "_MATCH_DEALS_IN_A_BLOCK", 4)
    assert cli_json(*run, "--out", "run")["standings"] == first["standings"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ('bot.bat --config="my file.json"', ["bot.bat", "--config=my file.json"]),
        (r'"C:\Program Files\j.exe" C:\O' + "'Neil\\", [r"C:\Program Files\j.exe", "C:\\O'Neil\\"]),
        ("python 'my bot.py'", ["python", "my bot.py"]),
    ],
)
def test_a_command_is_split_as_on_windows(monkeypatch, command, words):
    monkeypatch.setattr(subprocess_bots, "WINDOWS", True)
    assert subprocess_bots.split_command(command) == words
    assert subprocess_bots.split_command(subprocess_bots.join_command(words)) == words


def test_on_windows_a_program_starts_by_its_full_path_out_of_ctrl_cs_reach(monkeypatch):
    def popen(words, **options):
        raise OSError(2, f"{words[0]} with flags {options['creationflags']}")

    monkeypatch.setattr(subprocess_bots.shutil, "which", lambda name: rf"C:\bots\{name}.BAT")
    monkeypatch.setattr(processes.subprocess, "Popen", popen)
    monkeypatch.setattr(processes.subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(subprocess_bots.BotError, match=r"bot\.BAT with flags 512"):
        subprocess_bots.Bot(["bot"], None).choose(None)


def test_paths_reach_a_cluster_as_the_workers_own_kind():
    path, packed = PureWindowsPath(r"C:\bots\bot.py"), io.BytesIO()
    cluster._Portable(packed).dump({path: cluster._place(path)})
    assert b"Windows" not in packed.getvalue()
    assert pickle.loads(packed.getvalue()) == {Path(str(path)): ("C", "bots", "bot.py")}
