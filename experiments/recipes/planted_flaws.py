"""Holds the review to players with planted flaws, whose true cost long duplicate play gives.

python experiments/recipes/planted_flaws.py ppo --shuffles 6000
"""

import argparse
import math
import tempfile

import numpy as np
import polars as pl

from rummy_agents import Agent, load
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, layout
from rummy_experiments import review, tournament

DEALS = 400
# By name: the kind of decision that is spoiled, and how often.
FLAWS = {
    "never drops": ("drop", 1.0),
    "drops at once without a pure sequence": ("drop", 1.0),
    "never takes the open card": ("draw", 1.0),
    "takes the open card at random": ("draw", 0.15),
    "discards at random": ("discard", 0.1),
    "discards for points alone": ("discard", 1.0),
    "overlooks a declaration": ("declare", 0.5),
    "declares wrongly": ("declare", 0.01),
}


class Flawed:
    """A sound agent, with some of its legal moves barred or forced."""

    def __init__(self, sound, flaw):
        self.sound, self.flaw = load(sound), flaw

    def act(self, observation, action_mask, rng):
        seen, legal = layout.fields(observation), action_mask != 0
        allowed, ids = legal.copy(), np.arange(legal.shape[1])
        discards, can_win = legal & (ids < DRAW_CLOSED), seen["distance"] == 0
        if self.flaw == "never drops":
            allowed[:, DROP] = False
        elif self.flaw == "drops at once without a pure sequence":
            allowed[(seen["turns"][:, 0] == 0) & (seen["pure"] == 0)] &= ids == DROP
        elif FLAWS[self.flaw][0] == "draw":  # it drops as it would, and otherwise draws its own way
            source = DRAW_CLOSED if self.flaw == "never takes the open card" else TAKE_OPEN
            allowed &= (ids == source) & (self.sound.act(observation, action_mask, rng) != DROP)[
                :, None
            ]
        elif self.flaw == "discards at random":
            chosen = (discards * rng.random(legal.shape)).argmax(axis=1)
            allowed = discards & (ids == chosen[:, None]) & ~can_win[:, None]
        elif self.flaw == "discards for points alone":
            points = np.where(discards, np.pad(seen["discard_points"], ((0, 0), (0, 4))), 999)
            allowed = discards & (points == points.min(axis=1, keepdims=True)) & ~can_win[:, None]
        elif self.flaw == "overlooks a declaration":
            allowed[:, DECLARE] = False
        else:
            allowed &= ids == DECLARE
        strikes = (rng.random(len(legal)) < FLAWS[self.flaw][1]) & allowed.any(axis=1)
        mask = np.where(strikes[:, None], allowed, legal).astype(np.int8)
        return self.sound.act(observation, mask, rng)


def play(sound, flaw, rules, **settings):
    """One flawed player, with sound ones in the other seats."""
    agents = Agent("flawed", Flawed(sound, flaw), uses_hints=True), f"{sound}:label=sound"
    rules = rules.replace(mask_wrong_declarations=flaw != "declares wrongly")
    lineup = ["flawed", *["sound"] * (rules.players - 1)]
    standings = tournament(*agents, lineups=[lineup], rules=rules, **settings)
    return standings.row(by_predicate=pl.col("agent") == "flawed", named=True)


def reviewed(sound, flaw, rules, seed):
    """The flawed player's errors beyond the sound one's: in all, their interval, and the kind."""
    with tempfile.TemporaryDirectory() as out:
        play(sound, flaw, rules, deals=-(-DEALS // rules.players), seed=seed, out=out)
        players = review(out, table="players", workers=1).sort("player").to_dicts()
    flawed, usual = players
    extra = {k: n - usual["errors_by_kind"][k] for k, n in flawed["errors_by_kind"].items()}
    width = math.hypot(flawed["error_ci95"], usual["error_ci95"])
    return sum(extra.values()), width, max(extra, key=extra.get)


def holds(found, width, cost):
    return abs(found - cost) <= width + 0.2 * cost + 0.3


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound")
    parser.add_argument("--shuffles", type=int, default=8000)
    parser.add_argument("--reviews", type=int, default=3)
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--rules", default="default")
    given = parser.parse_args()
    game = Rules.preset(given.rules, players=given.players)
    for name, (kind, _) in FLAWS.items():
        truth = play(given.sound, name, game, deals=given.shuffles, seed=7100)
        cost, cells = -truth["points_per_deal"], []
        for seed in range(7101, 7101 + given.reviews):
            found, width, blamed = reviewed(given.sound, name, game, seed)
            faults = f" blames {blamed}" * (blamed != kind) + " missed" * (
                not holds(found, width, cost)
            )
            cells.append(f"{found:.2f} ± {width:.2f}{faults}")
        print(f"| {name} | {cost:.2f} ± {truth['ci95']:.2f} | {' | '.join(cells)} |", flush=True)
