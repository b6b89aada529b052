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


def test_walkovers_are_reported():
    env = gymnasium.make(NAME, opponents=Dropper)
    infos = [env.reset(seed=seed)[1] for seed in range(30)]
    assert 10 < sum(info["walkovers"] for info in infos) < 60
    assert all(info["walkover_reward"] == info["walkovers"] * 0.25 for info in infos)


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


def test_a_list_of_seeds_seeds_each_table():
    env = gymnasium.make_vec(NAME, 2)
    mixed = env.reset(seed=[3, 4])[0]
    assert (mixed[0] == env.reset(seed=3)[0][0]).all() and (
        mixed[1] == env.reset(seed=4)[0][1]
    ).all()


def test_each_table_gets_its_own_options():
    env = rummy_agents.make_vec_env(3, seed=0)
    env.set_options([{"deal": {"hands": [HAND]}}, {"deal": {"hands": [OTHER_HAND]}}, {}])
    first, second, third = map(hand_in, env.reset())
    assert (first, second) == (sorted(parse_cards(HAND)), sorted(parse_cards(OTHER_HAND)))
    assert third == hand_in(rummy_agents.make_vec_env(3, seed=0).reset()[2])


@pytest.mark.parametrize("match", [None, "pool101"])
def test_a_scripted_hand_is_kept_when_the_opponent_drops_first(match):
    env = gymnasium.make(NAME, opponents=Dropper, match=match)
    for seed in range(8):
        observation, _ = env.reset(seed=seed, options={"deal": {"hands": [HAND]}})
        assert hand_in(observation) == sorted(parse_cards(HAND))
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
