"""What lets a policy gradient learn when to drop.

A beginner loses about 60 points a deal and a drop costs 20, so it would drop every hand and never
learn to play. A good player loses by dropping a random hand, so it would stop trying, and never
find the few hands that are worth dropping. Three things keep it between the two: the drop starts
unlikely, a small bonus keeps it tried, and a penalty holds back a learner that drops most deals.
Good players drop about half their hands at six seats, and a `max_drop_rate` of 1 sets no limit.
"""

import numpy as np
import torch
from torch import Tensor

from rummy_env import DRAW_CLOSED, DROP, Phase, layout
from rummy_env.lowlevel import Array

FIRST_DROP_LOGIT = -5.0  # below the better draw
PENALTY_WEIGHT = 50.0  # at this, an excess of 2% of a batch outweighs any advantage of dropping
SPARE_DROPS = 2  # a small batch holds few deals, and may be over the limit by this much by luck


def is_first_turn(observations: Array) -> Array:
    """Where the observer is about to make its first move of a deal."""
    seen = layout.BASE.places
    turns, phase = observations[:, seen["turns"][0]], observations[:, seen["phase"]]
    return np.asarray((turns == 0) & (phase == Phase.DRAW))


def drop_loss(
    log_probs: Tensor, legal: Tensor, first_turn: Tensor, bonus: float, max_drop_rate: float
) -> Tensor:
    """The bonus and the penalty, for a batch of the learner's decisions.

    The bonus is a log barrier. It settles the probability of a bad drop at `bonus` divided by its
    normalised disadvantage, which is far too low for the best move to change.
    """
    may_drop, log_prob = legal[:, DROP], log_probs[:, DROP]
    barrier = -bonus * (log_prob * may_drop).mean()
    if max_drop_rate == 1:
        return barrier
    drops = log_prob.exp()
    # An export plays its likeliest move, so where that is the drop it counts as a whole one.
    is_likeliest = log_prob >= log_probs[:, DRAW_CLOSED:DROP].amax(dim=1)
    drops = drops + ((1 - drops) * is_likeliest).detach()
    excess = (drops * may_drop).sum() - max_drop_rate * first_turn.sum() - SPARE_DROPS
    return barrier + PENALTY_WEIGHT * (torch.relu(excess) / len(legal)).square()
