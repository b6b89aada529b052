"""Real positions, and a way to run the command, for the tests in this folder."""

import numpy as np
from typer.testing import CliRunner

from rummy_agents import Seating
from rummy_env import DROP, Rules, Tables, layout
from rummy_experiments.cli import build_app

# With sevens wild.
HOPELESS = "2S 4S 8S KS AH 4H 3D 6D 9D JD 2C 5C QC"
STRONG = "4S 5S 6S 9H 10H JH KS KD KC 7H 2C 3C 9D"


def rummy(*words):
    return CliRunner().invoke(build_app(), [str(word) for word in words])


def decisions(rules: Rules, turn: int, deals: int, seed: int = 0, agent="expert") -> Tables:
    """The tables, of so many deals, at which seat 0 comes to this turn and may drop."""
    tables = Tables(deals, rules, seed, auto_deal=False)
    now, rows, found = tables.reset(), np.arange(deals), []
    seating = Seating(tables, [agent], [0] * rules.players, np.random.default_rng(seed))
    while len(rows):
        reached = layout.fields(now.observation)["turns"][:, 0] == turn - 1
        here = reached & (now.seat == 0) & (now.action_mask[:, DROP] != 0)
        found += rows[here].tolist()
        going = ~here & (now.seat >= 0) & ~now.out[:, 0]
        actions, rows = seating.choose(now, rows)[going], rows[going]
        now = tables.step(actions, rows)
    return tables.fork(sorted(found))
