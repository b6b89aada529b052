"""Hints say what `analyze` says, for the hand, for each discard and for taking the open card."""

import random

import numpy as np
import pytest

from reference import melds, solver
from reference.deal import full_pack
from rummy_env import DECLARE, DRAW_CLOSED, TAKE_OPEN, Rules, Tables, add_hints, analyze, layout
from rummy_env.cards import RANKS
from rummy_env.lowlevel import without_later_rules
from rummy_env.rules import SCORINGS
from rummy_env.text import as_card
from support.hands import awkward_hand
from support.play import positions

MEASURES = ("distance", "points", "live_outs", "pure", "run_outs")
RUNS_OF_THREE = [run for run in melds.RUNS if len(run) == 3]


def measure(cards, seen):
    scoring = SCORINGS[seen["two_sequences"]]
    hand = analyze(cards, RANKS[seen["wild_rank"]], scoring, max_points=1000)
    flat = seen["deal_show"] & 2 or (seen["deal_show"] & 4 and not hand.pure)
    gaps = [run - set(cards) for run in RUNS_OF_THREE]
    completing = {card for gap in gaps if len(gap) == 1 for card in gap}
    return {
        "distance": hand.distance,
        "points": seen["max_points"] if flat and not hand.valid else hand.points,
        "pure": hand.pure,
        "outs": list(hand.outs),
        "live_outs": seen["unseen"][list(hand.outs)].sum(),
        "run_outs": seen["unseen"][list(completing)].sum(),
    }


def check_hints(observation):
    seen = layout.fields(observation)
    hand = np.repeat(np.arange(53), seen["hand"]).tolist()
    assert seen["joker_count"] == sum(melds.is_joker(card, seen["wild_rank"]) for card in hand)
    fourteen = [*hand, int(seen["open_card"])] if seen["can_take"] else hand * (len(hand) == 14)
    after = {card: measure(solver.remove(fourteen, [card]), seen) for card in sorted({*fourteen})}
    for name in MEASURES:
        expected = [after[card][name] if card in after else 0 for card in range(53)]
        assert seen[f"discard_{name}"].tolist() == expected, name

    best = dict.fromkeys(MEASURES, -1)
    if after:
        taken = seen["taken_card"] if seen["to_move"] == 0 else None
        barred = seen["open_card"] if seen["can_take"] else taken
        legal = [left for card, left in after.items() if card != barred or seen["deal_show"] & 8]
        closest = min((left["distance"], -left["live_outs"]) for left in legal)
        # Among equally close discards, any may be the one described.
        best = [left for left in legal if (left["distance"], -left["live_outs"]) == closest]
        prefix = "take_" if seen["can_take"] else ""
        assert seen[prefix + "points"] == min(left["points"] for left in legal)
        assert seen[prefix + "pure"] == max(left["pure"] for left in legal)
        assert (seen[prefix + "distance"], -seen[prefix + "live_outs"]) == closest
        assert seen[prefix + "run_outs"] in [left["run_outs"] for left in best]
    if not seen["can_take"]:
        assert [seen[f"take_{name}"] for name in MEASURES] == [-1] * len(MEASURES)

    outs = np.flatnonzero(seen["outs"]).tolist()
    if len(hand) == 13:
        found = {name: seen[name] for name in MEASURES} | {"outs": outs}
        assert found == measure(hand, seen)
    else:
        assert outs in ([left["outs"] for left in best] if hand else [[]])


def test_hints_in_play_for_the_seat_to_move_and_for_others():
    rng = random.Random(0)
    for tables, turn in positions(rng, steps=100, every=7):
        seats = [rng.randrange(tables.rules(row).players) for row in range(len(tables))]
        for observation in [*turn.observation, *tables.observe(seats=seats).observation]:
            check_hints(observation)


def test_hints_and_the_offer_to_declare_for_awkward_hands():
    rng, offers = random.Random(0), 0
    for _ in range(200):
        scoring, wild = rng.choice(SCORINGS), rng.randrange(13)
        rules = Rules(decks=2, jokers_per_deck=2, scoring=scoring)
        pack = full_pack(rules)
        pack[wild] -= 1
        cards = awkward_hand(rng, wild, 14, pack)
        rng.shuffle(cards)
        source, move = rng.choice([("open", TAKE_OPEN), ("closed", DRAW_CLOSED)])
        last = cards.pop()
        deal = {"hands": [cards], "cut": wild, source: last if source == "open" else [last]}
        tables = Tables(1, rules)
        check_hints(tables.reset(deal=deal | {"first": 0}).observation[0])
        turn = tables.step([move])
        check_hints(turn.observation[0])
        can_finish = layout.fields(turn.observation[0])["distance"] == 0
        assert turn.action_mask[0, DECLARE] == can_finish
        offers += can_finish
    assert offers > 20


