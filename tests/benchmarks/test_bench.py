"""The benchmark measures what it says. Nothing here depends on how fast the machine is."""

import functools
import gc
import json
import mmap
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks import memory, ours, peers, report, startup, timing, waits
from benchmarks.__main__ import app
from benchmarks.parts import PARTS
from rummy_env import DROP, Rules, layout, parse_cards
from rummy_env.engine.state import Table
from support import ROOT

pytestmark = pytest.mark.slow

PAGE = ROOT / "experiments" / "results" / "speed.md"
FOOTPRINT_GAMES = {memory.OURS: 10_000}


def bench(*arguments):
    return CliRunner().invoke(app, list(arguments))


@pytest.fixture(scope="module", autouse=True)
def shared_footprints():
    """Each probe starts a process, so the tests share them. Only our own figure is checked."""
    probe = functools.cache(memory.footprint)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            memory, "footprint", lambda name, _: probe(name, FOOTPRINT_GAMES.get(name, 9))
        )
        yield


@pytest.fixture(scope="module")
def result():
    """Every workload runs, but without the repeats and warm-ups that only steady its figure."""
    lap, stagger = timing._lap, ours.TablesLoop._stagger
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timing, "_lap", lambda workload, seconds: lap(workload, 0))
        patch.setattr(ours.TablesLoop, "_stagger", lambda loop, steps: stagger(loop, 2))
        patch.setattr(startup, "_warm", lambda arguments, repeats: startup._seconds(arguments))
        run = bench("--quick", "--json")
    assert run.exit_code == 0, run.output
    return json.loads(run.stdout)


def test_a_run_has_every_part_and_workload(result):
    assert all(result[part] for part in PARTS)
    rows = {(r["workload"], r["players"], r["play"], r["hints"]) for r in result["speed"]}
    for players in (2, 6):
        for hints in (False, True):
            assert ("AEC loop", players, "random", hints) in rows
            assert ("Tables, in step", players, "random", hints) in rows
            assert ("Tables, in step", players, "mindist", hints) in rows


def test_ratios_are_to_the_peer_in_the_same_run(result):
    pytest.importorskip("pyspiel")
    peer = next(row for row in result["speed"] if row["workload"] == peers.OpenSpiel.name)
    for row in result["speed"]:
        ratio = row["decisions_per_second"] / peer["decisions_per_second"]
        assert row["times_openspiel"] == pytest.approx(ratio)


def test_the_worst_hand_could_be_dealt(result):
    copies = Counter(parse_cards(result["solver"][-1]["cards"]))
    assert copies.total() == 14
    assert all(count <= (4 if card == 52 else 2) for card, count in copies.items())


def test_the_page_holds_the_tables_that_markdown_prints(result):
    def headings(text):
        lines = text.splitlines()
        return [(line, lines[at + 2]) for at, line in enumerate(lines) if line.startswith("###")]

    published = PAGE.read_text(encoding="utf-8").split("<!-- bench -->")[1]
    assert len(headings(published)) == len(PARTS)
    assert headings(published) == headings(report.markdown(result))


def test_without_the_peers_it_says_how_to_get_them_and_measures_us(monkeypatch):
    for peer in peers.PEERS:
        monkeypatch.setattr(peer, "module", "no_such_module")
    run = bench("memory", "--quick")
    assert run.exit_code == 0
    assert 'pip install ".[bench]"' in run.stderr
    assert "each dealt game" in run.stdout
    assert "gin rummy" not in run.stdout
    assert "Threads" not in run.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sped"], "Did you mean 'speed'"),
        (["--json", "--markdown"], "not both"),
        (["--players", "9"], "players"),
        (["--against", "docs"], "not a clone"),
        (["speed", "--against", "."], "Only the part waits"),
    ],
)
def test_bad_input_is_refused_before_measuring(arguments, cause):
    run = bench(*arguments)
    assert run.exit_code == 2
    assert cause in run.stderr
    assert "Measuring" not in run.stderr


def test_a_race_counts_only_the_time_that_a_workload_reports():
    rates = timing.race({"slow": lambda: (10, 2.0), "fast": lambda: (10, 0.5)}, 3, 0.001)
    assert rates == {"slow": 5.0, "fast": 20.0}


def test_random_play_is_even_over_the_legal_actions_and_never_drops():
    masks = np.zeros((3000, 57), np.int8)
    masks[:, [3, 53, DROP, 56]] = 1
    chosen = Counter(ours.random_actions(None, masks, np.random.default_rng(0)).tolist())
    assert chosen.keys() == {3, 53, 56}
    assert all(900 < count < 1100 for count in chosen.values())


def test_every_step_includes_some_dealing_and_both_phases():
    loop = ours.TablesLoop(Rules(), False, 0)
    for _ in range(5):
        before = loop.tables.deal_ids
        assert loop()[0] == ours.TABLES
        assert 3 <= np.sum(loop.tables.deal_ids != before) <= 12  # one in 200
        assert 0.4 < layout.fields(loop.tables.observe().observation)["phase"].mean() < 0.6


def test_a_leak_shows_as_growth():
    kept = []

    def leaky():
        # Pages straight from the system: an allocator could serve memory that is resident already.
        kept.append(mmap.mmap(-1, 40_000_000))
        kept[-1][:: mmap.PAGESIZE] = b"x" * -(-len(kept[-1]) // mmap.PAGESIZE)
        return 1, 0.0

    gc.collect()  # or what earlier tests left could be freed in the meantime
    decisions, grown = memory.growth(leaky, 3)
    assert decisions == 3
    assert grown > 100e6


def test_a_games_memory_is_its_table_without_the_observation():
    measured = memory.footprint(memory.OURS, 10_000)["bytes_per_game"]
    assert measured == pytest.approx(Table.dtype.itemsize, rel=0.1)


@pytest.mark.parametrize(
    ("unit", "gains"), [("seconds", [2, 4, 3]), ("steps/s", [1 / 2, 1 / 4, 1 / 3])]
)
def test_a_speed_up_is_between_the_two_runs_of_a_turn(unit, gains):
    row = waits.summarise(waits.Work("it", unit, None, 1, 1), [[1, 2], [10, 40], [2, 6]])
    assert (row["figure"], row["figure_range"], row["other"]) == (2, [1, 10], 6)
    assert (row["speed_up"], row["speed_up_range"]) == (gains[2], [min(gains), max(gains)])


def test_another_release_runs_its_own_code(tmp_path):
    for package in ("rummy_env", "agents/rummy_agents", "experiments/rummy_experiments"):
        (tmp_path / package).mkdir(parents=True)
        (tmp_path / package / "__init__.py").write_text("")
    main = tmp_path / "experiments/rummy_experiments/__main__.py"
    main.write_text("import rummy_agents, rummy_env; print(rummy_agents, rummy_env)")
    assert waits.Release(tmp_path).rummy("train")[0].count(str(tmp_path)) == 2
    main.write_text("""print('{"steps_per_second": 7}')""")
    assert waits._crowded_training(waits.Release(tmp_path), 1) == 7
    main.write_text("raise SystemExit('no such command')")
    with pytest.raises(ValueError, match=r"failed in .*no such command"):
        waits.Release(tmp_path).rummy("train")
    with pytest.raises(ValueError, match=r"(?s)failed in .*cannot import name 'Rules'"):
        waits._loop("AecLoop", False, [waits.Release(tmp_path)], 1)
