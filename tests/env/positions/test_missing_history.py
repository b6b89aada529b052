"""Positions whose history is missing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_env import Rules, Status, View
from rummy_env.lowlevel import tables_of
from rummy_env.positions import read_position, typed_position
from support.drop_positions import HOPELESS, decisions

BARE = {"seat": 1, "hand": HOPELESS, "cut_card": "7D", "open_card": "9C"}


def views(position, count=6):
    tables = tables_of(position.records(count, np.random.default_rng(0)), position.rules)
    return [tables.view(row) for row in range(count)]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(2, 6), st.integers(1, 4), st.booleans(), st.booleans(), st.integers(0, 999))
def test_a_made_up_history_leads_to_the_position_given(players, turn, online, with_deck, seed):
    rules = Rules.preset("online" if online else "default", players=players)
    tables = decisions(rules, turn, deals=24, seed=seed)
    real = tables.view(0)
    left_out = {"events", "first_open"} | (set() if with_deck else {"open_deck"})
    position = read_position({k: v for k, v in real.to_dict().items() if k not in left_out})
    for view in views(position):
        assert View.from_json(view.to_json()) == view
        for name in ("hand", "cut_card", "open_card", "turns", "status", "to_move", "drop_price"):
            assert getattr(view, name) == getattr(real, name)
        assert view.open_deck == real.open_deck or not with_deck


def test_a_typed_hand_sits_at_its_place_behind_those_who_dropped():
    position = typed_position(HOPELESS, "7D", "9C", Rules(players=5), seat=3, dropped=2)
    for view in views(position):
        assert (view.seat, view.first_seat, view.turns) == (3, 0, (0, 0, 1, 0, 0))
        assert view.status.count(Status.FIRST_DROP) == 2
    assert len({view.events for view in views(position, 40)}) > 1


def test_a_wild_rank_alone_gets_a_cut_card_that_is_not_held():
    position = typed_position(HOPELESS, "2", "2H", Rules())
    assert position.assumptions == [("The cut card is 2D.", "the cut card's suit")]
    with pytest.raises(ValueError, match="No 2 is left"):
        typed_position(HOPELESS.replace("3D", "2D"), "2", "2H", Rules())


def test_a_position_says_what_it_had_to_assume():
    position = read_position(BARE | {"rules": {"players": 3, "match": "pool101"}})
    said = " ".join(each.sentence for each in position.assumptions)
    for words in ("first deal", "Seat 0 began", "first turn", "typical", "Nobody has dropped"):
        assert words in said
    assert read_position(decisions(Rules(), 2, 5).view(0)).assumptions == []
    assert typed_position(HOPELESS, "7D", "9C", Rules()).assumptions == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"open_card": "2S"}, "2S appears twice"),
        ({"open_card": None}, "no open_card"),
        ({"hand": HOPELESS + " 3C 4C"}, "13 cards, not 15"),
        ({"turns": [1, 3]}, "do not fit the order"),
        ({"turns": 2}, "list all 2 seats"),
        ({"status": ["first_drop", "playing"]}, "at least one opponent"),
        ({"status": ["First_Drop", " playing"]}, "at least one opponent"),
        ({"rules": {"players": 3}, "status": ["playing"] * 2 + ["first_drop"]}, "has not come"),
        ({"open_deck": "3C 4C 6C 9C"}, "cannot leave 4 open cards"),
        ({"open_deck": "3C 4C"}, "two different"),
        ({"wild_rank": "8"}, "not that of the cut card"),
        ({"drop_price": 40}, "drop_price is 20"),
        ({"to_move": 0}, "about to draw"),
        ({"evnets": []}, "Did you mean 'events'"),
        ({"version": 2}, "upgrade"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        read_position(BARE | changes)


def test_a_whole_view_must_agree_with_its_events_and_be_to_move():
    tables = decisions(Rules(), 2, 5)
    with pytest.raises(ValueError, match="closed_size"):
        read_position(tables.view(0).to_dict() | {"closed_size": 1})
    with pytest.raises(ValueError, match="not seat 1's turn"):
        read_position(tables.view(0, 1))
