"""`rummy review`: what it judges, what it must not see, and what it declines to say."""

import json
import re
import runpy
import shutil

import numpy as np
import polars as pl
import pytest

from rummy_agents import move_values
from rummy_env import InputError, Rules, Tables
from rummy_env.cards import ACTION_NAMES
from rummy_env.errors import InputWarning
from rummy_experiments import load_record, review, tournament, write_log
from rummy_experiments.logs import by_game
from rummy_experiments.reviews import blocks
from rummy_experiments.reviews.blocks import ReviewJob
from support import ROOT, SAMPLES
from support.games import rummy
from support.server import EXAMPLE

# North has a pure sequence and three sets: 0 points, or 73 under two_sequences.
ONE_SEQUENCE = """game,player,event,cards
g,<b>n</b>,deal,4S 5S 6S KS KD KC KH 2H 2C 2D 9H 9D 9C
g,s,deal,
g,,cut,7D
g,,open,4C
g,s,draw,
g,s,declare,
g,<b>n</b>,score,
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    tournament("value", "mindist", deals=20, seed=4, luck=True, out=folder / "run")
    write_log(folder / "run", folder / "log.csv")
    return folder


@pytest.fixture(scope="module")
def of_run(run):
    """The tournament's review: its decisions, and its players."""
    return [review(run / "run", table=name) for name in ("decisions", "players")]


@pytest.fixture
def no_luck(monkeypatch):
    """For tests that read no luck, which is almost half of a review's work."""
    monkeypatch.setattr(blocks, "luck", lambda decisions: np.zeros((len(decisions.deals), 6)))


def reviewed(tmp_path, text, *flags):
    (tmp_path / "log.csv").write_text(text)
    result = rummy("review", tmp_path / "log.csv", "--json", *flags)
    return json.loads(result.stdout) | {"status": result.exit_code}


def test_the_example_has_the_keys_of_the_design(tmp_path):
    found = reviewed(tmp_path, EXAMPLE)
    north, south = found["players"]
    assert (found["games"], found["refused"], found["status"]) == (1, [], 0)
    assert (north["player"], north["deals"], north["points_per_deal"]) == ("north", 1, 64)
    assert north["errors_by_kind"] == {"drop": 0, "draw": 0, "discard": 0, "declare": 0}
    assert north["error_per_deal"] == 0 and north["error_ci95"] is None
    assert south["error_per_deal"] is north["luck_adjusted"] is north["luck_adjusted_ci95"] is None


def test_a_loss_is_the_gap_in_move_values(run, of_run):
    rows, record = of_run[0].filter(game="3"), load_record(run / "run", 3)
    tables = Tables(1, record.rules, record.seed, auto_deal=False)
    tables.reset([record.deal_id])
    for row, action in zip(rows.iter_rows(named=True), record.moves, strict=True):
        values = move_values(tables.view(0))
        assert row["move"] == ACTION_NAMES[action]
        assert row["points_lost"] == pytest.approx(max(values.values()) - values[action], abs=0.01)
        tables.step([action])


def test_a_player_is_judged_alike_whatever_the_log_shows_of_the_others(run, tmp_path):
    log = pl.read_csv(run / "log.csv", infer_schema=False)
    hidden = (pl.col("player") == "value") & pl.col("event").is_in(["deal", "draw"])
    log.with_columns(cards=pl.when(~hidden).then("cards")).write_csv(tmp_path / "own.csv")
    whole = review(run / "log.csv").filter(player="mindist")
    own = review(tmp_path / "own.csv").filter(player="mindist")
    assert whole.select("row", "move").equals(own.select("row", "move"))
    assert np.allclose(whole["points_lost"], own["points_lost"], atol=2e-3)
    mindist, ppo = review(tmp_path / "own.csv", table="players").to_dicts()
    assert mindist["error_per_deal"] == pytest.approx(own["points_lost"].sum() / 40, abs=0.01)
    assert mindist["luck_adjusted"] is ppo["error_per_deal"] is None


def test_a_tournament_and_its_log_give_the_tournaments_own_figures(run, of_run):
    standings = tournament(run / "run").sort("agent")
    for players in (of_run[1], review(run / "log.csv", table="players")):
        players = players.sort("player")
        for ours, theirs in [
            ("points_ci95", "ci95"),
            *[(n, n) for n in ("points_per_deal", "luck_adjusted", "luck_adjusted_ci95")],
        ]:
            assert np.allclose(players[ours], standings[theirs], atol=1e-3)
        assert players["error_per_deal"][0] > 5 > 0.01 > players["error_per_deal"][1]


