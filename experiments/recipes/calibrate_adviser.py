"""Measures the adviser against what then happens, and the bias of uniform hidden cards.

    python experiments/recipes/calibrate_adviser.py --players 2 --positions 25000

Each fresh deal gives one real decision: a first drop, or in the other half of the positions a
middle drop at turn 2 to 7. It is played on with the real hands, and as the adviser would play it.
The fifths are cut by the fitted model's estimate: cutting by the few play-outs that one position
gets here would sort them by their luck.
"""

import argparse
import json
from collections.abc import Iterator

import numpy as np

from rummy_agents import Agent, Seating, load
from rummy_agents.drop.named_rules import fitted_model
from rummy_agents.frozen.drop_network import PAYOFF, estimates
from rummy_agents.rollouts.playing import play_positions
from rummy_env import DROP, Rules, Status, Tables, format_cards, layout
from rummy_env.lowlevel import Array, records_of, tables_of
from rummy_env.positions import typed_position
from rummy_experiments.drop_studies.estimates import mean

ROLLOUTS = 4  # of each position, by each method
AT_ONCE = 250
MIDDLE_TURNS = (2, 2, 2, 3, 3, 4, 4, 5, 6, 7)


def decisions(rules: Rules, agent: Agent, seed: int, first: bool) -> Iterator[Array]:
    """Batches of tables at which seat 0 is about to decide on a drop."""
    rng = np.random.default_rng([seed, first])
    while True:
        tables = Tables(4 * AT_ONCE, rules, int(rng.integers(2**62)), auto_deal=False)
        wanted = rng.choice((1,) if first else MIDDLE_TURNS, len(tables))
        seating, found = Seating(tables, [agent], [0] * rules.players, rng), []

        def stop(rows, turn, _, wanted=wanted, found=found):
            number = layout.fields(turn.observation)["turns"][:, 0] + 1
            here = (turn.seat == 0) & (turn.action_mask[:, DROP] != 0) & (number == wanted[rows])
            found += rows[here].tolist()
            return here | turn.out[:, 0]

        seating.play_until(stop, tables.reset())
        found.sort()  # so that no batch favours the decisions that came early
        for start in range(0, len(found), AT_ONCE):
            yield records_of(tables, found[start : start + AT_ONCE])


def as_typed(records: Array, rules: Rules, rng: np.random.Generator) -> Array:
    """The same positions as a user would type them, without history."""
    tables, typed = tables_of(records, rules), []
    for view in map(tables.view, range(len(records))):
        place = -view.first_seat % rules.players
        cut, dropped = format_cards([view.cut_card]), view.status.count(Status.FIRST_DROP)
        position = typed_position(view.hand, cut, view.open_card, rules, place, 1, dropped)
        typed.append(position.records(1, rng))
    return np.concatenate(typed)


def measure(records: Array, rules: Rules, agent: Agent, seed: np.random.SeedSequence) -> dict:
    seen = tables_of(records, rules).observe().observation
    first = layout.fields(seen)["turns"][:, 0] == 0

    def value(positions: Array, hidden: str, each: int = ROLLOUTS) -> Array:
        lineup = np.zeros(rules.players, int)
        chance = seed.spawn(1)[0]
        played = play_positions(positions, rules, [None], [agent], lineup, hidden, chance, each)[0]
        return played.payoff.reshape(-1, each).mean(axis=1)

    values = {
        "first": first,
        "fast": estimates(seen, fitted_model())["values"][:, PAYOFF].astype(float),
        "real": value(records, "true_hands"),
        "adviser": value(records, "inferred"),
        "uniform": value(records, "uniform", 1),  # its bias is large enough to show in one
        "typed": np.full(len(records), np.nan),
    }
    if first.all():
        rng = np.random.default_rng(seed.spawn(1)[0])
        values["typed"] = value(as_typed(records, rules, rng), "inferred")
    return values


def errors(values: dict, among: Array, jump: float) -> dict:
    """Each method's mean, less what happened with the real hands."""
    real = values["real"][among]
    methods = [
        m for m in ("adviser", "typed", "fast", "uniform") if np.isfinite(values[m][among]).all()
    ]
    return {
        "positions": len(real),
        "playouts": ROLLOUTS * len(real),
        "real": mean(real, jump),
        **{method: mean(values[method][among] - real, jump) for method in methods},
    }


def fifths(values: dict, among: Array, jump: float) -> list[dict]:
    order = np.flatnonzero(among)[np.argsort(values["fast"][among])]
    return [errors(values, part, jump) for part in np.array_split(order, 5)]


def calibrate(players: int, positions: int, agent_name: str, seed: int) -> dict:
    rules, agent = Rules(players=players), load(agent_name)
    chance, parts = np.random.SeedSequence(seed), []
    for first in (True, False):
        left, batches = positions // 2, decisions(rules, agent, seed, first)
        while left:
            records = next(batches)[:left]
            parts.append(measure(records, rules, agent, chance))
            left -= len(records)
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    first, jump = values["first"], players * rules.max_points
    return {
        "players": players,
        "agent": agent_name,
        "seed": seed,
        "fifths": fifths(values, np.ones_like(first), jump),
        "first_drop_fifths": fifths(values, first, jump),
        "first_drops": errors(values, first, jump),
        "middle_drops": errors(values, ~first, jump),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--positions", type=int, default=25_000)
    parser.add_argument("--agent", default="expert")
    parser.add_argument("--seed", type=int, default=7003)
    given = parser.parse_args()
    print(json.dumps(calibrate(given.players, given.positions, given.agent, given.seed), indent=1))
