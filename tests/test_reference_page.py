"""docs/reference.md is what the docstrings say."""

import doctest
import runpy
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import rummy_agents
import rummy_env
import rummy_experiments
from support import ROOT

script = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/reference.py")))


def test_every_public_name_is_documented_and_the_page_is_up_to_date():
    assert script.PAGE.read_text(encoding="utf-8") == script.page(), "Run `make reference`."


def test_the_examples_print_what_the_page_shows():
    names = {each.__name__: each for each in (rummy_env, rummy_agents, rummy_experiments)}
    text = script.PAGE.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, names, "reference", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert failed == 0
    assert tried == text.count(">>> ") > 0


@dataclass
class Bare:
    size: int


class Mute:
    """A class."""

    @property
    def size(self):
        return 0


def stale(size, seed):
    """A function.

    Args:
        size: How many.
        sead: Misspelt.
    """


@pytest.mark.parametrize(
    ("thing", "fault"),
    [(Bare, "Bare has no docstring"), (Mute, "Mute.size has no"), (stale, "'sead', 'seed'")],
)
def test_a_gap_in_the_docstrings_is_refused(thing, fault):
    with pytest.raises(ValueError, match=fault):
        list(script.entry(thing.__name__, thing))
