"""The manual's examples run, and its links lead somewhere."""

import pkgutil
import re
import runpy
from pathlib import Path

import gymnasium
import pytest

import rummy_agents
import rummy_env
import rummy_experiments
from rummy_env import Tables, lowlevel
from rummy_experiments import load_record, tournament
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LINKED = [
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "experiments/results").rglob("*.md")),
]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
@pytest.mark.slow
def test_the_python_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "examples.py"
    program = re.sub(r"\.learn\([\d_]+", ".learn(1", "\n".join(examples(page)))  # one roll-out
    script.write_text(program + "\nreached_the_end = True\n")
    assert runpy.run_path(str(script))["reached_the_end"]


@pytest.mark.parametrize("page", PAGES + LINKED, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_within_the_project_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_a_default_tournament_deals_no_shuffle_that_a_learner_has_seen(tmp_path):
    tournament("random", deals=1, max_turns=1, out=tmp_path)
    shuffle = load_record(tmp_path, 0).replay()[0].hands[0]
    tables, env = Tables(3), rummy_env.env()
    tables.reset(), env.reset(seed=0)
    learner = gymnasium.make("rummy_agents:IndianRummy-v0").unwrapped
    learner.reset(seed=0)
    assert shuffle not in (env.view("player_0").hand, tables.view(0, 0).hand, learner.view().hand)
    seed = load_record(tmp_path, 0).seed
    assert str(seed) in (ROOT / "docs/tournaments.md").read_text()


def test_a_tournament_that_began_on_the_former_default_seed_keeps_it(tmp_path):
    first = tournament("random", "mindist", deals=3, seed=0, out=tmp_path)
    assert tournament("random", "mindist", deals=3, out=tmp_path).equals(first)


def test_the_baselines_are_told_apart_from_their_namesakes():
    assert re.search(
        r"Saha et al.*different players", (ROOT / "docs/agents.md").read_text(), re.DOTALL
    )


def test_the_files_that_the_guides_to_the_source_name_exist():
    guides = (ROOT / "docs/architecture.md").read_text() + (ROOT / "CONTRIBUTING.md").read_text()
    named = re.findall(r"[\w/]+\.py\b", guides)
    folders = ("rummy_env", "agents", "experiments", "tests")
    files = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    assert "render/scene.py" in named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


@pytest.mark.parametrize("package", [rummy_env, rummy_agents, rummy_experiments])
def test_the_tree_shows_every_room(package):
    tree = re.search(
        r"```text\n(rummy_env/.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL
    )
    rooms = pkgutil.iter_modules(package.__path__)
    names = {room.name + ("/" if room.ispkg else ".py") for room in rooms}
    assert names - {"__main__.py"} <= set(tree[1].split())


@pytest.mark.parametrize(("package", "most"), [(rummy_env, 12), (rummy_agents, 6)])
def test_a_public_face_is_small(package, most):
    assert len(list(Path(package.__file__).parent.glob("*.py"))) <= most


def test_every_low_level_name_is_documented():
    code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/lowlevel.md").read_text()))
    assert set(lowlevel.__all__) <= set(re.findall(r"\w+", code))
