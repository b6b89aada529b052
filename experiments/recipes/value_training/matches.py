"""Fits match equity to real deals, played from standings of every kind.

Each deal leads from one standing to the next. The network is fitted to its own estimate of that
next standing, which is exact once the match is over. So it learns how players really chase or guard
a lead, and from far fewer deals than the winners of whole matches would need.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents import Seating
from rummy_agents.values.match_equity import STANDING_FEATURES, Match, contenders, standing_features
from rummy_env import Rules, Tables, Turn
from rummy_env.engine.state import CHIP
from rummy_env.lowlevel import Array, records_of
from rummy_env.rules import MAX_SEATS
from value_training.fitting import fit
from value_training.networks import mlp
from value_training.rule_mixes import match_rules

DEALS_OF_A_GAME, GAMES_AT_ONCE = 32, 48
FLAT_GAMES = 10  # of those: a flat loss gives equity steps, which take more deals to learn
SWEEPS = 60  # each looks one deal further ahead


class Standings(NamedTuple):
    features: Array
    alive: Array
    is_settled: Array


def _made_up(rules: Rules, rng: np.random.Generator) -> dict[str, Any]:
    """A standing that a match under these rules could reach, or one near it."""
    if limit := rules.pool_limit:
        scores = (limit * rng.random(rules.players) * min(2 * rng.random(), 1)).astype(int)
        # As after nothing but drops. A flat loss is usually a multiple of their price, too.
        if rules.first_drop and rng.random() < (0.7 if rules.flat_loss else 0.3):
            scores -= scores % rules.first_drop
        return {"scores": scores.tolist(), "deals_played": 10}
    played = int(rng.integers(rules.match_deals or 1))
    scores = np.zeros(rules.players, int)
    for _ in range(played):
        losses = (rules.max_points * rng.random(rules.players) ** 1.5).astype(int)
        scores -= losses
        scores[rng.integers(rules.players)] += losses.sum()
    return {"scores": scores.tolist(), "deals_played": played}


def deal_at_standings(games: Sequence[Rules], rng: np.random.Generator) -> Tables:
    """Tables under these rules. Those of a match start from a made-up standing."""
    tables = Tables(len(games), games, int(rng.integers(2**62, 2**63)), auto_deal=False)
    tables.reset()
    for row, rules in enumerate(games):
        if rules.match:
            tables.reset([row], standing=_made_up(rules, rng), rows=[row])
    return tables


def _standings(rules: Rules, scores: Array, alive: Array, played: Array) -> Standings:
    match = Match.of(rules)
    alive, is_settled = contenders(match, scores, alive, played)
    features = np.zeros((*scores.shape, STANDING_FEATURES), np.float32)
    on = ~is_settled
    if on.any():
        features[on] = standing_features(match, scores[on], alive[on], played[on])
    return Standings(features, alive, is_settled)


def play_deals(agent: str, rng: np.random.Generator) -> list[Array]:
    """For a batch of deals, the columns of the `Standings` before them and then after."""
    games = [match_rules(rng) for _ in range(GAMES_AT_ONCE)]
    games[:FLAT_GAMES] = [rules.replace(flat_loss=True) for rules in games[:FLAT_GAMES]]
    tables = deal_at_standings([rules for rules in games for _ in range(DEALS_OF_A_GAME)], rng)
    sheet, turn = records_of(tables)["public"]["sheet"].copy(), tables.observe()
    after = turn.outcome.copy()

    def stop(rows: Array, turn: Turn, _: Array | None) -> Array:
        after[rows[turn.deal_done]] = turn.outcome[turn.deal_done]
        return turn.deal_done

    Seating(tables, [agent], [0] * tables.players, rng).play_until(stop, turn)
    parts = []
    for number, rules in enumerate(games):
        rows = slice(number * DEALS_OF_A_GAME, (number + 1) * DEALS_OF_A_GAME)
        seated = np.tile(np.arange(MAX_SEATS) < rules.players, (DEALS_OF_A_GAME, 1))
        played, still_in = sheet["deals_played"][rows], seated & ~after["eliminated"][rows]
        before = _standings(rules, sheet["scores"][rows] / CHIP, seated, played)
        parts.append((*before, *_standings(rules, after["score"][rows], still_in, played + 1)))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def fit_standings(before: Standings, after: Standings, seed: int) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = mlp(STANDING_FEATURES, 64, 48, 1)

    def logits(features: Tensor, alive: Tensor) -> Tensor:
        strengths: Tensor = network(features)[..., 0]
        return strengths - 1e4 * ~alive

    def loss(features: Tensor, alive: Tensor, shares: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits(features, alive), shares)

    shares = (after.alive / after.alive.sum(axis=1, keepdims=True)).astype(np.float32)
    goes_on = [torch.from_numpy(each[~after.is_settled]) for each in after[:2]]
    for sweep in range(SWEEPS):
        with torch.no_grad():
            shares[~after.is_settled] = logits(*goes_on).softmax(dim=1)
        rate = 5e-3 * (1 - sweep / SWEEPS)
        fit(network, loss, [before.features, before.alive, shares], 1, rate, seed + sweep)
    return network
