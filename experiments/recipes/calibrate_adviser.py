"""Holds the instant answer to roll-outs, and roll-outs to play with the true hands.

    python experiments/recipes/calibrate_adviser.py instant --players 2

`instant` takes positions with their history, `typed` the same without it, `typed-first` those of a
first turn, and `discards` positions after the draw.
Their `factor` is the one for evaluation/frame.py that would cover 95%.
`hidden` measures how the roll-outs deal the hidden cards.
"""

import argparse
import json
import math

import numpy as np

from rummy_agents import Seating, load
from rummy_agents.evaluation import evaluate
from rummy_agents.evaluation.frame import GAP_SHARE, error_scale
from rummy_agents.rollouts import Rollouts, play_positions
from rummy_agents.stats import mean_interval
from rummy_env import Phase, Rules, Tables, layout
from rummy_env.lowlevel import records_of, tables_of
from rummy_env.positions import Positions, read_position
from rummy_experiments import advise
from value_training.rule_mixes import house_rules

ROLLOUTS = 1536
DEALS_AT_ONCE, POSITIONS_AT_ONCE = 4000, 1000


def decisions(rules, deals, rng, is_wanted):
    """The tables at which `is_wanted(observations by field)` holds, as `ppo` plays."""
    tables, found = Tables(deals, rules, int(rng.integers(2**62)), auto_deal=False), []

    def note(rows, turn, _):
        wanted = is_wanted(layout.fields(turn.observation)) & ~turn.done
        found.append(records_of(tables)[rows[wanted]].view(np.uint8))
        return turn.done

    Seating(tables, ["ppo"], [0] * rules.players, rng).play_until(note, tables.reset())
    return np.concatenate(found).view(records_of(tables).dtype)


def views(draw_rules, count, phase, rng, last_turn=100):
    """Each under rules of its own, and at any of the turns that four deals reached."""
    while count:
        rules = draw_rules(rng)
        records = decisions(
            rules, 4, rng, lambda seen: (seen["phase"] == phase) & (seen["turns"][:, 0] < last_turn)
        )
        if len(records):
            turns = records["public"]["turns"].max(axis=1)
            row = rng.choice(np.flatnonzero(turns == rng.choice(np.unique(turns))))
            count -= 1
            yield tables_of(records, rules).view(row)


def summary(rows):
    """Each row: the instant figure less that of roll-outs, both half-widths, and the scale."""
    errors, widths, noise, scales = np.array(rows).T
    square, doubt = mean_interval(errors**2 - (noise / 1.96) ** 2, 0)
    return {
        "positions": len(errors),
        "bias": mean_interval(errors, 0),
        "rms": np.sqrt(np.maximum([square, square - doubt, square + doubt], 0)).tolist(),
        "covered": np.mean(abs(errors) <= widths),
        "covered_with_noise": np.mean(abs(errors) <= np.hypot(widths, noise)),
        "mean_half_width": widths.mean(),
        "factor": 1.96 * np.sqrt(max(np.mean((errors**2 - (noise / 1.96) ** 2) / scales**2), 0)),
        "rows": np.round(rows, 2).tolist(),
    }


def scale_of(view, win_probability):
    return error_scale(Positions.of([read_position(view)]).seen, win_probability).item()


def instant(draw_rules, count, rng, typed=False, last_turn=100):
    rows, opposite, undecided = [], 0, 0
    for view in views(draw_rules, count, Phase.DRAW, rng, last_turn):
        kept = ("rules", "seat", "hand", "cut_card", "open_card", "first_seat", "status", "turns")
        position = {name: view.to_dict()[name] for name in kept} if typed else view
        fast = advise(position, fast=True)
        slow = advise(position, precision=0.01, max_playouts=ROLLOUTS)
        rows.append(
            [fast.play_ev - slow.play_ev, fast.ci95, slow.ci95, scale_of(view, fast.win_chance)]
        )
        opposite += fast.advice != slow.advice and not (fast.too_close or slow.too_close)
        undecided += fast.too_close
    return {"opposite_answers": opposite, "too_close": undecided} | summary(rows)


