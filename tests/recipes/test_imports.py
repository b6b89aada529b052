"""The recipes take too long to run here, but a renamed function must not break one unseen."""

import runpy

import pytest

from support import ROOT

FOLDER = ROOT / "experiments" / "recipes"


@pytest.mark.parametrize("recipe", sorted(FOLDER.glob("*.py")), ids=lambda path: path.name)
def test_a_recipe_imports_and_says_what_it_is_for(recipe, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    assert runpy.run_path(str(recipe))["__doc__"]
