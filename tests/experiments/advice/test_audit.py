import csv
import io
import json
import os
import subprocess
import sys

import pytest

from rummy_experiments import tournament
from rummy_experiments.advice import advise
from support import SAMPLES
from support.drop_positions import HOPELESS, STRONG, rummy

HANDS = SAMPLES / "hands-v1.csv"


def audited(path, *words):
    result = rummy("advise", "--file", path, *words)
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def saved(folder, text, name="log.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.fixture(scope="module", params=[False, True], ids=["roll-outs", "fast"])
def sample(request):
    """Whether the audit was fast, and its rows."""
    return request.param, audited(HANDS, "--precision", 9, *["--fast"] * request.param)


def test_an_audit_adds_the_advice_and_what_was_given_up(sample):
    _, rows = sample
    given = list(csv.DictReader(HANDS.read_text().splitlines()))
    assert [{name: row[name] for name in given[0]} for row in rows] == given
    assert [row["advice"] for row in rows] == ["drop", "play", "", "play"]
    stayed, left, impossible, right = rows
    assert float(stayed["points_given_up"]) == pytest.approx(-20 - float(stayed["play_ev"]))
    assert float(left["points_given_up"]) == pytest.approx(float(left["play_ev"]) + 20)
    assert (right["points_given_up"], right["drop_ev"]) == ("0.0", "-40")
    assert "4S appears twice" in impossible["error"]


def test_a_row_gets_the_advice_that_its_hand_gets_alone(sample):
    fast, (row, *_) = sample
    alone = advise(HOPELESS, "7D", "QH", players=6, seat=2, dropped=1, precision=9, fast=fast)
    assert float(row["play_ev"]) == pytest.approx(alone.play_ev, abs=0.006)


def test_a_spreadsheet_s_spelling_reads_the_same(tmp_path):
    text = HANDS.read_text().replace(",", ";").replace("\n", "\r\n").replace(";6;", ";6,0;")
    text = "My club\r\n\r\n" + text.replace("wild", "Cut Card").replace(";drop;", ";Dropped;")
    rows = audited(saved(tmp_path, text, encoding="utf-16"), "--fast")
    assert [row["points_given_up"] for row in rows] == [
        row["points_given_up"] for row in audited(HANDS, "--fast")
    ]


def test_bad_rows_are_reported_and_the_rest_go_on(tmp_path):
    bad = [f"{STRONG},maybe,0", f"{STRONG},play,9", ",play,0", f"{STRONG},play,0,extra"]
    path = saved(tmp_path, "\n".join(["hand,action,seat", *bad, f"{STRONG},,"]))
    out = tmp_path / "out.csv"
    words = ("--wild", "7", "--open", "QH", "--fast", "--out", out, "--json")
    totals = json.loads(rummy("advise", "--file", path, *words).stdout)
    assert (totals["rows"], totals["errors"], totals["judged"]) == (5, 4, 0)
    assert totals["first_errors"][1].startswith("line 3: The seat")
    *errors, last = csv.DictReader(out.read_text().splitlines())
    for row, cause in zip(errors, ("play or drop", "seat", "no hand", "4 cells"), strict=True):
        assert cause in row["error"]
    assert (last["advice"], last["points_given_up"]) == ("play", "")


def test_other_columns_stay_text_and_keep_out_of_ours(tmp_path):
    text = f"hand,wild,open,player,advice,score\n{STRONG},7D,QH,=cmd(),\x1b[2Jmine,-20\n"
    (row,) = audited(saved(tmp_path, text), "--fast")
    assert (row["player"], row["score"]) == ("'=cmd()", "-20")
    assert (row["given_advice"], row["advice"]) == ("\\x1b[2Jmine", "play")


@pytest.mark.parametrize("changes", [{"players": 3}, {"match": "pool101"}])
def test_the_value_agent_s_own_log_is_found_faultless(tmp_path, changes):
    log = tmp_path / "drops.jsonl"
    names = ("value", "expert:drop=thumb")
    tournament(*names, deals=6, log_drops=log, **changes)
    result = rummy("advise", "--file", log, "--fast")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    logged = [json.loads(line) for line in log.read_text().splitlines()]
    assert [{key: row[key] for key in logged[0]} for row in rows] == logged
    assert {row["agent"] for row in rows if row["action"] != row["advice"]} == {names[1]}


def test_a_stored_log_opens_and_a_broken_line_stops_nothing(tmp_path):
    lines = (SAMPLES / "drops-v1.jsonl").read_text().splitlines()
    typed = json.dumps({"Hand": HOPELESS.split(), "wild": "7D", "open": "QH", "action": 55})
    path = saved(
        tmp_path, "\n".join(["{oops", "[1]", '{"position": 3}', *lines, "", typed]), "a.txt"
    )
    rows = json.loads(rummy("advise", "--file", path, "--fast", "--json").stdout)["decisions"]
    assert [row["error"] is None for row in rows] == [False] * 3 + [True] * (len(lines) + 1)
    assert (rows[-1]["advice"], rows[-1]["points_given_up"]) == ("drop", 0)


def test_in_a_match_the_chance_given_up_is_reported(tmp_path):
    path = saved(tmp_path, f"hand,wild,open,scores,action\n{STRONG},7D,QH,90 90,drop\n")
    (row,) = audited(path, "--set", "match=pool101", "--precision", 9)
    assert float(row["match_chance_given_up"]) > 0.7 and row["points_given_up"] == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("hand,wild,open\n", "no decisions"),
        (f"hand,wild\n{STRONG},7D\n", "no column 'open'"),
        (f"hand,wild,open,playrs\n{STRONG},7D,QH,6\n", "Did you mean 'players'"),
        ("hand,wild,open\nAS,7D,QH\n", "No row"),
    ],
)
def test_an_unusable_file_exits_with_2(tmp_path, text, cause):
    result = rummy("advise", "--file", saved(tmp_path, text), "--fast")
    assert result.exit_code == 2 and cause in result.stderr


def test_redirected_rows_keep_their_letters_in_any_locale(tmp_path):
    log = saved(tmp_path, f"table,hand,wild,open\nमेज़ é,{HOPELESS},7D,QH\n")
    command = [sys.executable, "-m", "rummy_experiments", "advise", "--fast", "--file", log]
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run(command, env=narrow, capture_output=True, check=True).stdout
    assert printed.decode().splitlines()[1].startswith("मेज़ é,")
