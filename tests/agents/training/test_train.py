"""`rummy train` and `rummy exploit`."""

import json
import shutil

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rummy_agents
from rummy_agents import train
from rummy_agents.training.checkpoint import Checkpoint
from rummy_agents.training.evaluation import evaluate
from rummy_agents.training.ppo.actor_critic import NetworkPlayer
from rummy_agents.training.ppo.features import Features
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.pretrained import make_network
from rummy_agents.training.recipe import Recipe, read_settings
from rummy_agents.training.start import make_recipe
from rummy_env import DECLARE, Rules, Tables
from support import ROOT, SAMPLES
from support.positions import choice, dealt, turns
from support.training import NETWORKS, TINY, Killed, killed_at, rummy, start, weights_in

STORED = SAMPLES / "training-v1"


@pytest.mark.slow
def test_a_league_run_is_killed_resumes_and_exports_what_it_learned(tmp_path):
    settings = TINY | {
        "steps": 640,
        "games": [{}, {"players": 4, "preset": "online"}, {"match": "pool101"}],
        "opponents": ["self", "snapshots", "expert"],
        "snapshot_every": 128,
        "imitate": "mindist",
        "imitation_steps": 100,
        "evaluations": 2,
        "evaluation_deals": 4,
        "checkpoint_seconds": 0,
    }
    shares = []
    with pytest.raises(Killed):
        train(tmp_path, report=killed_at(0.65), **settings)
    before = (tmp_path / "checkpoint.npz").read_bytes()
    with pytest.raises(ValueError, match="different run: its seed is 0, not 1"):
        train(tmp_path, seed=1, **settings)
    assert (tmp_path / "checkpoint.npz").read_bytes() == before

    summary = train(tmp_path, report=lambda _, done: shares.append(done), **settings)
    assert shares[0] == 0.7 and summary["steps"] == 640
    assert [point["steps"] for point in summary["curve"]] == [320, 320, 640, 640]
    assert (tmp_path / "curve.png").exists() and any((tmp_path / "tensorboard").iterdir())

    exported = rummy_agents.load(tmp_path / "policy.onnx").policy
    networks = [rummy_agents.load_network(each) for each in (tmp_path, tmp_path / "policy.onnx")]
    for _, turn in turns(Rules(players=5), tables=7, steps=6):
        for network in networks:
            assert np.allclose(
                exported.logits(turn.observation), network.logits(turn.observation), atol=1e-4
            )


@pytest.mark.slow
def test_a_short_run_learns_to_play_and_not_to_drop_everything(tmp_path, no_export):
    sizes = {"tables": 256, "batch": 256, "card_width": 24, "table_width": 32}
    run = start(tmp_path, steps=80_000, evaluations=0, **sizes)
    player = rummy_agents.Agent("learner", NetworkPlayer(run.network, False), uses_hints=True)
    before = evaluate(player, rummy_agents.load("mindist"), Rules(), 200, 0)
    run.complete()
    after = evaluate(player, rummy_agents.load("mindist"), Rules(), 200, 0)
    assert before["score"] < -20 and after["score"] > -5 and after["drop_rate"] < 0.3


def test_a_game_meets_its_own_opponents_in_their_shares(tmp_path):
    games = [{"players": 6}, {"players": 6, "opponents": ["random", "self", "self", "self"]}]
    core = (
        start(tmp_path, **TINY | {"tables": 400}, games=games, opponents=["mindist"])
        .leagues[0]
        .core
    )
    core.reset(0)
    labels = np.array([agent.label for agent in core.seating.agents])[core.seating.lineup[:, 1:]]
    assert set(labels[:200].ravel()) == {"mindist"}
    assert set(labels[200:].ravel()) == {"random", "self"}
    assert (labels[200:] == "self").mean() == pytest.approx(0.75, abs=0.05)
    with pytest.raises(ValueError, match="at least one opponent"):
        Recipe(games=[{"opponents": []}])
    with pytest.raises(ValueError, match="stall"):
        Recipe(games=[{"opponents": "self"}], reward="penalty")


def test_privileged_features_never_reach_the_logits(tmp_path):
    for network in (None, f"{NETWORKS}:Net"):
        run = start(tmp_path, **TINY, network=network)
        torch.nn.init.ones_(run.network.critic[-1].weight)
        run.leagues[0].reset(0)
        rows, privileged, *_ = run.leagues[0].positions()
        one, other = (run.network.evaluate(rows, each) for each in (privileged, privileged + 1))
        assert torch.equal(one.logits, other.logits) and not torch.equal(one.values, other.values)


