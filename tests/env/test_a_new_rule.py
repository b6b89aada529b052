"""A house rule is one declaration and the code that obeys it. This adds one to a copy."""

import json
import shutil
import subprocess
import sys

import pytest

from rummy_env import Tables
from support import ROOT

pytestmark = pytest.mark.slow

PROGRAM = """
import json, rummy_env
from rummy_env import Rules, Tables, View
from rummy_env.text import as_rules, parse_settings

def first_drop(tables):
    return int(tables.step([rummy_env.DROP]).points.sum())

tables = Tables(1, as_rules(parse_settings(["Drop Tax=3"])), hints=False)
width = tables.reset().observation.shape[1]
stored = View.from_json(tables.view(0).to_json()).rules.drop_tax
try:
    Rules(drop_tax=10)
except rummy_env.InputError as error:
    refusal = str(error)
print(json.dumps([first_drop(tables), stored, refusal, width]))
"""


def test_one_field_gives_the_check_the_readers_and_the_engine(tmp_path):
    copy = tmp_path / "rummy_env"
    shutil.copytree(ROOT / "rummy_env", copy, ignore=shutil.ignore_patterns("__pycache__"))
    source = (copy / "rules.py").read_text()
    for line, addition in [
        ("\n\n    def __post_init__", "\n    drop_tax: int = _rule(0, 0, 9)"),
        ("self.middle_drop if turns else self.first_drop", "self.drop_tax + "),
    ]:
        assert source.count(line) == 1
        source = source.replace(line, addition + (f"({line})" if "+" in addition else line))
    (copy / "rules.py").write_text(source)
    width = Tables(1, hints=False).reset().observation.shape[1]

    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path)
    refusal = "drop_tax must be a whole number from 0 to 9, not 10."
    assert json.loads(printed) == [23, 3, refusal, width]
