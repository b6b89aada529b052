"""`--network` and `--init`."""

import json
import runpy
import shutil
import sys

import numpy as np
import pytest
import torch

import rummy_agents
import rummy_experiments
from rummy_agents import load, load_network, train
from rummy_agents.training.checkpoint import Checkpoint
from rummy_agents.training.evaluation import evaluate
from rummy_agents.training.ppo.actor_critic import NetworkPlayer, sample_positions
from rummy_agents.training.pretrained import make_network
from rummy_agents.training.recipe import Recipe
from rummy_env import InputError, Rules, Tables, layout
from rummy_env.errors import InputWarning
from support import ROOT, SAMPLES
from support.networks import Net
from support.positions import turns
from support.training import NETWORKS, SMALL, TINY, Killed, killed_at, rummy, weights_in


def trained(run):
    stored = Checkpoint(run / "checkpoint.npz")
    network = make_network(stored.recipe)
    network.load_state_dict(stored.weights)
    return network


def score(run, against, deals):
    player = rummy_agents.Agent("it", NetworkPlayer(trained(run), False), uses_hints=True)
    return evaluate(player, load(against), Rules(), deals, 5)


@pytest.mark.slow
def test_a_users_network_with_a_history_trains_in_a_league_resumes_and_plays(tmp_path):
    settings = SMALL | {"network": f"{NETWORKS}:Awkward", "history": 6, "steps": 256}
    settings |= {"opponents": ["self", "snapshots", "ppo"], "snapshot_every": 64, "players": 3}
    settings |= {"checkpoint_seconds": 0, "evaluations": 1, "evaluation_deals": 2}
    with pytest.raises(Killed):
        train(tmp_path, report=killed_at(0.6), **settings)
    before, summary = weights_in(tmp_path), train(tmp_path, **settings)
    moved = {key for key, after in weights_in(tmp_path).items() if (after != before[key]).any()}
    assert {"network0/module.cards.weight", "network0/module.norm.0.running_mean"} <= moved
    assert not {"network0/module.body.0.bias", "network0/module.unused.bias"} & moved
    assert len(summary["curve"]) == 2

    tables = Tables(4, history=6)
    tables.reset()
    seen = tables.step([53] * 4).observation
    expected = trained(tmp_path).module(torch.tensor(layout.scaled(seen)))[0].detach()
    assert np.allclose(load(summary["policy"]).policy.logits(seen), expected, atol=1e-4)
    assert len(rummy_experiments.tournament(summary["policy"], "random", deals=2)) == 2
    with pytest.raises(InputError, match="history=6"):
        turn = Tables(1).reset()
        load(summary["policy"]).act(turn.observation, turn.action_mask, np.random.default_rng())


def test_the_example_network_learns(tmp_path, no_export):
    example = f"{ROOT}/examples/my_net.py:Net"
    settings = {"network": example, "steps": 30_000, "tables": 256, "batch": 256, "evaluations": 0}
    with pytest.raises(Killed):
        train(tmp_path, report=killed_at(0), **settings)
    before = score(tmp_path, "mindist", 100)["score"]
    train(tmp_path, **settings)
    assert score(tmp_path, "mindist", 100)["score"] > max(before + 20, -20)


def test_the_example_without_hints_treats_all_suits_alike():
    network = make_network(Recipe(hints=False, network=f"{ROOT}/examples/no_hints_net.py:Net"))
    seen = sample_positions(layout.BASE).numpy().astype(np.int16)
    next_suit = np.r_[13:52, :13, 52]  # by card
    turned = seen.copy()
    before, after = layout.fields(seen), layout.fields(turned)
    for name in ("hand", "jokers", "unseen", "known", "threw"):
        after[name][..., next_suit] = before[name]
    after["open_card"] = np.where(before["open_card"] < 0, -1, next_suit[before["open_card"]])
    logits, moved = network.logits(seen), network.logits(turned)
    assert np.allclose(moved[:, np.r_[next_suit, 53:57]], logits, atol=1e-5)
    assert not np.allclose(moved, logits, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("Narrow", "returned (5, 53) and (5,)"),
        ("NoValues", "returned (5, 57) for"),
        ("ColumnOfValues", "returned (5, 57) and (5, 1)"),
        ("Swapped", "returned (5,) and (5, 57)"),
        ("Doubles", "float64"),
        ("Masked", "not finite"),
        ("Detached", "no weight"),
        ("Plain", "not a subclass"),
        ("FixedSize", "5x2033 and 100x8"),
        ("NoArguments", "failed to start"),
        ("Net:depth=3", "depth"),
    ],
)
def test_a_wrong_network_is_refused_at_once_with_the_shapes_needed(tmp_path, name, fault):
    result = rummy("train", "--out", tmp_path / "run", "--network", f"{NETWORKS}:{name}")
    assert result.exit_code == 2 and fault in result.stderr
    assert "(n, 2033), and returns float32 logits (n, 57) and values (n,)" in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_network_that_will_not_export_is_refused_before_it_trains(tmp_path):
    with pytest.raises(InputError, match="cannot export"):
        train(tmp_path, network=f"{NETWORKS}:Branches", report=killed_at(0), **SMALL)
    assert not (tmp_path / "checkpoint.npz").exists()


