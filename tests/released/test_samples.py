"""Files that release 423ea0d wrote or read still work. Other samples are tested by subject."""

import json
from pathlib import Path

import numpy as np

from rummy_agents import load
from rummy_env import Tables
from rummy_experiments import review
from support.games import rummy


def test_a_policy_that_corrects_a_base_agent_keeps_its_moves(samples):
    agent, tables = load("policy-v3.onnx"), Tables(8, {"players": 3}, seed=5)
    turn = tables.reset()
    for moves in json.loads(Path("policy-v3-moves.json").read_text()):
        actions = agent.act(turn.observation, turn.action_mask, np.random.default_rng(0))
        assert actions.tolist() == moves
        turn = tables.step(actions)


def test_a_column_mapping_gives_the_review_of_the_plain_log(samples):
    mapped = review("log-v1-mapped.csv", columns="mapping-v1.toml")
    assert len(mapped) > 0
    assert mapped.drop("row").equals(review("log-v1.csv").drop("row"))


def test_a_parquet_log_has_the_moves_of_its_record(samples):
    from_record = review("record-v1-scripted.json")
    rules = json.loads(Path("record-v1-scripted.json").read_text())["rules"]
    from_log = review("log-v1.parquet", rules=rules)
    assert len(from_log) > 0
    assert from_log.select("hand", "move").equals(from_record.select("hand", "move"))


def test_an_unfinished_audit_resumes(samples):
    begun = Path("audit-v1.csv.partial/rows.txt").read_bytes()
    run = rummy("advise", "--file", "hands-v1.csv", "--precision", 9, "--out", "audit-v1.csv")
    assert run.exit_code == 0, run.output
    whole = Path("audit-v1.csv").read_bytes()
    assert whole.startswith(begun)
    assert len(whole.splitlines()) == len(Path("hands-v1.csv").read_bytes().splitlines())
