"""The judge of a hand whose history is not known, such as one that is typed in.

Its networks are fitted to the usual judge's values of real positions, from which they see only
what a typed hand shows. So they average over the histories that real play leads to.
"""

import functools
from pathlib import Path

import numpy as np

from rummy_agents.values.belief_features import PRIOR, TURNS
from rummy_agents.values.judge import Judge
from rummy_agents.values.moves import FOLDER
from rummy_agents.values.sessions import Model
from rummy_env.cards import CARD_KINDS, NO_CARD
from rummy_env.layout import BASE
from rummy_env.lowlevel import Array


def by_counting(seats: Array, cards: Array) -> tuple[Array, Array]:
    """In place of the belief network: any unseen card is as likely as another."""
    by_hand = seats[:, TURNS, None] * np.array([0.1, 0.2, 0.2, -0.1, -0.3], np.float32)
    by_hand += np.array([0.2, 0.5, 0.7, 0.6, 1.0], np.float32)
    share = 1 / (1 + np.exp(-seats[:, PRIOR, None, None]))
    return by_hand, share * np.full((CARD_KINDS, 4), [1, 1, 0.3, 0.5], np.float32)


@functools.cache
def load_typed_judge(folder: Path = FOLDER) -> Judge:
    return Judge(by_counting, Model(folder / "typed-feed.onnx"), Model(folder / "typed-hand.onnx"))


def without_history(observations: Array) -> Array:
    """Base observations with only the hand, the cut card, the open card and the turn order."""
    rows = observations[:, : BASE.size].copy()
    seen, ids = BASE.fields(rows), np.arange(CARD_KINDS)
    # After the draw, the open card is not part of the question.
    on_top = (ids == seen["open_card"][:, None]) & (seen["phase"][:, None] == 0)
    seen["unseen"] += seen["open_deck"] - on_top + seen["known"][:, 1:].sum(axis=1)
    for name in ("took", "threw", "passed", "known", "open_depth", "reshuffled", "reshuffles"):
        seen[name] = 0
    seen["known"][:, 0] = ids == seen["taken_card"][:, None]
    seen["closed_size"] = 20 - (seen["phase"] != 0) * (seen["taken_card"] == NO_CARD)
    return rows
