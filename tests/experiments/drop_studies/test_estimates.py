"""The study's arithmetic, on cases whose answers are known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rummy_agents.frozen.drop_network import FEATURES
from rummy_experiments.drop_studies.estimates import best_limit, mean
from rummy_experiments.drop_studies.fitting import _weights, fit_model, predicted
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.study import rounds_verdict
from rummy_experiments.drop_studies.tables import point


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


def test_the_fit_counts_the_right_to_drop_later():
    """Half of the deals turn hopeless at the second turn: -40 then, not -80, and else +40."""
    count = 4000
    hopeless = np.arange(count) % 2 == 0
    features = np.zeros((count, 2, FEATURES), np.float32)
    features[:, 0, 0], features[:, 1, 1] = 1, hopeless
    deal, turn = np.arange(count).repeat(2), np.tile([1, 2], count)
    rows = features.reshape(-1, FEATURES)
    forks = forks_of(np.where(hopeless, -80, 40), deal, turn, features=rows)
    assert predicted(fit_model(forks, 0), forks)[:4] == pytest.approx([0, -80, 0, 40], abs=3)


def test_ctrl_c_during_a_fit_gives_no_model(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sklearn.neural_network.MLPRegressor._backprop", interrupt)
    forks = forks_of([-80, 40], [0, 1], [1, 1], features=np.zeros((2, FEATURES), np.float32))
    with pytest.raises(KeyboardInterrupt):
        fit_model(forks, 0)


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


def test_rounding_does_not_make_a_rare_rate_exact():
    assert mean(np.zeros(50_000), 1) == {"mean": 0, "ci95": 0.001}


def gain(counts):
    """Shaped like a table of six: flat for hopeless hands, and ever steeper."""
    return -24 + 4.5 * 4 * np.logaddexp(0, (counts - 11) / 4)


@pytest.mark.parametrize("hands", [200, 2500, 25_000])
def test_a_limit_s_interval_covers_the_truth(hands):
    fine = np.linspace(0, 30, 3001)
    truth, rng, covered = fine[np.abs(gain(fine)).argmin()] + 0.5, np.random.default_rng(0), 0
    for _ in range(150):
        counts = rng.normal(17, 6, hands).round().astype(int)
        found = best_limit(counts, gain(counts) + rng.normal(0, 30 + counts.clip(0)))
        low = -np.inf if found["low"] == found["least_seen"] else found["low"]
        covered += low <= truth <= found["high"]
    assert covered >= 0.9 * 150


def test_a_limit_beyond_the_counts_seen_is_shown_as_a_bound():
    counts = np.arange(400) % 10 + 3
    assert point(best_limit(counts, counts + 5.0)) == "3 or less"
    assert point(best_limit(counts, counts - 50.0)) == "13 or more"
    assert point(best_limit(counts, counts - 6.5)) == "7.0"
    assert point(best_limit(counts[:20], counts[:20] - 6.5)) == "too few hands"


def test_the_weights_that_were_planted_are_found():
    rng, planted = np.random.default_rng(0), [6, 4, 0, 1, -2, 3]
    counts, seats = rng.integers(0, 4, (5000, 6)), rng.integers(0, 3, 5000)
    gains = counts @ planted - 14.5 - 3 * seats + rng.normal(0, 3, 5000)
    assert list(_weights(counts, seats, gains).values()) == planted
