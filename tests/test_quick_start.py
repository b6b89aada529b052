"""The README's commands, and the scripts behind `make install` and `make demo`."""

import importlib
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from dataclasses import replace
from importlib.metadata import metadata

import pytest
from packaging.specifiers import SpecifierSet

from support import ROOT
from support.drop_positions import rummy


@pytest.fixture
def installer(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    module = importlib.import_module("install")
    monkeypatch.setattr(module, "VENV", tmp_path)
    monkeypatch.setattr(module, "ROOT", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    return module


def commands_run(installer, monkeypatch, fails=lambda command: False):
    commands = []

    def run(doing, *words, quiet=False):
        commands.append(" ".join(map(str, words)))
        return not fails(commands[-1])

    monkeypatch.setattr(installer, "run", run)
    monkeypatch.setattr(sys, "platform", "linux")
    return commands


def test_the_demo_installs_only_what_it_needs_and_only_once(installer, monkeypatch):
    commands = commands_run(installer, monkeypatch, lambda c: c.endswith("+cpu"))
    played = []
    monkeypatch.setattr(subprocess, "call", lambda words, cwd: played.append(words[3]))
    monkeypatch.setattr(sys, "argv", ["demo.py"])
    for _ in range(2):
        runpy.run_path(str(ROOT / "scripts/demo.py"), run_name="__main__")
    _, torch, package = (command for command in commands if " pip " in command)
    assert torch.endswith(f"+cpu --index-url {installer.TORCH_CPU_INDEX}")
    assert package.endswith("--editable .[train,web]") and played == ["train", "tournament"] * 2


def test_the_cuda_build_is_not_taken_in_silence(installer, monkeypatch, capsys):
    commands_run(installer, monkeypatch, lambda command: "+cpu" in command)
    installer.install(["train"], [])
    assert "CUDA build" in capsys.readouterr().out


def test_a_failed_install_is_tried_again(installer, monkeypatch):
    commands = commands_run(installer, monkeypatch, lambda command: "--editable" in command)
    for _ in range(2):
        with pytest.raises(SystemExit, match="failed"):
            installer.install(["dev"], [])
    assert sum("--editable" in command for command in commands) == 2


def test_a_silent_step_still_shows_that_it_runs(installer, monkeypatch, tmp_path):
    said = []

    def hear(line, flush):
        said.append(line)
        if len(said) == 3:
            (tmp_path / "heard").touch()

    monkeypatch.setattr(installer, "print", hear, raising=False)
    monkeypatch.setattr(installer, "SECONDS_BETWEEN_LINES", 0.01)
    wait = "import os\nwhile not os.path.exists('heard'): pass"
    assert installer.run("Waiting", sys.executable, "-c", wait)
    assert said[0] == "== Waiting" and said[2].endswith("s so far")


def test_we_claim_only_the_pythons_that_pettingzoo_takes():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    theirs = SpecifierSet(metadata("pettingzoo")["Requires-Python"])
    ours = [f"3.{n}" for n in range(8, 30) if f"3.{n}" in SpecifierSet(project["requires-python"])]
    assert all(version in theirs for version in ours)
    assert f"Python {ours[0]} to {ours[-1]}" in (ROOT / "README.md").read_text()
    assert f"rummy_env-{project['version']}-py3" in (ROOT / "README.md").read_text()
    assert "onnxscript>=0.6" in project["optional-dependencies"]["train"]


@pytest.mark.slow
def test_the_readme_leads_through_training_scoring_advice_and_a_review(tmp_path, monkeypatch):
    """As printed, but with fewer steps and shuffles."""
    from rummy_experiments.scoring import play

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(play, "TASKS", [replace(task, quick_shuffles=2) for task in play.TASKS])
    lines = re.findall(r"^rummy (.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert " ".join(line.split()[0] for line in lines) == "train score advise tournament review"
    for line in lines:
        result = rummy(*shlex.split(re.sub(r"(--steps|--deals) \d+", r"\1 2", line)))
        assert result.exit_code == 0, result.output
    assert "runs/mine/policy.onnx" in (tmp_path / "runs/why/review.html").read_text()
