"""The Gymnasium, vector and Stable-Baselines3 environments."""

import copy
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env as sb3_check
from stable_baselines3.common.evaluation import evaluate_policy as plain_evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor

import rummy_agents
import rummy_env
from rummy_agents.single_seat import FIRST_DEAL_ID
from rummy_env import DRAW_CLOSED, DROP, Rules, layout, parse_cards

NAME = "rummy_agents:IndianRummy-v0"


class Dropper(rummy_agents.Strategy):
    def choose(self, view):
        return DROP


def first_legal(masks):
    return np.asarray(masks).argmax(axis=-1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [{}, {"players": 6, "hints": False}, {"match": "pool101", "opponents": ["random", "expert"]}],
)
def test_both_environment_checkers_pass(options):
    gymnasium_check(gymnasium.make(NAME, **options).unwrapped)
    sb3_check(gymnasium.make(NAME, **options))


@pytest.mark.parametrize("players", [2, 3, 6])
def test_the_return_is_the_learners_own_payoff_whoever_ends_the_deal(players):
    env, signs = gymnasium.make(NAME, players=players, hints=False), set()
    teacher, rng = rummy_agents.load("mindist"), np.random.default_rng(0)
    core = env.unwrapped._core
    for seed in range(25):
        _, info = env.reset(seed=seed)
        total, done = 0.0, False
        while not done:
            assert (info["action_mask"] == env.unwrapped.action_masks()).all()
            action = teacher.act(core.observation[0], info["action_mask"], rng)
            observation, reward, done, truncated, info = env.step(action)
            assert observation in env.observation_space and not truncated
            total += reward
        result = core.tables.snapshot(0).result
        assert total == pytest.approx(result.payoffs[0] / 80) and info["points"] == result.points[0]
        signs.add(0 in result.winners)
    assert signs == {True, False}


def test_dropping_ends_the_episode_at_once_but_not_a_match():
    env = gymnasium.make(NAME, players=6)
    env.reset(seed=0)
    assert env.step(DROP)[1:3] == (-0.25, True)
    with pytest.raises(ValueError, match="reset"):
        env.step(DROP)
    env = gymnasium.make(NAME, players=3, match="pool101")
    env.reset(seed=0, options={"standing": [70, 0, 0], "deal": {"first": 0}})
    assert env.step(DROP)[1:3] == (0.0, False)
    assert env.step(DROP)[1:3] == (-0.5, True)


def test_an_illegal_action_forfeits_or_is_refused():
    env = gymnasium.make(NAME)
    env.reset(seed=0)
    assert env.step(0)[1:3] == (-1.0, True)
    env = gymnasium.make(NAME, on_illegal="raise").unwrapped
    env.reset(seed=0)
    for action, message in ((0, "starts with a draw"), (57, "0 to 56"), (1.5, "0 to 56")):
        with pytest.raises(ValueError, match=message):
            env.step(action)
    assert not env.step(DRAW_CLOSED)[2]


def test_a_deal_that_ends_before_the_learner_moves_is_an_episode_of_one_step():
    env, forced = gymnasium.make(NAME, opponents=Dropper, on_illegal="raise"), 0
    for seed in range(30):
        observation, info = env.reset(seed=seed)
        assert observation in env.observation_space and not info["walkovers"]
        if not info["action_mask"][DROP]:
            forced += 1
            assert np.flatnonzero(info["action_mask"]).tolist() == [DRAW_CLOSED]
            _, reward, done, _, info = env.step(DRAW_CLOSED)
            assert (reward, done, info["won"], info["opponents"]) == (
                0.25,
                True,
                True,
                ("Dropper",),
            )
    assert 8 < forced < 22


def sb3_returns(agent, count, **options):
    env, rng, returns = rummy_agents.make_vec_env(8, seed=3, **options), np.random.default_rng(), {}
    seen = env.reset()
    while min(len(returns.get(row, ())) for row in range(8)) < count:
        seen, _, dones, infos = env.step(agent.act(seen, env.action_masks(), rng))
        for row in np.flatnonzero(dones):
            returns.setdefault(row, []).append(infos[row]["episode"]["r"])
    return returns


