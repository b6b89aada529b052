"""Hiding the libraries from the garbage collector must not hide a user's objects."""

import subprocess
import sys

BOT = """
from rummy_agents import Strategy


class Logger(Strategy):
    log = open("log.txt", "a")  # a class is in a cycle, so only the collector closes this

    def choose(self, view):
        self.log.write("moved\\n")
        return view.legal_actions[-1]
"""


def test_a_file_that_a_bot_leaves_open_is_written_when_its_worker_ends(tmp_path):
    (tmp_path / "logger.py").write_text(BOT)
    command = [
        "-m",
        "rummy_experiments",
        "tournament",
        "logger.py:Logger",
        "mindist",
        "--deals",
        "2",
    ]
    subprocess.run([sys.executable, *command], cwd=tmp_path, check=True, capture_output=True)
    assert "moved" in (tmp_path / "log.txt").read_text()
