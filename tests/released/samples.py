"""Pickles of games in mid-deal, and what comes of playing on from them.

With a release first on PYTHONPATH, this writes the samples that `test_pickles.py` loads:

    python tests/released/samples.py tests/released/pickles-COMMIT FOLDER

FOLDER holds a small `policy.onnx`, such as the one among the release's tests.
Never write a release's samples again from later code.
"""

import gzip
import hashlib
import json
import os
import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np

import rummy_agents
import rummy_env
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Record, Rules, Tables, View
from rummy_env.render import render_text

DROPPERS = ["expert:drop=short", "expert:drop=fitted", "mindist:drop=thumb"]
SEARCH = "search:rollouts=16"  # in the release, and so in its pickles, that is search-v0
AGENTS = [
    *("random", "minscore", "mindist", "expert", SEARCH, *DROPPERS),
    *("expert:drop=never", "minscore:drop=distance", "mindist:drop=expert"),
    "expert:standing=blind",
]
# What the first release had, so that a field added later changes no digest.
TURN = "seat observation action_mask done deal_done rewards points out"
OUTCOME = "ending status turns points won payoff score eliminated match_won finished reward"
RESULT = "ending winners points payoffs status turns finish_card scores match_winners"
RULES = (
    "players decks jokers_per_deck first_drop middle_drop max_points wrong_declaration scoring "
    "take_open_joker deal_show min_points mask_wrong_declarations max_turns match pool_limit"
)
TABLE = "open_deck cut_card wild_rank first_seat to_move phase taken_card status turns events"
VIEW = f"{TABLE} seat hand first_open open_card closed_size drop_price legal_actions"
SNAPSHOT = f"{TABLE} hands closed_deck points finish_card"
INFO = "points won score walkovers walkover_reward action_mask"


def plain(value):
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return round(value, 5) + 0.0 if isinstance(value, float) else value


def digest(seen):
    return hashlib.sha256(json.dumps(plain(seen)).encode()).hexdigest()[:16]


def read(thing, names):
    return [getattr(thing, name) for name in names.split()]


def read_turn(turn):
    return read(turn, TURN) + [turn.outcome[name] for name in OUTCOME.split()]


def read_info(info):
    return [info.get(key) for key in INFO.split()]


def fixed(mask, step):
    """Declare if allowed, never drop, and otherwise go round the legal actions."""
    mask = np.asarray(mask)
    if mask.ndim > 1:
        return np.array([fixed(row, step + at) for at, row in enumerate(mask)])
    legal = [int(action) for action in np.flatnonzero(mask) if action != DROP] or [0]
    if DECLARE in legal:
        return DECLARE
    if TAKE_OPEN in legal:
        return TAKE_OPEN if step % 3 == 0 else DRAW_CLOSED
    return legal[step * 7 % len(legal)]


def run_aec(env, steps):
    seen = []
    for step, agent in enumerate(env.agent_iter(steps)):
        sight, reward, over, truncated, info = env.last()
        seen.append([agent, sight["observation"], reward, over, truncated, read_info(info)])
        env.step(None if over else fixed(sight["action_mask"], step))
    return [seen, env.state(), [read(result, RESULT) for result in env.sheet]]


def run_tables(tables, turn, steps):
    seen = [read_turn(turn)]
    for step in range(steps):
        turn = tables.step(fixed(turn.action_mask, step))
        seen.append(read_turn(turn))
    return [seen, tables.deal_ids]


def make_aec(steps=7, options=None, **rules):
    env = rummy_env.env(max_turns=8, **rules)
    env.reset(seed=1, options=options)
    run_aec(env, steps)
    assert env.agents and not all(env.terminations.values())
    return env


def make_pool():
    """In the second deal of a match."""
    env = make_aec(55, {"standing": [10, 5, 0]}, players=3, match="pool201")
    assert env.sheet
    return env


def play_aec(env):
    yield "played on", run_aec(env, 1000)
    yield "recorded", env.record().moves
    env.reset()
    yield "after a reset", run_aec(env, 30)


def make_tables():
    rules = [Rules(max_turns=8), Rules(players=6), Rules(players=3, match="deals2", max_turns=4)]
    tables = Tables(3, rules, seed=2)
    run_tables(tables, tables.reset(), 9)
    return tables


def play_tables(tables):
    yield "forked", read_turn(tables.fork([0, 1], hidden_from=[0, 1], seed=1).observe())
    yield "played on", run_tables(tables, tables.observe(), 50)
    yield "after a reset", run_tables(tables, tables.reset(), 10)