def test_a_mean_is_withheld_where_only_some_outcomes_are_known(tmp_path):
    dropped = EXAMPLE.partition("\n")[2].partition("g1,south,draw")[0] + "g1,south,drop,\n"
    text = EXAMPLE.replace("g1,south,score,64\n", "") + dropped.replace("g1", "g2")
    for player in reviewed(tmp_path, text)["players"]:
        assert (player["deals"], player["deals_scored"], player["points_per_deal"]) == (2, 1, None)


@pytest.mark.parametrize(
    ("ending", "kind", "least"),
    [
        ("north,declare,AS", "declare", 80),
        ("north,discard,KD\ng1,south,drop,", "declare", 1),
        ("north,drop,", "drop", 40),
    ],
)
def test_throwing_away_a_win_is_charged(tmp_path, ending, kind, least):
    text = EXAMPLE.replace("north,declare,KD\ng1,south,score,64", ending)
    (worst,) = reviewed(tmp_path, text)["players"][0]["costliest"]
    assert (worst["kind"], worst["best"], worst["row"]) == (kind, "declare", 9)
    assert worst["points_lost"] > least


def drops(count, score="", header="game,deal,player,event,cards,score"):
    """One game, in each of whose deals `a` drops a bad hand."""
    hand = "2S 4S 8S KS AH 4H 3D 6D 9D JD 2C 5C QC"
    rows = f"a,deal,{hand},", "b,deal,,", ",cut,7D,", ",open,10H,", f"a,drop,,{score}"
    return "\n".join([header, *(f"g,{n + 1},{row}" for n in range(count) for row in rows)])


def test_in_a_pool_a_drop_that_ends_the_match_is_the_worst_move(tmp_path):
    (tmp_path / "log.csv").write_text(drops(6))
    first, *_, last = review(tmp_path / "log.csv", match="pool101").to_dicts()
    assert (first["best"], first["points_lost"]) == ("drop", 0)
    assert last["value"] == 0 < last["best_value"] and last["points_lost"] > 5
    assert "chance of winning the match" in last["why"]
    assert review(tmp_path / "log.csv", match=None)["points_lost"].n_unique() == 1


@pytest.mark.parametrize(
    "rules",
    [
        {"match": "pool101"},
        {"match": "pool201"},
        {"match": "deals3", "players": 3},
        {"first_drop": 25},
        {"scoring": "two_sequences", "first_drop": 10},
        {"max_points": 40},
    ],
)
def test_nothing_is_judged_by_rules_that_the_log_contradicts(tmp_path, rules, no_luck):
    tournament(
        "expert",
        "mindist:drop=card",
        deals=3 if "match" in rules else 30,
        out=tmp_path / "run",
        **rules,
    )
    write_log(tmp_path / "run", tmp_path / "run.csv")
    text = (tmp_path / "run.csv").read_text()
    found = reviewed(tmp_path, text)
    assert found["decisions"] == 0 and found["players"][0]["points_per_deal"] is not None
    flags = re.search(r"again with (.*?)\. ", found["caution"])[1].split()
    assert {f"{name}={value}" for name, value in rules.items() if name != "players"} <= {*flags}
    mended = reviewed(tmp_path, text, *flags)
    assert mended["decisions"] and (mended["caution"], mended["mismatches"]) == (None, [])


def test_a_deal_at_another_price_is_not_judged_though_most_fit(tmp_path):
    odd = drops(1, 25).partition("\n")[2].replace("g,", "odd,")
    (tmp_path / "log.csv").write_text(f"{drops(3, 20)}\n{odd}")
    with pytest.warns(InputWarning, match="1 logged score"):
        assert review(tmp_path / "log.csv")["game"].to_list() == ["g"] * 3


def test_matches_that_were_split_into_their_deals_are_not_judged(tmp_path):
    found = reviewed(
        tmp_path,
        drops(6, header="match,game,player,event,cards,score").replace("match", "x"),
        "--set",
        "match=pool101",
    )
    assert found["decisions"] == 0 and "--column match=" in found["caution"]


