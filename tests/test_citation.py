import re
import tomllib

import rummy_env
from support import ROOT


def test_the_citation_names_this_version():
    (cited,) = re.findall(r"^version: (.*)", (ROOT / "CITATION.cff").read_text(), re.MULTILINE)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert cited == rummy_env.__version__ == project["version"]
