"""A strategy that remembers, and a drop rule.

rummy tournament examples/my_bot.py:MyBot mindist
rummy tournament expert:drop=examples/my_bot.py:my_drop expert
"""

from rummy_agents import Strategy
from rummy_env import DECLARE, DRAW_CLOSED, TAKE_OPEN


class MyBot(Strategy):
    hints = True  # tells the benchmark that it uses the solver

    def start_deal(self, view, rng):
        self.outs = view.analyze().outs

    def choose(self, view):
        legal = view.legal_actions
        if DRAW_CLOSED in legal:
            return TAKE_OPEN if TAKE_OPEN in legal and view.open_card in self.outs else DRAW_CLOSED
        left = view.discards()
        card = min(left, key=lambda card: (left[card].distance, left[card].points))
        self.outs = left[card].outs
        return DECLARE if left[card].valid else card


def my_drop(view):
    hand = view.analyze()
    return view.turns[view.seat] == 0 and not hand.pure and hand.distance >= 5
