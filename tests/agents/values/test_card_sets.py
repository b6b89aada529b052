"""The bit tricks, beside the same questions asked card by card."""

from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_agents.values.card_sets import in_runs, ranks_held, run_outs

RUNS = [{13 * suit + (low + k) % 13 for k in range(3)} for suit in range(4) for low in range(12)]


def bits(cards):
    return sum(1 << card for card in set(cards))


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 51), min_size=8, max_size=22))
def test_runs_and_sets(cards):
    assert in_runs(bits(cards)) == bits(card for run in RUNS if run <= cards for card in run)
    lacking = (run - cards for run in RUNS)
    assert run_outs(bits(cards)) == bits(min(gap) for gap in lacking if len(gap) == 1)
    for size, found in zip((2, 3), ranks_held(bits(cards)), strict=True):
        groups = ({card % 13 for card in group} for group in combinations(cards, size))
        ranks = {min(group) for group in groups if len(group) == 1}
        assert found == bits(card for card in range(52) if card % 13 in ranks)
