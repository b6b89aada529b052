"""Each bot runs the modules beside it, in this process and in others."""

import importlib
import pickle
import statistics
import subprocess
import sys

import gymnasium
import pytest

from rummy_agents import load
from rummy_env import Tables
from rummy_experiments import tournament

DEEP = "from helper import DROPS\nclass State:\n    drops = DROPS"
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
ON_PATH = "import os, sys; sys.path.insert(0, os.path.join(os.path.dirname(__file__), {}))"
WAYS = {
    "at the top": ("import helper", "", "helper.DROPS"),
    "inside choose": ("", "from helper import DROPS", "DROPS"),
    "by name": ("import importlib", "", "importlib.import_module('helper').DROPS"),
    "from a subfolder": (ON_PATH.format("'lib'"), "import far", "far.DROPS"),
    "from another folder": (ON_PATH.format("'..', '{name}-lib'"), "import far", "far.DROPS"),
    "through a pickle": (
        "import pickle, tools.deep",
        "kind = pickle.loads(b'ctools.deep\\nState\\n.')",
        "{tools.deep.State: kind.drops}[kind]",
    ),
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


def write(folder, drops, top, inside, value):
    files = {
        "bot.py": BOT.format(top=top.replace("{name}", folder.name), inside=inside, value=value),
        "middle.py": "def drops():\n    import helper\n    return helper.DROPS",
        "tools/__init__.py": "",
        **dict.fromkeys(("tools/deep.py", "bare/deep.py"), DEEP),
        f"../{folder.name}-lib/far.py": f"DROPS = {drops}",
        **dict.fromkeys(("helper.py", "statistics.py", "lib/far.py"), f"DROPS = {drops}"),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"{folder}/bot.py:Bot"


def first_view():
    tables = Tables(1)
    tables.reset()
    return tables.view(0)


def two(tmp_path, *way):
    return write(tmp_path / "v1", 1, *way), write(tmp_path / "v.2 é", 0, *way)


@pytest.mark.parametrize("way", WAYS)
def test_each_bot_gets_its_own_helper(tmp_path, way):
    agents = [load(name) for name in two(tmp_path, *WAYS[way])]
    players, view = [agent.strategy() for agent in agents], first_view()
    assert [player.choose(view) for player in players * 2] == [55, 53] * 2
    assert importlib.import_module("statistics") is statistics


def test_two_versions_of_a_bot_differ_in_a_tournament(tmp_path):
    names = two(tmp_path, *WAYS["inside choose"])
    standings = tournament(*names, deals=6, max_turns=2, block_size=2)
    assert dict(standings.select("agent", "drop_rate").rows()) == {names[0]: 1, names[1]: 0}


def test_a_helper_keeps_its_plain_name_and_bots_that_share_one_share_its_state(tmp_path):
    (tmp_path / "common").mkdir()
    (tmp_path / "common/shared_tally.py").write_text("class Tally:\n    runs = []")
    top = ON_PATH.format("'..', 'common'") + "; from shared_tally import Tally; Tally.runs += [1]"
    first, second = (load(name).strategy().value() for name in two(tmp_path, top, "", "Tally"))
    assert first is second and first.runs == [1, 1] and first.__module__ == "shared_tally"
    load(write(tmp_path / "v3", 0, *WAYS["at the top"]))
    assert pickle.loads(pickle.dumps(first)) is first


def test_an_edited_helper_is_picked_up(tmp_path):
    for drops in (1, 100):
        assert load(write(tmp_path / "bot", drops, *WAYS["at the top"])).strategy().value() == drops


def test_a_bot_named_as_the_library_that_it_imports(tmp_path):
    (tmp_path / "random.py").write_text(
        BOT.format(top="import random", inside="", value="random.randint(4, 4)")
    )
    assert load(f"{tmp_path}/random.py:Bot").strategy().value() == 4


def test_a_helper_that_the_caller_imports_too_is_shared(tmp_path, monkeypatch):
    name = write(tmp_path / "bot", 0, "import dial", "", "dial.DROPS")
    (tmp_path / "bot/dial.py").write_text("DROPS = 0")
    monkeypatch.syspath_prepend(tmp_path / "bot")
    importlib.import_module("dial").DROPS = 7
    assert load(name).strategy().value() == 7


def test_a_loaded_agent_unpickles_in_another_process(tmp_path):
    names = two(tmp_path, *WAYS["through a helper"])
    (tmp_path / "v1/rule.py").write_text("def drop(_):\n    import helper\n    return helper.DROPS")
    agents = [*map(load, names), load(f"mindist:drop={tmp_path}/v1/rule.py:drop")]
    program = (
        "import pickle, sys; (*bots, ruled), view = pickle.load(sys.stdin.buffer)\n"
        "print([bot.strategy().choose(view) for bot in bots], ruled.drop_function(view))"
    )
    pickled = pickle.dumps((agents, first_view()))
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickled)
    assert printed == b"[55, 53] 1\n"


def test_a_loaded_agent_plays_in_a_spawned_vector_environment(tmp_path):
    agent = load(write(tmp_path / "bot", 1, *WAYS["at the top"]))
    env = gymnasium.make_vec(
        "rummy_agents:IndianRummy-v0", 1, "async", {"context": "spawn"}, opponents=agent
    )
    try:
        env.reset(seed=0, options={"deal": {"first": 0}})
        masks = env.step([53])[-1]["action_mask"]
        assert env.step(masks.argmax(axis=1))[1] == 0.25  # it dropped
    finally:
        env.close()