def test_the_worst_player_comes_first_with_habits_that_sum_their_moves(run, of_run):
    moves, (worst, best) = of_run[0], of_run[1].to_dicts()
    assert (worst["player"], best["habits"]) == ("mindist", [])
    costs = [row["cost_per_deal"] for row in worst["habits"]]
    assert costs == sorted(costs, reverse=True) and 0.8 < sum(costs) / worst["error_per_deal"] <= 1
    for row in worst["habits"]:
        own = moves.filter(
            player="mindist", habit=row["habit"].replace("never drops", "drops too seldom")
        )
        assert own["points_lost"].sum() / 40 == pytest.approx(row["cost_per_deal"], abs=0.01)
    assert moves.filter(pl.col("points_lost") > 0)["why"].null_count() == 0
    printed = " ".join(rummy("review", run / "run").stdout.split())
    assert (
        printed.startswith("Player mindist loses the most")
        and worst["habits"][0]["habit"] in printed[:200]
    )
    assert "'value' lost nothing by mistakes, because" in printed


@pytest.mark.slow
def test_most_mistakes_of_weak_agents_get_a_specific_reason(no_luck):
    recipe = runpy.run_path(str(ROOT / "experiments/recipes/reason_coverage.py"))
    found = recipe["coverage"](8, seed=2)
    assert len(found) == 3 and found["mistakes"].min() > 20 and found["specific"].min() >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("rules", [{}, {"match": "pool101"}])
def test_a_drop_is_judged_against_the_opponents_that_are_named(tmp_path, rules):
    hand = "3S 4S 5S KS AH 4H 9H 8D 9D QD 2C 10C KC"
    others = "g,b,deal,\ng,c,deal,\ng,d,deal,\ng,,cut,7D\ng,,open,6C\n"
    opening = f"game,player,event,cards\ng,a,deal,{hand}\n{others}"
    for before in "", "g,b,skip,\ng,c,drop,\ng,d,draw,\ng,d,discard,QH\n":
        rest = "g,b,drop,\n" if before else "g,b,drop,\ng,c,drop,\n"
        (tmp_path / "log.csv").write_text(f"{opening}{before}g,a,drop,\n{rest}")
        usual, strong, weak = (
            review(tmp_path / "log.csv", opponents=each, **rules).row(0, named=True)
            for each in (None, "ppo", "random")
        )
        assert usual["points_lost"] < 10 > strong["points_lost"]
        assert (
            weak["points_lost"] > 20
            and weak["habit"] == "drops too often"
            and not weak["too_close"]
        )


def test_a_folder_is_for_one_set_of_opponents(tmp_path):
    (tmp_path / "log.csv").write_text(EXAMPLE)
    review(tmp_path / "log.csv", opponents="mindist", out=tmp_path / "out")
    with pytest.raises(InputError, match="different run"):
        review(tmp_path / "log.csv", out=tmp_path / "out")


@pytest.mark.parametrize(
    ("score", "rule"),
    [
        ("73", "scoring=two_sequences"),
        ("80", "scoring=two_or_nothing, or flat_loss=true"),
        ("2", "min_points=2"),
        ("36", "scoring=two_sequences deal_show=true"),
        (
            "27\ng,<b>n</b>,show,4S 5S 6S | KS KD KC KH | 2H 2C 2D | 9H 9D | 9C",
            "the player's own groups",
        ),
        ("95", None),
    ],
)
def test_a_score_that_differs_names_the_rule_behind_it(tmp_path, score, rule):
    found = reviewed(tmp_path, ONE_SEQUENCE.replace("score,", f"score,{score}"))
    (mismatch,) = found["mismatches"]
    assert (mismatch["row"], mismatch["ours"], mismatch["explained_by"]) == (8, 0, rule)
    assert found["players"][0]["points_per_deal"] == -int(score[:2])
    if better := found["better_rules"]:
        flags = [word for each in better["settings"].split() for word in ("--set", each)]
        assert reviewed(tmp_path, (tmp_path / "log.csv").read_text(), *flags)["mismatches"] == []
    assert bool(better) == ("=" in (rule or ""))


@pytest.mark.parametrize("score", ["640", "6.4", "95"])
def test_a_score_that_no_hand_gets_is_reported_though_the_hand_is_unknown(tmp_path, score):
    (mismatch,) = reviewed(tmp_path, EXAMPLE.replace("64", score))["mismatches"]
    assert (mismatch["logged"], mismatch["ours"]) == (float(score), None)


@pytest.mark.parametrize("turn", ["take,9C\ng1,north,skip,", "skip,\ng1,north,take,9C"])
def test_what_the_server_plays_on_a_timeout_is_not_the_players_error(tmp_path, turn):
    ending = f"{turn}\ng1,north,discard,AS\ng1,south,drop,\n"
    north = reviewed(tmp_path, EXAMPLE.partition("take")[0] + ending)["players"][0]
    assert (north["error_per_deal"], north["missed_turns"]) == (0, 1)


