"""What a player sees in the 13 cards alone. The stored measures count the open card too."""

import numpy as np
import polars as pl

from rummy_env import is_joker
from rummy_env.cards import ACE, CARD_KINDS, PRINTED_JOKER, wild_rank_of

_CARDS = range(CARD_KINDS)
_JOKER_BY_CUT = np.array([[is_joker(card, wild_rank_of(cut)) for card in _CARDS] for cut in _CARDS])


def as_held(decisions: pl.DataFrame) -> pl.DataFrame:
    """The decisions, with `pure` and `jokers` of the hand without the open card."""
    hands, cuts = decisions["hand"].to_numpy(), decisions["cut_card"].to_numpy()
    held = np.zeros((len(hands), CARD_KINDS), bool)
    np.put_along_axis(held, hands, True, axis=1)
    suits = held[:, :PRINTED_JOKER].reshape(-1, 4, 13)[:, :, [*range(13), ACE]]  # also above a king
    return decisions.with_columns(
        pure=(suits[..., :-2] & suits[..., 1:-1] & suits[..., 2:]).any(axis=(1, 2)),
        jokers=_JOKER_BY_CUT[cuts[:, None], hands].sum(axis=1),
    )
