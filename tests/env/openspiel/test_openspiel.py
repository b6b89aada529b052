"""The game under OpenSpiel's own tests and algorithms, and beside our environment."""

import copy
import pickle
import random
from collections import Counter

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import ismcts, mcts
from open_spiel.python.pytorch import nfsp
from scipy import stats

from rummy_env import DRAW_CLOSED, DROP, InputError, Rules, env, layout
from rummy_env.openspiel import load_game
from support.play import any_rules, choose


def advance(state, rng, decisions, keep_playing=True):
    """Random play, mostly by closed draws, up to a player's decision."""
    while not state.is_terminal() and (decisions or state.is_chance_node()):
        if state.is_chance_node():
            state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            continue
        legal = [a for a in state.legal_actions() if a < DROP or not keep_playing]
        closed = DRAW_CLOSED in legal and rng.random() < 0.7
        state.apply_action(DRAW_CLOSED if closed else rng.choice(legal))
        decisions -= 1
    return state


@pytest.mark.parametrize("players", range(2, 7))
def test_openspiels_simulation_test_passes(players):
    game = pyspiel.load_game("indian_rummy", {"players": players})
    assert game.rules == Rules(players=players)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


def test_it_passes_through_reshuffles_to_a_showdown_too():
    game = load_game(
        "online", players=6, first_drop=None, middle_drop=None, max_turns=9, reward="win"
    )
    assert pyspiel.load_game(str(game)).rules == game.rules
    pyspiel.random_sim_test(game, num_sims=1, serialize=False, verbose=False)


@pytest.mark.parametrize("seed", range(10))
def test_it_plays_as_the_environment_does_with_the_true_chances(seed):
    rng = random.Random(seed)
    rules = any_rules(rng, 2 + seed % 5, match=None, max_deals=100)
    ours, state = env(rules), load_game(rules).new_initial_state()
    ours.reset(seed=seed)
    start = ours.snapshot()
    for outcome in (start.first_seat, start.cut_card, *start.open_deck, *sum(start.hands, ())):
        state.apply_action_with_legality_check(outcome)
    while not state.is_terminal():
        seen, seat = ours.last()[0], state.current_player()
        assert state.view(seat) == ours.view(ours.agent_selection)
        assert state.legal_actions() == np.flatnonzero(seen["action_mask"]).tolist()
        assert np.array_equal(state.observation_tensor(seat), layout.scaled(seen["observation"]))
        action, closed = choose(rng, *seen.values()), ours.snapshot().closed_deck
        ours.step(action), state.apply_action(action)
        if action == DRAW_CLOSED:
            chances = {card: n / len(closed) for card, n in Counter(closed).items()}
            assert dict(state.chance_outcomes()) == chances
            state.apply_action(closed[0])
    assert state.returns() == list(ours.rewards.values())


@pytest.mark.parametrize(("players", "decks"), [(2, 1), (2, 2), (3, 2), (6, 2)])
def test_a_resampled_state_is_a_real_history_that_looks_the_same(players, decks):
    rng, game = random.Random(players), load_game(players=players, decks=decks, max_turns=100)
    state, sampler = game.new_initial_state(), pyspiel.UniformProbabilitySampler(1, 0.0, 1.0)
    for decisions in (0, 5, 40, 71, 140, 130):
        seat = rng.randrange(players)
        other = advance(state, rng, decisions).resample_from_infostate(seat, sampler)
        assert other.information_state_string(seat) == state.information_state_string(seat)
        assert other.information_state_tensor(seat) == state.information_state_tensor(seat)
        assert other.history() != state.history()
        replayed = game.new_initial_state()
        for action in other.history():
            replayed.apply_action_with_legality_check(action)
        assert str(replayed) == str(other)
        # No true card is left: from the other state, the same chance gives the same sample.
        again = [
            each.resample_from_infostate(seat, lambda: 0.5).history() for each in (state, other)
        ]
        assert again[0] == again[1]
    assert any(event.kind == "reshuffle" for event in state.view(0).events)