def play_turn(turn):
    yield "read", read_turn(turn)
    yield "results", [read(turn.result(row), RESULT) for row in range(len(turn.seat))]


def make_view():
    env = make_pool()
    return env.view(env.agent_selection)


def play_view(view):
    yield "read", [read(view, VIEW), read(view.rules, RULES), view.standing.scores]
    yield "equals its copy", View.from_json(view.to_json()) == view
    tables = Tables.from_view(view, 2, seed=3)
    yield "played on", run_tables(tables, tables.observe(), 30)
    yield "after a reset", run_tables(tables, tables.reset(), 5)


def play_snapshot(snapshot):
    yield "read", [read(snapshot, SNAPSHOT), read(snapshot.rules, RULES), snapshot.standing.scores]
    yield "equals a new one", snapshot == make_pool().snapshot()
    yield "renders as a new one", render_text(snapshot) == render_text(make_pool().snapshot())


def play_record(record):
    yield "replayed", [read(snapshot, SNAPSHOT) for snapshot in record.replay()]
    yield "read back", read(Record.from_dict(record.to_dict()), "seed deal_id moves names")


def play_rules(rules):
    yield "read", [read(rules, RULES), read(rules.replace(players=2), RULES)]
    yield "equals its copy", {rules} == {Rules.from_dict(rules.to_dict())}
    tables = Tables(2, rules, seed=4)
    yield "played on", run_tables(tables, tables.reset(), 20)


def make_seating():
    tables = Tables(6, Rules(players=3, max_turns=10), seed=5, auto_deal=False)
    lineup = (np.arange(6)[:, None] + np.arange(3)) % 5
    agents = ["mindist", *DROPPERS, SEARCH]
    seating = rummy_agents.Seating(tables, agents, lineup, np.random.default_rng(5))
    turn = tables.reset()
    for _ in range(3):
        turn = seating.step(turn)
    return seating, tables


def play_seating(both):
    seating, tables = both
    for stage, start in (("played on", tables.observe), ("after a reset", tables.reset)):
        outcome = seating.play_out(start())
        yield stage, [[outcome[name] for name in OUTCOME.split()], seating.decisions]


def play_agent(agent):
    tables, rng = Tables(24, Rules(players=3), seed=9), np.random.default_rng(9)
    turn, seen = tables.reset(), []
    for _ in range(12):
        seen.append(agent.act(turn.observation, turn.action_mask, rng))
        turn = tables.step(seen[-1])
    yield "played on", seen
    seating = rummy_agents.Seating(tables, [agent], [0, 0, 0], rng)
    yield "after a reset", seating.choose(tables.reset())


def slug(name):
    return name.replace(":", "-").replace("=", "-")


# By name: how a sample is made, and how it is played on.
SAMPLES = {
    "aec": (make_aec, play_aec),
    "aec-pool": (make_pool, play_aec),
    "tables": (make_tables, play_tables),
    "turn": (lambda: make_tables().step([0, 0, 0], forfeit=np.ones(3, bool)), play_turn),
    "view": (make_view, play_view),
    "snapshot": (lambda: make_pool().snapshot(), play_snapshot),
    "record": (lambda: make_pool().record().named(["a", "b", "c"]), play_record),
    "rules": (lambda: Rules.preset("online", players=4, match="pool101"), play_rules),
    "seating": (make_seating, play_seating),
    **{f"agent-{slug(name)}": (partial(rummy_agents.load, name), play_agent) for name in AGENTS},
    "agent-policy": (lambda: rummy_agents.load("policy.onnx"), play_agent),
}


def play_on(path):
    """A digest for each stage of playing on from the pickle."""
    _, play = SAMPLES[path.name.removesuffix(".pickle.gz")]
    thing = pickle.loads(gzip.decompress(path.read_bytes()))
    return {stage: digest(seen) for stage, seen in play(thing)}


def main(folder, policy_folder):
    folder.mkdir(exist_ok=True)
    os.chdir(policy_folder)  # so that the agent holds no path of this machine
    for name, (make, _) in SAMPLES.items():
        path = folder / f"{name}.pickle.gz"
        path.write_bytes(gzip.compress(pickle.dumps(make()), mtime=0))
        digests = play_on(path)
        assert digests == play_on(path), f"{name} does not play on the same way twice."
        (folder / f"{name}.json").write_text(json.dumps(digests) + "\n")


if __name__ == "__main__":
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
