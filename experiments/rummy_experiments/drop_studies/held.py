"""What a player sees in the 13 cards alone. The stored measures count the open card too."""

import numpy as np
import polars as pl

from rummy_env import is_joker
from rummy_env.cards import CARD_KINDS, wild_rank_of
from rummy_env.solver.bitboards import BIT_OF, has_pure_sequence

_CARDS = range(CARD_KINDS)
_JOKER_BY_CUT = np.array([[is_joker(card, wild_rank_of(cut)) for card in _CARDS] for cut in _CARDS])


def as_held(decisions: pl.DataFrame) -> pl.DataFrame:
    """The decisions, with `pure` and `jokers` of the hand without the open card."""
    hands, cuts = decisions["hand"].to_numpy(), decisions["cut_card"].to_numpy()
    boards = np.bitwise_or.reduce(1 << BIT_OF[hands], axis=1).tolist()
    return decisions.with_columns(
        pure=np.array([has_pure_sequence(board) for board in boards], bool),
        jokers=_JOKER_BY_CUT[cuts[:, None], hands].sum(axis=1),
    )
