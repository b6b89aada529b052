"""What holds for every command: results never replace inputs, and errors say whose they are."""

import os
import re
import shutil
from pathlib import Path

import pytest

from rummy_experiments.cli import common
from rummy_experiments.hand import verdict
from support import SAMPLES
from support.drop_positions import rummy

DUEL = "tournament random mindist --deals 1"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / "hands-v1.csv", "hands.csv")
    shutil.copy(SAMPLES / "study-v1/fitted.json", "fitted.json")
    shutil.copy(SAMPLES / "drops-v1.jsonl", "drops.jsonl")
    shutil.copy(SAMPLES / "record-v1-match.json", "game.json")
    shutil.copytree(SAMPLES / "tournament-v1", "run")
    Path("rules.txt").write_text("max_turns = 2")
    Path("plan.toml").write_text('agents = ["random"]\ndeals = 1\nrules = "rules.txt"')
    Path("link.csv").symlink_to("hands.csv")
    os.link("hands.csv", "hard.csv")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *(
            (f"advise --file hands.csv --out {out}", "overwrite an input")
            for out in ("./hands.csv", "link.csv", "hard.csv")
        ),
        ("advise --file drops.jsonl --agent ppo:drop=fitted.json --out fitted.json", "an input"),
        ("advise --file hands.csv --out x.xlsx", "writes CSV, so name it .csv"),
        ("advise --file drops.jsonl --out x.csv", "writes JSON lines"),
        ("hand --file hands.csv --out x.parquet", "writes CSV"),
        ("hand --file hands.csv --rules rules.txt --out rules.txt", "an input"),
        (f"{DUEL} --rules rules.txt --csv rules.txt", "an input"),
        (f"{DUEL} --csv x.txt --markdown x.txt", "another result"),
        (f"{DUEL} --csv x.XLSX", "writes CSV"),
        (f"{DUEL} --out new --log-drops new/manifest.json", "an input"),
        (f"{DUEL} random:drop=fitted.json --log-drops fitted.json", "an input"),
        ("tournament plan.toml --markdown plan.toml", "an input"),
        ("tournament run --log-drops run/manifest.json", "an input"),
        ("replay game.json --out game.json", "an input"),
        ("replay game.json --save game.json", "an input"),
        ("replay run --game 0 --save run/manifest.json", "an input"),
        ("replay run --game 0 --out run/rows.parquet", "writes HTML"),
        ("play expert:drop=fitted.json --save fitted.json", "an input"),
    ],
)
def test_a_result_is_refused_where_it_would_lose_work_or_mislead(home, command, cause):
    def contents():
        return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    before, result = contents(), rummy(*command.split())
    assert result.exit_code == 2 and cause in result.stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("tournament ~nobody-at-all/bot.py:Bot", "Cannot read"),
        (f"{DUEL} --cluster tcp://127.0.0.1:abc", "'tcp://127.0.0.1:abc'"),
        ("advise --fast --file pipe", "Save it to a file"),
    ],
)
def test_an_odd_path_or_address_gets_a_sentence(home, command, cause):
    os.mkfifo("pipe")
    result = rummy(*command.split())
    assert result.exit_code == 2 and cause in result.stderr


def test_a_tsv_file_gets_tabs(home):
    rummy("advise", "--file", "hands.csv", "--fast", "--out", "audit.tsv")
    rummy(*DUEL.split(), "--csv", "standings.tsv")
    assert Path("audit.tsv").read_text().startswith("Player ID\thand\t")
    assert Path("standings.tsv").read_text().startswith("rank\tagent\t")


def test_a_bug_of_ours_is_not_called_the_users_mistake(monkeypatch):
    monkeypatch.setattr(verdict, "judge", lambda *_: int("a bug"))
    result = rummy("hand", "AS", "--wild", "7")
    assert type(result.exception) is ValueError and result.exit_code != 2


def test_a_guessed_encoding_is_remarked_once(home):
    Path("old.csv").write_bytes(Path("hands.csv").read_bytes().replace(b"\np", b"\n\xe9"))
    result = rummy("advise", "--file", "old.csv", "--fast")
    assert result.stderr.count("Note: old.csv is not UTF-8") == 1 and "é4" in result.stdout


def test_progress_comes_as_lines_where_there_is_no_terminal(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(common.time, "monotonic", lambda: now[0])
    with common.progress("Starting") as update:
        for now[0] in range(3600):
            update(now[0], 3600, f"{now[0]} steps")
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["[0:00:00] 0 steps (0%)", "[0:00:05] 5 steps (0%)"]
    assert 50 < len(lines) < 100 and "(9" in lines[-1]


@pytest.mark.slow
def test_training_shows_its_progress_when_piped(tmp_path, monkeypatch, no_export):
    monkeypatch.setattr(common, "SECONDS_BETWEEN_LINES", 0)
    (tmp_path / "small.toml").write_text("tables = 8\nrollout = 4\nevaluations = 0")
    result = rummy(
        "train", "--recipe", tmp_path / "small.toml", "--steps", 64, "--out", tmp_path / "run"
    )
    assert re.search(r"\] 32 steps, reward .*\(50%\)", result.stderr), result.stderr