def vector_returns(agent, count, **options):
    env, rng, returns = gymnasium.make_vec(NAME, 8, **options), np.random.default_rng(), {}
    seen, info = env.reset(seed=3)
    while min(len(returns.get(row, ())) for row in range(8)) < count:
        seen, rewards, dones, _, info = env.step(agent.act(seen, info["action_mask"], rng))
        for row in np.flatnonzero(dones):
            returns.setdefault(row, []).append(rewards[row])
    return returns


@pytest.mark.parametrize("rules", [{}, {"players": 3}, {"match": "pool21"}])
@pytest.mark.parametrize("returns_of", [sb3_returns, vector_returns])
def test_the_returns_are_those_of_every_deal_played_out(returns_of, rules):
    agent, rival = rummy_agents.load("mindist"), "mindist:drop=thumb"
    returns = returns_of(agent, 20, opponents=rival, **rules)
    tables = rummy_env.Tables(160, Rules(**rules), seed=3, auto_deal=False)
    turn = tables.reset(FIRST_DEAL_ID + np.arange(160))
    lineup, rng = [0] + [1] * (tables.players - 1), np.random.default_rng()
    outcomes = rummy_agents.Seating(tables, [agent, rival], lineup, rng).play_out(turn)
    assert (outcomes["turns"][:, 0] == 0).any()
    by_episode = np.transpose([returns[row][:20] for row in range(8)]).ravel()
    assert np.allclose(by_episode, outcomes["reward"][:, 0], atol=1e-6)


def met_after_dropping(env):
    return [info["opponents"] for info in env.step(np.full(env.num_envs, DROP))[-1]]


def test_opponents_are_met_by_their_weights_and_named():
    weights = {"mindist": 1, "minscore": 3, "random": 0}
    env = rummy_agents.make_vec_env(400, opponents=weights, players=4, seed=0)
    env.reset()
    met = np.array(met_after_dropping(env))
    assert met.shape == (400, 3) and set(met.ravel()) == {"mindist", "minscore"}
    assert (met == "minscore").mean() == pytest.approx(0.75, abs=0.04)
    for wrong in ({}, [], {"mindist": 0}, {"mindist": -1}, {"mindist": "2"}, {"mindist": np.nan}):
        with pytest.raises(ValueError, match="weight"):
            env.set_opponents(wrong)
    assert [agent.label for agent in env.opponents] == ["mindist", "minscore"]


class Counter(rummy_agents.Strategy):
    """Fails if its instance is lost or replaced in mid-deal."""

    moves = 0

    def choose(self, view):
        assert self.moves // 2 == view.turns[view.seat] - view.phase
        self.moves += 1
        return view.legal_actions[0]


def test_new_opponents_come_with_the_next_episode():
    env = rummy_agents.make_vec_env(6, opponents=Counter, seed=0)
    env.reset()
    for name in ("random", "random", "minscore", "mindist"):
        env.set_opponents([name])
        env.step(first_legal(env.action_masks()))
    assert met_after_dropping(env) == [("Counter",)] * 6
    assert met_after_dropping(env) == [("mindist",)] * 6


def test_a_copy_plays_on_identically():
    env = gymnasium.make(NAME, opponents="random", players=3).unwrapped
    env.reset(seed=3)
    twin = copy.deepcopy(env)
    for _ in range(12):
        action = first_legal(env.action_masks())
        assert (env.step(action)[0] == twin.step(action)[0]).all()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_resets_as_it_declares(mode):
    env = gymnasium.make_vec(NAME, 5, players=3, autoreset_mode=mode)
    assert env.metadata["autoreset_mode"].value == mode
    first, _ = env.reset(seed=1)
    last, rewards, terminated, _, info = env.step(np.full(5, DROP))
    assert terminated.all() and (rewards == -0.25).all() and last in env.observation_space
    assert (info.get("final_info", info)["points"] == 20).all()
    assert info["action_mask"].any() == (mode == "SameStep") == ("final_obs" in info)
    fresh, rewards, terminated, _, info = env.step(np.full(5, DRAW_CLOSED))
    assert not terminated.any() and not rewards.any() and (fresh != first).any()
    assert info["action_mask"][:, DRAW_CLOSED].all() == (mode == "NextStep")


