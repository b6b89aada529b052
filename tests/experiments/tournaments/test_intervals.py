"""The intervals on made-up data, where the truth is known exactly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rummy_agents import load
from rummy_agents.stats import Ratios
from rummy_agents.training.evaluation import evaluate
from rummy_env import Rules
from rummy_experiments.tournaments.tally import ELO_PER_LOGIT, Ratings

TRIALS = 3000


def coverage(totals, truth, jump, counts=1.0):
    """Each column is one experiment."""
    ratios = Ratios(totals.shape[1], jump)
    ratios.add(totals, counts)
    estimate = ratios.estimate()
    return np.mean(np.abs(estimate.value - truth) <= estimate.half_width)


def test_a_large_symmetric_sample_gets_students_interval():
    sample = np.random.default_rng(0).normal(3, 25, 5000)
    ratios = Ratios(1, jump=80)
    ratios.add(sample[:, None])
    low, high = stats.ttest_1samp(sample, 0).confidence_interval()
    assert ratios.estimate().value[0] == pytest.approx(sample.mean())
    assert ratios.estimate().half_width[0] == pytest.approx((high - low) / 2, rel=0.002)


@pytest.mark.parametrize("size", [2, 3, 5, 10, 30])
def test_tiny_samples_of_skewed_payoffs_are_covered(size):
    payoffs, chances = np.array([-20, 0, 5, 60]), [0.3, 0.4, 0.2, 0.1]
    sample = np.random.default_rng(size).choice(payoffs, (size, TRIALS), p=chances)
    assert coverage(sample, payoffs @ chances, jump=80) >= 0.94


@pytest.mark.parametrize("rate", [0.001, 0.005, 0.02, 0.03, 0.05, 0.1, 0.5, 0.97, 0.998])
def test_rates_near_0_and_1_are_covered(rate):
    sample = np.random.default_rng(1).random((200, TRIALS)) < rate
    assert coverage(sample, rate, jump=1) >= 0.94


def test_agents_that_seldom_differ_are_covered():
    rng = np.random.default_rng(2)
    sample = (rng.random((300, TRIALS)) < 0.01) * rng.choice([-30, 70], (300, TRIALS))
    assert coverage(sample, 0.01 * 20, jump=80) >= 0.94


def test_a_ratio_with_varying_counts_is_covered_95_times_in_100():
    rng = np.random.default_rng(3)
    deals = rng.integers(1, 12, (400, TRIALS))
    points = rng.normal(deals**2, 40)
    truth = np.mean(np.arange(1, 12) ** 2) / 6
    assert 0.94 <= coverage(points, truth, jump=20, counts=deals) <= 0.965


def test_a_sample_without_variation_does_not_claim_certainty():
    ratios = Ratios(2, jump=1)
    ratios.add(np.tile([0.0, 1 / 3], (100, 1)))
    exact = stats.binomtest(0, 100).proportion_ci().high
    assert ratios.estimate().half_width == pytest.approx([exact, exact])


def test_one_observation_has_no_finite_interval_and_none_has_no_value():
    ratios = Ratios(2, jump=80)
    ratios.add([[7, 0]], [[1, 0]])
    estimate = ratios.estimate()
    assert estimate.value[0] == 7 and estimate.half_width[0] == np.inf
    assert np.isnan(estimate.value[1]) and np.isnan(estimate.half_width[1])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-400, 400), min_size=3, max_size=40), st.integers(1, 39))
def test_batches_add_up_to_the_whole(values, cut):
    sample = np.array(values)[:, None]
    whole, parts = Ratios(1, 80), Ratios(1, 80)
    whole.add(sample)
    parts.add(sample[:cut])
    parts.add(sample[cut:])
    assert parts.estimate() == whole.estimate()


def test_ratings_recover_known_strengths_although_games_share_their_luck():
    rng = np.random.default_rng(4)
    strengths = np.array([0.6, 0.0, -0.1, -0.5])
    first, second = np.triu_indices(4, 1)
    chances = 1 / (1 + np.exp(strengths[second] - strengths[first]))
    covered = []
    for _ in range(400):
        # One draw decides all of a shuffle's games, so they are far from independent.
        wins = 2.0 * (rng.random((300, 1)) < chances)
        ratings = Ratings(4)
        ratings.add(wins, np.full(wins.shape, 2.0))
        estimate = ratings.estimate()
        covered.append(np.abs(estimate.value - ELO_PER_LOGIT * strengths) <= estimate.half_width)
    assert 0.93 <= np.mean(covered) <= 0.975


def test_an_unbeaten_agent_has_a_finite_rating_and_unlinked_agents_have_none():
    unbeaten = Ratings(2)
    unbeaten.add(np.full((50, 1), 2.0), np.full((50, 1), 2.0))
    assert unbeaten.estimate().value == pytest.approx(np.log10(201) * np.array([200, -200]))
    assert np.all(unbeaten.estimate().half_width > 100)

    islands = Ratings(4)
    meetings = np.tile([2.0, 0, 0, 0, 0, 2], (50, 1))
    islands.add(meetings / 2, meetings)
    assert np.isnan(islands.estimate().value).all()


def test_trainings_evaluation_does_not_call_a_few_equal_results_certain():
    point = evaluate(load("mindist"), load("mindist"), Rules(), deals=20, seed=0)
    assert point["score"] == 0 and point["ci95"] == pytest.approx(80 * (1 - 0.025 ** (1 / 20)))
