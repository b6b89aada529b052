"""The engine's own random numbers: SplitMix64 (Steele, Lea and Flood, 2014), one state a table.

The state starts from the seed, the deal id and the deal's place in a match. `env()`, `Tables` and
tournaments use deal ids from 0, evaluation in training from 2**61, and the single-seat environments
and `rummy train` from 2**62.
"""

import numpy as np

from rummy_env.engine.state import Table
from rummy_env.jit import Array, compiled

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@compiled
def mix(value: int) -> int:
    """Scramble 64 bits, one to one."""
    bits = np.uint64(value)
    bits = (bits ^ bits >> np.uint64(30)) * _FIRST
    bits = (bits ^ bits >> np.uint64(27)) * _SECOND
    return bits ^ bits >> np.uint64(31)  # type: ignore[return-value]


@compiled
def seed_deal(table: Table) -> None:
    """Start the stream of one deal, from the seed, the deal id and the deal's place in a match."""
    table.random = mix(mix(table.seed ^ mix(table.deal_id)) ^ mix(table.public.sheet.deals_played))


@compiled
def reseed(table: Table, seed: int) -> None:
    table.random = mix(seed)


@compiled
def random_below(table: Table, bound: int) -> int:
    """A uniform number from 0 to `bound - 1`. The bias is under one in 2**49."""
    table.random += _STEP  # type: ignore[assignment]
    bits = np.uint64(mix(table.random)) >> np.uint64(8)
    return np.int64(bits * np.uint64(bound) >> np.uint64(56))  # type: ignore[return-value]


@compiled
def shuffle(table: Table, cards: Array, size: int) -> None:
    for last in range(size - 1, 0, -1):
        other = random_below(table, last + 1)
        cards[last], cards[other] = cards[other], cards[last]


@compiled
def shuffle_cards(table: Table, counts: Array, cards: Array) -> int:
    """List the cards that `counts` holds in `cards`, in random order. Returns how many they are."""
    size = 0
    for card in range(len(counts)):
        for _ in range(counts[card]):
            cards[size] = card
            size += 1
    shuffle(table, cards, size)
    return size
