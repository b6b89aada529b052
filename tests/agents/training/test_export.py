"""Policy files: writing them, and refusing those that are not ours."""

import json

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation, TransformObservation
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import rummy_agents
from rummy_agents import weights
from rummy_env import Rules, layout
from support.positions import rng, turns


@pytest.fixture(scope="module")
def turn():
    return list(turns(Rules(players=3), tables=40, steps=8))[-1][1]


def test_a_stock_maskable_ppo_plays_as_it_predicts(tmp_path, turn):
    model = MaskablePPO("MlpPolicy", gymnasium.make("rummy_agents:IndianRummy-v0"), seed=0)
    rummy_agents.export(model, tmp_path / "mine.onnx")
    expected, _ = model.predict(
        layout.scaled(turn.observation), action_masks=turn.action_mask, deterministic=True
    )
    agent = rummy_agents.load(tmp_path / "mine.onnx")
    assert (agent.act(turn.observation, turn.action_mask, rng()) == expected).all()
    assert [path.name for path in tmp_path.iterdir()] == ["mine.onnx"]


def test_a_plain_module_gets_plain_counts_and_may_sample(tmp_path, turn):
    torch.manual_seed(0)
    module = torch.nn.Linear(layout.size(hints=False), 57)
    rummy_agents.export(module, tmp_path / "plain.onnx", scaled=False, choice="sample")
    logits = module(torch.tensor(turn.observation[:, : module.in_features]).float())
    expected = np.where(turn.action_mask, logits.detach().numpy(), -np.inf).argmax(axis=1)
    greedy = rummy_agents.load(f"{tmp_path}/plain.onnx:choice=argmax")
    assert (greedy.act(turn.observation, turn.action_mask, rng()) == expected).all()
    sampled = rummy_agents.load(tmp_path / "plain.onnx").act(
        turn.observation, turn.action_mask, rng()
    )
    assert (sampled != expected).any() and turn.action_mask[np.arange(40), sampled].all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (torch.nn.Linear(10, 57), "failed on a batch.*shapes cannot be multiplied"),
        (torch.nn.Linear(layout.size(), 5), "57"),
        ("model.zip", "torch module"),
    ],
)
def test_what_is_no_policy_is_not_exported(tmp_path, model, message):
    with pytest.raises(ValueError, match=message):
        rummy_agents.export(model, tmp_path / "no.onnx", scaled=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (None, "not a rummy-env policy"),
        ({"version": 5}, "version 5.*upgrade"),
        ({"version": 3, "base": "ppo-v9"}, "base"),
        ({"observation_version": 7}, "observation version 7"),
        ({"hints": False}, "must map"),
    ],
)
def test_a_foreign_or_newer_policy_is_refused(tmp_path, changes, message):
    model = onnx.load(weights.FOLDER / "ppo-v0.onnx")
    entry = model.metadata_props.pop()
    if changes:
        model.metadata_props.add(key=entry.key, value=json.dumps(json.loads(entry.value) | changes))
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(ValueError, match=message):
        rummy_agents.load(tmp_path / "other.onnx")


def test_a_pickle_is_refused_unread(tmp_path):
    torch.save({"weights": 1}, tmp_path / "model.zip")
    with pytest.raises(ValueError, match="not an ONNX model"):
        rummy_agents.load(tmp_path / "model.zip")


WITHOUT_HINTS = np.arange(layout.size()) < layout.size(hints=False)


def trained(env, folder=None):
    """A model after one update; with a folder, as it comes back from its file."""
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(8)
    if folder is not None:
        model.save(folder / "model")
        model = MaskablePPO.load(folder / "model")
    return model


def single_seat():
    return gymnasium.make("rummy_agents:IndianRummy-v0")


def on_plain_counts(space=None):
    space = space or gymnasium.spaces.Box(*layout.spec().bounds(), dtype=np.float32)
    return TransformObservation(
        single_seat(), lambda seen: (seen / layout.HINTED.scales).round(), space
    )


