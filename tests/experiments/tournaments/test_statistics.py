"""A tournament's figures, against the truth and against plain recomputation from its rows."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from rummy_agents.stats import Ratios
from rummy_env import Rules
from rummy_experiments import tournament
from rummy_experiments.tournaments.plan import FEWEST_DEALS_FOR_PRECISION, Schedule
from rummy_experiments.tournaments.tally import Tally
from support.bots import Dropper, Plain
from support.tournaments import cli, cli_json

SHUFFLES = 12_000


@pytest.fixture(scope="module")
def duel():
    return tournament("mindist", "minscore", deals=SHUFFLES, seed=11, table="rows")


def by_shuffle(rows, agent, value="payoff"):
    means = rows.filter(agent=agent).group_by("shuffle").agg(pl.mean(value))
    return means.sort("shuffle")[value].to_numpy()


@pytest.mark.slow
def test_intervals_cover_the_truth_about_95_times_in_100(duel):
    """Tournaments of 150 shuffles, drawn from a stock of real ones whose mean is the truth."""
    schedule = Schedule(Rules(), 0, ("mindist", "minscore"), "round_robin", ((0, 1),))
    whole = Tally(schedule)
    whole.add(duel)

    def estimates(tally):
        quantities = [tally.by_agent[name] for name in ("points_per_deal", "win_rate")]
        quantities += [tally.by_agent["points_when_losing"], tally.by_agent["turns_per_deal"]]
        quantities += [tally.differences["merit"], tally.by_place["points_per_deal"], tally.ratings]
        return np.array([(e.value[0], e.half_width[0]) for e in (q.estimate() for q in quantities)])

    truth, rng, covered = estimates(whole)[:, 0], np.random.default_rng(0), []
    for _ in range(600):
        picked = (4 * rng.integers(SHUFFLES, size=150)[:, None] + np.arange(4)).ravel()
        tally = Tally(schedule)
        tally.add(duel[picked].with_columns(shuffle=np.arange(600) // 4, game=np.arange(600) // 2))
        values, widths = estimates(tally).T
        covered.append(np.abs(values - truth) <= widths)
    assert np.mean(covered, axis=0) == pytest.approx(0.955, abs=0.027)


def test_runs_of_consecutive_shuffles_are_covered_too(duel):
    payoffs = by_shuffle(duel, "mindist")
    ratios = Ratios(200, jump=80)
    ratios.add(payoffs.reshape(200, -1).T)
    estimate = ratios.estimate()
    assert 0.92 <= np.mean(np.abs(estimate.value - payoffs.mean()) <= estimate.half_width) <= 0.99


def test_stopping_at_a_precision_keeps_the_coverage(duel):
    payoffs, rng, trials = by_shuffle(duel, "mindist"), np.random.default_rng(1), 3000
    ratios, covered, going = Ratios(trials, 80), np.zeros(trials), np.ones(trials, bool)
    while going.any():
        ratios.add(rng.choice(payoffs, (25, trials)))
        estimate = ratios.estimate()
        stops = going & (estimate.half_width <= 2.2)
        stops &= ratios.observations >= FEWEST_DEALS_FOR_PRECISION
        covered[stops] = (np.abs(estimate.value - payoffs.mean()) <= estimate.half_width)[stops]
        going &= ~stops
    assert 0.94 <= covered.mean() <= 0.97


@pytest.mark.parametrize("players", [2, 3, 6])
def test_a_deterministic_agent_is_exactly_level_with_itself(players):
    result = cli_json("mindist", "mindist", "--deals", 20, "--players", players)
    assert [row["agent"] for row in result["standings"]] == ["mindist", "mindist#2"]
    assert [row["points_per_deal"] for row in result["standings"]] == [0, 0]
    assert [row["rank"] for row in result["standings"]] == [1, 1]
    assert result["standings"][0]["ci95"] > 0
    assert "cannot be told apart" in result["verdicts"][0]


def test_copies_of_a_random_agent_are_level_within_their_intervals():
    pairs = tournament(["random"] * 8, deals=60, max_turns=4, table="pairs")
    assert len(pairs) == 28 and pairs["difference"].max() > 0
    assert not pairs["told_apart"].any()


def test_a_verdict_allows_for_the_number_of_pairs():
    ladder = ["mindist", "minscore", *(f"random:label=r{i}" for i in range(4))]
    pairs = tournament(ladder, deals=60, max_turns=6, table="pairs")
    ratio = pairs["difference"] / pairs["difference_ci95"]
    strict = stats.t.ppf(1 - 0.025 / 15, 59) / stats.t.ppf(0.975, 59)
    assert pairs["told_apart"].any()
    assert ratio.filter(pairs["told_apart"]).min() > strict
    assert ratio.filter(~pairs["told_apart"]).max() < 1.3 * strict


def test_the_suggested_number_of_deals_has_the_power_that_it_claims():
    [pair] = cli_json("random", "random", "--deals", 100, "--set", "max_turns=4")["pairs"]
    assert not pair["told_apart"]
    error_then = pair["head_to_head_ci95"] / 1.96 * (100 / pair["deals_needed"]) ** 0.5
    assert stats.norm.cdf(pair["head_to_head"] / error_then - 1.96) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    "rules", [{"players": 2}, {"players": 4}, {"players": 3, "match": "pool101"}]
)
@pytest.mark.slow
def test_the_figures_follow_from_the_rows(rules, tmp_path):
    agents = ["mindist:drop=thumb", "minscore", "mindist"]
    tournament(agents, deals=150, out=tmp_path / "run", **rules)
    result, rows = cli_json(tmp_path / "run"), pl.read_parquet(tmp_path / "run/rows.parquet")
    rows = rows.with_columns(
        share=pl.col("won") / pl.sum("won").over("game", "deal"),
        length=pl.sum("turns").over("game", "deal"),
    )
    for standing, by_fate in zip(result["standings"], result["points_by_fate"], strict=True):
        own = rows.filter(agent=standing["agent"])
        expected = {
            "points_per_deal": own["payoff"].mean(),
            "deal_win_rate": own["share"].mean(),
            "first_drop_rate": (own["fate"] == "first_drop").mean(),
            "drop_rate": own["fate"].str.ends_with("drop").mean(),
            "points_when_losing": own.filter(won=False)["points"].mean(),
            "turns_per_deal": own["length"].mean(),
            "deals": len(own),
        }
        assert {name: standing[name] for name in expected} == pytest.approx(expected)
        assert sum(list(by_fate.values())[1:]) == pytest.approx(standing["points_per_deal"])
    firsts = rows.filter(place=0)
    assert result["places"][0]["points_per_deal"] == pytest.approx(firsts["payoff"].mean())

    merit = "match_won" if "match" in rules else "payoff"
    games, pair = rows.filter(deal=0), result["pairs"][0]
    gaps = by_shuffle(games, pair["agent"], merit) - by_shuffle(games, pair["opponent"], merit)
    assert pair["difference"] == pytest.approx(gaps.mean())
    assert 1 <= pair["difference_ci95"] / (stats.sem(gaps) * stats.t.ppf(0.975, 149)) < 1.15
    met = games.filter(agent=pair["agent"]).join(games.filter(agent=pair["opponent"]), on="game")
    lead = met[merit].mean() - met[f"{merit}_right"].mean()
    assert pair["head_to_head"] == pytest.approx(lead if "match" in rules else lead / 2)


def test_a_result_that_the_rules_fix():
    standings = tournament(Dropper, Plain, deals=10, first_drop=25)
    columns = ["agent", "points_per_deal", "win_rate", "first_drop_rate", "points_when_losing"]
    assert standings.select(columns).rows() == [
        ("Plain", 25, 1, 0, None),
        ("Dropper", -25, 0, 1, 25),
    ]


def test_matches_are_ranked_by_matches_won():
    result = cli_json("random", "mindist", "minscore", "--deals", 30, "--set", "match=deals3")
    rates = [row["win_rate"] for row in result["standings"]]
    assert result["ranked_by"] == "win_rate" and rates == sorted(rates, reverse=True)
    assert sum(rates) == pytest.approx(1.5)
    assert result["deals_played"] >= 3 * result["games"] == 3 * 30 * 3 * 2


def test_an_agent_that_never_wins_a_match_is_told_from_one_that_seldom_does():
    agents = ("expert", "minscore", "mindist:drop=thumb", Dropper)
    pairs = tournament(agents, players=4, match="pool101", deals=60, table="pairs")
    assert pairs.filter(opponent="Dropper")["told_apart"].to_list() == [True] * 3


def test_precision_stops_at_the_first_block_that_is_tight_enough():
    agents = ("mindist", "minscore", "--block-size", 100)
    result = cli_json(*agents, "--precision", 1.8)
    assert result["precision_reached"] and result["standings"][0]["ci95"] <= 1.8
    assert cli_json(*agents, "--deals", result["shuffles"] - 100)["standings"][0]["ci95"] > 1.8


def test_precision_does_not_stop_on_a_few_shuffles_and_says_when_the_deals_run_out():
    early = cli_json("mindist", "mindist", "--precision", 50, "--block-size", 50)
    assert early["shuffles"] == FEWEST_DEALS_FOR_PRECISION
    assert "ran out" in cli("mindist", "minscore", "--precision", 0.1, "--deals", 30).stdout


def test_a_single_shuffle_claims_nothing():
    result = cli_json("mindist", "random", "--deals", 1)
    assert result["standings"][0]["ci95"] is None
    assert "cannot be told apart" in result["verdicts"][0]
