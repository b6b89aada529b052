"""The notebook runs, and displays what its text says."""

import re
import sys

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from support import ROOT
from support.displays import Shown

pytestmark = pytest.mark.slow

NOTEBOOK = ROOT / "examples/tour.ipynb"
SMALLER = {"STEPS": 256, "TABLES": 16, "DEALS": 50, "PRECISION": 9}


@pytest.fixture
def cells():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    return notebook.cells


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    made = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    yield made
    made.cleanup()
    InteractiveShell.clear_instance()


def test_the_notebook_holds_no_outputs_and_its_links_lead_somewhere(cells):
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    links = re.findall(r"\]\((\.\./[^)]*)\)", " ".join(cell.source for cell in cells))
    assert links and all((NOTEBOOK.parent / link).exists() for link in links)


def test_the_tour_goes_from_a_hand_to_a_review(cells, shell):
    html = {}
    for cell in filter(lambda cell: cell.cell_type == "code", cells):
        ran = shell.run_cell(cell.source)
        ran.raise_error()
        html[cell.id] = shell.display_formatter.format(ran.result)[0].get("text/html")
        if cell.id == "settings":
            assert SMALLER.keys() <= shell.user_ns.keys()
            shell.push(SMALLER)

    assert "4♠5♠6♠ pure sequence 9♥10♥JK★ sequence" in Shown(html["hand"]).text
    assert "Legal moves: draw closed, take open, drop for 40." in Shown(html["view"]).text
    assert Shown(html["values"]).rows[-1][:2] == ["drop", "-40.00"]
    assert Shown(html["advice"]).text.startswith("Play on.")
    _, agent, points, *_ = Shown(html["standings"]).rows[1]
    assert agent == "mine" and re.fullmatch(r"\+\d+\.\d\d ± \d+\.\d\d", points)
    reviewed = Shown(html["review"])
    errors = {row[0]: float(row[2].split()[0]) for row in reviewed.rows[1:4]}
    assert min(errors, key=errors.get) == "mine"
    assert "The costliest moves of mine" in reviewed.text and len(reviewed.cards) > 3 * 13
    assert "points_lost" in html["query"] and "costliest" not in html["query"]
