"""The card's arithmetic, on cases whose answers are known."""

import numpy as np
import pytest

from rummy_experiments.drop_studies.card.break_even import best_limit
from rummy_experiments.drop_studies.card.fitting import _weights
from rummy_experiments.drop_studies.card.tables import point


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
    assert point(best_limit(counts, counts + 5.0)) == "≤3"
    assert point(best_limit(counts, counts - 50.0)) == "≥13"
    assert point(best_limit(counts, counts - 6.5)) == "7.0"
    assert point(best_limit(counts[:20], counts[:20] - 6.5)) == "–"


def test_the_weights_that_were_planted_are_found():
    rng, planted = np.random.default_rng(0), [6, 4, 0, 1, -2, 3]
    counts, seats = rng.integers(0, 4, (5000, 6)), rng.integers(0, 3, 5000)
    gains = counts @ planted - 14.5 - 3 * seats + rng.normal(0, 3, 5000)
    assert list(_weights(counts, seats, gains).values()) == planted
