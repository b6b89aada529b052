"""A search for the hand that takes the solver longest."""

import statistics
from typing import NamedTuple

import numpy as np

from benchmarks import timing
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.jit import kernel
from rummy_env.lowlevel import Array, Solver, load_hand, solve_outs, solve_points

SUITED = range(PRINTED_JOKER)
JOKERS = [PRINTED_JOKER] * 4
FULL_PACK = [*SUITED, *SUITED, *JOKERS]
# Climbs start from hands in which many melds overlap.
PACKS = (
    [*range(13), *range(13), *JOKERS],
    [*range(13), *JOKERS],
    [*range(13), *range(13)],
    [card for card in SUITED if card % 13 < 4] * 2 + JOKERS,
    [card for card in range(26) if card % 13 < 7] * 2 + JOKERS,
)
PATIENCE = 300  # changes without a gain, before a climb starts afresh


class Problem(NamedTuple):
    cards: tuple[int, ...]
    wild_rank: int
    two_sequences: int


@kernel
def _solve(solvers: Array, hand: Array, wild_rank: int, two_sequences: int) -> None:
    solver = solvers[0]
    cards = load_hand(solver, hand, NO_CARD, wild_rank)
    solve_outs(solver, cards)
    solve_points(solver, cards, two_sequences)


def _seconds(solvers: Array, problem: Problem) -> float:
    hand = np.bincount(problem.cards, minlength=CARD_KINDS).astype(np.int8)
    start = timing.clock()
    _solve(solvers, hand, problem.wild_rank, problem.two_sequences)
    return timing.clock() - start


def _dealt(pack: list[int], rng: np.random.Generator) -> Problem:
    cards = rng.permutation(pack)[: HAND_SIZE + 1].tolist()
    return Problem(tuple(cards), int(rng.integers(13)), int(rng.integers(2)))


def _changed(problem: Problem, pack: list[int], rng: np.random.Generator) -> Problem:
    """The same problem with another card, or sometimes another wild rank and scoring."""
    if rng.random() < 0.1:
        return _dealt(pack, rng)._replace(cards=problem.cards)
    cards = list(problem.cards)
    del cards[rng.integers(len(cards))]
    left = list(FULL_PACK)
    for card in cards:
        left.remove(card)
    near = [card for card in left if card in pack] if rng.random() < 0.7 else left
    return problem._replace(cards=(*cards, near[rng.integers(len(near))]))


def typical_seconds(hands: int, seed: int) -> float:
    """The median time for a hand from two decks."""
    rng, solvers = np.random.default_rng(seed), np.empty(1, Solver.dtype)
    return statistics.median(_seconds(solvers, _dealt(FULL_PACK, rng)) for _ in range(hands))


def find_worst(seconds: float, seed: int) -> tuple[Problem, float, int]:
    """Climb from crowded hands for a while. Returns the worst, its time and the hands tried."""
    rng, solvers = np.random.default_rng(seed), np.empty(1, Solver.dtype)

    def cost(problem: Problem, repeats: int = 3) -> float:
        return min(_seconds(solvers, problem) for _ in range(repeats))

    cost(_dealt(FULL_PACK, rng))  # compiles
    summits: list[Problem] = []
    tried, end = 0, timing.clock() + seconds
    while not summits or timing.clock() < end:
        pack = PACKS[len(summits) % len(PACKS)]
        problem, failures = _dealt(pack, rng), 0
        while failures < PATIENCE and timing.clock() < end:
            other = _changed(problem, pack, rng)
            # Both are timed anew, so that one slow reading cannot hold the climb for ever.
            problem, failures = (
                (other, 0) if cost(other) > 1.02 * cost(problem) else (problem, failures + 1)
            )
            tried += 1
        summits.append(problem)
    worst = max(summits, key=lambda summit: cost(summit, 10))
    return worst, statistics.median(_seconds(solvers, worst) for _ in range(51)), tried
