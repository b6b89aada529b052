"""The study's arithmetic, on cases whose answers are known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rummy_agents.drop.study_rules import NEVER, ShortRule
from rummy_agents.frozen.drop_network import FEATURES
from rummy_env import Rules
from rummy_experiments.drop_studies import wording
from rummy_experiments.drop_studies.estimates import break_even, cells, mean
from rummy_experiments.drop_studies.fitting import fit_distance, fit_model, predicted
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.pool import pool_thresholds
from rummy_experiments.drop_studies.rule_file import in_words
from rummy_experiments.drop_studies.study import rounds_verdict


def forks_of(payoffs, deal, turn, distance=3, **columns):
    payoffs, turn = np.asarray(payoffs, float), np.asarray(turn, int)
    deals = pl.DataFrame({"deal": np.arange(len(payoffs)), "payoff": payoffs, "won": payoffs > 0})
    deals = deals.with_columns(points=(-pl.col("payoff")).clip(0), max_points=80, players=2)
    rows = {"deal": np.asarray(deal, int), "turn": turn, "price": np.where(turn == 1, 20, 40)}
    others = {"distance": distance, "pure": False, "jokers": 1, "opponents_in": 1}
    return Forks(deals, pl.DataFrame(rows | columns).with_columns(**others))


@given(st.lists(st.lists(st.booleans(), max_size=4), min_size=1, max_size=6))
def test_forks_agree_with_walking_through_each_deal(choices):
    places = [(deal, at) for deal, each in enumerate(choices) for at in range(len(each))]
    forks = forks_of(range(len(choices)), [d for d, _ in places], [at + 1 for _, at in places])
    drops = np.array([choices[deal][at] for deal, at in places], bool)

    def result(deal, start):
        later = [at for at, drop in enumerate(choices[deal]) if drop and at >= start]
        return deal if not later else -40 if later[0] else -20

    assert forks.results(drops, "settlement").tolist() == [
        result(d, 0) for d in range(len(choices))
    ]
    assert forks.playing_on(drops, "settlement").tolist() == [result(d, at + 1) for d, at in places]
    assert forks.reached(drops).tolist() == [not any(choices[d][:at]) for d, at in places]


def test_repeating_a_deal_s_decisions_does_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(0, 40, 200)
    once = pl.DataFrame({"deal": range(200), "value": values}).with_columns(distance=3, price=40)
    (single,), (repeated,) = (cells(pl.concat([once] * n), pl.lit(0), 80) for n in (1, 3))
    assert (repeated["decisions"], repeated["ci95"]) == (600, single["ci95"])


def test_a_break_even_interval_covers_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):
        distance = rng.integers(1, 7, 1500)
        value = -20 + 12 * (3.4 - distance) + rng.normal(0, 40, 1500)
        rows = pl.DataFrame({"deal": range(1500), "distance": distance, "value": value})
        point = break_even(rows.with_columns(price=20), 80)
        covered += point["low"] <= 3.4 <= point["high"]
        assert point["high"] - point["low"] < 1.5
    assert covered >= 90
    assert break_even(rows.with_columns(price=200), 80)["distance"] == "never"


def test_the_fit_counts_the_right_to_drop_later():
    """Half of the deals turn hopeless at the second turn: -40 then, not -80, and else +40."""
    count = 4000
    hopeless = np.arange(count) % 2 == 0
    features = np.zeros((count, 2, FEATURES), np.float32)
    features[:, 0, 0], features[:, 1, 1] = 1, hopeless
    deal, turn = np.arange(count).repeat(2), np.tile([1, 2], count)
    rows = features.reshape(-1, FEATURES)
    forks = forks_of(np.where(hopeless, -80, 40), deal, turn, features=rows)
    for objective, expected in (("settlement", [0, -80, 0, 40]), ("penalty", [-20, -80, -20, 0])):
        values = predicted(fit_model(forks, objective, 0), forks)
        assert values[:4] == pytest.approx(expected, abs=3)


def test_the_distance_rule_finds_the_threshold_that_was_planted():
    distance = np.arange(600) % 6 + 1
    forks = forks_of(np.where(distance >= 4, -30, -10), range(600), [1] * 600, distance)
    assert fit_distance(forks).limits[2][0] == 4


def test_a_pool_of_coin_tosses_has_the_chances_of_a_race():
    """Every deal costs someone 60, so the first to lose twice is out. Distance changes nothing."""
    scores, each = [10, 70], 400
    zones = np.repeat([(own, other) for own in scores for other in scores], each, axis=0)
    at = np.arange(len(zones))
    forks = forks_of(
        np.where(at % 2, 60, -60), at, at * 0 + 1, at // 2 % 2 + 2, drops_fitted=at < 0
    )
    forks = Forks(
        forks.deals.with_columns(own_score=zones[:, 0], opponent_score=zones[:, 1]), forks.decisions
    )
    found = pool_thresholds(forks, Rules(match="pool101", first_drop=100), scores)
    assert [row["match_chance"]["mean"] for row in found] == [0.5, 0.75, 0.25, 0.5]
    assert {row["break_even"]["distance"] for row in found} == {"never"}


def change(gain, width, differ_rate):
    return {"gain": {"mean": gain, "ci95": width}, "differ_rate": differ_rate}


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ([], "unsettled"),
        ([change(0.05, 0.1, 0.02)], "settled"),
        ([change(0.0, 2.0, 0.02)], "unsettled"),
        ([change(1.0, 0.2, 0.2)], "unsettled"),
        ([change(0.0, 0.1, 0.02), change(1.0, 0.2, 0.2)], "cycles"),
    ],
)
def test_rounds_settle_only_on_evidence_and_cycle_when_they_return(changes, verdict):
    assert rounds_verdict(changes) == verdict


def test_a_break_even_beyond_the_distances_seen_is_not_called_never():
    """The truth is 4.5, but few deals reach past 3."""
    rng = np.random.default_rng(0)
    distance = np.repeat([2, 3, 4, 5], [100, 100, 10, 2])
    value = -20 + 20 * (4.5 - distance) + rng.normal(0, 20, len(distance))
    rows = pl.DataFrame({"deal": range(len(value)), "distance": distance, "value": value})
    assert wording.distance(break_even(rows.with_columns(price=20), 80)) == "over 3"
    assert wording.distance(break_even(rows.with_columns(price=-90), 80)) == "under 2"


def test_rounding_does_not_make_a_rare_rate_exact():
    assert mean(np.zeros(50_000), 1) == {"mean": 0, "ci95": 0.001}


def one_zone(payoffs, distance):
    at = np.arange(len(payoffs))
    forks = forks_of(payoffs, at, at * 0 + 1, distance, drops_fitted=at < 0)
    forks = Forks(forks.deals.with_columns(own_score=50, opponent_score=50), forks.decisions)
    return pool_thresholds(forks, Rules(match="pool101"), [50])[0]


def test_a_few_pool_deals_that_end_alike_leave_doubt():
    few = one_zone([80] * 24, np.arange(24) % 2 + 2)
    assert few["match_chance"] == {"mean": 1, "ci95": pytest.approx(0.142, abs=0.001)}
    assert few["break_even"] is None  # 12 hands at a distance, where every other table asks 30
    lost = one_zone([-80] * 60, np.arange(60) % 2 + 2)["break_even"]
    assert (lost["low"], lost["high"]) == ("always", "never")


def test_the_short_rule_s_words_do_not_carry_never_over_to_the_next_table():
    words = in_words(ShortRule(0, 0, {2: (NEVER, NEVER), 3: (4, NEVER)}))
    assert "never drop with 2 players, drop from 4 with 3 or more players" in words