def test_neighbouring_seeds_share_no_deals_and_arrays_are_not_reused():
    hands = []
    for seed in (0, 1):
        env = rummy_agents.make_vec_env(16, seed=seed)
        first = env.reset()
        kept = first.copy()
        _, rewards, dones, infos = env.step(np.full(16, DROP))
        assert (first == kept).all() and dones.all() and (rewards == -0.25).all()
        assert infos[0]["terminal_observation"].shape == (layout.size(),)
        hands += [row[:53].tobytes() for row in first]
    assert len(set(hands)) == 32


@pytest.mark.parametrize("batched", [False, True])
def test_stock_maskable_ppo_trains_and_evaluates_with_masks(batched):
    options = {"on_illegal": "raise", "max_turns": 3}
    env = (
        VecMonitor(rummy_agents.make_vec_env(4, **options))
        if batched
        else gymnasium.make(NAME, **options)
    )
    model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(64)
    mean, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=4)
    assert -1 <= mean <= 1 and model.num_timesteps == 64


@pytest.mark.slow
def test_masks_cross_into_subprocesses():
    env = SubprocVecEnv([lambda: gymnasium.make(NAME, on_illegal="raise")], "spawn")
    try:
        env.reset()
        env.step(np.array([DRAW_CLOSED]))
        assert get_action_masks(env)[0, :53].sum() == 14
    finally:
        env.close()


def test_each_environment_may_have_its_own_rules():
    env = rummy_agents.make_vec_env(2, rules=[Rules(), Rules(players=5, first_drop=40)], seed=0)
    env.reset()
    assert list(env.step(np.full(2, DROP))[1]) == [-0.25, -0.5]


HAND = "2S 4S 8S KS AH 4H 3D 6D 9D JD 2C 5C 7C"
OTHER_HAND = "AS 2S 3S 4H 5H 6H 9D 10D JD 2C 3C 4C KC"


def hand_in(observation):
    return np.arange(53).repeat(observation[:53].round().astype(int)).tolist()


def test_a_reset_mask_resets_only_those_tables():
    env = gymnasium.make_vec(NAME, 3)
    env.reset(seed=0)
    before = env.step(np.full(3, DRAW_CLOSED))[0]
    options = {"reset_mask": np.array([True, False, False]), "deal": {"hands": [HAND]}}
    after, info = env.reset(options=options)
    assert hand_in(after[0]) == sorted(parse_cards(HAND)) and (after[1:] == before[1:]).all()
    assert info["_walkovers"].tolist() == [True, False, False]
    assert not env.step(first_legal(info["action_mask"]))[1].any()
    with pytest.raises(ValueError, match="reset_mask must be 3 booleans"):
        env.reset(options={"reset_mask": np.array([1, 0, 0])})


@pytest.mark.parametrize("seeds", [[5, 5, 5], [3, 4, 9]])
def test_a_list_of_seeds_gives_what_gymnasiums_own_vector_environment_does(seeds):
    options = {"opponents": ["mindist", "expert"], "players": 3, "max_turns": 2}
    modes = "vector_entry_point", "sync"
    ours, theirs = (gymnasium.make_vec(NAME, 3, mode, **options) for mode in modes)
    for seed in (seeds, None, [None, 7, None]):
        (seen, info), (expected, _) = ours.reset(seed=seed), theirs.reset(seed=seed)
        assert np.array_equal(seen, expected)
        for _ in range(25):
            actions = first_legal(info["action_mask"])
            (*step, info), (*expected, _) = ours.step(actions), theirs.step(actions)
            assert all(map(np.array_equal, step, expected))


def test_each_table_gets_its_own_options():
    env = rummy_agents.make_vec_env(3, seed=0)
    env.set_options([{"deal": {"hands": [HAND]}}, {"deal": {"hands": [OTHER_HAND]}}, {}])
    first, second, third = map(hand_in, env.reset())
    assert (first, second) == (sorted(parse_cards(HAND)), sorted(parse_cards(OTHER_HAND)))
    assert third == hand_in(rummy_agents.make_vec_env(3, seed=0).reset()[2])


