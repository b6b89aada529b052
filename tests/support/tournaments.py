"""Ways to run `rummy tournament`, in this process or in its own."""

import json
import shlex
import subprocess
import sys
import time

import polars as pl
import psutil
from typer.testing import CliRunner

from rummy_experiments.cli import build_app
from support import SUPPORT

BOTS = SUPPORT / "bots.py"
RUMMY = [sys.executable, "-m", "rummy_experiments"]


def cli(*arguments):
    return CliRunner().invoke(
        build_app(), ["tournament", *map(str, arguments)], catch_exceptions=False
    )


def cli_json(*arguments):
    result = cli(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def start(*arguments, **options):
    command = [*RUMMY, "tournament", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes, **options)


def command_bot(*words):
    return "cmd:" + shlex.join([sys.executable, "-S", *map(str, words)])


def wait_until(condition, seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def results_in(folder):
    """All that must depend on the seed alone."""
    tables = {
        name: pl.read_parquet(folder / f"{name}.parquet").rows() for name in ("rows", "moves")
    }
    return tables | {name: (folder / name).read_text() for name in ("standings.csv", "pairs.csv")}


def contents_of(folder):
    """Every file but those that a running command is still writing."""
    files = (path for path in folder.rglob("*") if ".tmp" not in path.name and path.is_file())
    return {path: path.read_bytes() for path in files}
