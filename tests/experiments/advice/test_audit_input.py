"""What an audit reads, says that it read, and keeps."""

import csv
import io
import json

import pytest

from rummy_experiments import advise
from rummy_experiments.advice import audit as audit_module
from rummy_experiments.advice.adviser import Adviser
from support.drop_positions import STRONG, rummy

# Worth playing at two seats, and not at six.
HAND = "2S 4S 8S KS AH 4H 3D 6D 9D JD 2C 5C 7C"
CARDS = {"hand": HAND, "wild": "7D", "open": "QH"}


@pytest.fixture
def log(tmp_path):
    def save(*rows, form="csv"):
        rows = [CARDS | row for row in rows]
        lines = map(json.dumps, rows)
        if form == "csv":
            lines = (",".join(map(str, cells)) for cells in (rows[0], *map(dict.values, rows)))
        (tmp_path / f"log.{form}").write_text("\n".join(lines) + "\n")
        return tmp_path / f"log.{form}"

    return save


def audit(path, *words):
    result = rummy("advise", "--file", path, "--fast", "--json", *words)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail) | {"said": result.stderr}


def verdict(path, *words):
    row = audit(path, *words)["decisions"][0]
    return row["advice"], row["play_ev"], row["drop_ev"]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("column", "heading", "value"),
    [
        ("players", "player_count", 6),
        ("players", "num_players", 6),
        ("players", "numPlayers", 6),
        ("turn", "Turn No", 5),
        ("seat", "seat_position", 1),
    ],
)
def test_common_names_for_a_column_are_read(log, form, column, heading, value):
    without, expected = verdict(log({})), verdict(log({column: value}))
    assert verdict(log({heading: value}, form=form)) == expected != without
    assert column != "players" or (without[0], expected[0]) == ("play", "drop")


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_audit_says_what_it_used_passed_on_and_assumed_and_any_name_can_be_mapped(log, form):
    path = log({"khiladi": 6, "seat": 0}, {"khiladi": 6, "seat": ""}, form=form)
    assert "--column 'players=khiladi'" in rummy("advise", "--file", path, "--fast").stderr
    plain = audit(path, "--players", 2)
    assert plain["decisions"][1]["assumed"] == "players 2; seat 0; turn 1; opponents_dropped 0"
    assert plain["columns_passed_through"] == ["khiladi"]
    assert plain["assumed"] == {"players 2": 2, "turn 1": 2, "opponents_dropped 0": 2, "seat 0": 1}
    for words in (
        "Columns read from the file: hand, wild, open, seat",
        "not read: 'khiladi'",
        "players 2 (2 rows)",
    ):
        assert words in plain["said"]
    mapped = audit(path, "--column", "players=Khiladi")
    assert mapped["columns_used"]["khiladi"] == "players" and "players 2" not in mapped["assumed"]
    assert [row["advice"] for row in mapped["decisions"]] == ["drop", "drop"]
    assert (
        "'nobody', which you gave for 'players'"
        in rummy("advise", "--file", path, "--fast", "--column", "players=nobody").stderr
    )


def test_a_columns_own_name_wins_and_two_other_names_are_refused(log):
    assert verdict(log({"players": 6, "player_count": 2})) == verdict(log({"players": 6}))
    path = log({"num_players": 6, "player_count": 2})
    assert "two columns for 'players'" in rummy("advise", "--file", path, "--fast").stderr
    assert verdict(path, "--column", "players=num_players")[0] == "drop"


def test_a_likeness_stops_an_audit_only_if_the_cells_fit_too(log):
    assert audit(log({"reaction": 850, "layers": "many"}))["errors"] == 0
    path = log({"turns": 9})
    assert "Did you mean 'turn'" in rummy("advise", "--file", path, "--fast").stderr
    assert verdict(path, "--column", "turn=")[2] == -20


def test_seats_that_seem_to_count_from_one_are_remarked(log):
    assert (
        "No row has seat 0" in audit(log(*({"players": 4, "seat_no": n} for n in (1, 2))))["said"]
    )


def test_a_named_drop_must_fit_its_turn(log):
    cases = [("middle_drop", ""), ("first_drop", 5), ("Middle Drop", 5), ("FirstDrop", "")]
    rows = audit(log(*({"action": action, "turn": turn} for action, turn in cases)))["decisions"]
    assert [row["drop_ev"] for row in rows] == [None, None, -40, -20]
    assert "at turn 1 a drop is a first drop" in rows[0]["error"]
    assert "at turn 5 a drop is a middle drop" in rows[1]["error"]


def test_words_for_playing_on(log):
    words = ["DRAW_OPEN", "pick", "Pick from open deck", "drawClosed", "no drop", "chalo"]
    path = log(*({"action": word} for word in words))
    *known, unknown = audit(path)["decisions"]
    assert [row["points_given_up"] for row in known] == [0] * 5
    assert "--word" in unknown["error"] and "Did you mean" not in unknown["error"]
    assert audit(path, "--word", "Chalo=drop")["decisions"][-1]["points_given_up"] > 0


