"""Each bot runs the modules beside it, in this process and in others."""

import importlib
import pickle
import statistics
import subprocess
import sys

import gymnasium
import pytest

from rummy_agents import load
from rummy_agents.users_modules import forget_users_modules
from rummy_experiments import tournament

BOT = """
from rummy_agents import Strategy
{top}
class Bot(Strategy):
    def choose(self, view):
        {inside}
        return 55 if {value} and 55 in view.legal_actions else view.legal_actions[0]
    def value(self):
        {inside}
        return {value}
"""
WAYS = {
    "at the top": ("import helper", "", "helper.DROPS"),
    "inside choose": ("", "from helper import DROPS", "DROPS"),
    "relative": ("from . import helper", "", "helper.DROPS"),
    "through a helper": ("import middle", "", "middle.drops()"),
    "in a package": ("import tools.deep", "", "tools.deep.DROPS"),
    "in a bare folder": ("", "from bare import deep", "deep.DROPS"),
    "after a path edit": (
        "import sys, os; sys.path.insert(0, os.path.dirname(__file__)); import middle",
        "",
        "middle.drops()",
    ),
    "named as a library": ("import statistics", "", "statistics.DROPS"),
}


@pytest.fixture(autouse=True)
def tidy(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    forget_users_modules()
    yield
    forget_users_modules()
    sys.modules.pop("far", None)


def write(folder, drops, top, inside, value):
    files = {
        "bot.py": BOT.format(top=top, inside=inside, value=value),
        "middle.py": "def drops():\n    import helper\n    return helper.DROPS",
        "tools/__init__.py": "",
        **dict.fromkeys(("tools/deep.py", "bare/deep.py"), "from helper import DROPS"),
        **dict.fromkeys(("helper.py", "statistics.py", "lib/far.py"), f"DROPS = {drops}"),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"{folder}/bot.py:Bot"


def two(tmp_path, *way):
    return write(tmp_path / "v1", 1, *way), write(tmp_path / "v.2 é", 0, *way)


@pytest.mark.parametrize("way", WAYS)
def test_each_bot_gets_its_own_helper(tmp_path, way):
    agents = [load(name) for name in two(tmp_path, *WAYS[way])]
    assert [agent.strategy().value() for agent in agents] == [1, 0]
    assert importlib.import_module("statistics") is statistics


def test_two_versions_of_a_bot_differ_in_a_tournament(tmp_path):
    names = two(tmp_path, *WAYS["inside choose"])
    standings = tournament(*names, deals=6, max_turns=2, block_size=2)
    assert dict(standings.select("agent", "drop_rate").rows()) == {names[0]: 1, names[1]: 0}


def test_an_import_by_name_works_alone_and_is_refused_where_it_is_ambiguous(tmp_path):
    first, second = two(tmp_path, "import importlib", "", "importlib.import_module('helper').DROPS")
    assert load(first).strategy().value() == 1
    with pytest.raises(ImportError, match=r"'helper' could be .*v1 or .*v\.2"):
        load(second).strategy().value()


def test_subfolders_put_on_the_path_are_refused_where_they_clash(tmp_path):
    top = "import sys, os; sys.path.insert(0, os.path.dirname(__file__) + '/lib'); import far"
    first, second = two(tmp_path, top, "", "far.DROPS")
    assert load(first).strategy().value() == 1
    with pytest.raises(ValueError, match="'far' could be"):
        load(second)


def test_an_edited_helper_is_picked_up(tmp_path):
    for drops in (1, 0):
        assert load(write(tmp_path, drops, *WAYS["at the top"])).strategy().value() == drops


def test_a_bot_named_as_the_library_that_it_imports(tmp_path):
    (tmp_path / "random.py").write_text(
        BOT.format(top="import random", inside="", value="random.randint(4, 4)")
    )
    assert load(f"{tmp_path}/random.py:Bot").strategy().value() == 4


def test_a_helper_that_the_caller_imports_too_is_shared(tmp_path, monkeypatch):
    name = write(tmp_path, 0, "import far", "", "far.DROPS")
    (tmp_path / "far.py").write_text("DROPS = 0")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("far").DROPS = 7
    assert load(name).strategy().value() == 7


def test_a_loaded_agent_unpickles_in_another_process(tmp_path):
    pickled = pickle.dumps([load(name) for name in two(tmp_path, *WAYS["through a helper"])])
    program = (
        "import pickle, sys; print([a.strategy().value() for a in pickle.load(sys.stdin.buffer)])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], input=pickled) == b"[1, 0]\n"


def test_a_loaded_agent_plays_in_a_spawned_vector_environment(tmp_path):
    agent = load(write(tmp_path, 1, *WAYS["at the top"]))
    env = gymnasium.make_vec(
        "rummy_agents:IndianRummy-v0", 1, "async", {"context": "spawn"}, opponents=agent
    )
    try:
        env.reset(seed=0)
        masks = env.step([53])[-1]["action_mask"]
        assert env.step(masks.argmax(axis=1))[1] == 0.25  # it dropped
    finally:
        env.close()
