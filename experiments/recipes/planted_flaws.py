"""Holds the review to players with planted flaws, whose true cost long duplicate play gives.

python experiments/recipes/planted_flaws.py ppo --shuffles 6000
"""

import argparse
import math
import tempfile

import numpy as np
import polars as pl

from rummy_agents import Agent, load
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Status, layout
from rummy_experiments import review, tournament

DEALS = 400
# By name: the habits that would name it, and how often it strikes.
_BAD_DISCARDS = "breaks pure sequences", "breaks up melds", "throws jokers", "throws useful cards"
FLAWS = {
    "never drops": (["never drops"], 1.0),
    "drops at once without a pure sequence": (["drops too often"], 1.0),
    "never takes the open card": (["passes up useful open cards"], 1.0),
    "takes the open card at random": (["takes the open card too often"], 0.15),
    "discards at random": (_BAD_DISCARDS, 0.1),
    "discards for points alone": (
        ["breaks up melds", "throws useful cards", "feeds the next player"],
        1.0,
    ),
    "breaks its only pure sequence": (["breaks pure sequences"], 0.1),
    "throws jokers": (["throws jokers"], 0.1),
    "throws its lowest spare card": (["keeps high cards"], 1.0),
    "throws spare cards near those that the next player took": (["feeds the next player"], 1.0),
    "overlooks a declaration": (["overlooks declarations"], 0.5),
    "declares wrongly": (["declares wrongly"], 0.01),
}


def _only_best(scores, among):
    scores = np.where(among, np.pad(scores, ((0, 0), (0, 4))), -np.inf)
    return among & (scores == scores.max(axis=1, keepdims=True))


def _near_pick_ups(seen):
    """The cards that could meld with one that the next player took."""
    ids = np.arange(DRAW_CLOSED - 1)
    suits, ranks = (np.abs(part[:, None] - part) for part in np.divmod(ids, 13))
    is_near = (ranks == 0) != ((suits == 0) & (ranks <= 2))
    follower = 1 + (seen["status"][:, 1:] == Status.PLAYING).argmax(axis=1)
    took = seen["known"][np.arange(len(seen)), follower] * (1 - seen["jokers"])
    return np.pad(took[:, ids] @ is_near > 0, ((0, 0), (0, 5)))


class Flawed:
    """A sound agent, with some of its legal moves barred or forced."""

    def __init__(self, sound, flaw):
        self.sound, self.flaw = load(sound), flaw

    def act(self, observation, action_mask, rng):
        seen, legal = layout.fields(observation), action_mask != 0
        allowed, ids = legal.copy(), np.arange(legal.shape[1])
        discards = legal & (ids < DRAW_CLOSED) & (seen["distance"] > 0)[:, None]
        is_joker = np.pad(seen["jokers"], ((0, 0), (0, 4))) > 0
        spare = _only_best(-seen["discard_distance"], discards & ~is_joker)
        if self.flaw == "never drops":
            allowed[:, DROP] = False
        elif self.flaw == "drops at once without a pure sequence":
            allowed[(seen["turns"][:, 0] == 0) & (seen["pure"] == 0)] &= ids == DROP
        elif "open card" in self.flaw:  # it drops as it would, and otherwise draws its own way
            source = DRAW_CLOSED if self.flaw == "never takes the open card" else TAKE_OPEN
            allowed &= (ids == source) & (self.sound.act(observation, action_mask, rng) != DROP)[
                :, None
            ]
        elif self.flaw == "discards at random":
            chosen = (discards * rng.random(legal.shape)).argmax(axis=1)
            allowed = discards & (ids == chosen[:, None])
        elif self.flaw == "discards for points alone":
            allowed = _only_best(-seen["discard_points"], discards)
        elif self.flaw == "breaks its only pure sequence":
            allowed = _only_best(-seen["discard_pure"], discards)
        elif self.flaw == "throws jokers":
            allowed = discards & is_joker
        elif self.flaw == "throws its lowest spare card":
            ranks = np.minimum((np.arange(DRAW_CLOSED) - 1) % 13, 8)
            allowed = _only_best(-np.broadcast_to(ranks, seen["hand"].shape), spare)
        elif "next player" in self.flaw:
            allowed = spare & _near_pick_ups(seen)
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


def reviewed(sound, flaw, rules, seed, deals=DEALS):
    """The flawed player's errors beyond the sound one's, their interval, and the top habit."""
    with tempfile.TemporaryDirectory() as out:
        play(sound, flaw, rules, deals=-(-deals // rules.players), seed=seed, out=out)
        flawed, usual = review(out, table="players", workers=1).sort("player").to_dicts()
    width = math.hypot(flawed["error_ci95"], usual["error_ci95"])
    return flawed["error_per_deal"] - usual["error_per_deal"], width, flawed["habits"][0]["habit"]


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
    for name, (habits, _) in FLAWS.items():
        truth = play(given.sound, name, game, deals=given.shuffles, seed=7100)
        cost, cells, named = -truth["points_per_deal"], [], {}
        for seed in range(7101, 7101 + given.reviews):
            found, width, habit = reviewed(given.sound, name, game, seed)
            cells.append(f"{found:.2f} ± {width:.2f}")
            if not holds(found, width, cost):
                cells[-1] += " (missed)"
            named[habit if habit in habits else f"{habit} (wrong)"] = True
        row = name, f"{cost:.2f} ± {truth['ci95']:.2f}", ", ".join(cells), "; ".join(named)
        print(f"| {' | '.join(row)} |", flush=True)
