"""Flags, TOML files, exports and stored folders."""

import csv
import json
import shutil
import subprocess
import sys

import polars as pl
import pytest

from rummy_env import DROP, Rules, View
from rummy_experiments import load_record, tournament
from rummy_experiments.cli.common import build_rules
from support import SAMPLES, SUPPORT
from support.bots import Plain
from support.tournaments import BOTS, cli, cli_json, start

STORED = SAMPLES / "tournament-v1"
FORMULA = "=HYPERLINK(1)|<b>[red]*x*\x1b[2J"


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from rummy_experiments.cli import build_app; build_app(); "
        "print({'numpy', 'numba', 'polars', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_json_is_all_that_reaches_stdout_even_if_a_bot_prints():
    process = start(f"{BOTS}:Chatty", "mindist", "--deals", 2, "--set", "max_turns=2", "--json")
    output, errors = process.communicate()
    standings = json.loads(output)["standings"]
    assert {row["agent"] for row in standings} == {f"{BOTS}:Chatty", "mindist"}
    assert {"points_per_deal", "ci95", "win_rate", "drop_rate"} <= standings[0].keys()
    assert "still thinking" in errors


def test_flags_a_toml_file_and_python_describe_the_same_tournament(tmp_path):
    (tmp_path / "house.toml").write_text('preset = "online"\nmiddle_drop = "none"\n')
    (tmp_path / "cup.toml").write_text(
        'agents = ["mindist", "random"]\nchallenger = "minscore"\nplayers = 3\n'
        'rules = "house.toml"\ndeals = 99\nseed = 2\nout = "run"\n'
    )
    from_file = cli_json(tmp_path / "cup.toml", "--deals", 8)
    flags = ("--players", 3, "--rules", "online", "--set", "middle_drop=none", "--seed", 2)
    from_flags = cli_json("mindist", "random", "--challenger", "minscore", "--deals", 8, *flags)
    rules = Rules.preset("online", players=3, middle_drop=None)
    frame = tournament(["mindist", "random"], challenger="minscore", rules=rules, deals=8, seed=2)
    assert from_file["standings"] == from_flags["standings"] == frame.to_dicts()
    assert from_file["rules"] == rules.to_dict() and (tmp_path / "run/report.html").exists()


def test_a_toml_file_finds_its_agents_beside_itself_and_may_state_lineups(tmp_path):
    shutil.copy(SUPPORT / "command_bot.py", tmp_path)
    (tmp_path / "cup.toml").write_text(
        f"agents = ['cmd:\"{sys.executable}\" command_bot.py behaves:label=bot',"
        " 'mindist', 'random']\n"
        "lineups = [['bot', 'mindist', 'mindist'], ['bot', 'random', 'random']]\n"
        "deals = 2\n[rules]\nmax_turns = 2\n"
    )
    standings = tournament(tmp_path / "cup.toml")
    assert dict(standings.select("agent", "games").rows()) == {
        "bot": 12,
        "mindist": 12,
        "random": 12,
    }


def test_rules_come_from_the_preset_then_set_then_players():
    rules = build_rules(4, "online", ["min_points=0", "match=pool201", "deal-show=False"])
    expected = {"players": 4, "min_points": 0, "match": "pool201", "deal_show": False}
    assert rules == Rules.preset("online", **expected) and rules.first_drop == 25


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("mindst",), "Did you mean 'mindist'"),
        (("missing.py:Bot",), "missing.py"),
        (("missing.onnx",), "missing.onnx"),
        (("cmd:no-such-program",), "no-such-program"),
        (("cmd:",), "needs a command"),
        (("cmd:bot 'open",), "quotation"),
        (("cup.toml",), "alone"),
        (("--deals", 0), "deals"),
        (("--deals", 2**62), "deals"),
        (("--players", 7), "players"),
        (("--seed", -1), "seed"),
        (("--workers", 0), "workers"),
        (("--workers", 2, "--cluster", "127.0.0.1:1"), "not both"),
        (("--precision", "nan"), "precision"),
        (("--move-timeout", -1), "move_timeout"),
        (("--on-failure", "forfiet"), "Did you mean 'forfeit'"),
        (("--rules", "onlin"), "Did you mean 'online'"),
        (("--set", "frist_drop=1"), "Did you mean 'first_drop'"),
        (("--set", "first_drop"), "FIELD=VALUE"),
        (("--set", "first_drop=2.5"), "whole number"),
        (("--lineup",), "2 to 6 seats"),
        (("mindist", "--lineup", "--players", 3), "2 seats"),
        (("mindist", "--lineup", "--challenger", "minscore"), "not both"),
        (("--block", 999), "block"),
        (("--file", __file__), "read none"),
        (("--out", __file__), "is a file"),
        (("--csv", SUPPORT), "is a folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_sentence_and_status_2(arguments, cause):
    result = cli("random", *arguments)
    assert (result.exit_code, result.stdout) == (2, "") and cause in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names no agents"),
        ('agents = "mindist"', "list of texts"),
        ('agents = ["random"]\ndeal = 5', "Did you mean 'deals'"),
        ('agents = ["random"]\ndeals = "5"', "whole number"),
        ('agents = ["random"]\nfirst_drop = 5', "under [rules]"),
        ('agents = ["random"]\n[rules]\ndeals = 5', "no rule called 'deals'"),
        ('agents = ["random"]\nrules = 5', "rules must be"),
        ('agents = ["random"]\nrules = "empty.toml"', "sets no rules"),
        ('agents = ["random"]\nchallenger = 5', "name must be text"),
        ('agents = ["random"]\nplayers = 3\n[rules]\nplayers = 4', "twice"),
        ('agents = ["random"]\nlineups = [["random", "randm"]]', "Did you mean 'random'"),
        ('agents = ["random", "mindist"]\nlineups = [["random", "random"]]', "in no line-up"),
        ('lineups = ["random", "mindist"]', "list of names"),
        ("agents = [", "not valid TOML"),
    ],
)
def test_a_bad_toml_file_gets_a_sentence(text, cause, tmp_path):
    (tmp_path / "cup.toml").write_text(text)
    (tmp_path / "empty.toml").touch()
    result = cli(tmp_path / "cup.toml")
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize("lineups", [[], "random", ["random", "mindist"], [["random", 5]]])
def test_lineups_from_python_are_checked_as_a_files_are(lineups):
    with pytest.raises(ValueError, match="lineups must be a list of 1 to 10,000 line-ups"):
        tournament("random", lineups=lineups)


