"""A bot that needs nothing but JSON, to port to any language. It keeps cards that go together.

    rummy tournament cmd:"python examples/json_bot.py" random --deals 100

Each line on stdin is a view, and each line on stdout is the action for it.
"""

import json
import sys

RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"]
DRAW_CLOSED, TAKE_OPEN, DECLARE = 53, 54, 56


def worth(card, others, wild_rank):
    """How well a card goes with the others."""
    if card == "JK" or card[:-1] == wild_rank:
        return 100
    total = 0
    for other in set(others) - {"JK", card}:
        gap = abs(RANKS.index(card[:-1]) - RANKS.index(other[:-1]))
        total += {1: 3, 2: 1}.get(gap, 0) if card[-1] == other[-1] else 2 * (gap == 0)
    return total


def discard_action(card):
    return 52 if card == "JK" else 13 * "SHDC".index(card[-1]) + RANKS.index(card[:-1])


def choose(view):
    legal, hand, wild_rank = view["legal_actions"], view["hand"].split(), view["wild_rank"]
    if view["phase"] == "draw":
        wanted = TAKE_OPEN in legal and worth(view["open_card"], hand, wild_rank) >= 4
        return TAKE_OPEN if wanted and view["open_card"] not in hand else DRAW_CLOSED
    if DECLARE in legal and view["rules"]["mask_wrong_declarations"]:
        return DECLARE
    allowed = [card for card in hand if discard_action(card) in legal]
    return discard_action(min(allowed, key=lambda card: worth(card, hand, wild_rank)))


for line in sys.stdin:
    print(json.dumps({"action": choose(json.loads(line))}), flush=True)
