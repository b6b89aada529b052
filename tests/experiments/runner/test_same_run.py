"""An old result never passes for a new one, and no run replaces a file that it did not write."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from rummy_agents import train
from rummy_env import InputError
from rummy_env.errors import InputWarning
from rummy_experiments import score, tournament
from rummy_experiments.scoring import play
from support import SAMPLES

BOT = """
from pathlib import Path
from rummy_agents import Strategy

class Bot(Strategy):
    def choose(self, view):
        with open("moves.log", "a") as log:
            log.write(".")
        Path("moves.log").read_text()
        return view.legal_actions[int(Path("weights.txt").read_text())]
"""
NET = """
from torch import nn

class Net(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size, 8), nn.ReLU(), nn.Linear(8, 58))

    def forward(self, x):
        x = self.layers(x)
        return x[:, :57], x[:, 57]
"""
TINY = {"steps": 64, "tables": 16, "rollout": 4, "batch": 32, "evaluations": 0, "threads": 1}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    Path("bot.py").write_text(BOT)
    Path("weights.txt").write_text("0")
    monkeypatch.setattr(play, "TASKS", [replace(task, quick_shuffles=2) for task in play.TASKS])


def cup():
    return tournament("bot.py:Bot", "mindist", deals=2, max_turns=3, out="cup")


def test_a_file_that_a_bot_opens_is_part_of_its_run_even_after_both_have_moved(monkeypatch):
    first = cup()
    Path("moves.log").write_text("A file that the bot writes is no input.")
    with pytest.warns(InputWarning, match="Nothing was played.*remove that folder"):
        assert cup().equals(first)
    monkeypatch.chdir(shutil.copytree(".", "../moved"))
    Path("weights.txt").write_text("-1")
    with pytest.raises(InputError, match=r"different run: weights\.txt has changed"):
        cup()


def test_another_program_s_stored_result_is_not_passed_off_as_new():
    Path("bot.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    if legal := json.loads(line).get('legal_actions'):\n"
        "        print(json.dumps(legal[0]), flush=True)\n"
    )
    given = {"deals": 1, "max_turns": 2, "out": "cup", "on_failure": "forfeit", "move_timeout": 1}
    tournament(f"cmd:{sys.executable} bot.py", "mindist", **given)
    with pytest.warns(InputWarning, match="Nothing was played"):
        tournament(f"cmd:{sys.executable} bot.py", "mindist", **given)


@pytest.mark.parametrize(("file", "edit"), [("bot.py", BOT + "# mended"), ("weights.txt", "-1")])
def test_a_row_of_scores_never_holds_two_versions_of_an_agent(file, edit):
    score("bot.py:Bot", quick=True, tasks="two-players", out="scores")
    table = Path("scores/suite-v1-quick.md").read_text()
    Path(file).write_text(edit)
    with pytest.raises(InputError, match=r"different run: .* has changed"):
        score("bot.py:Bot", quick=True, tasks="online", out="scores")
    assert Path("scores/suite-v1-quick.md").read_text() == table


@pytest.mark.slow
@pytest.mark.parametrize("as_class", [False, True])
def test_an_edited_network_is_another_run(as_class):
    def run(source):
        Path("net.py").write_text(source)
        exec(source, names := {})
        return train("run", network=names["Net"] if as_class else "net.py:Net", **TINY)

    first = run(NET)
    policy = Path("run/policy.onnx").read_bytes()
    for edit in (NET.replace("ReLU", "Tanh"), NET.replace("layers(x)", "layers(2 * x)")):
        with pytest.raises(InputError, match=r"different run: .* has changed"):
            run(edit)
    assert Path("run/policy.onnx").read_bytes() == policy
    assert run(NET) == first


def test_an_edited_network_is_noticed_in_a_run_that_a_release_stored():
    shutil.copytree(SAMPLES / "training-v2", ".", dirs_exist_ok=True)
    source = Path("net.py").read_text()
    Path("net.py").write_text(source + "\nNet.forward = lambda s, x, f=Net.forward: f(s, 2 * x)\n")
    with pytest.raises(InputError, match="has changed since it was trained"):
        train(".", "recipe.toml", threads=1)


@pytest.mark.parametrize("name", ["summary.json", "curve.png", "policy.onnx"])
def test_training_leaves_the_files_of_others_alone(name):
    Path(name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} exists already"):
        train(".", **TINY)
    assert Path(name).read_text() == "mine"
