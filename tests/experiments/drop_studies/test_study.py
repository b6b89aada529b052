import json
import re
import shutil

import numpy as np
import polars as pl
import pytest

from rummy_agents import Seating, load, match_chances
from rummy_env import DROP, Rules, Tables, analyze, format_cards, is_joker
from rummy_experiments import drop_study
from rummy_experiments.drop_studies.fitting import SAVES_POINTS
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.plan import FORMAT, make_plan
from rummy_experiments.drop_studies.play import Stages, StandingsJob, StudyJob
from rummy_experiments.drop_studies.report import write_report
from rummy_experiments.runner import BlockFolder
from support import SAMPLES, SUPPORT
from support.drop_positions import decisions, rummy

MINE = f"{SUPPORT / 'my_rules.py'}"
SMALL = {"players": 3, "deals": 150, "rounds": 1, "stronger": "minscore:label=<b>me", "seed": 3}
SMALL["against"] = ["random:label=<i>"]
WORDS = ["--stronger", SMALL["stronger"], "--players", 3, "--deals", 150, "--rounds", 1]
WORDS += ["--against", *SMALL["against"]]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, drop_study(folder, **SMALL)


def measured(folder, table):
    return pl.read_parquet(folder / f"{table}.parquet").filter(stage="test", scenario="main")


def really_played(deal_ids, agent):
    tables = Tables(len(deal_ids), Rules(players=3), SMALL["seed"], auto_deal=False)
    turn = tables.reset(deal_ids)
    seating = Seating(tables, [agent, "ppo"], [0, 1, 1], np.random.default_rng(0))
    while (turn.seat >= 0).any():
        turn = seating.step(turn)
    return turn.outcome["payoff"][:, 0].mean(), -turn.points[:, 0].mean()


@pytest.mark.parametrize(
    ("policy", "rule"),
    [
        ("never", "never"),
        ("thumb", "thumb"),
        ("ppo's own", None),
        ("fitted", "{}/fitted.json"),
        ("card", "{}/card.json"),
    ],
)
def test_a_score_on_stored_forks_is_what_playing_that_rule_gives(study, policy, rule):
    folder, found = study
    agent = f"ppo:drop={rule.format(folder)}" if rule else "ppo"
    played = really_played(measured(folder, "deals")["deal"], agent)
    scored = [row["result"]["mean"] for row in found["policies"] if row["policy"] == policy]
    assert scored == pytest.approx(played, abs=0.001)


def test_no_deal_is_both_fitted_to_and_measured(study):
    deals = pl.read_parquet(study[0] / "deals.parquet")
    assert deals["deal"].is_unique().all()
    assert set(deals["stage"]) == {
        "fit",
        "test",
        "players",
        "round-0",
        "round-1",
        "opponents",
    }
    assert not set(deals["deal"]) & set(pl.read_parquet(study[0] / "standings.parquet")["deal"])


def test_a_row_describes_its_deal(study):
    first = measured(study[0], "decisions").filter(turn=1, place=0).row(0, named=True)
    tables = Tables(1, Rules(players=3), SMALL["seed"])
    tables.reset([first["deal"]])
    view = tables.view(0)
    assert (view.seat, list(view.hand)) == (0, first["hand"])
    assert (view.cut_card, view.open_card) == (first["cut_card"], first["open_card"])


def test_the_report_has_every_part_and_keeps_names_as_text(study):
    page = (study[0] / "report.html").read_text()
    for part in ("policies", "policies-penalty", "folklore", "folklore-held"):
        assert f'<table id="{part}"' in page
    for part in ("card", "limits", "checked", "costs", "costs-by-seat", "sensitivity"):
        assert f'<table id="{part}"' in page
    assert "the program “&lt;i&gt;”" in page and "Pool 201, with drops at 25/50" in page
    page = re.sub('src="data:[^"]*"', "", page)
    assert "&lt;b&gt;me" in page and "<b>me" not in page
    assert not re.search(r"\b(nan|None)\b|https?://", page)


