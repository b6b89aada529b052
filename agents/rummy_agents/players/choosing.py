"""From logits to actions."""

import numpy as np

from rummy_env import InputError
from rummy_env.lowlevel import Array

CHOICES = ("argmax", "sample")


def pick(logits: Array, mask: Array, rng: np.random.Generator | None) -> Array:
    """The best legal action of each row or, given `rng`, one drawn from the softmax."""
    if np.isnan(logits[mask != 0]).any():
        raise InputError("The policy's logits are not numbers.")
    scores = logits if rng is None else logits + rng.gumbel(size=logits.shape)
    actions: Array = np.where(mask, np.maximum(scores, -1e30), -np.inf).argmax(axis=1)
    return actions
