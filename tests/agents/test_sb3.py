"""`CardPolicy`, `PPO_SETTINGS`, `SelfPlay`, and models as opponents."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import rummy_agents
from rummy_agents.sb3 import PPO_SETTINGS, CardPolicy, SelfPlay
from rummy_agents.training.evaluation import evaluate
from rummy_env import DECLARE, DROP, InputError, Rules, Tables, layout
from support.positions import rng, turns

pytestmark = pytest.mark.slow

QUICK = {"n_steps": 8, "batch_size": 32, "n_epochs": 1, "seed": 0}
SMALL = {"card_width": 8, "table_width": 8}


@pytest.fixture(scope="module")
def turn():
    return list(turns(Rules(players=3), tables=40, steps=9))[-1][1]


@pytest.fixture(scope="module")
def learned():
    env = rummy_agents.make_vec_env(64, opponents=["minscore", "mindist"])
    return MaskablePPO(CardPolicy, env, seed=0, **PPO_SETTINGS).learn(40_000)


def test_it_learns_to_play_and_its_export_plays_as_it_predicts(learned, tmp_path, turn):
    rummy_agents.export(learned, tmp_path / "mine.onnx")
    agent, scaled = rummy_agents.load(tmp_path / "mine.onnx"), layout.scaled(turn.observation)
    expected, _ = learned.predict(scaled, action_masks=turn.action_mask, deterministic=True)
    assert (agent.act(turn.observation, turn.action_mask, rng()) == expected).all()
    result = evaluate(agent, rummy_agents.load("mindist"), Rules(), 300, 0)
    assert result["score"] > 0 and result["drop_rate"] < 0.3
    # The trainer can start from it, since it is the same network.
    ours = rummy_agents.load_network(tmp_path / "mine.onnx")
    assert torch.equal(ours.read_card.weight, learned.policy.card_network.read_card.weight)


def test_a_saved_model_predicts_and_learns_in_a_new_process(learned, tmp_path, turn):
    scaled = layout.scaled(turn.observation)
    learned.save(tmp_path / "model")
    np.savez(tmp_path / "turn", seen=scaled, masks=turn.action_mask)
    program = (
        "import numpy as np; from sb3_contrib import MaskablePPO; turn = np.load('turn.npz');"
        "model = MaskablePPO.load('model'); print(model.policy_class.__module__);"
        "print(*model.predict(turn['seen'], action_masks=turn['masks'], deterministic=True)[0]);"
        "import rummy_agents; MaskablePPO.load('model', rummy_agents.make_vec_env(16)).learn(1)"
    )
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    expected, _ = learned.predict(scaled, action_masks=turn.action_mask, deterministic=True)
    assert said == ["rummy_agents.sb3", *map(str, expected)]


@pytest.mark.parametrize("options", [{"hints": False}, {"history": 4}, {"match": "pool101"}])
def test_it_trains_on_one_gymnasium_environment_and_its_policy_saves(options, tmp_path):
    env = gymnasium.make("rummy_agents:IndianRummy-v0", on_illegal="raise", **options)
    model = MaskablePPO(CardPolicy, env, n_steps=64, gamma=1, seed=0, policy_kwargs=SMALL)
    before = model.policy.parameters_to_vector()
    model.learn(64).policy.save(tmp_path / "policy")
    after = CardPolicy.load(tmp_path / "policy").parameters_to_vector()
    assert np.array_equal(after, model.policy.parameters_to_vector()) and (after != before).any()


def test_without_hints_the_probabilities_are_not_rounded_beside_a_declaration():
    policy = MaskablePPO(CardPolicy, rummy_agents.make_vec_env(1, hints=False), seed=0).policy
    tables = Tables(5, hints=False)
    tables.reset()
    turn = tables.step([53] * 5)
    logits = torch.tensor(policy.card_network.logits(turn.observation))
    assert (logits[:, DECLARE] > 1e5).all()
    expected = logits.where(torch.tensor(turn.action_mask != 0), -torch.inf).softmax(dim=1)
    found = policy.get_distribution(torch.tensor(layout.scaled(turn.observation)), turn.action_mask)
    assert torch.allclose(found.distribution.probs, expected, atol=1e-6)


@pytest.mark.parametrize(("settings", "bonus_sign"), [(PPO_SETTINGS, -1), ({}, 0)])
def test_the_limit_on_drops_reaches_the_gradient_and_so_does_a_fading_bonus(settings, bonus_sign):
    policy = MaskablePPO(CardPolicy, rummy_agents.make_vec_env(16), **settings).policy
    turn, bias = Tables(50).reset(), policy.card_network.drop.bias
    for shift, sign in ((0, bonus_sign), (3, 1)):
        torch.nn.init.constant_(bias, shift)
        seen = torch.tensor(layout.scaled(turn.observation))
        log_prob = policy.evaluate_actions(seen, torch.full((50,), DROP), turn.action_mask)[1]
        assert torch.autograd.grad(0 * log_prob.sum(), bias)[0].sign() == sign


def test_what_it_cannot_use_is_refused_by_name():
    env = rummy_agents.make_vec_env(4)
    with pytest.raises(InputError, match="normalised"):
        MaskablePPO(CardPolicy, VecNormalize(env), **QUICK).learn(1)
    for options, message in (({"net_arch": [8]}, "no option 'net_arch'"), ({"card_width": 0}, "8")):
        with pytest.raises(InputError, match=message):
            MaskablePPO(CardPolicy, env, policy_kwargs=options)
    with pytest.raises(InputError, match="share"):
        SelfPlay(share=0)


@pytest.mark.parametrize("policy", [CardPolicy, "MlpPolicy"])
def test_a_model_in_an_opponents_seat_plays_by_its_weights_of_the_moment(policy):
    model = MaskablePPO(policy, rummy_agents.make_vec_env(1, hints=False), seed=0)
    env = rummy_agents.make_vec_env(40, opponents={model: 1}, seed=0)
    network = getattr(model.policy, "card_network", None)
    bias = network.drop.bias if network else model.policy.action_net.bias[DROP:DECLARE]
    for logit, drops_first in ((-50, False), (50, True)):
        torch.nn.init.constant_(bias, logit)
        env.reset()
        assert (~env.action_masks()[:, DROP]).any() == drops_first


class Watcher(BaseCallback):
    """Notes who is met, and changes the opponents half-way."""

    def __init__(self):
        super().__init__()
        self.met = {}

    def _on_step(self):
        if self.num_timesteps == 320:
            self.training_env.env_method("set_opponents", "minscore")
        for info in self.locals["infos"]:
            for label in info.get("opponents", ()):
                self.met[label] = self.num_timesteps
        return True


@pytest.mark.parametrize("batched", [True, False])
def test_self_play_meets_past_selves_beside_the_environments_own_opponents(batched):
    options = {"opponents": "random", "max_turns": 1, "players": 3}
    env = (
        VecMonitor(rummy_agents.make_vec_env(4, **options))
        if batched
        else gymnasium.make("rummy_agents:IndianRummy-v0", **options)
    )
    model = MaskablePPO(CardPolicy, env, policy_kwargs=SMALL, **QUICK | {"batch_size": 8})
    self_play, watcher = SelfPlay(every=128, pool_size=2), Watcher()
    model.learn(640, callback=[self_play, watcher])
    assert watcher.met.keys() == {"random", "minscore", *(f"self@{128 * n}" for n in (1, 2, 3, 4))}
    assert watcher.met["random"] < 350 < 600 < min(watcher.met["minscore"], watcher.met["self@384"])
    assert [agent.label for agent in self_play.pool] == ["self@384", "self@512"]
    networks = model.policy.card_network, *(agent.policy.actor for agent in self_play.pool)
    assert len({network.read_card.weight.sum().item() for network in networks}) == 3
    assert [agent.label for agent in model.env.get_attr("opponents")[0]] == ["minscore"]