def test_a_class_trains_as_it_is_and_a_changed_one_does_not_resume(tmp_path, no_export):
    assert train(tmp_path / "a", network=Net, steps=64, **SMALL)["steps"] == 64
    with pytest.raises(InputError, match="not an instance"):
        train(tmp_path / "a", network=Net(5))
    file = tmp_path / "net.py"
    file.write_text(NETWORKS.read_text())
    train(tmp_path / "b", network=f"{file}:Net", steps=64, **SMALL)
    file.write_text(NETWORKS.read_text().replace("width=8", "width=9"))
    with pytest.raises(InputError, match=r"has changed .* was \(8, 2033\) and is \(9, 2033\)"):
        train(tmp_path / "b", network=f"{file}:Net", steps=128, **SMALL)


def test_a_script_that_names_itself_is_told_what_to_do(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        f"import rummy_agents\nrummy_agents.train('{tmp_path}', network='{script}:Net')"
    )
    with pytest.raises(InputError, match="__main__"):
        runpy.run_path(str(script))


def test_the_shipped_weights_load_into_torch():
    network, policy = load_network("ppo-v0"), load("ppo-v0").policy
    for _, turn in turns(Rules(players=4), tables=9, steps=20):
        logits = network(torch.tensor(turn.observation).float()).detach()
        assert np.allclose(logits, policy.logits(turn.observation), atol=1e-3)
    with pytest.raises(InputError, match="does not hold the weights"):
        load_network("expert")


def test_a_short_run_from_ppo_keeps_its_strength(tmp_path, no_export):
    summary = train(tmp_path, init="ppo-v0", steps=9000, tables=256, evaluations=0)
    assert summary["start"] == "weights" and summary["recipe"]["card_width"] == 64
    after = score(tmp_path, "mindist", 1000)
    assert after["score"] > 8 and 0 < after["drop_rate"] < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(("init", "base"), [("ppo", None), ("value-v1", "ppo-v1")])
def test_a_run_from_a_built_in_agent_begins_as_that_player(tmp_path, init, base):
    summary = train(tmp_path, **SMALL | {"init": init, "steps": 1, "learning_rate": 1e-8})
    assert (summary["start"], summary["recipe"]["base"]) == ("weights", base)
    for _, turn in turns(Rules(players=3), tables=9, steps=12):
        ours, theirs = (
            load(name).policy.logits(turn.observation) for name in (summary["policy"], init)
        )
        assert np.allclose(ours[:, :56], theirs[:, :56], atol=1e-2)
    with pytest.raises(InputError, match="as ppo does"):
        load_network(tmp_path if base else "value")


def test_a_run_starts_from_another_and_resumes_without_it(tmp_path, no_export):
    shutil.copytree(SAMPLES / "training-v1", tmp_path / "old")
    settings = SMALL | {"init": tmp_path / "old", "steps": 64}
    with pytest.raises(Killed):
        train(tmp_path / "new", report=killed_at(0), **settings)
    old, new = weights_in(tmp_path / "old"), weights_in(tmp_path / "new")
    assert old.keys() == new.keys() and all(np.array_equal(old[key], new[key]) for key in old)
    shutil.rmtree(tmp_path / "old")
    assert train(tmp_path / "new", **settings)["start"] == "weights"


