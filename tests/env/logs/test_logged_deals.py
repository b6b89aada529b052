"""Logged deals against the slow model, and against the engine's own games."""

import random
from collections import Counter

import numpy as np
import pytest

from rummy_env import Rules, Tables, layout
from rummy_env.cards import FORFEIT, NO_CARD
from rummy_env.logs import EVENTS, decisions_of, own_games, snapshots_of
from support.play import any_match, any_rules, choose_all
from support.server import Server, censored, checked


@pytest.fixture(scope="module")
def served():
    rng, found = random.Random(0), []
    for players in [2, 2, 3, 4, 5, 6] * 5:
        free = {"throw_back": rng.random() < 0.5, "mask_wrong_declarations": False}
        rules = Rules.preset(rng.choice(["default", "online"]), players=players, **free)
        found.append((rules, Server(rng, rules, rng.choice([0.9, 0.99]))))
    return found


def test_what_each_player_saw_and_paid_is_what_the_slow_model_says(served):
    met = Counter()
    for rules, server in served:
        (deal,), refusals = checked(server.entries, rules)
        assert not refusals and deal.is_complete
        assert [end.ours for end in deal.results] == list(server.deal.points.values())
        assert deal.payoffs == list(server.deal.payoffs().values())
        decisions = decisions_of([deal])
        assert decisions.is_known.all()
        seen = layout.fields(decisions.observe(np.arange(len(decisions.move)))[0])
        for at, row in enumerate(deal.moves[step].row for step in decisions.move):
            assert np.arange(53).repeat(seen["hand"][at]).tolist() == server.hands[row]
            if decisions.in_turn[at]:
                assert {f.name: seen[f.name][at].tolist() for f in layout.FIELDS} == server.seen[
                    row
                ]
        met.update(move.kind for move in deal.moves)
        met["out of turn"] += (~decisions.in_turn).sum()
        met["after the draw"] += ((decisions.action == 55) & (seen["phase"] == 1)).sum()
        met["reshuffled"] += seen["reshuffles"].max()
    wanted = "skip", "wrong_declaration", "out of turn", "after the draw", "reshuffled"
    assert all(met[each] > 1 for each in wanted), met


@pytest.mark.parametrize("share", [0.05, 0.5, 1])
def test_hiding_cards_refuses_nothing_and_invents_no_card(served, share):
    rng, met = random.Random(1), Counter()
    for rules, server in served:
        entries = censored(server.entries, lambda entry: rng.random() < share)
        (deal,), refusals = checked(entries, rules)
        assert not refusals
        assert deal.payoffs == list(server.deal.payoffs().values())
        decisions = decisions_of([deal])
        for at, step in enumerate(decisions.move):
            held = np.arange(53).repeat(decisions.tables["hands"][at, decisions.seat[at]]).tolist()
            truth = server.hands[deal.moves[step].row]
            assert Counter(held) <= Counter(truth)
            assert decisions.is_known[at] == (held == truth)
            met[bool(decisions.is_known[at])] += 1
        for seat, hand in enumerate(list(snapshots_of(deal))[-1].hands):
            assert len(hand) == len(server.deal.hands[seat])
            assert Counter(c for c in hand if c != NO_CARD) <= Counter(server.deal.hands[seat])
    assert met[False] and (met[True] or share == 1)


def test_a_hand_is_traced_back_from_its_show_row_and_its_draws():
    rules = Rules(max_turns=3, mask_wrong_declarations=False)
    server = next(
        each
        for seed in range(50)
        if (each := Server(random.Random(seed), rules, 1)).deal.winners
        and all(entry.event != "skip" for entry in each.entries)
    )
    (whole,), _ = checked(server.entries, rules)
    (deal,), _ = checked(censored(server.entries, lambda entry: entry.event == "deal"), rules)
    (loser,) = set(deal.seats) - set(server.deal.winners)
    assert deal.hands[loser] == whole.hands[loser]
    assert deal.hand_given == (False, False) and not deal.is_complete


def test_a_damaged_log_is_refused_or_still_keeps_to_the_pack(served):
    rng, met = random.Random(2), Counter()
    for rules, server in served * 12:
        entries = list(server.entries)
        at = rng.randrange(len(entries))
        entries[at : at + 1] = rng.choice(
            [
                [],
                [entries[at]] * 2,
                [entries[at]._replace(groups=[[rng.randrange(53)]])],
                [entries[at]._replace(player=f"p{rng.randrange(rules.players)}")],
                [entries[at]._replace(event=rng.choice(EVENTS))],
            ]
        )
        is_seated = sum(entry.event == "deal" for entry in entries) == rules.players
        deals, refusals = checked(entries, rules) if is_seated else ([], [])
        met["refused"] += len(refusals)
        for deal in deals:
            for snapshot in snapshots_of(deal):
                cards = Counter([*sum(snapshot.hands, ()), *snapshot.open_deck, deal.cut_card])
                assert all(n <= rules.copies(c) for c, n in cards.items() if c != NO_CARD)
            met["kept"] += 1
    assert met["refused"] > 200 and met["kept"] > 10


@pytest.mark.parametrize("players", [2, 3, 6])
def test_our_own_games_come_back_with_the_same_observations_and_scores(players):
    rng = random.Random(players)
    some = [any_rules(rng, players, flat_without_pure=True), Rules(players=players)]
    for rules in some + [any_match(rng, players) for _ in range(5)]:
        tables = Tables(4, rules, seed=9, auto_deal=False)
        turn, moves, seen = tables.reset(), [[] for _ in range(4)], [[] for _ in range(4)]
        while (turn.seat >= 0).any():
            actions = [FORFEIT if rng.random() < 0.01 else a for a in choose_all(rng, turn)]
            for row in np.flatnonzero(turn.seat >= 0):
                moves[row].append(actions[row])
                seen[row].append(np.r_[turn.observation[row], turn.action_mask[row]])
            turn = tables.step(actions, forfeit=np.equal(actions, FORFEIT))
        names = [list("abcdef"[:players])] * 4
        for row, entries in enumerate(own_games(rules, 9, range(4), moves, names)):
            deals, refusals = checked(entries, rules)
            assert not refusals
            assert all(d.results[s].ours == d.results[s].logged for d in deals for s in d.seats)
            decisions = decisions_of(deals)
            assert decisions.action.tolist() == moves[row]
            found = decisions.observe(np.arange(len(moves[row])), hints=True)
            assert np.array_equal(np.hstack(found), seen[row])