@pytest.mark.parametrize(
    ("make", "prepare"),
    [
        (on_plain_counts, np.float32),
        (lambda: on_plain_counts(single_seat().observation_space), np.float32),
        (lambda: VecNormalize(rummy_agents.make_vec_env(2), norm_obs=False), layout.scaled),
    ],
)
@pytest.mark.slow
def test_a_model_plays_as_it_predicts_on_what_it_was_trained_on(tmp_path, turn, make, prepare):
    model = trained(make(), tmp_path)
    rummy_agents.export(model, tmp_path / "mine.onnx")
    expected, _ = model.predict(
        prepare(turn.observation), action_masks=turn.action_mask, deterministic=True
    )
    agent = rummy_agents.load(tmp_path / "mine.onnx")
    assert (agent.act(turn.observation, turn.action_mask, rng()) == expected).all()


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: NormalizeObservation(single_seat()),
        lambda: VecNormalize(rummy_agents.make_vec_env(2)),
        lambda: TransformObservation(single_seat(), np.tanh, None),
        lambda: TransformObservation(single_seat(), lambda seen: seen * WITHOUT_HINTS, None),
    ],
)
def test_a_model_trained_on_changed_observations_is_refused(tmp_path, make, saved):
    with pytest.raises(ValueError, match="VecNormalize or NormalizeObservation"):
        rummy_agents.export(trained(make(), tmp_path if saved else None), tmp_path / "no.onnx")
    assert not (tmp_path / "no.onnx").exists()


def test_a_model_that_has_forgotten_its_observations_is_checked_or_remarked(tmp_path):
    for make, again in [
        (lambda: TransformObservation(single_seat(), np.tanh, None),) * 2,
        (lambda: VecNormalize(rummy_agents.make_vec_env(1)), single_seat),
    ]:
        model = trained(make(), tmp_path)
        with pytest.raises(ValueError, match="VecNormalize or NormalizeObservation"):
            rummy_agents.export(MaskablePPO.load(tmp_path / "model", again()), tmp_path / "no.onnx")
    with pytest.warns(UserWarning, match="the whole model"):
        rummy_agents.export(model.policy, tmp_path / "unsure.onnx")


class ActorCritic(torch.nn.Linear):
    def forward(self, observation):
        return super().forward(observation), observation.sum(1)


def test_a_module_may_return_a_value_after_its_logits(tmp_path, turn):
    module = ActorCritic(layout.size(), 57)
    rummy_agents.export(module, tmp_path / "both.onnx", scaled=False)
    logits = module(torch.tensor(turn.observation).float())[0].detach().numpy()
    actions = rummy_agents.load(tmp_path / "both.onnx").act(
        turn.observation, turn.action_mask, rng()
    )
    assert (actions == np.where(turn.action_mask, logits, -np.inf).argmax(axis=1)).all()


def test_a_missing_import_is_named_and_the_network_is_not_blamed(tmp_path, monkeypatch):
    def export(*_, **__):
        raise RuntimeError("Failed to export") from ImportError("No module named 'onnx_ir'")

    monkeypatch.setattr(torch.onnx, "export", export)
    with pytest.raises(ImportError, match=r"onnx_ir.*pip install") as raised:
        rummy_agents.export(torch.nn.Linear(layout.size(), 57), tmp_path / "no.onnx", scaled=True)
    assert "len(x)" not in str(raised.value)


def test_a_bare_module_is_refused_until_it_says_what_it_reads(tmp_path, turn):
    module = torch.nn.Linear(layout.size(), 57)
    with pytest.raises(ValueError, match=r"scaled=True .* scaled=False"):
        rummy_agents.export(module, tmp_path / "mine.onnx")
    assert not list(tmp_path.iterdir())
    rummy_agents.export(module, tmp_path / "mine.onnx", scaled=True)
    scaled = layout.scaled(turn.observation)
    policy, expected = (
        rummy_agents.load(tmp_path / "mine.onnx").policy,
        module(torch.tensor(scaled)),
    )
    for seen in (turn.observation, scaled):
        assert np.allclose(policy.logits(seen), expected.detach(), atol=1e-4)
