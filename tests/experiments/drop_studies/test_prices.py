"""The price curve: its figures against real play, its intervals, its input and its folder."""

import json
import re
import shutil

import numpy as np
import polars as pl
import pytest

from rummy_agents import Agent, Seating, load, move_values
from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, InputError, Rules, Status, Tables, layout
from rummy_experiments import drop_study
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.prices import fit_margins, read_prices
from support import SAMPLES
from support.drop_positions import rummy

SMALL = {"opponents": "expert:label=<b>", "players": 3, "deals": 200, "seed": 3}
WORDS = ["--opponents", SMALL["opponents"], "--players", 3, "--deals", 200, "--seed", 3]


@pytest.fixture(scope="module")
def curve(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curve")
    return folder, drop_study(folder, prices=[(30, None), (2, 4)], **SMALL)


def test_a_point_and_its_seats_are_what_really_playing_the_rule_gives(curve):
    folder, found = curve
    row, rules = found["prices"][0], Rules(players=3, first_drop=2, middle_drop=4)
    deals = pl.read_parquet(folder / "deals.parquet").filter(stage="prices-2-4", scenario="test")

    def rule(observations):
        values = move_values(observations)
        is_first = layout.fields(observations)["turns"][:, 0] == 0
        gains = np.fmax(values[:, DRAW_CLOSED], values[:, TAKE_OPEN]) - values[:, DROP]
        return gains < np.where(is_first, row["first_margin"], row["middle_margin"])

    def played(agent):
        tables = Tables(len(deals), rules, SMALL["seed"], auto_deal=False)
        turn = tables.reset(deals["deal"])
        seating = Seating(tables, [agent, "expert"], [0, 1, 1], np.random.default_rng(0))
        return seating.play_out(turn)

    by_rule = played(Agent("rule", load("ppo").policy, drop_rule=rule))
    never, own = played("ppo:drop=never"), played("ppo")
    drops = np.isin(never["status"], (Status.FIRST_DROP, Status.MIDDLE_DROP))
    by_deal = {
        "gain": by_rule["payoff"][:, 0] - never["payoff"][:, 0],
        "gain_over_agent": by_rule["payoff"][:, 0] - own["payoff"][:, 0],
        "drop_rate": by_rule["status"][:, 0] != Status.PLAYING,
        "first_drop_rate": by_rule["status"][:, 0] == Status.FIRST_DROP,
        "opponents_drop_rate": drops[:, 1:3].mean(axis=1),
    }
    seats = pl.read_parquet(folder / "figures/prices_by_seat.parquet").filter(first_drop=2)
    assert seats["place"].to_list() == [0, 1, 2]
    for each, first_seat in zip([row, *seats.to_dicts()], (None, 0, 2, 1), strict=True):
        seated = slice(None) if first_seat is None else never["first_seat"] == first_seat
        for name, values in by_deal.items():
            assert each[name] == pytest.approx(values[seated].mean(), abs=0.001)
    assert 0 < row["first_drop_rate"] < row["drop_rate"] < 1 and row["gain"] > row["ci95"]
    assert 1 <= row["ci95"] / (1.96 * by_deal["gain"].std() / len(deals) ** 0.5) < 1.2


def test_it_plays_only_its_own_deals_and_measures_none_that_it_fitted(curve):
    folder, found = curve
    deals = pl.read_parquet(folder / "deals.parquet")
    cheap, dear = deals.partition_by("stage")
    assert dict(cheap["scenario"].value_counts().rows()) == {"fit": 100, "test": 200}
    assert cheap["deal"].is_unique().all() and cheap["deal"].equals(dear["deal"])
    assert not (folder / "card.json").exists()
    assert [(row["first_drop"], row["middle_drop"]) for row in found["prices"]] == [
        (2, 4),
        (30, None),
    ]
    assert found["prices"][1]["drop_rate"] == found["prices"][1]["first_drop_rate"]


def test_the_command_shows_a_finished_curve_and_keeps_names_as_text(curve):
    folder, found = curve
    command = ("drop-study", "--out", folder, *WORDS, "--prices", "30", "/", "None,", "2/4")
    result = rummy(*command)
    assert "Stage" not in result.stderr and json.loads(rummy(*command, "--json").stdout) == found
    page, cheap = (folder / "report.html").read_text(), found["prices"][0]
    for text in (" ".join(result.stdout.split()), page):
        assert f"At 2/4, drop in {cheap['drop_rate']:.0%} of deals" in text
        assert f"{cheap['gain']:+.2f} ± {cheap['ci95']:.2f}" in text and "30/none" in text
        assert "not measurably better than never dropping" in text
    page = re.sub('src="data:[^"]*"', "", page)
    assert "&lt;b&gt;" in page and "<b>" not in page and "3rd seat" in page
    assert not re.search(r"\b(nan|None)\b|https?://", page)
    assert (folder / "prices.png").read_bytes().startswith(b"\x89PNG")


def test_a_curve_resumes_and_a_point_does_not_depend_on_the_other_prices(curve, tmp_path):
    def interrupt(stage, done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        drop_study(tmp_path, prices="30/none", progress=interrupt, **SMALL)
    with pytest.raises(InputError, match="different run: its drop_prices"):
        drop_study(tmp_path, prices="20/none", **SMALL)
    with pytest.raises(InputError, match="is not a drop-study"):
        drop_study(tmp_path, **SMALL)
    assert drop_study(tmp_path, prices="30/none", **SMALL)["prices"] == curve[1]["prices"][1:]


def test_the_folder_of_a_study_is_refused(tmp_path):
    folder = shutil.copytree(SAMPLES / "study-v1", tmp_path / "study")
    with pytest.raises(InputError, match="is not a price-curve"):
        drop_study(folder, prices="10/20")


@pytest.mark.parametrize(("error", "low", "high"), [(0, -0.5, 0.5), (12, -13, -10), (-12, 10, 13)])
def test_a_margin_moves_only_as_far_as_the_networks_err(error, low, high):
    rng, margins = np.random.default_rng(0), []
    for _ in range(20):
        predicted = rng.normal(10, 20, 3000)
        payoffs = predicted + error - 20 + rng.normal(0, 35, 3000)
        deals = pl.DataFrame({"deal": np.arange(3000), "payoff": payoffs})
        decisions = deals.select("deal", turn=1, price=20, predicted_gain=predicted)
        margins.append(fit_margins(Forks(deals, decisions)))
    assert low < np.mean([each["first_margin"] for each in margins]) < high
    assert {each["middle_margin"] for each in margins} == {0}


@pytest.mark.parametrize(
    "typed",
    [
        "10/20,20/40",
        " 20 / 40 , 10/20; 10/20,",
        ["20/40 10/20", "020/+40"],
        [(20, 40), [10, 20]],
        np.array([[10, 20], [20, 40]]),
    ],
)
def test_prices_are_read_as_people_type_them(typed):
    assert read_prices(typed) == [(10, 20), (20, 40)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--prices", "20,40"), "'20' is not a pair of prices"),
        (("--prices", "10/20/30"), "is not a pair"),
        (("--prices", "2.5/5"), "whole points"),
        (("--prices", "10/-20"), "The prices 10/-20: middle_drop must be"),
        (("--prices", "1001/20"), "from 0 to 1000"),
        (("--prices", "none/none"), "allow no drop"),
        (("--prices", ""), "at least one pair"),
        (("--prices", ",".join(f"{n}/40" for n in range(21))), "at most 20"),
        (("10/20",), "Prices go after --prices"),
        (("--prices", "10/20", "--rounds", 2, "--score", "never"), "leave out score and rounds"),
        (("--prices", "10/20", "--weaker", "random"), "leave out weaker"),
        (("--prices", "10/20", "--set", "match=pool101"), "single deals"),
        (("--prices", "10/20", "--set", "first_drop=25"), "--prices sets both"),
        (("--prices", "10/20", "--set", "max_points=30"), "not trained for max_points"),
    ],
)
def test_bad_settings_exit_with_2_and_leave_no_folder(tmp_path, words, cause):
    result = rummy("drop-study", "--out", tmp_path / "curve", *words)
    assert result.exit_code == 2 and cause in result.stderr
    assert not (tmp_path / "curve").exists()