def test_the_advice_by_seat_is_what_the_data_set_gives_with_and_without_the_open_card(study):
    folder, found = study
    counted = measured(folder, "decisions").filter(turn=1)
    hands = [
        analyze(hand, format_cards([cut])) for hand, cut in counted["hand", "cut_card"].iter_rows()
    ]
    held = counted.with_columns(
        pure=pl.Series(hand.pure for hand in hands),
        jokers=pl.Series(sum(is_joker(c, hand.wild_rank) for c in hand.cards) for hand in hands),
    )
    assert not held["pure"].equals(counted["pure"]) and (held["jokers"] != counted["jokers"]).any()
    rows = [
        row for row in found["folklore_by_seat"] if row["hands"] == "no pure sequence, no joker"
    ]
    assert len(rows) == 2 * 4
    for row in rows:
        chosen = (counted if row["open_card"] else held).filter(pure=False, jokers=0)
        chosen = chosen if row["place"] is None else chosen.filter(place=row["place"])
        assert row["decisions"] == len(chosen) > 0
        gain = chosen["play_settlement"].mean() + 20
        assert row["margin"]["mean"] == pytest.approx(gain, abs=0.001)


@pytest.fixture(scope="module")
def shown_again(study):
    return rummy("drop-study", "--out", study[0], *WORDS, "--seed", 3)


def test_a_finished_study_is_shown_again_without_playing(study, shown_again):
    limits = study[1]["card"]["limits"]["3"]
    shown = [str(n).replace("-999", "never") for n in (3, *limits["first"], *limits["middle"])]
    assert shown in [line.split() for line in shown_again.stdout.splitlines()]
    assert "Stage" not in shown_again.stderr


def test_a_report_and_the_terminal_name_every_rule_and_call_no_average_a_rule(study, shown_again):
    printed, page = shown_again.stdout, (study[0] / "report.html").read_text()
    for text in (" ".join(printed.split()), page):
        assert "3 players with 2 decks" in text
        for name, value in Rules().to_dict().items():
            assert name in ("players", "decks") or f"{name}={str(value).lower()}" in text
        assert "beyond" not in text and "Drop if your count is below the limit" in text
    assert "distance" not in printed
    assert "do not use it for a single hand" in page
    assert "In the 13 cards held" in page and "Counting the open card" in page


def test_the_card_s_costs_are_the_policies_and_its_figures_are_parquet(study):
    folder, found = study
    rows = (row for row in found["policies"] if row["objective"] == "settlement")
    results = {row["policy"]: row["result"]["mean"] for row in rows}
    whole, *seats = pl.read_parquet(folder / "figures/card_costs.parquet").to_dicts()
    for column, gap in {
        "behind_best_mean": max(results.values()) - results["card"],
        "ahead_of_thumb_mean": results["card"] - results["thumb"],
    }.items():
        assert whole[column] == pytest.approx(gap, abs=0.002)
        total = sum(seat[column] * seat["deals"] for seat in seats)
        assert total / whole["deals"] == pytest.approx(gap, abs=0.002)
    gains = pl.read_parquet(folder / "figures/card_gains.parquet").filter(turn=1)
    assert gains["hands"].sum() == len(measured(folder, "decisions").filter(SAVES_POINTS, turn=1))


def test_a_pool_s_branches_are_valued_by_the_standing_that_they_leave(tmp_path):
    plan = make_plan(Rules(), 2, ["expert"] * 4, [], 600, 1, 0)
    scenarios = plan.of_standings()
    assert len({(each.name, each.standing) for each in scenarios}) == 24
    (last,) = (each for each in scenarios if each.standing == (70, 90))
    with BlockFolder(tmp_path, FORMAT, plan.identity(), ()) as home:
        (rows,) = Stages(plan, home).run("standings", StandingsJob(plan.entrants, 0, [last]))
    dropped = match_chances(last.rules, [90, 90])[0]
    assert rows["chance_dropping"].to_numpy() == pytest.approx(dropped, abs=1e-6)
    assert {0, 1} <= set(rows["chance_playing"]) and set(rows["turn"]) == {1}


def test_other_opponents_take_the_other_seats(study):
    deals = pl.read_parquet(study[0] / "deals.parquet")
    assert deals.filter(scenario="against <i>")["won"].mean() > 0.9
    assert deals.filter(scenario="weaker opponents")["won"].mean() < 0.6


