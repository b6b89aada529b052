"""Hands, views and standings in a notebook."""

import subprocess
import sys
from collections import Counter

import pytest

from rummy_env import DECLARE, DRAW_CLOSED, TAKE_OPEN, Standing, analyze, format_cards, parse_cards
from support.displays import Shown
from support.games import NEAR_WIN, played, scripted


def test_a_hand_shows_its_melds_jokers_and_outs():
    hand = analyze("KC 4S 5S 6S 9H 10H 7C KS KD 2H 2D JK 8C", wild="7")
    shown = Shown(hand)
    assert shown.text.startswith(
        "Not valid: 8 points, distance 1 4♠5♠6♠ pure sequence 9♥10♥JK★ sequence "
        "K♠K♣K♦ set 2♥2♦7♣★ set 8♣ loose Outs: "
    )
    assert shown.cards[13:] == format_cards(hand.outs).split()
    assert set(shown.jokers) == {"7S", "7H", "7D", "7C", "JK"}


def test_a_meld_that_still_counts_says_so():
    text = Shown(analyze("AS 6S 10S 2H 5H 8H QH 3D 9D 9S 4C 9C KD", wild="7")).text
    assert "80 points, distance 6, no pure sequence 9♠9♣9♦ set (counts)" in text


def test_a_valid_hand_has_no_outs():
    text = Shown(analyze("AS 2S 3S 4H 5H 7C JD JC JH 9H 9D 9S 9C", wild="7")).text
    assert text.startswith("Valid: 0 points, distance 0") and "Outs" not in text


def test_a_view_shows_the_piles_the_moves_and_what_the_others_took():
    shown = Shown(scripted(TAKE_OPEN, *parse_cards("KD")).view("player_1"))
    assert "7♦★ cut card: every 7 is wild (★) 25 closed deck K♦ open deck" in shown.text
    assert "Legal moves: draw closed, take open, drop for 20." in shown.text
    assert shown.rows[1:] == [["player_0", "", "9♣", "1"], ["player_1", "to draw", "", "0"]]


def test_a_view_looks_the_same_whatever_is_hidden_from_it():
    own, theirs = NEAR_WIN["hands"]
    other = NEAR_WIN | {"hands": [own.replace("AS 2S", "QC 10C"), theirs], "closed": "5C 6C"}
    one, two = (scripted(DRAW_CLOSED, *parse_cards("KD"), deal=each) for each in (NEAR_WIN, other))
    assert one.view("player_1")._repr_html_() == two.view("player_1")._repr_html_()
    assert "KC" in Shown(one.view("player_0")).cards


def test_a_view_says_when_the_deal_is_over():
    text = Shown(scripted(TAKE_OPEN, DECLARE).view("player_1")).text
    assert "the open deck is empty" in text and "The deal is over." in text
    assert text.endswith("player_0 declared.") and "9♣" not in text


@pytest.mark.parametrize(
    "settings",
    [
        {"players": 3, "match": "pool101", "max_turns": 3},
        {"players": 3, "match": "deals2", "max_turns": 2},
        {"players": 6, "mask_wrong_declarations": False, "agent": "random"},
    ],
)
def test_every_view_of_a_game_shows_its_own_cards_and_otherwise_only_public_ones(settings):
    def watch(env):
        for view in map(env.view, env.possible_agents):
            shown = Counter(parse_cards(" ".join(Shown(view).cards)))
            own = Counter([*view.hand, *view.open_deck, view.cut_card])
            assert own <= shown
            assert shown - own <= Counter(e.card for e in view.events if e.kind == "take")

    watch(played(drop_chance=0.1, watch=watch, **settings))


def test_a_view_in_a_match_shows_the_deal_and_the_totals():
    env = scripted(players=3, match="pool101", deal=None)
    env.reset(seed=0, options={"standing": Standing([20, 101, 45], 3)})
    shown = Shown(env.view("player_1"))
    assert shown.text.startswith("Pool 101, deal 4, as player_1 sees it")
    assert shown.rows[2] == ["player_1", "out of the match", "", "0", "101"]


def test_a_standing_shows_totals_or_chips_and_who_is_out():
    pool = Shown(Standing([20, 101], 3, [False, True]))
    assert pool.text.startswith("Standing after 3 deals")
    assert pool.rows[1:] == [["player_0", "20", ""], ["player_1", "101", "out of the match"]]
    chips = Shown(Standing([40 / 3, -40 / 3]))
    assert [row[1] for row in chips.rows] == ["Chips", "+13.33", "-13.33"]


def test_the_displays_load_no_library_for_pictures_or_pages():
    program = "import sys, rummy_env; sys.exit(bool({'PIL', 'jinja2'} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", program], check=True)
