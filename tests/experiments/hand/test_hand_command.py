import csv
import io
import json

import pytest

from support.games import rummy

VALID = "AS 2S 3S | 4H 5H 7C | JD JC JH | 9H 9D 9S 9C"
ONE_SEQUENCE = "4S 5S 6S KS KD KC KH 2H 2C 2D 9H 9D 9C"


def judged(cards, *options, wild="7"):
    result = rummy("hand", cards, "--wild", wild, "--json", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_a_valid_hand():
    verdict = judged(VALID.replace("|", ""))
    assert [verdict[key] for key in ("valid", "points", "distance", "outs")] == [True, 0, 0, []]
    assert sorted(sum(verdict["groups"], [])) == sorted(verdict["cards"])  # noqa: RUF017
    assert verdict["kinds"][0] == "pure sequence"


def test_the_rules_decide_the_points():
    assert judged(ONE_SEQUENCE)["points"] == 0
    assert judged(ONE_SEQUENCE, "--rules", "online")["points"] == 73
    assert judged(ONE_SEQUENCE, "--rules", "online", "--set", "max_points=50")["points"] == 50


@pytest.mark.parametrize(
    ("cards", "reason"),
    [
        ("4S JK 6S KS KD KC KH 2H 2C 2D 9H 9D 9C", "no pure sequence"),
        (ONE_SEQUENCE, "no second sequence"),
        ("AS 2S 3S 4H 5H 7C JD JC JH 9H 9D 9S KD", "leaves KD outside"),
        ("4S 5S 6S 9H 9D 9C 10H 10D 10C JH JD JS JC", "only if it gives up the second sequence"),
    ],
)
def test_an_invalid_hand_is_told_why(cards, reason):
    assert reason in judged(cards)["reason"]


def test_fourteen_cards_get_their_discards_ranked():
    cards = VALID.replace("|", "") + " KD"
    verdict = judged(cards)
    assert (verdict["valid"], verdict["discards"][0]["card"]) == (True, "KD")
    distances = [discard["distance"] for discard in verdict["discards"]]
    assert distances == sorted(distances) and len(distances) == 14
    assert "Declare, finishing with KD" in rummy("hand", *cards.split(), "--wild", "7").stdout
    kept = judged(cards, "--taken", "KD")
    assert not kept["valid"]
    assert "KD" not in [discard["card"] for discard in kept["discards"]]


@pytest.mark.parametrize(
    ("cards", "points", "reason"),
    [
        (VALID, 0, None),
        (VALID + " | KD", 0, None),
        ("AS 2S 3S 4S 5S 6S | JD JC JH | 9H 9D 9S 9C", 0, None),
        ("4S 5S 6S | 8S 8S 8H | 2H 3H 4H | 9H 9D 9S 9C", 24, "group 2 (8S 8S 8H)"),
        ("AS 2S 7C | 4H 5H JK | JD JC JH | 9H 9D 9S 9C", 80, "pure sequence"),
        ("AS 2S 3S | 4H 4D 7C | JD JC JH | 9H 9D 9S 9C", 0, "only one"),
        (VALID.replace("3S", "3S 4S"), 0, "finish card"),
    ],
)
def test_the_players_own_groups_are_judged(cards, points, reason):
    own = judged(cards)["own_groups"]
    assert (own["valid"], own["points"]) == (reason is None, points)
    assert reason is None or reason in own["reason"]


def test_a_valid_hand_can_be_grouped_wrongly():
    text = rummy("hand", "AS 2S 3S | 4H 5H JD | 7C JC JH | 9H 9D 9S 9C", "--wild", "7").stdout
    assert text.startswith("Valid.")
    assert "no meld: its cards share neither" in text
    assert "not valid and score 19 points" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["4S 5S", "--wild", "7"], "not 2: 4S 5S"),
        ([VALID.replace("2S", "2X"), "--wild", "7"], "'2X'"),
        ([VALID], "--wild"),
        ([VALID, "--wild", "11"], "'11'"),
        ([VALID.replace("2S 3S", "AS AS"), "--wild", "7"], "AS appears 3 times"),
        ([VALID.replace("2S", "AS"), "--wild", "7", "--players", "2"], "one deck holds 1"),
        ([VALID, "--wild", "7C", "--players", "2"], "Counting the cut card"),
        ([VALID, "--wild", "7", "--taken", "AS"], "one of 14"),
        (["--file", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_gets_a_sentence(arguments, cause):
    result = rummy("hand", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_file_of_hands_gets_a_row_each(tmp_path):
    source, out = tmp_path / "hands.csv", tmp_path / "out.csv"
    text = f"March\r\nName;Cards;Cut card\r\n=1+1;{VALID};7♦\r\n;;\r\nSouth;{ONE_SEQUENCE};\r\n"
    source.write_bytes(text.encode("utf-16"))
    assert rummy("hand", "--file", source, "--wild", "7", "--out", out).exit_code == 0
    rows = list(csv.DictReader(io.StringIO(out.read_text())))
    assert [(row["Name"], row["valid"], row["distance"]) for row in rows] == [
        ("'=1+1", "true", "0"),
        ("South", "false", "2"),
    ]
    assert "line 5" in rummy("hand", "--file", source, "--out", out).stderr
    assert len(out.read_text().splitlines()) == 3
    assert "overwrite" in rummy("hand", "--file", source, "--out", source).stderr


def test_the_flat_rules_set_the_points_of_any_hand_that_is_not_valid():
    no_pure = "4S 5S 7C | KS KD KC KH | 2H 2C 2D | 3H 3D 3C"
    for rule, expected in {"flat_loss": [0, 99, 99], "flat_without_pure": [0, 0, 99]}.items():
        options = "--set", f"{rule}=true", "--set", "max_points=99"
        verdicts = [judged(cards, *options) for cards in (VALID, ONE_SEQUENCE, no_pure)]
        assert [verdict["points"] for verdict in verdicts] == expected
        assert verdicts[2]["own_groups"]["points"] == 99


def test_an_out_whose_only_copy_is_the_cut_card_is_not_listed():
    cards = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 2D 8C"
    assert "7D" in judged(cards, wild="7D")["outs"]
    assert "7D" not in judged(cards, "--players", 2, wild="7D")["outs"]
