import random

import numpy as np
from hypothesis import given, settings

from rummy_env import Tables, analyze, is_joker, layout, lowlevel
from rummy_env.cards import RANKS
from rummy_env.lowlevel import (
    Table,
    as_observation,
    decode,
    finish_cards,
    joker_cards,
    kernel,
    load_hand,
    new_solver,
    next_action,
    observe,
    outs_after,
    payoff,
    play,
    points_after,
    replay_move,
    rewind,
    solve_outs,
    solve_points,
)
from support.hands import hands
from support.play import choose_all, mixed_rules, positions


def as_set(cards):
    return sum(1 << card for card in set(cards))


@kernel
def solve(hand, wild, outs, points):
    solver = new_solver()
    held = load_hand(solver, hand, -1, wild)
    distance, best = solve_outs(solver, held)
    for card in range(53):
        outs[card] = outs_after(solver, card) if held >> card & 1 else 0
    solve_points(solver, held, 0)
    for card in range(53):
        points[card] = points_after(solver, card) if held >> card & 1 else 0
    return held, distance, best, finish_cards(solver, held), joker_cards(wild)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(hands(14))
def test_the_solver_speaks_in_card_ids_and_agrees_with_analyze(hand):
    cards, wild = hand
    outs, points = np.zeros((2, 53), np.int64)
    answers = solve(np.bincount(cards, minlength=53).astype(np.int8), wild, outs, points)
    left = {
        card: analyze(cards[:at] + cards[at + 1 :], RANKS[wild], max_points=200)
        for at, card in enumerate(cards)
    }
    lowest = min(each.distance for each in left.values())
    assert answers == (
        as_set(cards),
        lowest,
        as_set(card for card, each in left.items() if each.distance == lowest),
        as_set(card for card, each in left.items() if each.valid),
        as_set(card for card in range(53) if is_joker(card, wild)),
    )
    for card, each in left.items():
        assert (outs[card], points[card]) == (as_set(each.outs), each.points)


@kernel
def step(records, actions, rows, masks, payoffs):
    solver = new_solver()
    for at in range(len(records)):
        table = records[at]
        if table.legal:
            play(table, actions[at], solver)
        observe(table, max(table.public.to_move, 0), True, solver, rows[at], masks[at])
        payoffs[at] = payoff(table, 0)


def test_records_play_as_tables_do():
    rng = random.Random(0)
    rules = [each for each in mixed_rules(rng) if not each.match]
    tables = Tables(len(rules), rules, auto_deal=False)
    turn = tables.reset()
    records = lowlevel.records_of(tables, range(len(rules)))
    while (turn.seat >= 0).any():
        actions = np.array(choose_all(rng, turn))
        turn = tables.step(actions)
        written = map(np.empty_like, (turn.observation, turn.action_mask, turn.rewards[:, 0]))
        step(records, actions, *(written := list(written)))
        expected = turn.observation, turn.action_mask, turn.outcome["payoff"][:, 0]
        assert all(map(np.array_equal, written, expected))
    assert turn.outcome["payoff"].any()


@kernel
def decode_and_observe(rows, records, again, masks):
    solver = new_solver()
    for at in range(len(rows)):
        decode(as_observation(rows[at], 0), records[at])
        observe(records[at], 0, True, solver, again[at], masks[at])


def test_a_decoded_table_gives_the_same_observation():
    for _, turn in positions(random.Random(1), 300, 7):
        rows = lowlevel.checked_observations(turn.observation, layout.HINTED, "whole")
        again, masks = np.empty_like(rows), np.empty_like(turn.action_mask)
        decode_and_observe(rows, np.zeros(len(rows), Table.dtype), again, masks)
        assert np.array_equal(rows, again)


@kernel
def replay(records, actions):
    rewind(records[0])
    for at in range(len(actions)):
        actions[at] = next_action(records[0])
        replay_move(records[0])


def test_a_rewound_table_goes_through_the_same_moves_to_the_same_place():
    rng, tables, played = random.Random(2), Tables(1, {"players": 4}), []
    turn = tables.reset()
    for _ in range(25):
        played += choose_all(rng, turn, skill=0)
        turn = tables.step(played[-1:])
    records, actions = lowlevel.records_of(tables, [0]), np.zeros(len(played), np.int64)
    replay(records, actions)
    assert actions.tolist() == played
    again = lowlevel.tables_of(records, tables.rules()).observe()
    assert np.array_equal(again.observation, turn.observation)
