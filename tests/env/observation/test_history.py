"""The history block is the end of the seat's view, and every reader gets its own length of it."""

import pickle
import random
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import rummy_agents
from rummy_agents import Seating, load
from rummy_env import InputError, Tables, add_hints, env, layout
from rummy_env.lowlevel import checked_observations
from support.play import choose_all, mixed_rules

KINDS = ("discard", "draw", "take", "drop", "declare", "wrong_declaration", "forfeit", "reshuffle")


def history_in(observation):
    seen = layout.fields(observation)
    return list(
        zip(*(seen[f"history_{n}"].tolist() for n in ("kind", "seat", "card")), strict=True)
    )


def history_of(view, length):
    moves = [
        (
            1 + KINDS.index(kind),
            (seat - view.seat) % view.rules.players,
            -1 if card is None else card,
        )
        for seat, kind, card in view.events
    ]
    return ([(0, -1, -1)] * length + moves)[-length:]


@pytest.mark.parametrize(("length", "hints"), [(1, True), (53, False), (400, True)])
def test_it_is_the_last_moves_as_the_seat_saw_them(length, hints):
    rng, met = random.Random(length), set()
    rules = mixed_rules(rng)
    tables, plain = (Tables(15, rules, 1, hints, history=each) for each in (length, 0))
    turn, before = tables.reset(), plain.reset()
    for _ in range(250):
        assert np.array_equal(turn.observation[:, : layout.size(hints)], before.observation)
        row = rng.randrange(15)
        seat = rng.randrange(rules[row].players)
        other = tables.observe([row], [seat]).observation[0]
        assert history_in(other) == history_of(tables.view(row, seat), length)
        assert history_in(turn.observation[row]) == history_of(tables.view(row), length)
        met |= {kind for kind, _, _ in history_in(other)}
        hinted = replace(before, observation=add_hints(before.observation))
        actions = choose_all(rng, hinted, skill=0.3, drops=0.01)
        forfeit = np.array([rng.random() < 0.003 for _ in actions])
        turn, before = (each.step(actions, forfeit=forfeit) for each in (tables, plain))
    assert length < 400 or met >= {0, 1, 2, 3, 4, 6, 7, 8}
    planes = layout.split(turn.observation)[0]
    assert np.array_equal(planes, layout.split(before.observation)[0])


def test_a_declaration_ends_it_and_hides_the_finish_card():
    game = env(history=3)
    deal = {"hands": ["2S 3S 4S 9H 10H JH 5D 5C 5H KS KH KD 2C"], "cut": "7D", "open": "KC"}
    game.reset(seed=0, options={"deal": deal | {"first": 0}})
    game.step(54), game.step(56)
    assert history_in(game.observe("player_1")["observation"]) == [
        (0, -1, -1),
        (3, 1, 51),
        (5, 1, -1),
    ]


@pytest.fixture(scope="module")
def turn():
    tables = Tables(6, hints=False, history=9)
    seating, turn = Seating(tables, ["mindist"], [0, 0], np.random.default_rng(0)), tables.reset()
    for _ in range(7):
        turn = seating.step(turn)
    return turn


@pytest.mark.parametrize("name", ["mindist", "expert", "ppo", "minscore:drop=fitted"])
def test_a_released_agent_acts_as_if_it_were_not_there(turn, name):
    act, rng, base = (
        load(name).act,
        np.random.default_rng(0),
        turn.observation[:, : layout.size(False)],
    )
    assert np.array_equal(
        act(turn.observation, turn.action_mask, rng), act(base, turn.action_mask, rng)
    )


def test_it_is_shortened_and_hinted_but_never_made_up(turn):
    hinted = add_hints(turn.observation)
    assert history_in(hinted[0]) == history_in(turn.observation[0])
    assert np.array_equal(hinted[:, : layout.size()], add_hints(hinted[:, : layout.size(False)]))
    shorter = checked_observations(hinted, layout.spec(False, 4))
    assert history_in(shorter[0]) == history_in(hinted[0])[-4:]
    with pytest.raises(InputError, match="history=10"):
        checked_observations(hinted, layout.spec(False, 10))


def test_another_array_of_the_same_width_is_not_taken_for_one():
    tables = Tables(1)
    tables.reset()
    for size in range(layout.size() + 1, layout.size() + 4):
        with pytest.raises(InputError, match="shape"):
            layout.fields(tables.state()[:, :size])


class Reader:
    """Checks what it is given against the table's own view."""

    def __init__(self, length):
        self.observation_spec, self.seen = layout.spec(True, length), []

    def act(self, observation, action_mask, rng):
        self.seen += map(history_in, observation)
        return action_mask.argmax(axis=1)


@pytest.mark.parametrize("at_the_table", [0, 3, 20])
def test_an_agent_gets_its_own_length_at_any_table(at_the_table):
    tables, reader = Tables(1, {"players": 3}, hints=False, history=at_the_table), Reader(8)
    turn, expected = tables.reset(), []
    seating = Seating(tables, [reader, "mindist"], [1, 0, 1], np.random.default_rng(0))
    for _ in range(20):
        expected += [history_of(tables.view(0), 8)] * int(turn.seat[0] == 1)
        turn = seating.step(turn)
    assert reader.seen == expected != []


def test_an_agent_that_reads_it_plays_in_roll_outs():
    tables = Tables(1, {"max_turns": 3})
    tables.reset(), tables.step([53]), tables.step([tables.view(0).hand[0]])
    outcomes = rummy_agents.rollout(tables.view(0), 53, Reader(4), 8)
    assert len(outcomes.payoff) == 8


def test_the_single_seat_environments_scale_it_exactly():
    single = gymnasium.make("rummy_agents:IndianRummy-v0", opponents="ppo", history=5).unwrapped
    single.reset(seed=0)
    observation = single.step(53)[0]
    kinds, seats, cards = observation[-16:-1].reshape(3, 5) * [[8], [4], [64]]
    assert list(zip(kinds, seats, cards, strict=True)) == history_of(single.view(), 5)
    assert observation in single.observation_space
    vector = gymnasium.make_vec("rummy_agents:IndianRummy-v0", 2, history=5)
    for observations in (vector.reset(seed=0)[0], rummy_agents.make_vec_env(2, history=5).reset()):
        assert observations.shape == (2, layout.size(history=5))
    assert pickle.loads(pickle.dumps(single)).observation_space == single.observation_space


@pytest.mark.parametrize("length", [-1, 1247, 2.0, True, False, "64", None])
def test_a_length_that_is_none_is_refused(length):
    with pytest.raises(InputError, match="history must be a whole number from 0 to 1246"):
        env(history=length)
