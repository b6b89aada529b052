"""What the README and docs/drop-study.md say is what the committed results show."""

import json
import runpy

import polars as pl
import pytest

from rummy_experiments.drop_studies import wording
from rummy_experiments.drop_studies.estimates import among
from rummy_experiments.drop_studies.report import gain, side
from rummy_experiments.drop_studies.wording import estimate, rules_sentence
from support import ROOT

FOUND = json.loads((ROOT / "experiments/results/drop-study.json").read_text())
CELLS = pl.read_csv(ROOT / "experiments/results/drop-study-cells.csv").to_dicts()
SEATS = {(players, place) for players in range(2, 7) for place in range(players)}


def prose(path):
    return " ".join((ROOT / path).read_text().replace("−", "-").split())


PAGE, README = prose("docs/drop-study.md"), prose("README.md")


def by_seat(hands, open_card=False):
    rows = among(FOUND["folklore_by_seat"], hands=hands, open_card=open_card)
    return {(row["players"], row["place"]): row for row in rows if row["place"] is not None}


def seats_where(verdict, hands, open_card=False):
    rows = by_seat(hands, open_card)
    return {seat for seat, row in rows.items() if wording.verdict(row) == verdict}


def quoted(row):
    return f"{estimate(row['margin'], '+.1f')} ({row['decisions']:,} hands)"


def test_every_table_on_the_page_is_printed_by_the_recipe():
    tables = runpy.run_path(str(ROOT / "experiments/recipes/drop_study_tables.py"))["tables"](FOUND)
    blocks = (ROOT / "docs/drop-study.md").read_text().split("\n\n")
    shown = [block for block in blocks if block.startswith("|") and "| Option |" not in block]
    assert shown == list(tables.values())


def test_no_pure_sequence_and_no_joker_is_a_drop_but_for_the_first_of_two():
    hands = "no pure sequence, no joker"
    assert seats_where("Wrong", hands) == seats_where("Too close to call", hands, True) == {(2, 0)}
    assert seats_where("Right", hands) == seats_where("Right", hands, True) == SEATS - {(2, 0)}
    for text in (PAGE, README):
        assert f"playing on gains {quoted(by_seat(hands)[2, 0])}" in text
        assert "the first of two players" in text
    assert wording.folklore_sentences(FOUND)[2] == (
        "“Drop at once with no pure sequence, no joker”, in the 13 cards held, for the average "
        "such hand: Wrong in the 1st seat of 2 players. Right in the 2nd seat of 2 players; in "
        "every seat of 3, 4, 5 and 6 players."
    )


def test_two_jokers_are_worth_playing_in_every_seat():
    hands = "no pure sequence, 2 jokers or more"
    assert seats_where("Wrong", hands) == SEATS
    worst = min(by_seat(hands).values(), key=lambda row: row["margin"]["mean"])
    assert (worst["players"], worst["place"]) == (6, 5)
    for text in (PAGE, README):
        assert f"in every seat, by {quoted(worst)} in the worst" in text


def test_the_seats_named_for_the_other_hands():
    assert seats_where("Wrong", "no pure sequence") == {s for s in SEATS if s[1] < 3}
    assert seats_where("Right", "no pure sequence") == {s for s in SEATS if s[1] > 3}
    assert seats_where("Wrong", "no pure sequence at turn 3") == SEATS
    late = seats_where("Right", "no pure sequence, no joker at turn 3")
    assert late >= {seat for seat in SEATS if seat[0] > 4}


def test_the_quoted_drop_rates_and_gains():
    seats = FOUND["seats"]
    assert f"drops {estimate(seats[0]['first_drop_rate'], '.1%')} of hands" in PAGE
    assert f"{estimate(seats[-1]['first_drop_rate'], '.1%')} in the last of six" in PAGE
    most = max(seats, key=lambda row: row["middle_drop_rate"]["mean"])
    assert (most["players"], most["place"]) == (6, 0)
    assert f"{estimate(most['middle_drop_rate'], '.1%')} of {most['deals']:,} deals" in PAGE
    for row in among(FOUND["thresholds"], scenario="main", players=6):
        assert estimate(row["first_drop_rate"], ".1%") in PAGE
    for scenario in ("round 2", "weaker", "stronger"):
        rows = among(FOUND["thresholds"], scenario=scenario)
        assert " and ".join(estimate(row["refit"]["gain"]) for row in rows) in PAGE
    assert FOUND["rounds"] == "settled"
    rates = {r["policy"]: r["drop_rate"] for r in among(FOUND["policies"], players=2)}
    assert rates["drop=fitted"] < rates["fitted"]


@pytest.mark.parametrize("own", [30, 50, 70])
def test_the_pool_s_break_even_falls_as_the_opponent_nears_the_limit(own):
    far, *_, near = (row["break_even"] for row in among(FOUND["pool"], own_score=own))
    assert near["high"] < far["low"]


def test_the_page_names_each_hand_where_the_short_rule_or_the_average_misleads():
    def said(cell):
        return estimate(cell | {"mean": gain(cell)}, "+.1f")

    cells, wrong = among(CELLS, objective="settlement", map="first_by_hand"), []
    for cell in cells:
        pure, jokers = cell["row"].startswith("pure"), int(cell["row"].rstrip("+")[-1])
        drops = cell["distance"] + 2 * (not pure) - 2 * jokers >= max(7 - cell["players"], 3)
        if side(cell) == ("ahead" if drops else "behind"):
            wrong.append(cell)
            assert f"{said(cell)} ({cell['deals']:,} hands)" in PAGE
    assert len(wrong) == 2
    (near,) = among(cells, players=6, distance=2, row="no pure sequence, jokers: 0")
    assert f"{said(near)} by playing on ({near['deals']} hands)" in PAGE
    assert "beyond it" not in PAGE


def test_the_rules_are_named_with_the_decks_of_each_table():
    assert "2 players with 1 deck; 3, 4, 5 and 6 players with 2 decks" in rules_sentence(FOUND)
