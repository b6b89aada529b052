"""Agents that answer in text: their time for a batch, and replies that name no move."""

import json
import shutil
import time

import polars as pl
import pytest

from rummy_agents import TextAgent
from rummy_env import Rules
from rummy_experiments import RunError, tournament
from rummy_experiments.scoring.suite import Task, task_result
from rummy_experiments.tournaments.plan import TABLES
from rummy_experiments.tournaments.stored import StoredRun
from support import SAMPLES
from support.tournaments import cli, cli_json


class Dropper(TextAgent):
    batch_size = 4

    def __init__(self, seconds):
        self.seconds = seconds

    def reply(self, prompts):
        time.sleep(self.seconds)
        self.seconds = 0
        return ["I drop."] * len(prompts)


class Mumbler(TextAgent):
    def reply(self, prompts):
        return ["Hmm."] * len(prompts)


def test_a_batch_has_the_time_of_one_move_for_each_prompt():
    settings = {"deals": 16, "block_size": 16, "move_timeout": 0.25}
    assert tournament(Dropper(0.3), **settings)["drop_rate"].item() == 0.5
    with pytest.raises(RunError, match="no answer within 1 s"):
        tournament(Dropper(60), **settings)


def test_every_report_counts_the_replies_that_named_no_move(tmp_path):
    timings = tournament(Mumbler, "mindist", deals=2, max_turns=2, out=tmp_path, table="timings")
    count = timings.filter(agent="Mumbler")["decisions"].item()
    assert dict(timings.select("agent", "unusable").rows()) == {"Mumbler": count, "mindist": 0}
    sentence = (
        f"In {count} of its {count} decisions, the reply of Mumbler named no legal move, "
        "so a random legal move was made."
    )
    assert [said for said in cli_json(tmp_path)["verdicts"] if "reply" in said] == [sentence]
    files = [(tmp_path / name).read_text("utf-8") for name in ("standings.md", "report.html")]
    printed = " ".join(cli(tmp_path).stdout.split())  # a narrow terminal wraps it
    assert all(sentence in text for text in (printed, *files))


def test_a_run_begun_before_replies_were_counted_resumes_and_is_scored(tmp_path):
    sample = SAMPLES / "tournament-v1"
    (tmp_path / "parts").mkdir()
    for name in TABLES:
        shutil.copy(sample / f"{name}.parquet", tmp_path / f"parts/0000000.{name}.parquet")
    manifest = json.loads((sample / "manifest.json").read_text())
    begun = manifest | {"deals": 8, "block_size": 4, "complete": False}
    (tmp_path / "manifest.json").write_text(json.dumps(begun))

    settings = {"players": 3, "max_turns": 20, "seed": 7, "deals": 8, "out": tmp_path}
    timings = tournament("mindist:drop=thumb", "random", table="timings", **settings)
    assert timings["unusable"].to_list() == [0, 0]
    stored = pl.read_parquet(tmp_path / "timings.parquet")
    assert stored["unusable"].to_list() == [None, None, 0, 0]
    task = Task("sample", Rules(players=3), 8, 8, 4)
    for folder, shuffles, hints in ((sample, 4, None), (tmp_path, 8, True)):
        row = task_result(task, StoredRun(folder)).row
        assert (row["shuffles"], row["illegal_rate"], row["hints"]) == (shuffles, 0, hints)
