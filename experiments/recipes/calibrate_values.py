"""Measures the values, the beliefs and the chances of a match against what then happens.

python experiments/recipes/calibrate_values.py values > experiments/results/calibration/values.json
"""

import argparse
import json

import numpy as np

from calibrate_adviser import decisions
from rummy_agents import Seating, card_beliefs, load, move_values
from rummy_agents.rollouts.playing import GROUP, play_positions
from rummy_agents.stats import mean_interval
from rummy_agents.values.afterstates import PAYOFF
from rummy_agents.values.match_equity import Match, match_equity
from rummy_agents.values.model import load_no_history_model, without_history
from rummy_agents.values.moves import all_parts
from rummy_env import DROP, Rules, Status, Tables, layout
from rummy_env.lowlevel import records_of, tables_of

SEED = 7103
GAMES = {
    "2": Rules(),
    "2, two decks": Rules(decks=2),
    "2, online": Rules.preset("online"),
    "3": Rules(players=3),
    "4": Rules(players=4),
    "5": Rules(players=5),
    "6": Rules(players=6),
    "6, online": Rules.preset("online", players=6),
}
MATCHES = {
    "pool101, 2": (Rules(match="pool101"), 1200),
    "pool201, 2": (Rules(match="pool201"), 300),
    "pool101, 6": (Rules(players=6, match="pool101"), 150),
    "deals2, 2": (Rules(match="deals2"), 1500),
    "deals3, 4": (Rules(players=4, match="deals3"), 600),
}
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
        payoffs = watch(rules, ["ppo-v1"], deals, note)["payoff"]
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
    games = [("2", "ppo-v1"), ("2, online", "ppo-v1"), ("4", "ppo-v1"), ("6", "ppo-v1")]
    for name, opponent in [
        *games,
        *(("2", each) for each in ("ppo-v0", "expert-v0", "mindist-v0")),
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
        watch(rules, ["ppo-v1", opponent], deals, note)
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
    """`match_chances` as each deal begins, and the value of each move made, less the result."""
    found = {}
    for name, (rules, count) in MATCHES.items():
        standings, moves = [], []

        def note(tables, rows, turn, rules=rules, standings=standings, moves=moves):
            seen, public = layout.fields(turn.observation), records_of(tables)["public"]
            new = rows[(records_of(tables)["move_count"][rows] == 0) & (seen["deals_played"] > 0)]
            sheet, seats = public["sheet"][new], slice(rules.players)
            alive = sheet["eliminated"][:, seats] == 0
            said = match_equity(
                Match.of(rules), sheet["scores"][:, seats] / 60, alive, sheet["deals_played"]
            )
            which, seat = np.nonzero(alive)
            standings.append([said[alive], new[which], seat])
            first = (seen["turns"][:, 0] < 2) & (seen["phase"] == 0)
            worth = np.nanmax(move_values(turn.observation[first]), axis=1)
            moves.append([worth, rows[first], turn.seat[first]])

        winners = watch(rules, ["ppo-v1"], count, note)["match_won"]
        shares, found[name] = winners / winners.sum(axis=1, keepdims=True), {"matches": count}
        for kind, noted in {"standings": standings, "moves": moves}.items():
            said, table, seat = (np.concatenate(column) for column in zip(*noted, strict=True))
            found[name][kind] = errors_by_fifth(said, shares[table, seat], table, 1)
    return found


def seats():
    """What `ppo-v1` gains in each place of the turn order, over `ppo-v0` on the same shuffles."""
    found = {}
    for players, count in {2: 12000, 3: 4000, 4: 2500, 5: 2000, 6: 2000}.items():

        def payoffs(place, players=players, count=count):
            tables = Tables(count, Rules(players=players), SEED, auto_deal=False)
            turn, first = tables.reset(), records_of(tables)["public"]["first_seat"][:, None]
            by_place = (first + np.arange(players)) % players
            lineup = (np.arange(players) - first) % players == place
            seating = Seating(tables, ["ppo-v0", "ppo-v1"], lineup * 1, np.random.default_rng(SEED))
            return np.take_along_axis(seating.play_out(turn)["payoff"], by_place, 1)

        usual = payoffs(-1)
        gains = np.array([(payoffs(at) - usual)[:, at] for at in range(players)])
        by_place = [mean_interval(each, 80) for each in gains]
        found[players] = {
            "shuffles": count,
            "all": mean_interval(gains.mean(0), 80),
            "places": by_place,
        }
    return found


def _positions(rules, count, first):
    batches, found = decisions(rules, load("ppo-v1"), SEED, first), []
    while sum(map(len, found)) < count:
        found.append(next(batches))
    records = np.concatenate(found)[:count]
    return records, tables_of(records, rules).observe().observation


def _played(records, rules, hidden, each, seed):
    agents, lineup = [load("ppo-v1")], np.zeros(rules.players, int)
    chance = np.random.SeedSequence([SEED, seed])
    return play_positions(records, rules, [None], agents, lineup, hidden, chance, each)[0].payoff


def _play_on(worth):
    return np.nanmax(worth[:, :DROP], axis=1)


def hands(players, count, groups, hidden):
    """Hand by hand: the mean square of the value less its roll-outs' mean, less their variance."""
    rules, found = Rules(players=players), {"hands": count, "rollouts": groups * GROUP}
    for kind in ("first", "middle"):
        records, rows = _positions(rules, count, kind == "first")
        means = np.array(
            [
                _played(records[[at] * groups], rules, hidden, GROUP, at)
                .reshape(groups, -1)
                .mean(1)
                for at in range(count)
            ]
        )
        errors = _play_on(move_values(rows)) - means.mean(axis=1)
        squares = errors**2 - means.var(axis=1, ddof=1) / groups
        square, width = mean_interval(squares, 0)
        found[kind] = {
            "bias": mean_interval(errors, 0),
            "rms": np.sqrt(np.maximum([square, square - width, square + width], 0)).tolist(),
            "squares": squares.round(2).tolist(),
        }
    return found


def guesses():
    """What is lost without the history, and the bias of roll-outs on the beliefs."""
    found = {}
    for players in (2, 6):
        rules, count = Rules(players=players), 6000 // players
        for kind in ("first", "middle"):
            records, rows = _positions(rules, count, kind == "first")
            typed = all_parts(load_no_history_model(), without_history(rows))[..., PAYOFF]
            gaps = _play_on(typed) - _play_on(move_values(rows))
            real, believed = (
                _played(records, rules, way, 1, 0) for way in ("true_hands", "believed")
            )
            found[f"{players}, {kind}"] = {
                "positions": count,
                "typed_bias": mean_interval(gaps, 0),
                "typed_rms": np.sqrt(np.mean(gaps**2)),
                "believed_bias": mean_interval(believed - real, 0),
            }
    return found


PARTS = {
    "values": values,
    "beliefs": beliefs,
    "matches": matches,
    "seats": seats,
    "guesses": guesses,
    "hands-2-replayed": lambda: hands(2, 40, 24, "replayed"),
    "hands-6-replayed": lambda: hands(6, 16, 20, "replayed"),
    "hands-2-believed": lambda: hands(2, 40, 24, "believed"),
    "hands-6-believed": lambda: hands(6, 16, 30, "believed"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    print(json.dumps(PARTS[parser.parse_args().part](), default=float))
