"""Measures the values, the beliefs and the probabilities of a match against what then happens.

python experiments/recipes/calibrate_values.py values > experiments/results/calibration/values.json
"""

import argparse
import json

import numpy as np

from rummy_agents import Seating, card_beliefs, match_chances, move_values
from rummy_agents.stats import mean_interval
from rummy_env import DROP, Rules, Status, Tables, layout
from rummy_env.lowlevel import records_of

SEED = 7103
GAMES = {
    "2": Rules(),
    "2, online": Rules.preset("online"),
    "2, flat loss": Rules(flat_loss=True),
    "2, no cap, drops 10/20": Rules(max_points=None, first_drop=10, middle_drop=20),
    "4": Rules(players=4),
    "6": Rules(players=6),
    "6, flat without pure": Rules(players=6, flat_without_pure=True),
}
MATCHES = [
    (Rules(match="pool101"), 3000),
    (Rules(match="pool201"), 1000),
    (Rules(players=6, match="pool101"), 400),
    (Rules(match="pool101", flat_loss=True), 3000),
    (Rules(match="deals2"), 8000),
    (Rules(match="deals3"), 5000),
    (Rules(players=4, match="deals3"), 2500),
    (Rules(players=6, match="deals2"), 2000),
]
BELIEF_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 1.01)


def watch(rules, agents, deals, note):
    """Plays, and calls `note(tables, rows, turn)` before each move. Gives the final outcomes."""
    tables = Tables(deals, rules, SEED, auto_deal=False)
    seating = Seating(
        tables,
        agents,
        np.arange(rules.players).clip(max=len(agents) - 1),
        np.random.default_rng(SEED),
    )
    turn, rows = tables.reset(), np.arange(deals)
    final = turn.outcome.copy()
    while len(rows):
        turn = tables.observe(rows)
        note(tables, rows, turn)
        turn = tables.step(seating.choose(turn, rows), rows)
        final[rows] = turn.outcome
        rows = rows[~turn.done]
    return final


def by_table(values, table, among, jump):
    """A mean and its interval, over tables: the positions of one are not independent."""
    sizes = np.bincount(table[among])
    return mean_interval(
        np.bincount(table[among], values[among])[sizes > 0], jump, sizes[sizes > 0]
    )


def errors_by_fifth(said, happened, table, jump):
    parts = np.array_split(np.argsort(said), 5)
    return [[said[at].mean(), *by_table(said - happened, table, at, jump)] for at in parts]


def values():
    """The value of the move made, less the payoff, for every decision to play on or discard."""
    found = {}
    for name, rules in GAMES.items():
        noted = []

        def note(_, rows, turn, noted=noted, players=rules.players):
            worth, seen = move_values(turn.observation), layout.fields(turn.observation)
            on = np.nanargmax(worth, axis=1) != DROP
            place = -seen["first_seat"] % players
            noted.append([each[on] for each in (np.nanmax(worth, axis=1), rows, turn.seat, place)])

        deals = 8000 // rules.players
        payoffs = watch(rules, ["value"], deals, note)["payoff"]
        said, table, seat, place = (np.concatenate(column) for column in zip(*noted, strict=True))
        happened = payoffs[table, seat]
        found[name] = {
            "deals": deals,
            "fifths": errors_by_fifth(said, happened, table, 80),
            "seats": [
                by_table(said - happened, table, place == at, 80) for at in range(rules.players)
            ],
        }
    return found


def beliefs():
    """For the unseen cards of each opponent who is still in, at seat 0's draws."""
    found = {}
    games = [("2", "value"), ("6", "value")]
    for name, opponent in [
        *games,
        *(("2", each) for each in ("ppo", "expert", "mindist")),
    ]:
        rules, noted = GAMES[name], []

        def note(tables, rows, turn, noted=noted):
            own = (turn.seat == 0) & (layout.fields(turn.observation)["phase"] == 0)
            seen = layout.fields(turn.observation[own])
            asked = (seen["unseen"][:, None] > 0) & (seen["known"] == 0)
            asked &= ((seen["status"] == Status.PLAYING) & (np.arange(6) > 0))[..., None]
            share = (13 - seen["known"].sum(axis=2)) / seen["unseen"].sum(axis=1)[:, None]
            counted = 1 - (1 - share[..., None]) ** seen["unseen"][:, None]
            held = records_of(tables)["hands"][rows[own]] > 0
            table = np.broadcast_to(rows[own, None, None], asked.shape)
            columns = card_beliefs(turn.observation[own]), counted, held, table
            noted.append([each[asked] for each in columns])

        deals = 2000 // rules.players
        watch(rules, ["value", opponent], deals, note)
        said, counted, held, table = (np.concatenate(each) for each in zip(*noted, strict=True))
        bins = np.digitize(said, BELIEF_EDGES)
        found[f"{name} against {opponent}"] = {
            "deals": deals,
            "bins": [
                [said[bins == at].mean(), *by_table(held * 1.0, table, bins == at, 1)]
                for at in np.unique(bins)
            ],
            "brier": np.mean((said - held) ** 2),
            "brier_by_counting": np.mean((counted - held) ** 2),
        }
    return found


def matches():
    """`match_chances` as each deal after the first begins, less the share of the match then won."""
    found = []
    for rules, count in MATCHES:
        noted = []

        def note(tables, rows, turn, rules=rules, noted=noted):
            records = records_of(tables)
            sheet = records["public"]["sheet"]
            for row in rows[(records["move_count"][rows] == 0) & (sheet["deals_played"][rows] > 0)]:
                standing = tables.view(row).standing
                said = match_chances(rules, standing)
                noted += [
                    (p, row, seat) for seat, p in enumerate(said) if not standing.eliminated[seat]
                ]

        winners = watch(rules, ["ppo"], count, note)["match_won"]
        said, table, seat = map(np.array, zip(*noted, strict=True))
        won = (winners / winners.sum(axis=1, keepdims=True))[table, seat]
        game = {"match": rules.match, "players": rules.players, "flat_loss": rules.flat_loss}
        found.append(game | {"matches": count, "fifths": errors_by_fifth(said, won, table, 1)})
    return found


PARTS = {"values": values, "beliefs": beliefs, "matches": matches}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    print(json.dumps(PARTS[parser.parse_args().part](), default=float))
