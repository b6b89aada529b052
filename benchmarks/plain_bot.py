"""The benchmark's Python bot. It calls `analyze` for each discard, as a first attempt would.

This is the first release's example, and must not change: other releases are timed on it too.
"""

from typing import Any

from rummy_agents import Strategy
from rummy_env import DECLARE, DRAW_CLOSED, TAKE_OPEN, View, analyze, format_cards
from rummy_env.analysis import Hand


def solve(cards: tuple[int, ...], view: View) -> Hand:
    return analyze(cards, wild=format_cards([view.cut_card]), scoring=view.rules.scoring)


class PlainBot(Strategy):
    def start_deal(self, view: View, rng: Any) -> None:
        self.outs = solve(view.hand, view).outs

    def choose(self, view: View) -> int:
        legal = view.legal_actions
        if DRAW_CLOSED in legal:
            return TAKE_OPEN if TAKE_OPEN in legal and view.open_card in self.outs else DRAW_CLOSED
        left = {}
        for card in set(legal) - {DECLARE}:
            at = view.hand.index(card)
            left[card] = solve(view.hand[:at] + view.hand[at + 1 :], view)
        card = min(left, key=lambda card: (left[card].distance, left[card].points))
        self.outs = left[card].outs
        return DECLARE if left[card].valid else card