@pytest.mark.parametrize("match", [None, "pool101"])
def test_a_scripted_hand_is_kept_when_the_opponent_drops_first(match):
    env = gymnasium.make(NAME, opponents=Dropper, match=match)
    skipped = 0
    for seed in range(8):
        observation, info = env.reset(seed=seed, options={"deal": {"hands": [HAND]}})
        assert hand_in(observation) == sorted(parse_cards(HAND)) and info["action_mask"][DROP]
        assert info["walkover_reward"] == (0 if match else info["walkovers"] * 0.25)
        skipped += info["walkovers"]
    assert skipped
    with pytest.raises(ValueError, match="always drops this scripted deal"):
        env.reset(options={"deal": {"hands": [HAND], "first": 1}})


def test_an_option_that_is_not_read_is_remarked():
    for env in (gymnasium.make(NAME), rummy_env.env()):
        with pytest.warns(UserWarning, match="'deals' is ignored. Did you mean 'deal'"):
            env.reset(options={"deals": {"hands": [HAND]}})


@pytest.mark.parametrize(
    "make", [lambda: gymnasium.make(NAME).unwrapped, lambda: gymnasium.make_vec(NAME, 2)]
)
def test_the_cards_follow_np_random(make):
    env, twin = make(), make()
    first = env.reset()[0]
    assert (twin.reset(seed=env.np_random_seed)[0] == first).all()
    assert (twin.reset()[0] == env.reset()[0]).all()
    env.np_random, twin.np_random = np.random.default_rng(5), np.random.default_rng(5)
    episodes = [env.reset()[0] for _ in range(3)]
    assert all((twin.reset()[0] == episode).all() for episode in episodes)
    assert len({episode.tobytes() for episode in episodes}) == 3
    assert (make().reset(seed=5)[0] == episodes[0]).all()


def test_a_learner_that_ignores_its_mask_is_told_once():
    env = rummy_agents.make_vec_env(2, seed=0)
    model, flags = MaskablePPO("MlpPolicy", env, seed=0), []
    with pytest.warns(UserWarning) as warned:
        mean, _ = plain_evaluate_policy(
            model, env, 6, callback=lambda seen, _: flags.append(seen["info"].get("illegal_action"))
        )
    assert len(warned) == 1 and "action mask" in str(warned[0].message)
    assert mean == -1 and sum(map(bool, flags)) == 6
    single, vector = gymnasium.make(NAME), gymnasium.make_vec(NAME, 2)
    single.reset(seed=0), vector.reset(seed=0)
    with pytest.warns(UserWarning):
        assert "illegal_action" not in single.step(DRAW_CLOSED)[-1]
        assert single.step(DRAW_CLOSED)[-1]["illegal_action"]
        assert vector.step(np.array([0, DRAW_CLOSED]))[-1]["illegal_action"].tolist() == [
            True,
            False,
        ]


def test_episodes_are_reported_as_under_a_monitor():
    env = rummy_agents.make_vec_env(2, seed=0)
    env.reset()
    infos = env.step(np.array([DROP, DRAW_CLOSED]))[-1]
    assert (infos[0]["episode"]["r"], infos[0]["episode"]["l"]) == (-0.25, 1)
    assert "episode" not in infos[1]
    model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(32)
    assert len(model.ep_info_buffer) > 0


def test_a_matchs_score_sheet_has_a_row_for_each_deal():
    options = {"match": "pool101", "render_mode": "ansi"}
    single, batch = gymnasium.make(NAME, **options), rummy_agents.make_vec_env(1, seed=0, **options)
    single.reset(seed=0), batch.reset()
    for _ in range(2):
        single.step(DROP), batch.step(np.array([DROP]))
    for text in (single.render(), batch.render()):
        assert re.findall(r"^ *(?:Deal )?(\d) +20 ", text, re.MULTILINE) == ["1", "2"]
    assert rummy_agents.make_vec_env(2, render_mode="rgb_array").render_mode == "rgb_array"