def test_the_network_sees_the_ace_beside_both_the_two_and_the_king():
    def ace(partner):
        tables = Tables(1)
        hand = f"AS {partner} 4H 6H 8H 10H QH 3D 5D 9D JD 4C 6C"
        turn = tables.reset(deal={"hands": [hand], "cut": "7D", "open": "9C", "first": 0})
        features = Features(hints=False, version=2)
        seen = torch.tensor(turn.observation).float()
        by_card, ids, _ = features(seen)
        return by_card[ids == 0][0, 3:7].tolist()  # the hand two below, one below, and above

    assert [ace("KS"), ace("2S"), ace("8S")] == [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize("drift", [-1000, 1000])
def test_a_network_declares_exactly_the_valid_hands_however_its_logits_drift(drift):
    network = CardNetwork(hints=True, card_width=8, table_width=8)
    torch.nn.init.constant_(network.discard.bias, drift)
    player, rules = NetworkPlayer(network, samples=True), Rules(mask_wrong_declarations=False)
    hand = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 2D 8C"
    assert choice(player, dealt(hand, rules, drawn="KH")[1]) == DECLARE
    assert choice(player, dealt(hand, rules, drawn="5D")[1]) != DECLARE


def test_a_stored_checkpoint_resumes_and_a_stored_policy_plays(tmp_path, no_export):
    shutil.copy(STORED / "checkpoint.npz", tmp_path)
    assert train(tmp_path, STORED / "recipe.toml")["steps"] == 128
    turn = Tables(5).reset()
    stored = rummy_agents.load(STORED / "policy.onnx").policy.logits(turn.observation)
    assert np.allclose(
        rummy_agents.load_network(tmp_path).logits(turn.observation), stored, atol=1e-4
    )
    before = weights_in(tmp_path)
    for steps in (192, 256):
        summary = train(tmp_path, STORED / "recipe.toml", steps=steps)
        assert (summary["steps"], summary["recipe"]["learning_rate"]) == (steps, 2e-3)
    change = max(abs(after - before[key]).max() for key, after in weights_in(tmp_path).items())
    assert 0 < change < 0.05


@pytest.mark.slow
def test_more_steps_go_on_from_a_finished_run_and_keep_its_policy(tmp_path, no_export):
    settings = TINY | {"evaluations": 2, "evaluation_deals": 2, "evaluate_against": "random"}
    settings |= {"checkpoint_seconds": 0, "drop_from": 0.3}
    train(tmp_path, steps=128, **settings)
    first, reports = (tmp_path / "policy.onnx").read_text(), []
    with pytest.raises(Killed):
        train(tmp_path, steps=1280, report=killed_at(0.17), **settings)
    assert Checkpoint(tmp_path / "checkpoint.npz").progress.may_drop  # though under `drop_from`
    summary = train(tmp_path, steps=1280, report=lambda *told: reports.append(told), **settings)
    assert [point["steps"] for point in summary["curve"]] == [64, 128, 640, 1280]
    assert reports[0][1] == 0.2
    assert (tmp_path / "policy-128.onnx").read_text() == first
    assert (tmp_path / "policy.onnx").read_text() != first
    for other in ({"steps": 640}, {"minutes": 9}, {}, {"steps": 2560, "seed": 1}):
        with pytest.raises(ValueError, match="different run"):
            train(tmp_path, **settings | other)


def test_train_takes_rules_and_a_file_and_leaves_torch_as_it_was(tmp_path, no_export):
    (tmp_path / "small.toml").write_text("minutes = 5\ntables = 4\nrollout = 2\nevaluations = 0")
    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    given = {"steps": 8, "rules": "online", "players": 3, "threads": 3}
    recipe = train(tmp_path / "run", tmp_path / "small.toml", **given)["recipe"]
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before
    assert recipe["games"] == [Rules.preset("online", players=3).to_dict()]
    assert (recipe["tables"], recipe["minutes"]) == (4, None)
    for wrong, message in [
        ({"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ({"games": [{"players": 4}], "players": 3}, "listed already"),
        ({"workers": 0}, "workers must be"),
        ({"workers": 5, "tables": 4}, "needs a table"),
    ]:
        with pytest.raises(ValueError, match=message):
            train(tmp_path / "other", **wrong)
    assert not (tmp_path / "other").exists()


def test_a_damaged_checkpoint_and_a_folder_with_a_policy_are_left_alone(tmp_path):
    for name, message in (("policy.onnx", "exists already"), ("checkpoint.npz", "damaged")):
        (tmp_path / name).write_bytes(b"mine")
        with pytest.raises(ValueError, match=message):
            train(tmp_path, **TINY)
        assert (tmp_path / name).read_bytes() == b"mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--steps", 5, "--minutes", 1], "not both"),
        (["--steps", 0], "steps must be"),
        (["--opponent", "mindst"], "Did you mean 'mindist'"),
        (["--opponent", "self", "--reward", "penalty"], "stall"),
        (["--device", "abacus"], "abacus"),
        (["--history", 8], "reads no history"),
        (["--init", "ppo", "--imitate", "ppo"], "not both"),
        (["--init", "pp"], "Did you mean 'ppo'"),
        (["--init", ROOT / "docs"], "no run to start from"),
        (["--network", "Net"], "FILE.py:CLASS"),
        (["--players", 9], "players"),
        (["--recipe", "missing.toml"], "missing.toml"),
    ],
)
def test_bad_flags_exit_with_a_sentence(tmp_path, flags, message):
    result = rummy("train", "--out", tmp_path / "run", *flags)
    assert result.exit_code == 2 and message in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_misspelt_setting_names_the_nearest(tmp_path):
    (tmp_path / "recipe.toml").write_bytes(b"\xef\xbb\xbfEpochs = 3\r\nlearning_rat = 0.1\r\n")
    with pytest.raises(ValueError, match="Did you mean 'learning_rate'"):
        Recipe(**read_settings(tmp_path / "recipe.toml"))


