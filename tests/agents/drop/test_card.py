import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_agents import load
from rummy_agents.drop import (
    NEVER,
    Card,
    Counts,
    Limits,
    Priced,
    Shift,
    met_counts,
    shipped_card,
)
from rummy_env import DROP, InputError, Rules, Tables, analyze, format_cards, is_joker, parse_cards
from rummy_env.cards import wild_rank_of
from support import SAMPLES
from support.drop_positions import HOPELESS
from support.positions import turns

WEIGHTS = dict(zip(Counts._fields, (6, 6, 2, 1, -1, 3), strict=True))


def by_eye(cards, cut):
    """As a person would, with the cards sorted by suit."""
    plain = [card for card in cards if not is_joker(card, wild_rank_of(cut))]

    def ranks(some, suit):
        held = sorted({card % 13 for card in some if card // 13 == suit})
        return held + [13] * (0 in held)

    runs = near = 0
    for suit in range(4):
        in_a_row = itertools.groupby(enumerate(ranks(cards, suit)), lambda at: at[1] - at[0])
        runs += sum(len(list(run)) // 3 for _, run in in_a_row)
        near += sum(high - low <= 2 for low, high in itertools.pairwise(ranks(plain, suit)))
    sets = sum(len({card for card in plain if card % 13 == rank}) >= 3 for rank in range(13))
    high = sum(card % 13 in (0, 9, 10, 11, 12) for card in plain)
    return [runs, len(cards) - len(plain), sets, near, high // 3]


def counted(hand, cut, open_card):
    arrays = np.bincount(hand, minlength=53), cut, open_card, 0
    return [each.item() for each in met_counts(*(np.array([each]) for each in arrays))][:5]


@settings(deadline=None, derandomize=True)
@given(st.permutations([*range(53)] * 2), st.booleans())
def test_the_counts_are_what_a_person_counts(pack, may_take):
    cut, open_card, *hand = pack[:15]
    held, taken = by_eye(hand, cut), by_eye([*hand, open_card], cut)
    helps = may_take and any(more > had for more, had in zip(taken[:3], held, strict=False))
    assert counted(hand, cut, open_card if may_take else -1) == (taken if helps else held)
    assert (held[0] > 0) == analyze(hand, format_cards([cut])).pure


def test_the_manual_s_worked_hand():
    hand, (cut, open_card) = (
        parse_cards("3S 4S 5S KS AH 4H 9H 8D 9D QD 2C 10C KC"),
        parse_cards("7D 6C"),
    )
    assert counted(hand, cut, open_card) == [1, 0, 0, 3, 1]
    assert shipped_card().weights == WEIGHTS and shipped_card().limits[2].first == (5, 9)


def drops(card, players, first, standing=None, **rules):
    """Of seat 0, with a hopeless hand, once all before it have thrown what they drew."""
    tables = Tables(1, Rules(players=players, decks=2, **rules))
    deal = {
        "hands": [HOPELESS],
        "cut": "7D",
        "open": "10H",
        "closed": "10H 10S 10S 8H",
        "first": first,
    }
    turn = tables.reset(deal=deal, standing=standing)
    while turn.seat[0]:
        seat = int(turn.seat[0])
        tables.step([53])
        turn = tables.step([tables.view(0, seat).events[-1].card])
    return card(turn.observation).item()


def test_the_place_counts_only_those_who_are_dealt_in():
    """The hand counts 1: two near pairs, less three high cards."""
    for place in range(3):
        first = tuple(int(at == place) for at in range(3))
        card = Card(
            WEIGHTS, {3: Limits(tuple(1 + n for n in first), (0, 0))}, (Shift(101, 3, 0, 0, 0),)
        )
        assert [drops(card, 3, seat) for seat in (0, 2, 1)] == list(map(bool, first))
        in_pool = [drops(card, 4, seat, [0, 0, 101, 0], match="pool101") for seat in (0, 3, 1)]
        assert in_pool == list(map(bool, first))


def test_a_pool_moves_the_limit_by_the_standing_and_a_drop_never_puts_one_out():
    pools = Shift(101, 2, 10, 10, 0), Shift(101, 2, 70, 10, 9), Shift(101, 6, 10, 10, 8)
    card = Card(WEIGHTS, {2: Limits((1, 1), (0, 0))}, pools)
    found = [drops(card, 2, 0, [own, 10], match="pool101") for own in (20, 80, 81)]
    assert found == [False, True, False]
    assert card.shift(101, 4, 10, 10) == 4
    with pytest.raises(InputError, match="no limits for a pool of 201"):
        drops(card, 2, 0, [0, 0], match="pool201")
    with pytest.raises(InputError, match="no limits for 3 players"):
        drops(card, 3, 0)


def test_a_stored_card_opens_whole():
    sample = SAMPLES / "drop-card-v1.json"
    stored = json.loads(sample.read_text()) | {"version": 2, "prices": []}
    assert load(f"mindist:drop={sample}").drop_rule.to_dict() == stored


def test_the_limit_follows_the_price_and_never_rises_with_it():
    tables = {10: (9, 12), 20: (5, 9), 25: (6, 7), 40: (NEVER, 1)}
    prices = tuple(Priced(n, None, {2: Limits(first, (0, 0))}) for n, first in tables.items())
    card = Card(WEIGHTS, {2: Limits(tables[20], (3, 4))}, prices=prices)

    def limits(place, turn, *paid):
        return card.limit(*np.broadcast_arrays(2, place, turn, np.array(paid))).tolist()

    assert limits(1, 1, 0, 10, 17, 20, 40, 79, 80, 500) == [12, 12, 10, 9, 1, NEVER, NEVER, NEVER]
    assert limits(0, 1, 20, 25, 40) == [6, 6, NEVER]
    assert limits(0, 2, 10, 70) == [3, 3]  # no middle drop was studied at another price


@pytest.mark.parametrize("rules", [{}, {"max_points": 40}, {"flat_without_pure": True}])
def test_the_card_never_pays_as_much_as_the_hand_would_lose(rules):
    always = Card(WEIGHTS, {6: Limits((99,) * 6, (99, 99))})
    for tables, turn in turns(Rules(players=6, **rules), tables=20, steps=40):
        for row in np.flatnonzero(turn.action_mask[:, DROP]):
            view = tables.view(row)
            assert always(turn.observation[[row]]) == (view.drop_price < view.analyze().points)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "upgrade rummy-env"),
        ({"weights": {"jokers": 1}}, "weights must be those of"),
        ({"limits": {"2": {"first": [1], "middle": [1, 1]}}}, "2 first limits"),
        ({"limits": {"2": {"first": [1, "x"], "middle": [1, 1]}}}, "first"),
    ],
)
def test_a_damaged_card_is_refused(tmp_path, change, cause):
    (tmp_path / "card.json").write_text(json.dumps(shipped_card().to_dict() | change))
    with pytest.raises(InputError, match=cause):
        load(f"mindist:drop={tmp_path / 'card.json'}")
