"""A view tells the truth, survives JSON, and is refused where no deal could give it."""

import json
import random

import numpy as np
import pytest

from rummy_env import Phase, Tables, View, analyze, format_cards
from support.play import choose_all, mixed_rules, positions
from support.table import COSTS_25, NEEDS_KC, Table

SHARED = (
    *("rules", "standing", "cut_card", "wild_rank", "first_seat", "open_deck"),
    *("to_move", "phase", "taken_card", "status", "turns"),
)
POSITION = {
    "seat": 0,
    "hand": NEEDS_KC.replace("2C", "8D"),
    "cut_card": "7D",
    "first_open": "8D",
    "first_seat": 0,
    "events": [[0, "take", "8D"], [0, "discard", "2C"], [1, "draw"], [1, "discard", "QS"]],
}


def test_a_view_agrees_with_the_table_and_survives_json():
    rng = random.Random(0)
    for tables, _ in positions(rng, steps=260, every=11):
        for row in range(len(tables)):
            seat = rng.randrange(tables.rules(row).players)
            view, table = tables.view(row, seat), tables.snapshot(row)
            assert all(getattr(view, name) == getattr(table, name) for name in SHARED)
            assert (view.hand, view.closed_size) == (table.hands[seat], len(table.closed_deck))
            mask = tables.observe([row], [seat]).action_mask[0]
            assert list(view.legal_actions) == np.flatnonzero(mask).tolist()
            assert View.from_json(view.to_json()) == view


def test_the_view_of_a_finished_deal_survives_json_but_cannot_be_played_on():
    rng = random.Random(0)
    rules = mixed_rules(rng) * 2
    tables = Tables(len(rules), rules, auto_deal=False)
    turn = tables.reset()
    while turn.action_mask.any():
        turn = tables.step(choose_all(rng, turn, skill=1))
    assert set(turn.outcome["ending"]) == {1, 2, 3}
    for row, each in enumerate(rules):
        for view in (tables.view(row, seat) for seat in range(each.players)):
            assert view.phase == Phase.OVER
            assert View.from_json(view.to_json()) == view
    with pytest.raises(ValueError, match="over"):
        Tables.from_view(view, 1)


def test_a_position_from_a_log_needs_only_what_was_dealt_and_the_moves():
    table = Table(NEEDS_KC, COSTS_25, decks=1).play("take", "2C", "draw", "QS")
    assert View.from_json(json.dumps(POSITION)) == table.tables.view(0)


def after(*events):
    return {"events": [*POSITION["events"], *events]}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"hand": None}, "hand"),
        ({"hands": ""}, "'hand'"),
        ({"hand": "AS 2S"}, "2 cards"),
        ({"hand": NEEDS_KC}, "2C"),
        ({"hand": NEEDS_KC.replace("2C", "AC")}, "8D"),
        ({"cut_card": "KS"}, "KS"),
        ({"cut_card": "8D"}, "8D"),
        ({"seat": 2}, "seat"),
        ({"first_seat": 1}, "another seat's turn"),
        ({"rules": {"players": 9}}, "players"),
        ({"standing": [0, 0]}, "match"),
        ({"closed_size": 3}, "closed_size"),
        ({"open_card": "AS"}, "open_card"),
        ({"events": "draw"}, "list"),
        ({"events": [[0, "take", "9D"]]}, "not the open card"),
        ({"events": [[0, "take", "8D"], [0, "discard", "8D"]]}, "just taken"),
        (after([0, "discard", "2S"]), "Event 5"),
        (after([0, "reshuffle"]), "Event 5"),
        (after([0, "shuffle"]), "kind"),
        (after([0, "take"]), "card"),
        (after([0, "drop"], [1, "draw"]), "over"),
        (after([0, "draw"], [0, "wrong_declaration"]), "forbid"),
        (after([0, "draw", "AH"], [0, "discard", "AH"], [1, "draw"], [1, "discard", "QS"]), "QS"),
        (after([0, "draw", "AH"], [0, "discard", "AH"], [1, "draw"], [1, "discard", "KS"]), "KS"),
        (after([0, "draw", "AH"], [0, "discard", "AH"], [1, "draw"], [1, "discard", "7D"]), "7D"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        View.from_dict(POSITION | changes)


@pytest.mark.parametrize("text", ["", "{", "[]", "null", "[" * 100_000])
def test_text_that_is_no_position_is_refused(text):
    with pytest.raises(ValueError, match="position"):
        View.from_json(text)


def test_a_damaged_view_is_refused_or_else_plays_on_with_a_whole_pack():
    rng, accepted = random.Random(0), 0
    junk = [
        None,
        True,
        -1,
        0,
        1,
        5,
        53,
        10**30,
        0.5,
        "",
        "AS",
        "JK",
        "draw",
        [],
        [[]],
        {},
        {"a": 1},
    ]
    for tables, _ in positions(rng, steps=200, every=19):
        for row in [*range(len(tables))] * 4:
            full = tables.view(row).to_dict()
            values = {key: full[key] for key in (*POSITION, "rules", "standing")}
            part = rng.choice([values, values["rules"], *values["events"][-2:]])
            part[rng.choice(list(full if part is values else part))] = rng.choice(junk)
            try:
                view = View.from_dict(values)
            except ValueError:
                continue
            if view.phase != Phase.OVER:
                accepted += 1
                table = Tables.from_view(view, 1).snapshot(0)
                size = sum(map(len, [*table.hands, table.closed_deck, table.open_deck])) + 1
                assert size == view.rules.decks * (52 + view.rules.jokers_per_deck)
    assert accepted


def test_a_views_hand_and_wild_rank_go_straight_to_the_solver():
    tables = Tables(40)
    tables.reset()
    for view in map(tables.view, range(40)):
        hand = analyze(view.hand, view.wild_rank)
        assert (
            hand
            == analyze(view.hand, format_cards([view.cut_card]))
            == analyze(hand.cards, hand.wild_rank)
        )
    with pytest.raises(ValueError, match="ambiguous"):  # a seven, or the rank of an eight?
        analyze(view.hand, 7)


def test_a_view_solves_its_hand_and_each_legal_discard_under_its_own_rules():
    taken = 0
    for tables, turn in positions(random.Random(3), 40, 12):
        for view in map(tables.view, np.flatnonzero(turn.seat >= 0)):
            given = view.wild_rank, view.rules.scoring, view.rules.max_points
            if view.phase == Phase.DRAW:
                assert view.analyze() == analyze(view.hand, *given)
                with pytest.raises(ValueError, match="not to discard"):
                    view.discards()
                continue
            left = view.discards()
            assert sorted(left) == [action for action in view.legal_actions if action < 53]
            for card, hand in left.items():
                assert sorted([*hand.cards, card]) == sorted(view.hand)
                assert hand == analyze(hand.cards, *given)
            taken += view.taken_card is not None
            with pytest.raises(ValueError, match=r"use view\.discards"):
                view.analyze()
    assert taken