@pytest.mark.parametrize("path", sorted((ROOT / "experiments" / "recipes").glob("*.toml")), ids=str)
def test_each_committed_recipe_fills_its_tables(path):
    recipe = Recipe(**read_settings(path))
    assert len(recipe.rules_by_table()) == recipe.tables


def test_a_released_run_goes_on_against_the_agent_that_its_bare_name_meant(tmp_path):
    with np.load(STORED / "checkpoint.npz") as stored:
        arrays = dict(stored)
    header = json.loads(arrays["header"].tobytes())
    header["recipe"]["opponents"] = given = ["ppo:drop=never", "search", "ppo.onnx"]
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "checkpoint.npz", **arrays)
    recipe = make_recipe(header["recipe"] | {"opponents": given}, tmp_path)
    assert recipe.opponents == ("ppo-v0:drop=never", "search-v0", "ppo.onnx")
    Checkpoint(tmp_path / "checkpoint.npz").check_same_run(recipe)


@pytest.mark.slow
def test_exploit_finds_the_hole_in_a_flawed_agent():
    flawed = f"{ROOT}/examples/timid.py:Timid"
    result = rummy(
        "exploit", flawed, "--steps", 16_000, "--imitate", "none", "--deals", 200, "--json"
    )
    report = json.loads(result.stdout)
    assert report["lower_bound"] > 10 and report["agent"] == flawed
    assert report["gain"] - report["ci95"] > 10 and len(report["tried"]) == 8
    assert report["best"]["opponent"] == report["tried"][0]["opponent"]


@pytest.mark.parametrize("sample", ["training-v2-built-in", "training-v2-base", "training-v3"])
def test_a_stored_run_goes_on_with_the_defaults_that_it_began_with(tmp_path, sample, no_export):
    shutil.copytree(SAMPLES / sample, tmp_path, dirs_exist_ok=True)
    with np.load(tmp_path / "checkpoint.npz") as stored:
        began = json.loads(stored["header"].tobytes())["recipe"]
    checkpoint = Checkpoint(tmp_path / "checkpoint.npz")
    network = make_network(checkpoint.recipe)
    network.load_state_dict(checkpoint.weights)
    seen = list(turns(Rules(players=4), tables=3, steps=10))[-1][1].observation
    logits = json.loads((tmp_path / "logits.json").read_text())
    assert np.allclose(network(torch.tensor(seen).float())[:, :56].detach(), logits, atol=1e-4)
    before, steps = weights_in(tmp_path), 2 * began["steps"]
    now = train(tmp_path, tmp_path / "recipe.toml", steps=steps)["recipe"]
    assert now.items() >= (began | {"steps": steps}).items()
    assert now["optimizer"] == ("soap" if sample == "training-v3" else "adam")
    change = max(abs(after - before[key]).max() for key, after in weights_in(tmp_path).items())
    assert 0 < change < 0.05


def test_a_setting_that_is_taken_out_makes_another_run(tmp_path, no_export):
    train(tmp_path, steps=64, entropy=0.01, **TINY)
    with pytest.raises(ValueError, match="different run: its entropy"):
        train(tmp_path, steps=64, **TINY)


def test_a_resumed_run_logs_each_step_once(tmp_path, no_export):
    with pytest.raises(Killed):
        train(tmp_path, steps=640, report=killed_at(0.55), **TINY)
    (first,) = (tmp_path / "tensorboard").iterdir()
    first.rename(first.with_name("events.out.tfevents.0"))  # it must sort before the next
    train(tmp_path, steps=640, **TINY)
    logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("rollout/reward")
    assert [event.step for event in logged] == list(range(64, 641, 64))


def test_a_short_run_meets_recent_snapshots(tmp_path, no_export):
    run, seen = start(tmp_path, **TINY, steps=1280, opponents="snapshots"), set()
    run.report = lambda *_: seen.add(run.snapshots[-1].read_card.weight.sum().item())
    run.complete()
    assert len(seen) == 20


def test_a_recipe_with_a_late_start_of_drops_still_trains(tmp_path, no_export):
    shorter = TINY | {"steps": 640, "imitation_steps": 100}
    told = []
    train(
        tmp_path, SAMPLES / "recipe-v1.toml", report=lambda doing, _: told.append(doing), **shorter
    )
    assert [doing.endswith("drops 0%") for doing in told if "steps" in doing][:3] == [True] * 3
    assert Checkpoint(tmp_path / "checkpoint.npz").progress.may_drop
