"""Shuffles are fair and repeatable, and scripted deals are kept to."""

import random
from collections import Counter

import numba
import numpy as np
import pytest
from scipy import stats

from reference.deal import full_pack
from rummy_env import Rules, Tables, env, layout, parse_cards
from support.play import choose_all
from support.table import COSTS_25, VALID, Table


def hands_of(tables):
    return [tables.snapshot(row).hands for row in range(len(tables))]


@pytest.mark.parametrize(("decks", "pure", "no_joker"), [(1, 0.4231, 0.3038), (2, 0.3660, 0.2891)])
def test_dealt_hands_match_the_exact_counts(decks, pure, no_joker):
    tables, samples = Tables(5000, Rules(decks=decks)), []
    for seed in range(16):
        seen = layout.fields(tables.reset(seed=seed).observation)
        samples.append([seen["pure"].mean(), (seen["joker_count"] == 0).mean()])
        assert decks == 2 or seen["distance"].max() <= 7
    four_standard_errors = 4 * 0.5 / np.sqrt(16 * 5000)
    assert np.mean(samples, axis=0) == pytest.approx([pure, no_joker], abs=four_standard_errors)


def test_every_card_is_equally_likely_in_every_place_and_every_seat_wins_the_toss():
    tables = Tables(8000, Rules(players=5, jokers_per_deck=1), hints=False)
    turn = tables.reset()
    seen, closed = layout.fields(turn.observation), tables.state()[:, -108:][:, :39]
    places = [seen["cut_card"], seen["open_card"], *closed.T]
    tosses = [np.bincount(turn.seat, minlength=5)]
    for counts in tosses + [np.bincount(place, minlength=53) for place in places]:
        assert stats.chisquare(counts).pvalue > 1e-5


def test_a_deal_depends_on_its_seed_and_id_alone():
    many, few = Tables(8, seed=5), Tables(2, seed=0, hints=False, reward="win")
    many.reset()
    few.reset([6, 3], seed=5)
    assert [few.snapshot(0), few.snapshot(1)] == [many.snapshot(6), many.snapshot(3)]
    few.redeal([1], [7])
    assert few.snapshot(1) == many.snapshot(7)


def test_rules_that_leave_the_pack_alone_leave_the_cards_alone():
    tables = Tables(2, [Rules(players=3), Rules.preset("online", players=3, first_drop=5)])
    tables.reset([9, 9])
    first, second = hands_of(tables)
    assert first == second


def test_neighbouring_seeds_and_later_episodes_share_no_deal():
    dealt = []
    for seed in range(4):
        tables = Tables(8, seed=seed, hints=False)
        tables.reset()
        for _ in range(4):
            dealt += hands_of(tables)
            assert tables.step([55] * 8).done.all()
    assert len(set(dealt)) == 128


def test_an_unseeded_reset_goes_on_from_the_last_seed():
    def deals(seed):
        game = env()
        game.reset(seed=seed)
        return [game.reset() or game.snapshot() for _ in range(3)]

    assert deals(1) == deals(1)
    assert len({table.hands for table in deals(1) + deals(2) + deals(None) + deals(None)}) == 12


@numba.njit
def numba_random(seed):
    if seed >= 0:
        np.random.seed(seed)  # noqa: NPY002
    return np.random.random()  # noqa: NPY002


def test_no_global_random_state_is_read_or_changed():
    def next_numbers_around(activity, seed):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        numba_random(seed)
        result = activity()
        return result, (random.random(), np.random.random(), numba_random(-1))  # noqa: NPY002

    def play():
        rng, tables = random.Random(0), Tables(2, Rules(players=6, match="deals2"))
        turn = tables.reset()
        for _ in range(150):
            turn = tables.step(choose_all(rng, turn, skill=0, drops=0))
        assert layout.fields(turn.observation)["reshuffles"].all()
        env().reset()
        return Tables.from_view(tables.view(0), 2).state().tolist()

    first, after = next_numbers_around(play, 1)
    assert after == next_numbers_around(list, 1)[1]
    assert first == next_numbers_around(play, 2)[0]


def test_a_script_fixes_what_it_names_and_the_seed_fills_in_the_rest():
    tables = Tables(20, Rules(players=3))
    tables.reset(deal={"hands": [VALID, "", "JK JK AS"], "closed": "2H 3H", "first": 2})
    assert len(set(hands_of(tables))) == 20
    for table in map(tables.snapshot, range(20)):
        assert list(table.hands[0]) == sorted(parse_cards(VALID))
        assert Counter(table.hands[2]) >= Counter(parse_cards("JK JK AS"))
        assert (list(table.closed_deck[:2]), table.to_move) == (parse_cards("2H 3H"), 2)
        cards = [*sum(table.hands, ()), *table.closed_deck, *table.open_deck, table.cut_card]
        assert Counter(cards) == full_pack(table.rules)


def test_a_script_may_name_every_card_or_none():
    dealt = Table(VALID, COSTS_25).now
    again = Table(*dealt.hands, closed=dealt.closed_deck).now
    assert again == dealt
    tables = Tables(3)
    assert np.array_equal(tables.reset(deal={}).observation, tables.reset().observation)


@pytest.mark.parametrize(
    ("deal", "cause"),
    [
        ({"hands": ["AS", "AS"]}, "AS"),
        ({"cut": "7D", "closed": "7D"}, "7D"),
        ({"open": "JK", "cut": "JK"}, "JK|joker"),
        ({"hands": [VALID + " AS"]}, "14 cards"),
        ({"hands": ["", "", ""]}, "3 hands"),
        ({"hands": VALID}, "list"),
        ({"hands": [[53]]}, "53"),
        ({"hands": [[-1]]}, "-1"),
        ({"hands": [5]}, "5"),
        ({"cut": "7D 8D"}, "7D 8D"),
        ({"open": "ZZ"}, "ZZ"),
        ({"closed": list(range(26))}, "25"),
        ({"first": 2}, "first"),
        ({"hand": [VALID]}, "hands"),
        ([VALID], "mapping"),
    ],
)
def test_an_impossible_deal_is_refused_with_its_cause_and_the_game_goes_on(deal, cause):
    game = env()
    game.reset(seed=0)
    before = game.snapshot(), game.record()
    with pytest.raises(ValueError, match=cause):
        game.reset(seed=1, options={"deal": deal})
    assert (game.snapshot(), game.record()) == before


@pytest.mark.parametrize("deal", [{"hands": ["AS"]}, {"first": 0}])
def test_a_script_cannot_deal_in_an_eliminated_seat(deal):
    with pytest.raises(ValueError, match="out of the match"):
        Tables(1, Rules(players=3, match="pool101")).reset(deal=deal, standing=[101, 0, 0])
