"""The PettingZoo environment."""

import copy
import itertools
import pickle
import random
from collections import Counter

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from rummy_env import DRAW_CLOSED, DROP, Rules, Tables, env
from support.play import any_match, any_rules, choose
from support.table import COSTS_25, NEEDS_KC, VALID, action

SIZES = range(2, 7)
MATCHES = [None, "pool101", "pool201", "deals3"]


def next_action(rng, game, **manner):
    seen, _, terminated, _, _ = game.last()
    return None if terminated else choose(rng, seen["observation"], seen["action_mask"], **manner)


# These two are advice for environments without action masks.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably")
@pytest.mark.parametrize("match", MATCHES)
@pytest.mark.parametrize("players", SIZES)
def test_pettingzoo_conformance(players, match):
    def make():
        game = env(players=players, match=match, hints=players % 2 == 0, max_turns=4)
        for seat, agent in enumerate(game.possible_agents):
            game.action_space(agent).seed(seat)
        return game

    api_test(make(), num_cycles=60)
    seed_test(make, num_cycles=60)


@pytest.mark.parametrize("players", SIZES)
def test_it_plays_as_one_table_does_and_pays_each_seat_once_as_it_finishes(players):
    """`Tables` is in turn checked against the slow model."""
    rng = random.Random(players)
    for seed in range(16):
        rules = any_match(rng, players) if seed % 2 else any_rules(rng, players)
        reward = rng.choice(["settlement", "penalty", "win"])
        game, table = (
            env(rules, reward=reward, end_together=False),
            Tables(1, rules, seed, True, reward, auto_deal=False),
        )
        game.reset(seed=seed)
        turn, collected, announced, deals = table.reset(), {}, Counter(), []
        for agent in game.agent_iter():
            seat = game.possible_agents.index(agent)
            seen, paid, terminated, truncated, info = game.last()
            assert not truncated
            assert terminated == turn.outcome["finished"][0, seat]
            if terminated:
                assert seat not in collected
                assert info["points"] == turn.points[0, seat]
                assert not seen["action_mask"].any()
                collected[seat] = paid
                game.step(None)
            else:
                assert (seat, paid) == (turn.seat[0], 0)
                assert len(collected) == turn.outcome["finished"].sum()
                assert np.array_equal(seen["observation"], turn.observation[0])
                assert np.array_equal(seen["action_mask"], turn.action_mask[0])
                move = next_action(rng, game, drops=0.1)
                game.step(move)
                turn = table.step([move])
                deals += [turn.result(0)] * int(turn.deal_done[0])
            announced.update(game.rewards)
        assert turn.done[0]
        assert game.sheet == deals
        assert game.state_space.contains(game.state())
        assert [collected[seat] for seat in range(players)] == turn.rewards[0].tolist()
        assert [announced[agent] for agent in game.possible_agents] == turn.rewards[0].tolist()


@pytest.mark.parametrize("players", range(3, 7))
def test_every_order_of_drops(players):
    game = env(players=players, hints=False, end_together=False)
    for order in itertools.permutations(game.possible_agents):
        game.reset(seed=0)
        paid, prices = {}, {}
        for agent in game.agent_iter():
            seen, reward, terminated, _, _ = game.last()
            if terminated:
                paid[agent] = paid.get(agent, 0) + reward
                game.step(None)
            elif not seen["action_mask"][DRAW_CLOSED]:
                game.step(seen["action_mask"].argmax())
            elif agent == order[len(paid)]:
                prices.setdefault(agent, -20 / 80)
                game.step(DROP)
            else:
                prices[agent] = -40 / 80
                game.step(DRAW_CLOSED)
        prices[order[-1]] = -sum(prices[agent] for agent in order[:-1])
        assert paid == prices


def test_in_a_match_a_drop_sits_out_one_deal_and_an_elimination_terminates_at_once():
    game = env(players=4, match="pool101", end_together=False)
    game.reset(seed=0, options={"standing": [0, 85, 0, 120], "deal": {"first": 0}})
    assert game.agents == ["player_0", "player_1", "player_2"]
    game.step(DROP)
    assert not any(game.terminations.values())
    game.step(DROP)
    assert game.agent_selection == "player_1"
    assert game.last()[1:] == (-0.5, True, False, {"points": 20, "won": False, "score": 105})
    game.step(None)
    assert (game.agents, game.agent_selection) == (["player_0", "player_2"], "player_2")


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
@pytest.mark.parametrize("players", SIZES)
def test_a_copy_keeps_its_rules_and_plays_on_identically_through_a_reset(players, duplicate):
    def play_on(game):
        rng, log = random.Random(0), []
        for _ in range(2):
            for agent in game.agent_iter():
                log.append((agent, game.last()[1:], game.observe(agent)["observation"].tobytes()))
                game.step(next_action(rng, game, drops=0.1))
            game.reset()
        return log

    rng = random.Random(players)
    for rules in (any_rules(rng, players), any_match(rng, players)):
        game = env(rules, reward="penalty")
        assert duplicate(game).rules == rules
        game.reset(seed=1)
        for _ in range(2):
            game.step(next_action(rng, game, drops=0.5))
        copied = duplicate(game)
        assert play_on(game) == play_on(copied)
        assert copied.snapshot().rules == rules


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_it_is_registered_and_takes_rules_as_keywords():
    game = pettingzoo.make("aec", "rummy_env/indian_rummy-v0", players=4, first_drop=8)
    assert game.unwrapped.rules == Rules(players=4, first_drop=8)
    assert env(Rules.preset("online"), players=3).rules == Rules.preset("online", players=3)
    game.reset(seed=0)
    for _ in range(3):
        game.step(DROP)
    assert sorted(game.rewards.values()) == pytest.approx([-0.1, -0.1, -0.1, 0.3])