def test_refusals_warn_and_a_log_of_nothing_else_leaves_its_folder_free(tmp_path):
    thrown_back = EXAMPLE.replace(
        "south,draw,", "south,take,4C\ng1,south,discard,4C\ng1,north,skip,\ng1,south,draw,"
    )
    found = reviewed(tmp_path, thrown_back, "--out", tmp_path / "out")
    assert (found["status"], found["games"], found["refused"][0]["row"]) == (2, 0, 7)
    with pytest.raises(InputError, match="Row 7"):
        review(tmp_path / "log.csv")
    found = reviewed(tmp_path, thrown_back, "--out", tmp_path / "out", "--set", "throw_back=true")
    assert (found["games"], found["players"][0]["missed_turns"]) == (1, 1)
    (tmp_path / "log.csv").write_text(thrown_back + EXAMPLE.replace("g1", "g2"))
    with pytest.warns(InputWarning, match="1 game refused"):
        assert review(tmp_path / "log.csv")["game"].to_list() == ["g2", "g2"]


@pytest.mark.slow
def test_an_interrupted_review_resumes_to_the_same_result(run, tmp_path, monkeypatch):
    monkeypatch.setattr(by_game, "_INDEX", by_game._INDEX.replace("/ 6000", "/ 400"))
    played, usual = [], ReviewJob.play

    def play(job, block):
        played.append(block.number)
        if played == [0, 1]:
            raise KeyboardInterrupt
        return usual(job, block)

    monkeypatch.setattr(ReviewJob, "play", play)
    with pytest.raises(KeyboardInterrupt):
        review(run / "log.csv", out=tmp_path, workers=1)
    resumed = review(run / "log.csv", out=tmp_path, workers=1)
    assert played[:4] == [0, 1, 1, 2]
    assert resumed.equals(review(run / "log.csv", workers=2))
    with pytest.raises(InputError, match="different run"):
        review(run / "log.csv", out=tmp_path, first_drop=25)


@pytest.mark.parametrize(
    "name", ["tournament-v1", "record-v1-match.json", "record-v1-scripted.json"]
)
@pytest.mark.filterwarnings("ignore:The values were not trained")
def test_what_the_first_release_stored_can_be_reviewed(name):
    assert review(SAMPLES / name, table="refused").is_empty()


@pytest.mark.parametrize(
    ("flaw", "cost"), [("never takes the open card", 11.41), ("discards at random", 3.46)]
)
@pytest.mark.slow
def test_a_planted_flaw_is_blamed_and_priced(flaw, cost, no_luck):
    """`cost` is from the recipe's long duplicate play, on other seeds."""
    recipe = runpy.run_path(str(ROOT / "experiments/recipes/planted_flaws.py"))
    found, width, blamed = recipe["reviewed"]("ppo-v0", flaw, Rules(), 1)
    assert blamed in recipe["FLAWS"][flaw][0]
    assert recipe["holds"](found, width, cost) and not recipe["holds"](0, width, cost)


@pytest.mark.parametrize(
    ("flaw", "habit"),
    [
        ("never drops", "never drops"),
        ("breaks its only pure sequence", "breaks pure sequences"),
        ("throws its lowest spare card", "keeps high cards"),
        ("throws spare cards near those that the next player took", "feeds the next player"),
    ],
)
@pytest.mark.slow
def test_a_planted_flaw_is_the_top_habit(flaw, habit, no_luck):
    recipe = runpy.run_path(str(ROOT / "experiments/recipes/planted_flaws.py"))
    assert recipe["reviewed"]("ppo", flaw, Rules(), 2, deals=150)[2] == habit


def test_a_stored_review_still_opens(tmp_path):
    folder = shutil.copytree(SAMPLES / "review-v1", tmp_path / "review")
    stored = json.loads((folder / "summary.json").read_text())
    shown = json.loads(rummy("review", SAMPLES / "log-v1.csv", "--out", folder, "--json").stdout)
    for player in stored["players"]:
        now = next(each for each in shown["players"] if each["player"] == player["player"])
        for move, kept in zip(player.pop("costliest"), now["costliest"], strict=True):
            assert move.items() <= kept.items()
        assert player.items() <= now.items()
    assert (folder / "review.html").is_file()
    game = pl.read_parquet(folder / "deals.parquet")["game"][0]
    assert rummy("replay", folder, "--game", game).exit_code == 0