@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_drawn_printed_joker_is_not_taken_for_the_one_that_pads_13_cards(scoring):
    """With no open card to take, the hand is solved with a printed joker, and that is cached."""
    tables = Tables(1, Rules(scoring=scoring, take_open_joker=False))
    hands = ["7S", "2S 3S 4S 9H 10H JH 5D 5C KS KH 2C 8D QD"]
    tables.reset(deal={"hands": hands, "cut": "7D", "open": "4C", "closed": "6H JK", "first": 0})
    for action in (DRAW_CLOSED, as_card("7S"), DRAW_CLOSED):
        check_hints(tables.step([action]).observation[0])


def check_outs_by_drawing(cards, wild, template):
    """Draw each card in turn. This trusts the distance, and is far quicker than brute force."""
    hand, counts = analyze(cards, RANKS[wild]), np.bincount(cards, minlength=53)
    draws = np.flatnonzero(counts < [2] * 52 + [4])
    rows = np.repeat(template, len(draws), axis=0)
    seen = layout.fields(rows)
    seen["hand"], seen["wild_rank"] = counts + np.eye(53, dtype=int)[draws], wild
    closer = draws[layout.fields(add_hints(rows))["distance"] < hand.distance]
    assert closer.tolist() == [card for card in hand.outs if card in draws], (cards, wild)


def just_drawn():
    tables = Tables(1, Rules(decks=2, jokers_per_deck=2), hints=False)
    tables.reset()
    return tables.step([DRAW_CLOSED]).observation


def test_outs_are_the_cards_that_lower_the_distance_when_drawn():
    rng, template = random.Random(0), just_drawn()
    for wild in [*range(13)] * 100:
        check_outs_by_drawing(awkward_hand(rng, wild), wild, template)


def test_add_hints_gives_what_the_engine_appends():
    for _, turn in positions(random.Random(1), steps=200, every=1):
        bare = turn.observation[:, : layout.size(hints=False)]
        assert np.array_equal(add_hints(bare), turn.observation)


def test_add_hints_takes_any_batch_shape_and_changes_nothing():
    bare, hinted = (Tables(6, hints=hints).reset().observation for hints in (False, True))
    bare.flags.writeable = False
    assert np.array_equal(add_hints(bare[0]), hinted[0])
    assert np.array_equal(add_hints(bare.reshape(2, 3, -1)), hinted.reshape(2, 3, -1))
    assert np.array_equal(add_hints(hinted[::-2]), hinted[::-2])
    assert add_hints(bare[:0]).shape == hinted[:0].shape


def test_add_hints_refuses_what_is_no_observation():
    good = Tables(1, hints=False).reset().observation[0]
    for wrong, cause in [(good[1:], "shape"), (good.astype(int), "int16"), (good * 0, "players")]:
        with pytest.raises(ValueError, match=cause):
            add_hints(wrong)
    for field, value in [("hand", 2), ("hand", -1), ("wild_rank", 13), ("open_card", 99)]:
        wrong = good.copy()
        layout.fields(wrong)[field] = value
        with pytest.raises(ValueError, match=field):
            add_hints(wrong)


@pytest.mark.parametrize("rule", ["flat_loss", "flat_without_pure", "throw_back"])
def test_the_hints_obey_the_later_rules_and_can_be_had_without_them(rule):
    """The same moves are legal without the rule, so the same deal shows what it changes."""
    tables = [Tables(8, Rules(players=3, max_points=150, **{rule: on}), 5) for on in (True, False)]
    (ruled, plain), changed = [each.reset() for each in tables], 0
    high = layout.HINTED.bounds([tables[0].rules()])[1]
    for _ in range(30):
        for row in ruled.observation:
            check_hints(row)
        assert (ruled.observation <= high).all()
        hidden = without_later_rules(ruled.observation)
        layout.fields(hidden)["taken_card"] = layout.fields(plain.observation)["taken_card"]
        assert np.array_equal(add_hints(hidden), plain.observation)
        changed += (ruled.observation != plain.observation)[:, layout.BASE.size :].sum()
        actions = plain.action_mask.argmax(axis=1)
        ruled, plain = (each.step(actions) for each in tables)
    assert changed
