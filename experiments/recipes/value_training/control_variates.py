"""Takes the luck of the hidden cards out of a value's target.

A target comes from the opponents' real hands, which are better or worse than the player believed.
That surprise has a mean of 0, so what it explains can be subtracted. At two players this removes
about 70% of the targets' variance.
"""

import numpy as np

from rummy_agents.values.afterstates import WIN
from rummy_agents.values.belief_features import SHARE, Beliefs
from rummy_agents.values.match_equity import usual_stakes
from rummy_env import Status
from rummy_env.cards import CARD_KINDS
from rummy_env.lowlevel import Array

SURPRISES = 7


def surprises(seen: Array, beliefs: Beliefs, by_hand: Array, by_card: Array, outs: Array) -> Array:
    """The truth less the belief: of the opponents' hands, and of the jokers and outs in them."""
    dealt = beliefs.pairs >= 0
    playing = dealt & (seen["status"] == Status.PLAYING)
    hands = ((by_hand - beliefs.by_hand)[beliefs.pairs] * playing[..., None]).sum(axis=1)
    shares = (by_card[..., SHARE] - beliefs.by_card[..., SHARE])[beliefs.pairs]
    copies = (shares * dealt[..., None]).sum(axis=1) * seen["unseen"]
    copies *= 20 / seen["closed_size"].clip(min=20)[:, None]
    is_out = outs[:, None] >> np.arange(CARD_KINDS) & 1
    return np.column_stack([hands, (copies * seen["jokers"]).sum(1), (copies * is_out).sum(1)])


def regressors(seen: Array, surprise: Array, estimates: Array) -> tuple[Array, Array]:
    """What may explain a target's error, and the unit of each of its parts."""
    opponents, win = (seen["status"] == Status.PLAYING).sum(axis=1) - 1, estimates[:, WIN]
    lateness = np.sqrt(seen["turns"][:, 0].astype(np.float32))
    factors = (
        np.column_stack([np.ones_like(win), win, win * (1 - win), lateness]) / opponents[:, None]
    )
    factors = np.column_stack([factors, win, win * (1 - win)])
    pot, loss = usual_stakes(seen)
    columns = (surprise[:, None] * factors[..., None]).reshape(len(seen), -1)
    return columns, np.column_stack([pot + loss, np.ones_like(win), loss])


def luck(columns: Array, units: Array, errors: Array) -> Array:
    """The part of each error that the columns explain, by least squares."""
    columns = columns - columns.mean(axis=0)
    explained: Array = units * (columns @ np.linalg.lstsq(columns, errors / units, rcond=1e-4)[0])
    return explained