def discards(draw_rules, count, rng):
    """The gap from the best discard to the second and the third."""
    rows, rollouts = [], Rollouts("ppo", "ppo", "inferred", 0.01, ROLLOUTS // 2, 0)
    for view in views(draw_rules, count, Phase.DISCARD, rng):
        position = read_position(view)
        best, *others = evaluate(Positions.of([position]))[:3]
        if best["win_probability"] < 1:
            played = rollouts.compare(position, [m["action"] for m in (best, *others)], True)[0]
            for move in others:
                found = played[move["action"]]
                error = move["behind"] - (played[best["action"]].value - found.value)
                scale = scale_of(view, best["win_probability"])
                rows.append([error, move["behind_ci95"], found.gap_ci95, scale, move["behind"]])
    return summary([row[:4] for row in rows]) | {
        "gap_share": GAP_SHARE,
        "gaps": [row[4] for row in rows],
    }


# By kind of position: which they are, and how many deals to play for each roll-out that is wanted.
KINDS = {
    "first drops": (lambda seen: seen["turns"][:, 0] == 0, 0.5),
    "middle drops": (lambda seen: (seen["turns"][:, 0] > 0) & (seen["reshuffles"] == 0), 0.3),
    "after a reshuffle": (lambda seen: seen["reshuffles"] > 0, 2.0),
}


def positions_of(kind, rules, count, rng):
    is_wanted, deals = KINDS[kind]
    parts = [
        decisions(rules, DEALS_AT_ONCE, rng, lambda s: (s["phase"] == Phase.DRAW) & is_wanted(s))
        for _ in range(math.ceil(deals * count / DEALS_AT_ONCE))
    ]
    records = np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
    return records[rng.permutation(len(records))[:count]]


def mean_payoffs(records, rules, hidden, each, rng):
    how, payoffs = ([None], [load("ppo")], np.zeros(rules.players, int), hidden), []
    for part in np.array_split(records, math.ceil(len(records) * each / POSITIONS_AT_ONCE)):
        seed = np.random.SeedSequence(rng.integers(2**62))
        payoffs.append(play_positions(part, rules, *how, seed, each)[0].payoff)
    return np.concatenate(payoffs).reshape(-1, each).mean(axis=1)


def hidden(draw_rules, count, rng):
    """The mean of the default roll-outs less that with the true hands."""
    rules, found = draw_rules(rng), {}
    for kind in KINDS:
        records = positions_of(kind, rules, count, rng)
        each = math.ceil(count / len(records))  # reshuffles are rare, so each is played often
        truth = mean_payoffs(records, rules, "true_hands", each, rng)
        # The positions of one deal share its hands, so the interval counts deals.
        ids = np.c_[records["seed"], records["deal_id"].astype(np.uint64)]
        found[kind] = {"positions": len(records), "rollouts": len(records) * each}
        for way, size in {"inferred": len(records), "uniform": len(records) // 10}.items():
            gaps = mean_payoffs(records[:size], rules, way, each, rng) - truth[:size]
            deals = np.unique(ids[:size], axis=0, return_inverse=True)[1]
            found[kind][way] = mean_interval(np.bincount(deals, gaps), 0, np.bincount(deals))
    return found


PARTS = {
    "instant": instant,
    "typed": lambda *arguments: instant(*arguments, typed=True),
    "typed-first": lambda *arguments: instant(*arguments, typed=True, last_turn=1),
    "discards": discards,
    "hidden": hidden,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--positions", type=int, default=150)
    parser.add_argument("--seed", type=int, default=7004)
    parser.add_argument("--rules", help="a preset; by default, random mixes of the house rules")
    given = parser.parse_args()

    def draw_rules(rng):
        if given.rules:
            return Rules.preset(given.rules, players=given.players)
        return house_rules(rng, given.players)

    found = PARTS[given.part](draw_rules, given.positions, np.random.default_rng(given.seed))
    print(json.dumps(vars(given) | found, default=float))
