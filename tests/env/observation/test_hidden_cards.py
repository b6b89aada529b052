"""Nothing that a seat is given depends on cards that it cannot see."""

import dataclasses
import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from reference.deal import full_pack
from rummy_env import DRAW_CLOSED, DROP, Status, Tables, env, layout, parse_cards
from rummy_env.lowlevel import with_history
from support.play import any_rules, choose, positions
from support.table import NEEDS_KC, Table


def all_that_is_given(game, agent):
    seen = game.observe(agent)
    shown = seen["observation"].tolist(), seen["action_mask"].tolist(), game.view(agent).to_json()
    return shown, game.agent_selection, game.infos, game.rewards, game.terminations


@pytest.mark.parametrize("match", [None, "pool201", "deals3"])
@pytest.mark.parametrize("players", range(2, 7))
def test_two_deals_that_differ_only_in_what_a_seat_never_sees_look_the_same_to_it(players, match):
    """The second deal is scripted from the first, so this trusts none of the engine's sampling."""
    rng = random.Random(players)
    rules = any_rules(rng, players, match=match, max_turns=50, first_drop=20, middle_drop=40)
    real, twin = env(rules, history=40), env(rules, history=40)
    real.reset(seed=players)
    start, seat, agent = real.snapshot(), players - 1, f"player_{players - 1}"
    given, moves = [], []
    while real.snapshot().closed_deck[1:] and len(moves) < 30 and not real.sheet:
        given.append(repr(all_that_is_given(real, agent)))
        seen, _, terminated, _, _ = real.last()
        may_drop = real.agent_selection != agent and seen["action_mask"][DROP]
        three_left = real.snapshot().status.count(Status.PLAYING) > 2
        move = None if terminated else choose(rng, *seen.values(), skill=0, drops=0)
        moves.append(DROP if may_drop and three_left and len(moves) in (4, 6) else move)
        real.step(moves[-1])
    events = real.snapshot().events

    # Places are (owner, index), with None for the closed deck. Keep what the seat came to see.
    cards = {(s, at): card for s in range(players) for at, card in enumerate(start.hands[s])}
    cards |= {(None, at): card for at, card in enumerate(start.closed_deck)}
    held = {s: [(s, at) for at in range(13)] for s in range(players)}
    for at, draw in enumerate(event for event in events if event.kind == "draw"):
        held[draw.seat].append((None, at))
    thrown = {(event.seat, event.card) for event in events if event.kind == "discard"}
    shown = {p for s in held for p in held[s] if s == seat or (s, cards[p]) in thrown}
    hidden = [place for place in cards if place not in shown]
    cards |= dict(zip(hidden, [cards[p] for p in rng.sample(hidden, len(hidden))], strict=True))
    deal = {
        "hands": [[cards[s, at] for at in range(13)] for s in range(players)],
        "closed": [cards[None, at] for at in range(len(start.closed_deck))],
        "cut": start.cut_card,
        "open": start.open_deck[0],
        "first": start.first_seat,
    }
    twin.reset(seed=99, options={"deal": deal})
    assert twin.snapshot().hands != start.hands
    assert len(moves) > 10
    for expected, move in zip(given, moves, strict=True):
        assert repr(all_that_is_given(twin, agent)) == expected
        twin.step(move)


def seats_to_test(rng, steps=260, every=13):
    for tables, _ in positions(rng, steps, every):
        for row in range(len(tables)):
            yield tables, row, rng.randrange(tables.rules(row).players)


def test_dealing_the_hidden_cards_anew_changes_nothing_for_the_seat():
    reshuffled = 0
    for tables, row, seat in seats_to_test(random.Random(0)):
        view, real = tables.view(row, seat), tables.observe([row], [seat])
        reshuffled += any(event.kind == "reshuffle" for event in view.events)
        for other in (tables.fork([row], hidden_from=[seat]), Tables.from_view(view, 1)):
            imagined = other.observe([0], [seat])
            assert np.array_equal(imagined.observation, real.observation)
            assert np.array_equal(imagined.action_mask, real.action_mask)
            assert other.view(0, seat) == view
            if seat == view.to_move:
                histories = (
                    with_history(t, [at], real.observation, 300)
                    for t, at in ((tables, row), (other, 0))
                )
                assert np.array_equal(*histories)
    assert reshuffled > 10


