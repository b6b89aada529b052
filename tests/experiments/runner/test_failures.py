"""Agents that raise, hang, die or cheat. Each faulty bot fails when dealt the ace of spades."""

import json
import shlex

import polars as pl
import pytest

from rummy_agents import Agent
from rummy_agents.players import subprocess_bots
from rummy_env import Tables, View
from rummy_experiments import RunError, load_record, tournament
from support import ROOT, SUPPORT
from support.bots import Faulty, FaultyBatch, Plain
from support.tournaments import BOTS, cli, cli_json, command_bot

SHORT = {"deals": 3, "seed": 0, "max_turns": 3, "move_timeout": 0.4, "table": "rows"}


@pytest.fixture(autouse=True)
def quick_starts(monkeypatch):
    monkeypatch.setattr(subprocess_bots, "STARTUP_SECONDS", 1.0)


def faulty(how):
    return Agent("bot", strategy=lambda: Faulty(how))


def named(how):
    return f"{BOTS}:Faulty:how={how}:label=bot"


def program(how):
    return command_bot(SUPPORT / "command_bot.py", how) + ":label=bot"


@pytest.fixture(scope="module")
def forfeited():
    """The rows that every way of failing must give."""
    rows = tournament(faulty("raises"), "mindist", on_failure="forfeit", **SHORT)
    tables = Tables(3)
    tables.reset()
    for row in rows.filter(agent="bot").iter_rows(named=True):
        fatal = 0 in tables.view(row["shuffle"], row["seat"]).hand
        assert (row["fate"] == "forfeit") == fatal and (row["points"] == 80 or not fatal)
    assert 0 < (rows["fate"] == "forfeit").sum() < 6
    return rows


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (faulty("raises"), r"KeyError: 'no plan for this hand' \(bots.py, line \d+\)"),
        (faulty("cheats"), "draw"),
        (faulty("mumbles"), "returned None"),
        (faulty("loops"), "no answer within 0.4 s"),
        (Agent("bot", policy=FaultyBatch()), "no plan for this hand"),
        (f"mindist:drop={BOTS}:stalling_drop:label=bot", "no answer within 0.4 s"),
        (named("ignores_interrupts"), "no answer within 0.4 s"),
        (named("is_killed"), r"died \(signal 9\)"),
        (program("exits"), r"ended \(exit status 3\)"),
        (program("loops"), "no answer within"),
        (program("mumbles"), "'let me think', which is no action"),
        (program("cheats"), "draw"),
    ],
    ids=lambda value: "" if isinstance(value, Agent) else value[-28:],
)
@pytest.mark.slow
def test_a_failure_stops_the_run_and_names_the_agent_and_the_position(agent, reason, tmp_path):
    with pytest.raises(RunError, match=f"The agent bot failed: .*{reason}") as raised:
        tournament(agent, "mindist", out=tmp_path, **SHORT)
    assert "holding AS" in str(raised.value)
    view = View.from_dict(json.loads((tmp_path / "failure.json").read_text())["position"])
    assert 0 in view.hand and view.to_move == view.seat


@pytest.mark.parametrize(
    "agent",
    [
        faulty("cheats"),
        faulty("loops"),
        Agent("bot", FaultyBatch()),
        named("exits"),
        program("exits"),
    ],
    ids=["cheats", "loops", "batch", "dies", "program"],
)
@pytest.mark.slow
def test_on_request_a_failure_forfeits_that_deal_and_no_other(agent, forfeited):
    assert tournament(agent, "mindist", on_failure="forfeit", **SHORT).equals(forfeited)


def test_forfeits_are_counted_explained_and_replayed(tmp_path, forfeited):
    settings = SHORT | {"table": "standings", "on_failure": "forfeit", "out": tmp_path}
    standings = tournament(faulty("raises"), "mindist", **settings)
    lost = forfeited.filter(fate="forfeit")
    assert standings.filter(agent="bot")["forfeits"].item() == len(lost)
    report = (tmp_path / "report.html").read_text()
    assert f"bot forfeited {len(lost)} of its 6 deals" in report and "no plan for this" in report
    assert 80 in load_record(tmp_path, lost["game"][0]).replay()[-1].result.points


def test_the_printed_command_repeats_the_failure():
    options = ("--deals", 40, "--block-size", 1, "--seed", 4, "--set", "max_turns=2")
    first = cli(program("exits"), "random", *options, "--workers", 2)
    assert first.exit_code == 1 and "Traceback" not in first.stderr
    repeat = shlex.split(first.stderr.partition("To repeat it: ")[2])
    assert repeat[:2] == ["rummy", "tournament"] and "--block" in repeat
    assert cli(*repeat[2:]).stderr == first.stderr


def test_a_stopped_run_can_go_on_with_forfeits(tmp_path):
    options = (
        program("mumbles"),
        "mindist",
        "--deals",
        8,
        "--block-size",
        1,
        "--set",
        "max_turns=2",
    )
    options += ("--seed", _seed_with_a_safe_first_shuffle())
    assert cli(*options, "--out", tmp_path).exit_code == 1
    assert (tmp_path / "parts").is_dir()
    resumed = cli_json(*options, "--on-failure", "forfeit", "--out", tmp_path)
    assert resumed["standings"] == cli_json(*options, "--on-failure", "forfeit")["standings"]
    assert not (tmp_path / "failure.json").exists()


def _seed_with_a_safe_first_shuffle():
    for seed in range(100):
        tables = Tables(1, seed=seed)
        tables.reset()
        if not any(0 in hand for hand in tables.snapshot(0).hands):
            return seed
    raise AssertionError


def test_a_program_plays_exactly_as_the_same_strategy_does():
    by_program = tournament(program("behaves"), "mindist", players=3, **SHORT)
    assert by_program.equals(
        tournament(Agent("bot", strategy=Plain), "mindist", players=3, **SHORT)
    )


def test_the_example_program_beats_random_play():
    bot = command_bot(ROOT / "examples/json_bot.py")
    pair = tournament(bot, "random", deals=25, table="pairs").row(0, named=True)
    assert pair["agent"] == bot and pair["told_apart"]


def test_a_program_that_never_reads_its_input_cannot_block_the_run(tmp_path):
    (tmp_path / "deaf.py").write_text("while True: print(55, flush=True)")
    rows = tournament(
        command_bot(tmp_path / "deaf.py"),
        "mindist",
        on_failure="forfeit",
        **SHORT | {"deals": 70},
        block_size=70,
    )
    fates = rows.filter(pl.col("agent") != "mindist")["fate"]
    assert set(fates) == {"first_drop", "forfeit"}
