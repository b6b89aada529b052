"""What the README and docs/drop-study.md say is what the committed results show."""

import json
import math
import runpy
import shutil

import polars as pl
import pytest

from rummy_agents.drop import Card, shipped_card
from rummy_experiments.drop_studies.estimates import among
from rummy_experiments.drop_studies.plan import CURVE_FORMAT
from rummy_experiments.drop_studies.report import write_figure_data, write_report
from rummy_experiments.drop_studies.tables import estimate, rules_sentence
from support import ROOT

RESULTS = ROOT / "experiments/results/drop-study"
FOUND = json.loads((RESULTS / "findings.json").read_text())
CURVE = json.loads((RESULTS / "prices.json").read_text())
NO_JOKER = "no pure sequence, no joker"


def prose(path):
    return " ".join((ROOT / path).read_text().replace("−", "-").split())


PAGE, README = prose("docs/drop-study.md"), prose("README.md")
IN_FULL = prose(RESULTS / "README.md")


def test_the_tables_on_the_pages_are_those_of_the_results():
    recipe = runpy.run_path(str(ROOT / "experiments/recipes/drop_study_tables.py"))
    pages = [path.read_text() for path in recipe["PAGES"]]
    assert list(map(recipe["filled"], pages)) == pages
    assert all(f"<!-- {name} -->" in "".join(pages) for name in recipe["tables"](FOUND))


def test_the_parquet_files_and_the_built_in_card_are_those_of_the_findings(tmp_path):
    assert shipped_card() == Card.from_dict(FOUND["card"])
    write_figure_data(tmp_path, FOUND)
    shutil.copy(RESULTS / "prices.json", tmp_path / "findings.json")
    (tmp_path / "manifest.json").write_text('{"format": "rummy-price-curve", "format_version": 1}')
    assert write_report(tmp_path, CURVE_FORMAT) == CURVE  # so a stored curve still opens
    files = list(tmp_path.glob("*/*.parquet"))
    assert len(files) == 10
    for file in files:
        assert pl.read_parquet(file).equals(pl.read_parquet(RESULTS / file.name))


def test_the_quoted_costs():
    tables, seats = (
        [row for row in FOUND["card_costs"] if (row["place"] is None) == pooled]
        for pooled in (True, False)
    )
    assert {row["best"] for row in tables} == {"ppo-v2's own", "value-v2's own"}
    assert all(estimate(row["behind_best"]) in README for row in (tables[0], tables[-1]))
    for row in tables:
        assert estimate(row["ahead_of_never"]) in README
        assert (
            row["middle_drop_rate"]["mean"] < 0.02 and abs(row["from_middle_drops"]["mean"]) < 0.1
        )
    worst = max(seats, key=lambda row: row["behind_best"]["mean"])
    assert (worst["players"], worst["place"]) == (6, 5)
    assert f"{estimate(worst['behind_best'], '.2f')}, in the last of six" in IN_FULL


def test_two_cells_alone_are_clearly_on_the_wrong_side_of_the_card():
    wrong = []
    for line in FOUND["card_limits"]:
        assert abs(line["best"] - line["limit"]) < 1.2
        key = {name: line[name] for name in ("players", "turn", "place")}
        for cell in among(FOUND["card_gains"], **key):
            gain = cell["gain"]
            if cell["hands"] >= 30 and abs(gain["mean"]) > gain["ci95"]:
                wrong += [cell] * ((gain["mean"] < 0) != (cell["count"] < line["limit"]))
    assert len(wrong) == 2 and "two are clearly on the wrong side" in IN_FULL


def test_no_pure_sequence_and_no_joker_is_a_drop_but_for_the_first_of_two():
    first, *others = among(FOUND["folklore_by_seat"], hands=NO_JOKER, open_card=False)
    assert (
        first["players"],
        first["place"],
        first["margin"]["mean"] > first["margin"]["ci95"],
    ) == (2, 0, True)
    assert all(sum(row["margin"].values()) < 0 for row in others)
    assert f"gains {estimate(first['margin'], '+.1f')} ({first['decisions']:,} hands)" in IN_FULL


@pytest.mark.parametrize("scenario", ["weaker opponents", "against imitated"])
def test_what_is_said_of_weak_opponents(scenario):
    two, six = among(FOUND["card_sensitivity"], scenario=scenario)
    assert two["moved_ahead_of_never"]["mean"] <= 0
    assert estimate(six["ahead_of_never"]).removeprefix("-") in PAGE
    assert sum(six["ahead_of_never"].values()) < 0


@pytest.mark.parametrize("match", ["pool101", "pool201"])
@pytest.mark.parametrize("players", [2, 6])
def test_one_drops_less_when_trailing_than_when_the_others_are_nearly_out(match, players):
    rows = among(FOUND["card_pools"], match=match, players=players)
    trailing, _, nearly_out = rows[-3:]
    assert trailing["high"] < min(0, nearly_out["low"])
    assert all(far["best"] < near["best"] for far, near in zip(rows[::3], rows[2::3], strict=True))


def test_the_quoted_matches():
    for row in pl.read_parquet(RESULTS / "tournaments.parquet").filter(match="pool101").to_dicts():
        assert estimate(row, ".1%") in (PAGE if row["rule"] == "card" else IN_FULL)


def test_the_rules_are_named_with_the_decks_of_each_table():
    assert "2 players with 1 deck; 3, 4, 5 and 6 players with 2 decks" in rules_sentence(FOUND)


@pytest.mark.parametrize("players", range(2, 7))
def test_the_curve_falls_and_agrees_with_the_study_at_its_prices(players):
    rows = among(CURVE["prices"], players=players)
    for name in ("drop_rate", "gain"):
        assert [row[name] for row in rows] == sorted((row[name] for row in rows), reverse=True)
    (point,) = among(rows, first_drop=20, middle_drop=40)
    (never,) = among(FOUND["policies"], players=players, objective="settlement", policy="never")
    best = never["given_up"]
    assert abs(point["gain"] - best["mean"]) < math.hypot(point["ci95"], best["ci95"])