def test_resampling_follows_drops_wrong_declarations_and_a_draw_in_progress():
    game, rng, met = load_game(players=6, mask_wrong_declarations=False), random.Random(0), set()
    for _ in range(12):
        state = advance(game.new_initial_state(), rng, 8, keep_playing=False)
        if not state.is_terminal():
            state = state.child(state.legal_actions()[0])
            other = state.resample_from_infostate(3, rng.random)
            assert other.information_state_string(3) == state.information_state_string(3)
            assert other.current_player() == state.current_player()
            met |= {event.kind for event in state.view(3).events} | {state.is_chance_node()}
    assert met >= {"drop", "wrong_declaration", True}


def test_the_unseen_cards_are_dealt_uniformly():
    game, rng = load_game(), np.random.default_rng(0)
    state = advance(game.new_initial_state(), random.Random(0), 12)
    seen = layout.fields(state.observe(0, layout.BASE))
    hands = [game.state_from_view(state.view(0), rng).view(1).hand for _ in range(300)]
    counts = np.bincount(np.concatenate(hands), minlength=53) - 300 * seen["known"][1]
    assert not counts[seen["unseen"] == 0].any()
    assert stats.chisquare(counts[seen["unseen"] > 0]).pvalue > 1e-3


def test_the_information_state_recalls_the_order_that_an_observation_forgets():
    def after(draws):
        state = load_game(players=3).new_initial_state()
        for outcome in (0, 50, 51, *range(39)):  # seat 0 starts, and holds the spades
            state.apply_action(outcome)
        for seat, card in enumerate((draws[0], 42, 43, draws[1], 44, 45)):
            for action in (DRAW_CLOSED, card, seat // 3 if seat % 3 == 0 else card):
                state.apply_action(action)
        return state

    one, other, seat = after([40, 41]), after([41, 40]), 0
    assert one.observation_tensor(seat) == other.observation_tensor(seat)
    assert one.information_state_tensor(seat) != other.information_state_tensor(seat)
    assert one.information_state_string(seat) != other.information_state_string(seat)
    rival = (seat + 1) % 3
    assert one.information_state_string(rival) == other.information_state_string(rival)


def test_ismcts_plays_a_deal():
    game, rng = load_game(players=3, max_turns=2, first_drop=None), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 8, random_state=rng)
    state = advance(game.new_initial_state(), random.Random(0), 0)
    while not state.is_terminal():
        state.apply_action_with_legality_check(bot.step(state))
        advance(state, random.Random(0), 0)
    assert sum(state.returns()) == pytest.approx(0) and any(state.returns())


def test_nfsp_trains():
    table = rl_environment.Environment(load_game(players=3, max_turns=3))
    table.seed(0)
    size = table.observation_spec()["info_state"][0]
    few = {"batch_size": 4, "min_buffer_size_to_learn": 4, "learn_every": 8}
    agents = [
        nfsp.NFSP(seat, size, 57, [8], 99, 1.0, replay_buffer_capacity=99, **few)
        for seat in range(3)
    ]
    for _ in range(12):
        step = table.reset()
        while not step.last():
            step = table.step([agents[step.observations["current_player"]].step(step).action])
        for agent in agents:
            agent.step(step)
    assert np.isfinite([agent.loss for agent in agents]).all()


def test_what_cannot_be_played_is_refused():
    with pytest.raises(InputError, match="one deal"):
        load_game(match="pool101")
    with pytest.raises(InputError, match="players"):
        pyspiel.load_game("indian_rummy", {"players": 7})
    state = advance(load_game().new_initial_state(), random.Random(0), 0)
    before = str(state)
    for action in (0, 56, 57, 99):
        with pytest.raises(InputError):
            state.apply_action(action)
    with pytest.raises(InputError, match="Chance cannot"):
        state.child(DRAW_CLOSED).apply_action(state.view(0).cut_card)
    assert str(state) == before


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copied_game_keeps_its_rules_and_so_does_a_copied_state(copied):
    def played_out(state):
        rng = np.random.default_rng(0)
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        return state.history(), state.returns()

    game = load_game("online", players=3, first_drop=None, hints=False, reward="win")
    twin = copied(game)
    assert (twin.rules, twin.hints, str(twin)) == (game.rules, False, str(game))
    expected = played_out(game.new_initial_state())
    assert played_out(twin.new_initial_state()) == expected
    assert played_out(copied(game.new_initial_state())) == expected