def test_a_fork_that_hides_cards_keeps_no_trace_of_them():
    """It is the table that the seat's view alone would give, from every other seat too."""
    for tables, row, seat in seats_to_test(random.Random(1)):
        forked = tables.fork([row], hidden_from=[seat], seed=3)
        rebuilt = Tables.from_view(tables.view(row, seat), 1, seed=3)
        assert forked.snapshot(0) == rebuilt.snapshot(0)
        for other in range(tables.rules(row).players):
            seen = [each.observe([0], [other]).observation for each in (forked, rebuilt)]
            assert np.array_equal(*seen)


def test_imagined_tables_could_be_the_real_one():
    for tables, row, seat in seats_to_test(random.Random(2)):
        real, view = tables.snapshot(row), tables.view(row, seat)
        imagined = Tables.from_view(view, 1, seed=row).snapshot(0)
        cards = [*sum(imagined.hands, ()), *imagined.closed_deck, *imagined.open_deck]
        assert Counter([*cards, imagined.cut_card]) == full_pack(real.rules)
        assert list(map(len, imagined.hands)) == list(map(len, real.hands))
        seen = layout.fields(tables.observe([row], [seat]).observation[0])
        for place, known in enumerate(seen["known"][: real.rules.players]):
            hand = imagined.hands[(seat + place) % real.rules.players]
            assert all(hand.count(card) >= known[card] for card in range(53))
        if seen["reshuffles"]:
            assert np.all(np.bincount(imagined.closed_deck, minlength=53) <= seen["reshuffled"])


def test_a_seat_that_left_before_a_reshuffle_is_never_imagined_to_hold_a_reshuffled_card():
    table = Table(players=6, jokers_per_deck=0).play("drop", *["pass"] * 24)
    assert table.now.events[-1].kind == "reshuffle"
    shuffled_in = Counter(table.now.closed_deck)
    for _ in range(5):
        table.play("draw")
        hand = table.now.hands[table.now.to_move]
        table.tables.step([next(card for card in hand if card not in shuffled_in)])
    both_copies = {card for card, copies in shuffled_in.items() if copies == 2}
    imagined = Tables.from_view(table.tables.view(0, 1), 300, hints=False)
    assert both_copies
    assert table.now.status[0] == Status.FIRST_DROP
    assert not any(both_copies & set(imagined.snapshot(row).hands[0]) for row in range(300))


def test_a_forfeit_after_the_draw_is_imagined_with_its_fourteenth_card():
    table = Table(players=4).play("forfeit", "draw", "forfeit")
    imagined = Tables.from_view(table.tables.view(0), 1).snapshot(0)
    assert list(map(len, imagined.hands)) == [13, 14, 13, 13]


def test_the_hidden_cards_of_a_view_are_dealt_uniformly():
    view = Table(NEEDS_KC, decks=1).tables.view(0)
    tables = Tables.from_view(view, 4000, hints=False)
    before = layout.fields(tables.observe().observation)
    drawn = layout.fields(tables.step([DRAW_CLOSED] * 4000).observation)["hand"] - before["hand"]
    theirs = layout.fields(tables.observe(seats=[1] * 4000).observation)["hand"]
    unseen = before["unseen"][0] > 0
    for counts in (drawn.sum(axis=0), theirs.sum(axis=0)):
        assert not counts[~unseen].any()
        assert stats.chisquare(counts[unseen]).pvalue > 1e-4


def test_a_view_shows_a_seat_its_own_draws_and_no_others():
    table = Table(closed="2H 3H").play("pass", "draw")
    draws = [[e.card for e in table.tables.view(0, s).events if e.kind == "draw"] for s in (0, 1)]
    assert draws == [[*parse_cards("2H"), None], [None, *parse_cards("3H")]]


def test_a_view_holds_only_plain_values_and_so_no_way_back_to_the_table():
    def plain(value):
        if dataclasses.is_dataclass(value):
            return all(map(plain, vars(value).values()))
        if isinstance(value, tuple):
            return all(map(plain, value))
        return value is None or isinstance(value, int | float | str)

    assert plain(Table(match="pool101").play("pass", "take").tables.view(0))