def test_lineups_alone_name_the_agents_and_count_the_seats():
    standings = tournament(lineups=(("mindist", "random", "random"),), deals=1, max_turns=1)
    assert dict(standings.select("agent", "games").rows()) == {"mindist": 3, "random": 6}


def test_an_object_cannot_go_to_workers():
    with pytest.raises(ValueError, match="enter it by name"):
        tournament(Plain, "random", workers=2)


def test_a_name_stays_text_in_csv_markdown_and_the_terminal(tmp_path):
    exports = ("--csv", tmp_path / "table.csv", "--markdown", tmp_path / "table.md")
    shown = cli(f"mindist:label={FORMULA}", "random", "--deals", 5, *exports).stdout
    assert "=HYPERLINK(1)|<b>[red]*x*\\x1b[2J" in shown and "\x1b" not in shown
    with (tmp_path / "table.csv").open() as file:
        best, worst = csv.DictReader(file)
    assert best["agent"].startswith("'=HYPERLINK") and float(worst["points_per_deal"]) < 0
    assert r"=HYPERLINK(1)\|&lt;b&gt;\[red\]\*x\*" in (tmp_path / "table.md").read_text()


def test_the_drop_log_has_each_decision_in_which_a_drop_was_legal(tmp_path):
    settings = {"players": 3, "deals": 6, "max_turns": 3, "log_drops": tmp_path / "drops.jsonl"}
    rows = tournament("mindist:drop=thumb", "minscore", table="rows", **settings)
    lines = [json.loads(line) for line in (tmp_path / "drops.jsonl").read_text().splitlines()]
    drops = rows.filter(pl.col("fate").str.ends_with("drop")).select("game", "seat", "agent").rows()
    logged = [
        (e["game"], e["position"]["seat"], e["agent"]) for e in lines if e["action"] == "drop"
    ]
    assert drops and sorted(logged) == drops
    assert len(lines) == rows["turns"].sum() + len(drops)
    assert all(DROP in View.from_dict(line["position"]).legal_actions for line in lines)


def test_a_run_stored_by_the_first_release_still_opens_and_replays():
    stored = pl.read_csv(STORED / "standings.csv").select("agent", "points_per_deal", "win_rate")
    for then, now in zip(
        stored.rows(), tournament(STORED).select(stored.columns).rows(), strict=True
    ):
        assert now == pytest.approx(then, abs=1e-6)
    for (game,), rows in pl.read_parquet(STORED / "rows.parquet").group_by("game"):
        assert load_record(STORED, game).replay()[-1].result.payoffs == tuple(rows["payoff"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "version 2.*upgrade rummy-env"),
        ({"format": "other"}, 'lacks "format": "rummy-tournament"'),
        ({"complete": False}, "unfinished"),
        ({"agents": [{"label": "a"}]}, "damaged"),
        ({"lineups": None}, "damaged"),
        ({"lineups": []}, "number of line-ups"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(change, cause, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run[1]")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | change))
    with pytest.raises(ValueError, match=cause):
        tournament(folder)


def test_a_game_that_was_not_played_has_no_record():
    with pytest.raises(ValueError, match="from 0 to 23"):
        load_record(STORED, 24)