def test_a_stored_study_says_that_it_pools_the_seats(tmp_path):
    folder = shutil.copytree(SAMPLES / "study-v1", tmp_path / "study")
    words = ["--stronger", "minscore", "--players", 3, "--deals", 150, "--rounds", 1]
    printed = " ".join(rummy("drop-study", "--out", folder, *words).stdout.split())
    for text in (printed, (folder / "report.html").read_text()):
        assert "short" in text and "fitted for penalty points" in text
        assert "no figures by seat" in text and "3 players with 2 decks" in text
        assert "13 cards held" not in text
    assert (folder / "findings.json").read_text() == (
        SAMPLES / "study-v1/findings.json"
    ).read_text()


def test_an_interrupted_study_resumes_to_the_same_result(study, tmp_path):
    def interrupt(stage, done, total):
        if (stage, done) == ("round-1", 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        drop_study(tmp_path, progress=interrupt, **SMALL)
    with pytest.raises(ValueError, match="different run: its deals"):
        drop_study(tmp_path, **SMALL | {"deals": 200})
    assert drop_study(tmp_path, **SMALL) == study[1]
    for name in ("decisions.parquet", "deals.parquet"):
        assert pl.read_parquet(tmp_path / name).equals(pl.read_parquet(study[0] / name))
    assert not (tmp_path / ".stages").exists()


def test_a_study_with_only_middle_drops_scores_a_further_rule(tmp_path):
    words = ["--set", "first_drop=none", "--players", 2, "--deals", 100, "--rounds", 1]
    words += ["--agent", "mindist", "--opponents", "minscore", "--stronger", "expert"]
    result = rummy("drop-study", "--out", tmp_path, *words, "--score", "never", "--json")
    found = json.loads(result.stdout)
    results = {row["policy"]: row["result"] for row in found["policies"]}
    assert results["drop=never"] == results["never"] == results["mindist's own"]
    assert found["card_pools"] == []


@pytest.mark.slow
def test_a_worker_asks_a_user_s_function_and_plays_the_same_deals(tmp_path):
    played = []
    for score in ([], [f"{MINE}:always"]):  # a user's code runs in a process of its own
        plan = make_plan(Rules(), 2, ["random", "mindist", "mindist", "mindist"], score, 100, 1, 0)
        with BlockFolder(tmp_path / str(len(score)), FORMAT, plan.identity(), ()) as home:
            job = StudyJob(plan.entrants, 0, plan.to_test()[:1])
            played.append(Forks(*Stages(plan, home).run("test", job)))
    plain, asked = played
    assert asked.decisions.drop("drops_user_1").equals(plain.decisions)
    assert set(asked.results(asked["drops_user_1"], "settlement")) == {-20}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--set", "match=deals3"), "allow no drop"),
        (("--deals", 5), "deals must be"),
        (("--agent", "exprt"), "Did you mean 'expert'"),
        (("--score", "thum"), "Did you mean 'thumb'"),
    ],
)
def test_bad_settings_exit_with_2_and_leave_the_folder_free(tmp_path, words, cause):
    result = rummy("drop-study", "--out", tmp_path, "--stronger", "expert", *words)
    assert result.exit_code == 2 and cause in result.stderr
    assert not (tmp_path / "manifest.json").exists()


def test_a_stored_study_still_opens(study, tmp_path):
    folder = shutil.copytree(SAMPLES / "study-v1", tmp_path / "study")
    found = write_report(folder)
    assert found == json.loads((SAMPLES / "study-v1/findings.json").read_text())
    (folder / "report.html").write_text("The page that it came with")
    write_report(folder)
    assert (folder / "report.html").read_text() == "The page that it came with"
    for name in ("decisions.parquet", "deals.parquet"):
        stored, new = (pl.read_parquet_schema(at / name) for at in (folder, study[0]))
        assert {n for n in stored if stored[n] != new.get(n)} <= {"own_score", "opponent_score"}
    assert len(pl.read_parquet(folder / "figures/policies.parquet")) == len(found["policies"])
    turn = decisions(Rules(players=3), 1, 60).observe()
    agent = load(f"mindist:drop={folder / 'fitted.json'}")
    assert (
        0
        < np.mean(agent.act(turn.observation, turn.action_mask, np.random.default_rng()) == DROP)
        < 1
    )
    manifest = json.loads((folder / "manifest.json").read_text()) | {"format_version": 2}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match="upgrade rummy-env"):
        write_report(folder)