def test_only_the_seat_to_move_has_a_mask_and_all_observations_lie_in_their_spaces():
    rng, game = random.Random(0), env(players=3)
    game.reset(seed=0)
    for mover in game.agent_iter(40):
        for agent in game.possible_agents:
            seen = game.observe(agent)
            assert game.observation_space(agent).contains(seen)
            assert seen["action_mask"].any() == (agent == mover)
        assert game.state_space.contains(game.state())
        game.step(next_action(rng, game, skill=0, drops=0))


@pytest.mark.parametrize(
    ("rules", "moves", "why"),
    [
        ({}, ["2S"], "starts with a draw"),
        ({}, ["draw", "drop"], "must discard"),
        ({}, ["draw", "AS"], "AS is not in its hand"),
        ({}, ["take", "8D"], "8D was just taken"),
        ({}, ["take", "declare"], "valid hand"),
        ({"first_drop": None}, ["drop"], "forbid a first drop"),
        ({"take_open_joker": False}, ["draw", "JK", "take"], "joker cannot be taken"),
    ],
)
def test_an_illegal_action_says_why_and_changes_nothing(rules, moves, why):
    game = env(**rules)
    deal = {"hands": [NEEDS_KC, COSTS_25], "cut": "7D", "open": "8D", "closed": "JK", "first": 0}
    game.reset(seed=0, options={"deal": deal})
    for move in moves[:-1]:
        game.step(action(move))
    before = game.snapshot(), game.record(), game.agent_selection, game.last(observe=False)
    with pytest.raises(ValueError, match=why):
        game.step(action(moves[-1]))
    assert (game.snapshot(), game.record(), game.agent_selection, game.last(False)) == before


def test_with_forfeits_the_player_is_out_and_the_others_play_on():
    game = env(players=3, on_illegal="forfeit", wrong_declaration=120, end_together=False)
    game.reset(seed=0, options={"deal": {"hands": [VALID], "first": 0}})
    game.step(action("2S"))
    assert game.last()[1:] == (-1.5, True, False, {"points": 120, "won": False})
    game.step(None)
    assert game.agent_selection == "player_1"


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize("wrong", [-1, 57, 2**70, 53.0, "53", None, True, np.True_, [53]], ids=repr)
def test_what_is_no_action_is_refused(wrong, on_illegal):
    game = env(on_illegal=on_illegal)
    game.reset(seed=0)
    with pytest.raises(ValueError, match="0 to 56"):
        game.step(wrong)
    assert not game.snapshot().events


def test_it_asks_for_a_reset_before_the_first_deal_and_after_the_last_step():
    game = env(render_mode="ansi")
    calls = [lambda: game.step(DROP), lambda: game.observe("player_0"), game.last, game.state]
    for call in [*calls, lambda: game.view("player_0"), game.render, game.record]:
        with pytest.raises(ValueError, match="reset"):
            call()
    game.reset(seed=0)
    for move in (DROP, None, None):
        game.step(move)
    with pytest.raises(ValueError, match="reset"):
        game.step(None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"player": 3}, "players"),
        ({"rules": 2}, "Rules"),
        ({"rules": "onlin"}, "Did you mean 'online'"),
        ({"reward": "wins"}, "reward"),
        ({"render_mode": "text"}, "render_mode"),
        ({"hints": "yes"}, "hints"),
        ({"version": 1}, "version"),
    ],
)
def test_a_bad_argument_is_refused_by_name(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        env(**arguments)


def test_an_unknown_agent_is_refused_by_name():
    game = env()
    game.reset(seed=0)
    with pytest.raises(ValueError, match="player_2"):
        game.observe("player_2")


@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably")
@pytest.mark.parametrize("match", [None, "pool101"])
@pytest.mark.parametrize(("together", "scaled", "history"), [(1, 0, 0), (0, 1, 5), (1, 1, 64)])
def test_the_options_conform_too(together, scaled, history, match):
    options = {"end_together": bool(together), "scaled": bool(scaled), "history": history}
    api_test(env(players=4, match=match, max_turns=4, **options), num_cycles=60)
    seed_test(lambda: env(players=4, match=match, max_turns=4, **options), num_cycles=60)


@pytest.mark.parametrize("players", SIZES)
def test_seats_that_end_together_get_the_same_pay_later_and_never_move_again(players):
    rng, waited = random.Random(players), 0
    for seed in range(12):
        rules = any_match(rng, players) if seed % 2 else any_rules(rng, players)
        reward = rng.choice(["settlement", "penalty", "win"])
        usual = env(rules, reward=reward, end_together=False)
        together = env(rules, reward=reward, scaled=True)
        usual.reset(seed=seed), together.reset(seed=seed)
        paid = {}
        for agent in usual.agent_iter():
            seen, earned, terminated, _, info = usual.last()
            move = next_action(rng, usual, drops=0.2)
            usual.step(move)
            if terminated:
                paid[agent] = earned, info
                continue
            waited += bool(paid)
            together = pickle.loads(pickle.dumps(together)) if waited == 1 else together
            assert together.agent_selection == agent and together.agents == usual.possible_agents
            assert not any(together.terminations.values()) and not any(together.rewards.values())
            scaled = together.last()[0]["observation"]
            assert scaled.dtype == np.float32
            assert np.array_equal(scaled, usual.observation_spec.scaled(seen["observation"]))
            together.step(move)
        assert all(together.terminations.values())
        assert together.rewards == {agent: earned for agent, (earned, _) in paid.items()}
        for agent in together.agent_iter():
            assert together.last()[1::3] == paid.pop(agent)
            together.step(None)
        assert not paid
    assert waited or players == 2
