"""Fits match equity to matches that are put together from a bank of real deals.

A player whom a drop would put out of a pool, or out of reach of the lead, has to play every hand.
So the bank has deals in which some seats never drop, and a standing draws one with as many.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.values.afterstates import PAYOFF
from rummy_agents.values.match_equity import STANDING_FEATURES, Match, contenders, standing_features
from rummy_agents.values.model import ValueModel
from rummy_agents.values.moves import all_parts
from rummy_env import DROP, Rules, Status, Tables
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS
from value_training.fitting import fit
from value_training.networks import mlp

# By kind of match, how many are played at each table size, as a share of `matches`.
MATCHES = {
    "pool101": 1.0,
    "pool201": 0.5,
    "deals2": 0.6,
    "deals3": 0.4,
    "deals6": 0.3,
    "deals20": 0.05,
}
CATCH_UP = 50  # chips that a player can hope to gain on the leader in a deal
STATES_KEPT = 3  # of each match, on average at most


class Bank(NamedTuple):
    """Deals by (players, seats that never drop), with those seats first."""

    starts: Array
    sizes: Array
    points: Array
    status: Array
    won: Array


def bank_deals(
    model: ValueModel, players: int, deals: int, rng: np.random.Generator
) -> list[Array]:
    """For each deal: the players, how many never drop, and the outcome by seat."""
    presets = rng.choice(["default", "online"], deals, p=[0.7, 0.3])
    games = {name: Rules.preset(name, players=players) for name in set(presets)}
    seed = int(rng.integers(2**62, 2**63))
    tables = Tables(deals, [games[name] for name in presets], seed, False, auto_deal=False)
    stuck = np.maximum(np.arange(deals) % (players + 3) - 2, 0)
    turn, live = tables.reset(), np.arange(deals)
    final, seats = (
        turn.outcome.copy(),
        rng.permuted(np.tile(np.arange(players), (deals, 1)), axis=1),
    )
    while len(live):
        values = all_parts(model, turn.observation[~turn.done])[..., PAYOFF]
        places = seats.argsort(axis=1)[live, turn.seat[~turn.done]]
        values[places < stuck[live], DROP] = np.nan
        turn = tables.step(np.nanargmax(values, axis=1), live)
        final[live] = turn.outcome
        live = live[~turn.done]
    seats = np.pad(seats, ((0, 0), (0, MAX_SEATS - players)))
    by_place = [np.take_along_axis(final[name], seats, 1) for name in ("points", "status", "won")]
    return [np.full(deals, players), stuck, *by_place]


def make_bank(parts: list[list[Array]]) -> Bank:
    players, stuck, *outcomes = (np.concatenate(column) for column in zip(*parts, strict=True))
    kinds = players * (MAX_SEATS + 1) + stuck
    sizes = np.bincount(kinds, minlength=(MAX_SEATS + 1) ** 2)
    order, shape = np.argsort(kinds, kind="stable"), (MAX_SEATS + 1, -1)
    starts = (np.cumsum(sizes) - sizes).reshape(shape)
    return Bank(starts, sizes.reshape(shape), *(each[order] for each in outcomes))


def _deal(
    bank: Bank, match: Match, left: int, scores: Array, alive: Array, rng: np.random.Generator
) -> Array:
    """The scores after the first of the deals that are `left`."""
    if match.pool_limit:
        cannot_afford = scores + match.first_drop >= match.pool_limit
    else:
        ranked = np.sort(np.where(alive, scores, -np.inf), axis=1)
        best_other = np.where(scores == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
        cannot_afford = best_other - (scores - match.first_drop) > CATCH_UP * (left - 1)
    stuck = alive & (cannot_afford | (match.first_drop < 0))
    kind = alive.sum(axis=1), stuck.sum(axis=1)
    deal = bank.starts[kind] + rng.integers(bank.sizes[kind])
    places = (rng.random(scores.shape) - stuck + 2 * ~alive).argsort(axis=1).argsort(axis=1)
    points, status, won = (each[deal[:, None], places] * alive for each in bank[2:])
    points = np.where(status == Status.FIRST_DROP, match.first_drop, points)
    points = np.where(status == Status.MIDDLE_DROP, match.middle_drop, points)
    share = won / won.sum(axis=1, keepdims=True)
    change = points if match.pool_limit else share * points.sum(axis=1, keepdims=True) - points
    after: Array = scores + change
    return after


def match_examples(bank: Bank, rules: Rules, count: int, rng: np.random.Generator) -> list[Array]:
    """The features of standings, who was still in, and who went on to win."""
    match = Match.of(rules)
    alive = np.tile(np.arange(MAX_SEATS) < rules.players, (count, 1))
    # Half start from a made-up standing, so that rare ones are learnt too.
    made_up = rng.random((count, 1)) < 0.5
    spread = rng.normal(0, 20 * np.sqrt(match.deals * rules.players), alive.shape)
    start = rng.integers(match.pool_limit, size=alive.shape) if match.pool_limit else spread.round()
    scores, live, seen = (start * made_up).astype(np.float64), np.arange(count), []
    for played in range(match.deals):
        kept = live[
            rng.random(len(live)) < (0.5 if match.pool_limit else STATES_KEPT / match.deals)
        ]
        seen.append(
            (standing_features(match, scores[kept], alive[kept], played), alive[kept], kept)
        )
        scores[live] = _deal(bank, match, match.deals - played, scores[live], alive[live], rng)
        alive[live], is_settled = contenders(match, scores[live], alive[live], played + 1)
        live = live[~is_settled]
    features, was_alive, which = (np.concatenate(column) for column in zip(*seen, strict=True))
    winners = (alive / alive.sum(axis=1, keepdims=True)).astype(np.float32)
    return [features, was_alive, winners[which]]


def fit_standings(bank: Bank, matches: int, seed: int) -> nn.Module:
    rng = np.random.default_rng(seed)
    parts = [
        match_examples(
            bank, Rules(players=players, match=name), int(share * matches * weight) + 1, rng
        )
        for name, share in MATCHES.items()
        for players, weight in {2: 2.0, 3: 1.0, 4: 0.6, 5: 0.4, 6: 0.6}.items()
    ]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = mlp(STANDING_FEATURES, 32, 24, 1)

    def loss(features: Tensor, alive: Tensor, winners: Tensor) -> Tensor:
        return nn.functional.cross_entropy(network(features)[..., 0] - 1e4 * ~alive, winners)

    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    fit(network, loss, columns, epochs=2, rate=6e-3, seed=seed)
    return network
