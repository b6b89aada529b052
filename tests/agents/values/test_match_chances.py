import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_agents import Seating, load, match_chances, move_values
from rummy_env import DRAW_CLOSED, DROP, InputError, Rules, Tables
from support.drop_positions import HOPELESS
from support.positions import choice, dealt, rng

POOL = Rules(match="pool101")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 80), min_size=2, max_size=6), st.booleans())
def test_chances_add_up_ignore_the_seat_and_fall_with_a_loss(scores, is_long):
    rules = Rules(players=len(scores), match="pool201" if is_long else "pool101")
    found = match_chances(rules, scores)
    assert found.sum() == pytest.approx(1) and (found > 0).all()
    assert match_chances(rules, scores[::-1]) == pytest.approx(found[::-1], abs=1e-6)
    assert match_chances(rules, [scores[0] + 20, *scores[1:]])[0] < found[0]


def test_the_start_is_even_and_those_who_are_out_have_no_chance():
    assert match_chances({"players": 4, "match": "deals3"}) == pytest.approx([0.25] * 4)
    assert match_chances(POOL.replace(players=3), [30, 101, 30]) == pytest.approx([0.5, 0, 0.5])
    tie_break = {"scores": [10, -20, 10], "deals_played": 2}
    assert match_chances(Rules(players=3, match="deals2"), tie_break) == pytest.approx(
        [0.5, 0, 0.5]
    )
    for rules, standing, cause in ((Rules(), None, "needs a match"), (POOL, [0, 101], "over")):
        with pytest.raises(InputError, match=cause):
            match_chances(rules, standing)


# 1,000 matches leave ± 0.03, and the model's own error is as much again.
@pytest.mark.parametrize(
    ("rules", "standing", "slack"),
    [(POOL, [85, 55], 0.06), (Rules(players=3, match="deals2"), [40, -10, -30], 0.1)],
)
def test_chances_are_those_of_real_matches(rules, standing, slack):
    tables = Tables(1000, rules, auto_deal=False)
    seating = Seating(tables, ["ppo"], [0] * rules.players, rng())
    won = seating.play_out(tables.reset(standing=standing))["match_won"][:, : rules.players]
    assert match_chances(rules, standing) == pytest.approx(won.mean(axis=0), abs=slack)


def test_a_drop_is_worth_the_standing_that_it_leaves():
    values = move_values(dealt(HOPELESS, POOL, standing=[30, 55], open="QH")[0].view(0))
    assert values[DROP] == pytest.approx(match_chances(POOL, [50, 55])[0], abs=1e-5)


@pytest.mark.parametrize("name", ["ppo", "search"])
def test_nobody_drops_out_of_a_pool(name):
    tables, turn = dealt(HOPELESS, POOL, standing=[85, 40], open="QH")
    values, points = move_values(tables.view(0)), move_values(tables.view(0), unit="points")
    assert values[DROP] == 0 < values[DRAW_CLOSED] < 0.5
    assert points.unit == "points" and points[DROP] == -20 > points[DRAW_CLOSED]
    assert choice(load(name), turn) != DROP


def test_a_safe_lead_in_the_last_deal_is_banked():
    rules, standing = Rules(players=3, match="deals2"), [130, -60, -70]
    values = move_values(dealt(HOPELESS, rules, standing=standing, open="QH")[0].view(0))
    assert values[DROP] == 1 and np.all(np.array([*values.values()]) <= 1)
