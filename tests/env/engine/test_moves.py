"""The rules of a deal, one at a time. Sevens are wild and seat 0 starts."""

import pytest

from rummy_env import Ending, Status, parse_cards
from support.table import COSTS_25, COSTS_93, NEEDS_KC, VALID, Table

ONE_SEQUENCE = "4S 5S 6S QS QD QC QH 2H 2C 2D 9S 9D 9C"


def test_the_cut_card_makes_its_rank_wild_and_a_printed_joker_makes_aces_wild():
    assert Table(cut="QH").now.wild_rank == 11
    assert Table(cut="JK").now.wild_rank == 0


def test_a_turn_is_a_draw_and_then_a_discard():
    table = Table(NEEDS_KC, COSTS_25, closed="6H")
    assert not table.may("2C")
    table.play("draw")
    assert not any(map(table.may, ["draw", "take", "drop", "declare", "AS"]))
    table.play("6H")
    assert (table.now.to_move, list(table.now.open_deck)) == (1, parse_cards("8D 6H"))


def test_play_goes_round_by_seat_number_past_those_who_dropped():
    table = Table(players=4, first=2)
    order = [table.play(move).now.to_move for move in ("pass", "drop", "pass", "pass", "pass")]
    assert order == [3, 0, 1, 2, 0]


def test_neither_the_card_just_taken_nor_its_twin_can_be_discarded_until_the_next_turn():
    table = Table(NEEDS_KC, COSTS_25, open="2C").play("take")
    assert not table.may("2C")
    assert table.play("KD", "pass", "draw").may("2C")


def test_the_card_just_taken_cannot_be_the_finish_card():
    assert not Table(VALID, COSTS_25, open="8D").play("take").may("declare")
    table = Table(VALID, COSTS_25, closed="8D").play("draw", "declare")
    assert [table.result.finish_card] == parse_cards("8D")


def test_a_declaration_collects_the_others_points_up_to_the_cap():
    table = Table(NEEDS_KC, COSTS_25, COSTS_93, open="KC").play("take", "declare")
    assert (table.result.ending, table.result.winners) == (Ending.DECLARED, (0,))
    assert [table.result.finish_card] == parse_cards("2C")
    assert (table.result.points, table.result.payoffs) == ((0, 25, 80), (105, -25, -80))


@pytest.mark.parametrize(
    ("reward", "paid"),
    [("settlement", [1.5, -0.5, -1]), ("penalty", [0, -0.5, -1]), ("win", [1, -0.5, -0.5])],
)
def test_the_three_rewards(reward, paid):
    table = Table(NEEDS_KC, COSTS_25, COSTS_93, open="KC", max_points=50, reward=reward)
    assert table.play("take", "declare").rewards == paid


@pytest.mark.parametrize(
    ("rules", "loser", "points"),
    [
        ({"scoring": "one_pure"}, ONE_SEQUENCE, 0),
        ({"scoring": "two_sequences"}, ONE_SEQUENCE, 73),
        ({"min_points": 2}, ONE_SEQUENCE, 2),
        ({"deal_show": True}, COSTS_25, 12),
        ({"deal_show": True}, COSTS_93, 40),
        ({"deal_show": True, "min_points": 20}, COSTS_25, 20),
        ({"max_points": 200}, COSTS_93, 93),
    ],
)
def test_a_score_is_capped_then_halved_then_raised(rules, loser, points):
    table = Table(NEEDS_KC, loser, open="KC", **rules).play("take", "declare")
    assert table.result.points == (0, points)


def test_deal_show_halves_only_for_those_who_had_no_turn():
    table = Table(COSTS_25, NEEDS_KC, COSTS_25, closed="KC", deal_show=True)
    assert table.play("pass", "take", "declare").result.points == (25, 0, 12)