def test_weights_that_do_not_fit_are_imitated_and_it_says_so(tmp_path, no_export):
    settings = SMALL | {"init": "ppo-v0", "steps": 1, "imitation_steps": 1}
    for name, other in enumerate([{"network": Net}, {"card_width": 8}, {"hints": False}]):
        with pytest.warns(InputWarning, match="do not fit.*imitated instead"):
            assert train(tmp_path / str(name), **settings | other)["start"] == "imitation"


def test_a_checkpoint_never_runs_the_file_that_it_names(tmp_path, no_export):
    file = tmp_path / "net.py"
    file.write_text(NETWORKS.read_text())
    with pytest.raises(Killed):
        train(tmp_path / "a", network=f"{file}:Net", report=killed_at(0), **SMALL)
    file.write_text("raise SystemExit('it ran')")
    with pytest.raises(InputError, match=r"those of .*net.py:Net. Finish that run"):
        train(tmp_path / "b", init=tmp_path / "a", **SMALL)


def test_a_strategy_is_imitated(tmp_path, no_export):
    (tmp_path / "bot.py").write_text(
        "import rummy_agents\n"
        "class Taker(rummy_agents.Strategy):\n"
        "    def start_deal(self, view, rng): self.seat = view.seat\n"
        "    def choose(self, view):\n"
        "        assert self.seat == view.seat == 0\n"
        "        return 54 if 54 in view.legal_actions else view.legal_actions[0]\n"
    )
    settings = TINY | {"tables": 4, "imitation_steps": 3000, "steps": 1, "learning_rate": 1e-8}
    train(tmp_path, init=f"{tmp_path}/bot.py:Taker", **settings)
    logits = trained(tmp_path).logits(Tables(50).reset().observation)
    assert (logits[:, 54] > logits[:, 53] + 1).all()


def test_a_program_is_imitated_from_the_command_line(tmp_path, no_export):
    (tmp_path / "small.toml").write_text("tables = 2\nimitation_steps = 1\nevaluations = 0")
    bot = f"cmd:{sys.executable} {ROOT}/examples/json_bot.py"
    flags = "--recipe", tmp_path / "small.toml", "--steps", 1, "--init", bot, "--json"
    assert json.loads(rummy("train", "--out", tmp_path, *flags).stdout)["start"] == "imitation"


def test_a_stored_run_of_a_users_network_plays_and_goes_on(tmp_path, monkeypatch, no_export):
    shutil.copytree(SAMPLES / "training-v2", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    tables = Tables(4, history=6)
    tables.reset()
    seen = tables.step([53] * 4).observation
    expected = trained(tmp_path).module(torch.tensor(layout.scaled(seen)))[0].detach()
    assert np.allclose(load("policy.onnx").policy.logits(seen), expected, atol=1e-4)
    before = weights_in(tmp_path)
    assert train(tmp_path, "recipe.toml", steps=192)["steps"] == 192
    change = max(abs(after - before[key]).max() for key, after in weights_in(tmp_path).items())
    assert 0 < change < 0.05


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.slow
def test_a_network_that_holds_computed_tensors_trains_and_opens_again(tmp_path):
    settings = SMALL | {"steps": 128, "opponents": "snapshots"}
    policy = load(train(tmp_path, network=f"{NETWORKS}:Uncopyable", **settings)["policy"]).policy
    network, seen = load_network(tmp_path), Tables(4).reset().observation
    assert type(network.module).__name__ == "Uncopyable"
    assert np.allclose(network(torch.tensor(seen).float()).detach(), policy.logits(seen), atol=1e-4)


def test_a_run_opens_with_a_class_that_it_cannot_find_by_itself(tmp_path, no_export):
    class Local(Net):
        pass

    for kind in (Net, Local):
        train(tmp_path / kind.__name__, network=kind, steps=64, **SMALL)
    assert type(load_network(tmp_path / "Net").module) is Net
    with pytest.raises(InputError, match=r"not imported. Pass it as network="):
        load_network(tmp_path / "Local")
    weight = load_network(tmp_path / "Local", Local).module.body[0].weight.detach()
    assert np.array_equal(weight, weights_in(tmp_path / "Local")["network0/module.body.0.weight"])
    with pytest.raises(InputError, match=r"do not fit .* was \(8, 2033\) and is \(9, 2033\)"):
        load_network(tmp_path / "Local", f"{NETWORKS}:Net:width=9")