def test_errors_name_the_likely_cause(log):
    twin = HAND.replace("4S", "2S")
    rows = [
        {"players": "", "seat": 4},
        {"hand": twin, "players": 2, "seat": 0},
        {"players": 6, "seat": 4},
    ]
    empty, doubled, _ = audit(log(*rows))["decisions"]
    assert "gives no players, so 2 is assumed" in empty["error"] and "decks=2" in doubled["error"]
    assert audit(log(rows[1]), "--players", 4, "--set", "decks=2")["errors"] == 0


def test_other_spellings_of_jokers_and_aces_and_rules():
    expected = advise(HAND.replace("7C", "JK"), "7D", "QH", fast=True, rules="online")
    typed = HAND.replace("7C", "X1").replace("AH", "1H")
    assert advise(typed, "7D", "QH", fast=True, rules={"preset": "Online"}) == expected
    assert expected != advise(typed, "7D", "QH", fast=True)
    assert "turn 1, and you are the 1st of 2 players" in expected.assumptions[0]


def test_a_line_that_cannot_be_read_is_kept_and_stops_nothing(log):
    path = log({"odd": 1}, {"odd": 2}, {}, form="jsonl")
    deep = "[" * 700 + "]" * 700
    lines = path.read_text().replace(": 1}", f": {deep}}}").replace(": 2}", ": 1e999}").splitlines()
    path.write_text("\n".join(lines))
    printed = rummy("advise", "--file", path, "--fast").stdout.splitlines()
    rows = [json.loads(line, parse_constant=pytest.fail) for line in printed]
    assert rows == audit(path)["decisions"]
    assert [row.get("text") for row in rows] == [*lines[:2], None]
    assert "too deeply" in rows[0]["error"] and "1e999" in rows[1]["error"] and rows[2]["advice"]


@pytest.mark.parametrize("command", [("advise", "--fast"), ("hand",)])
def test_a_users_columns_come_out_as_they_went_in(tmp_path, command):
    path = tmp_path / "hands.csv"
    path.write_text(f",hand,wild,open,Net Result,x,x\n0,{STRONG},7D,QH,-20,-₹20,-\n", "utf-8")
    headings, cells = csv.reader(io.StringIO(rummy(*command, "--file", path).stdout))
    given = [("", "0"), ("Net Result", "-20"), ("x", "-₹20"), ("x", "-")]
    assert [pair for pair in zip(headings, cells, strict=True) if pair[0] in dict(given)] == given
    assert '"x_2": "-"' in rummy(*command, "--file", path, "--json").stdout


def test_an_audit_with_no_usable_row_leaves_its_output_alone(log, tmp_path):
    path, out = log({"hand": "AS"}), tmp_path / "out.csv"
    out.write_text("mine")
    assert rummy("advise", "--file", path, "--fast", "--out", out).exit_code == 2
    assert out.read_text() == "mine" and sorted(tmp_path.iterdir()) == [path, out]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.slow
def test_an_interrupted_audit_keeps_its_rows_and_resumes(log, tmp_path, monkeypatch, form):
    rows = [{"action": "drop", "seat": seat, "note": "é"} for seat in (0, 9, 0, 0, 1)]
    path, out, whole = log(*rows, form=form), tmp_path / f"out.{form}", tmp_path / f"whole.{form}"
    players = ("--agent", "mindist", "--opponents", "mindist")
    command = ("advise", "--file", path, *players, "--precision", 9, "--json", "--out")
    expected, value, asked = rummy(*command, whole), Adviser.in_brief, []

    def interrupt_the_third(adviser, position):
        asked.append(position)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return value(adviser, position)

    monkeypatch.setattr(Adviser, "in_brief", interrupt_the_third)
    monkeypatch.setattr(audit_module, "_SECONDS_BETWEEN_SAVES", 0)
    stopped, kept = rummy(*command, out), tmp_path / f"out.{form}.partial" / audit_module.ROWS
    assert stopped.exit_code == 130 and "resumes" in stopped.stderr and not out.exists()
    assert whole.read_bytes().startswith(kept.read_bytes()) and kept.read_text().count("2S 4S") == 3
    with kept.open("a") as file:
        file.write("half a row, as kill -9 leaves")

    assert "its seed is 0" in rummy(*command, out, "--seed", 1).stderr
    log(*rows[::-1], form=form)
    assert "not those" in rummy(*command, out).stderr
    log(*rows, form=form)
    assert rummy(*command, out).stdout == expected.stdout
    assert out.read_bytes() == whole.read_bytes() and len(asked) == 5
    assert not kept.parent.exists()
