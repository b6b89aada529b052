"""The rules of Pool and Deals matches, one at a time."""

import pytest

from rummy_env import Rules, Standing, Status, Tables
from support.table import COSTS_25, COSTS_93, NEEDS_KC, Table


def test_a_pool_adds_up_penalties_and_moves_the_first_turn_on():
    table = Table(match="pool201").play("drop")
    assert (table.turn.deal_done[0], table.turn.done[0], table.rewards) == (True, False, [0, 0])
    assert (table.now.standing.scores, table.now.first_seat) == ((25, 0), 1)
    assert table.play("pass", "pass", "drop").now.standing.scores == (25, 50)


@pytest.mark.parametrize(("score", "rewards"), [(80, [0, 0]), (81, [-1, 1])])
def test_reaching_the_limit_puts_a_player_out_even_by_a_drop(score, rewards):
    assert Table(match="pool101", standing=[score, 0]).play("drop").rewards == rewards


def test_the_first_turn_skips_the_eliminated_and_the_pack_stays_whole():
    table = Table(players=3, match="pool101", standing=[0, 90, 0]).play("drop", "drop")
    assert table.now.status == (Status.PLAYING, Status.ELIMINATED, Status.PLAYING)
    assert (table.now.first_seat, len(table.now.closed_deck)) == (2, 106 - 26 - 2)


def test_several_players_can_go_out_in_one_deal():
    table = Table(NEEDS_KC, COSTS_25, COSTS_93, open="KC", match="pool101", standing=[99, 76, 21])
    assert table.play("take", "declare").rewards == [1, -0.5, -0.5]


@pytest.mark.parametrize(
    ("scores", "rewards"), [([0, 30, 30], [1, -0.5, -0.5]), ([10, 10, 60], [0.25, 0.25, -0.5])]
)
def test_after_max_deals_the_lowest_totals_win_a_pool(scores, rewards):
    table = Table(players=3, match="pool101", max_deals=3, standing=Standing(scores, 2))
    assert table.play("drop", "drop").rewards == rewards


def test_in_deals_losers_pay_the_winner_and_most_chips_wins():
    table = Table(players=3, match="deals2").play("drop", "pass", "drop")
    assert table.now.standing.scores == (-20, 40, -20)
    table.play("drop", "drop")
    assert (table.result.scores, table.result.match_winners) == ((20, 20, -40), ())
    assert table.now.status == (Status.PLAYING, Status.PLAYING, Status.ELIMINATED)
    assert table.play("drop").rewards == [-0.5, 1, -0.5]


def test_leaders_still_level_after_three_tie_breaks_share_the_win():
    table = Table(players=3, match="deals1", first_drop=0, standing=Standing([10, 10, -20], 1))
    assert not table.play("drop", "drop").turn.done[0]
    assert table.play("drop").result.match_winners == (0, 1)
    assert table.rewards == [0, 0, 0]


def test_a_shared_deal_splits_the_chips_exactly():
    table = Table(COSTS_25, COSTS_25, players=3, match="deals3", max_turns=1, first_drop=25)
    assert table.play("pass", "pass", "drop").now.standing.scores == (12.5, 12.5, -25)


def test_a_pool_in_which_nobody_scores_still_ends():
    table = Table(match="pool101", first_drop=0).play(*["drop"] * 99)
    assert not table.turn.done[0]
    assert table.play("drop").result.match_winners == (0, 1)


def test_each_deal_of_a_match_has_its_own_shuffle():
    table, decks = Table(match="pool101", first_drop=0), set()
    for _ in range(20):
        decks.add(table.play("drop").now.closed_deck)
    assert len(decks) == 20


def test_the_next_match_starts_from_the_same_standing():
    tables = Tables(1, Rules(match="pool101"))
    tables.reset(standing=[90, 95])
    assert tables.step([55]).done[0]
    assert tables.snapshot(0).standing.scores == (90, 95)


@pytest.mark.parametrize(
    ("match", "standing", "cause"),
    [
        (None, [0, 0], "match"),
        ("pool101", [0, 0, 0], "3 scores"),
        ("pool101", [-1, 0], "-1"),
        ("pool101", [10.5, 0], "10.5"),
        ("pool101", [float("nan"), 0], "nan"),
        ("pool101", ["10", 0], "numbers"),
        ("pool101", "10 0", "list"),
        ("pool101", [101, 0], "over"),
        ("pool101", [500, 0], "500"),
        ("pool101", {"scores": [90, 0], "deals_played": 1}, "at least 2 deals"),
        ("pool101", {"scores": [0, 0], "deals_played": 100}, "over"),
        ("pool101", {"scores": [0, 0], "deals_played": -1}, "deals_played"),
        ("pool101", {"scores": [0, 0], "eliminated": [True, False]}, "eliminated"),
        ("pool101", {"scores": [0, 0], "deal_played": 1}, "deals_played"),
        ("pool101", {}, "scores"),
        ("deals3", [10, 0], "sum to 0"),
        ("deals3", [0.123, -0.123], "splits"),
        ("deals3", {"scores": [10, -10], "deals_played": 3}, "over"),
        ("deals3", {"scores": [0, 0], "deals_played": 6}, "over"),
        ("deals3", {"scores": [10, -10], "deals_played": 0}, "at least 1 deal"),
    ],
)
def test_an_impossible_standing_is_refused_with_its_cause(match, standing, cause):
    with pytest.raises(ValueError, match=cause):
        Tables(1, Rules(match=match)).reset(standing=standing)