def test_a_drop_is_first_until_that_player_has_drawn_and_costs_exactly_its_penalty():
    table = Table(players=3, deal_show=True, min_points=30, max_points=30)
    result = table.play("pass", "drop", "pass", "drop").result
    assert result.status == (Status.MIDDLE_DROP, Status.FIRST_DROP, Status.PLAYING)
    assert (result.ending, result.points) == (Ending.LAST_PLAYER, (40, 20, 0))


@pytest.mark.parametrize("forbidden", ["first_drop", "middle_drop"])
def test_either_drop_can_be_forbidden(forbidden):
    table = Table(**{forbidden: None})
    assert table.may("drop") == (forbidden == "middle_drop")
    assert table.play("pass", "pass").may("drop") == (forbidden == "first_drop")


def test_after_a_wrong_declaration_the_others_play_on_perhaps_with_no_open_card():
    table = Table(COSTS_93, players=3, mask_wrong_declarations=False, wrong_declaration=120)
    table.play("take", "declare")
    assert (table.now.points, table.now.open_deck) == ((120, 0, 0), ())
    assert (table.now.to_move, table.may("take"), table.may("draw")) == (1, False, True)
    assert table.play("pass").may("take")


def test_a_declaration_that_needs_the_taken_card_as_finish_card_is_wrong():
    table = Table(VALID, COSTS_25, mask_wrong_declarations=False).play("take", "declare")
    assert table.result.points == (80, 0)


def test_a_forfeit_costs_the_largest_penalty():
    assert Table(middle_drop=90).play("forfeit").result.points == (90, 0)


@pytest.mark.parametrize("joker", ["JK", "7C"])
def test_where_open_jokers_are_barred_only_the_first_open_card_can_be_taken_and_only_once(joker):
    assert Table(closed=joker).play("pass").may("take")
    assert not Table(closed=joker, take_open_joker=False).play("pass").may("take")
    table = Table(NEEDS_KC, COSTS_25, open=joker, take_open_joker=False)
    table.play("take", "2C", "take", "JS", "take", joker)
    assert not table.may("take")


def test_a_first_open_joker_that_is_uncovered_again_can_still_be_taken():
    rules = {"take_open_joker": False, "mask_wrong_declarations": False}
    table = Table(COSTS_25, COSTS_93, players=3, open="JK", closed="KH", **rules)
    assert table.play("pass", "take", "declare").may("take")


def test_the_open_deck_but_its_top_card_is_reshuffled_when_a_turn_starts_with_no_closed_deck():
    table = Table(players=6).play("drop", *["pass"] * 25, "draw")
    before = table.now
    assert not before.closed_deck
    last = before.events[-1].card
    table.tables.step([last])
    assert table.now.open_deck == (last,)
    assert sorted(table.now.closed_deck) == sorted(before.open_deck)
    assert table.now.closed_deck not in (before.open_deck, before.open_deck[::-1])


def test_the_showdown_compares_points_before_the_cap():
    table = Table(COSTS_93, COSTS_25, max_turns=2, max_points=10).play(*["pass"] * 3)
    assert not table.turn.done[0]
    result = table.play("pass").result
    assert (result.ending, result.winners, result.points) == (Ending.SHOWDOWN, (1,), (10, 0))


def test_tied_winners_of_a_showdown_score_nothing_and_share_the_pot():
    table = Table(COSTS_25, COSTS_25, NEEDS_KC.replace("4S", "6S").replace("JH", "AH"), max_turns=1)
    result = table.play("pass", "pass", "pass").result
    assert (result.points, result.payoffs) == ((0, 0, 80), (40, 40, -80))


def test_a_drop_can_bring_on_the_showdown():
    table = Table(COSTS_93, COSTS_25, players=3, max_turns=1).play("pass", "pass", "drop")
    assert (table.result.ending, table.result.points) == (Ending.SHOWDOWN, (80, 0, 20))


def test_a_declaration_on_the_last_turn_comes_before_the_showdown():
    table = Table(ONE_SEQUENCE, NEEDS_KC, closed="KC", max_turns=1).play("pass", "take", "declare")
    assert (table.result.ending, table.result.winners) == (Ending.DECLARED, (1,))
