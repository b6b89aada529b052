"""One table that tests drive in words, such as `table.play("draw", "KC", "drop")`."""

import numpy as np

from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, parse_cards

WORDS = {"draw": DRAW_CLOSED, "take": TAKE_OPEN, "drop": DROP, "declare": DECLARE}

# With sevens wild.
VALID = "2S 3S 4S 9H 10H JH 5D 5C 5H KS KH KD KC"
NEEDS_KC = "2S 3S 4S 9H 10H JH 5D 5C 5H KS KH KD 2C"
COSTS_25 = "AD 2D 3D 8C 9C 10C QS QH QD 2H 4C 9S JS"
COSTS_93 = "AS 6S 10S 4H 6H 8H 4D 6D 10D JD AC 3C 6C"


def action(word):
    return WORDS[word] if word in WORDS else parse_cards(word)[0]


class Table:
    """Two decks, sevens wild, and seat 0 first, unless told otherwise."""

    def __init__(self, *hands, open="8D", closed="", cut="7D", first=0, standing=None, **rules):
        reward = rules.pop("reward", "settlement")
        rules = Rules(**{"players": max(len(hands), 2), "decks": 2} | rules)
        self.tables = Tables(1, rules, reward=reward, auto_deal=False)
        deal = {"hands": hands, "cut": cut, "open": open, "closed": closed, "first": first}
        self.turn = self.tables.reset(deal=deal, standing=standing)

    def play(self, *words):
        """Besides actions there is "forfeit", and "pass": draw a card and throw it away."""
        for word in words:
            if word == "pass":
                self.play("draw")
                self.turn = self.tables.step([self.now.events[-1].card])
            elif word == "forfeit":
                self.turn = self.tables.step([0], forfeit=[True])
            else:
                self.turn = self.tables.step([action(word)])
        return self

    def may(self, word):
        return bool(self.turn.action_mask[0, action(word)])

    @property
    def now(self):
        return self.tables.snapshot(0)

    @property
    def result(self):
        return self.turn.result(0)

    @property
    def rewards(self):
        return np.round(self.turn.rewards[0], 9).tolist()
