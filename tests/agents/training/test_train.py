"""`rummy train` and `rummy exploit`."""

import json
import runpy
import shutil

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import rummy_agents
from rummy_agents.training.evaluation import evaluate
from rummy_agents.training.ppo.features import Features
from rummy_agents.training.ppo.network import CardNetwork, NetworkPlayer
from rummy_agents.training.recipe import Recipe, read_recipe
from rummy_agents.training.trainer import Run, train
from rummy_env import DECLARE, Rules, Tables
from rummy_experiments.cli import build_app
from support import ROOT, SAMPLES
from support.positions import choice, dealt, turns

STORED = SAMPLES / "training-v1"
TINY = {"tables": 16, "rollout": 4, "batch": 32, "card_width": 8, "table_width": 8}


class Killed(Exception):
    pass


def start(recipe, out):
    return Run(recipe, out, torch.device("cpu"), lambda *_: None)


def rummy(*arguments):
    return CliRunner().invoke(build_app(), [str(argument) for argument in arguments])


def test_a_league_run_is_killed_resumes_and_exports_what_it_learned(tmp_path):
    recipe = Recipe(
        **TINY,
        steps=640,
        games=[{}, {"players": 4, "preset": "online"}, {"match": "pool101"}],
        opponents=["self", "snapshots", "expert"],
        snapshot_every=128,
        imitate="mindist",
        imitation_steps=100,
        evaluations=2,
        evaluation_deals=4,
        checkpoint_seconds=0,
    )
    shares = []

    def die_midway(doing, done):
        if "steps" in doing and done > 0.65:
            raise Killed

    with pytest.raises(Killed):
        train(recipe, tmp_path, report=die_midway)
    before = (tmp_path / "checkpoint.npz").read_bytes()
    with pytest.raises(ValueError, match="different run: its seed is 0, not 1"):
        train(Recipe.from_dict(recipe.to_dict() | {"seed": 1}), tmp_path)
    assert (tmp_path / "checkpoint.npz").read_bytes() == before

    run = Run(recipe, tmp_path, torch.device("cpu"), lambda _, done: shares.append(done))
    summary = run.complete()
    assert shares[0] == 0.7 and summary["steps"] == 640
    assert [point["steps"] for point in summary["curve"]] == [320, 320, 640, 640]
    assert (tmp_path / "curve.png").exists() and any((tmp_path / "tensorboard").iterdir())

    exported = rummy_agents.load(tmp_path / "policy.onnx").policy
    for _, turn in turns(Rules(players=5), tables=7, steps=6):
        expected = run.network.run(run.network, turn.observation)
        assert np.allclose(exported.logits(turn.observation), expected, atol=1e-4)


def test_a_short_run_learns_to_play_and_not_to_drop_everything(tmp_path, monkeypatch):
    sizes = {"tables": 256, "batch": 256, "card_width": 24, "table_width": 32}
    run = start(Recipe(steps=80_000, drop_from=0.7, evaluations=0, **sizes), tmp_path)
    monkeypatch.setattr(run, "_finish", dict)  # exporting is slow, and tested above
    player = rummy_agents.Agent("learner", NetworkPlayer(run.network, False), uses_hints=True)
    before = evaluate(player, rummy_agents.load("mindist"), Rules(), 200, 0)
    run.complete()
    after = evaluate(player, rummy_agents.load("mindist"), Rules(), 200, 0)
    assert before["score"] < -20 and after["score"] > -5 and after["drop_rate"] < 0.3


def test_a_game_meets_its_own_opponents_in_their_shares(tmp_path):
    games = [{"players": 6}, {"players": 6, "opponents": ["random", "self", "self", "self"]}]
    recipe = Recipe(**TINY | {"tables": 400}, games=games, opponents=["mindist"])
    core = start(recipe, tmp_path).league.core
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
    run = start(Recipe(**TINY), tmp_path)
    row = torch.tensor(run.league.reset())
    other = row.clone()
    other[:, run.network.features.size :] += 1
    (logits, summary), (other_logits, _) = run.network.think(row), run.network.think(other)
    assert torch.equal(logits, other_logits)
    assert not torch.equal(run.network.value(row, summary), run.network.value(other, summary))


def test_the_network_sees_the_ace_beside_both_the_two_and_the_king():
    def ace(partner):
        tables = Tables(1)
        hand = f"AS {partner} 4H 6H 8H 10H QH 3D 5D 9D JD 4C 6C"
        turn = tables.reset(deal={"hands": [hand], "cut": "7D", "open": "9C", "first": 0})
        features = Features(hints=False)
        seen = torch.tensor(turn.observation).float()
        by_card, ids, _ = features.unpack(features(seen))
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


def test_a_stored_checkpoint_resumes_and_a_stored_policy_plays(tmp_path):
    shutil.copy(STORED / "checkpoint.npz", tmp_path)
    run = start(read_recipe(STORED / "recipe.toml"), tmp_path)
    run._start()
    turn = Tables(5).reset()
    stored = rummy_agents.load(STORED / "policy.onnx").policy.logits(turn.observation)
    assert run.progress.steps == 128
    assert np.allclose(run.network.run(run.network, turn.observation), stored, atol=1e-4)


def test_a_damaged_checkpoint_and_a_folder_with_a_policy_are_left_alone(tmp_path):
    for name, message in (("policy.onnx", "exists already"), ("checkpoint.npz", "damaged")):
        (tmp_path / name).write_bytes(b"mine")
        with pytest.raises(ValueError, match=message):
            train(Recipe(**TINY), tmp_path)
        assert (tmp_path / name).read_bytes() == b"mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--steps", 5, "--minutes", 1], "not both"),
        (["--steps", 0], "steps must be"),
        (["--opponent", "mindst"], "Did you mean 'mindist'"),
        (["--opponent", "self", "--reward", "penalty"], "stall"),
        (["--device", "abacus"], "abacus"),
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
        read_recipe(tmp_path / "recipe.toml")


@pytest.mark.parametrize("path", sorted((ROOT / "experiments" / "recipes").glob("*.toml")), ids=str)
def test_each_committed_recipe_fills_its_tables(path):
    recipe = read_recipe(path)
    assert len(recipe.rules_by_table()) == recipe.tables


def test_exploit_finds_the_hole_in_a_flawed_agent():
    flawed = f"{ROOT}/examples/timid.py:Timid"
    result = rummy(
        "exploit", flawed, "--steps", 16_000, "--imitate", "none", "--deals", 200, "--json"
    )
    report = json.loads(result.stdout)
    assert report["lower_bound"] > 10 and report["agent"] == flawed


def test_the_self_play_example_credits_each_seat():
    example = runpy.run_path(str(ROOT / "examples" / "self_play.py"))
    tables = Tables(4, Rules(players=3, max_turns=2), auto_deal=False)
    observation, *_, returns = example["play_deals"](tables, example["Network"](), 0)
    payoffs = tables.observe().outcome["payoff"]
    first = [payoffs[row, tables.snapshot(row).first_seat] / 80 for row in range(4)]
    assert np.allclose(returns[:4], first) and len(observation) == 4 * 3 * 2 * 2


def test_the_self_play_example_learns_and_enters_a_tournament(tmp_path):
    example = runpy.run_path(str(ROOT / "examples" / "self_play.py"))
    standings = example["main"](12, tmp_path / "mine.onnx", ["random"], deals=100)
    best = standings.row(0, named=True)
    assert "mine" in best["agent"] and best["points_per_deal"] - best["ci95"] > 20
