"""Fits the judge of typed hands to the usual judge's values."""

import copy
import functools

import numpy as np
import torch
from torch import nn

from rummy_agents.training.values.fitting import fit
from rummy_agents.training.values.losses import PART_WEIGHTS, calm, feed_loss
from rummy_agents.values.hand_features import HAND_FEATURES
from rummy_agents.values.judge import Judge
from rummy_agents.values.moves import ROWS_AT_ONCE, value_moves
from rummy_agents.values.options import PAYOFF
from rummy_agents.values.typed_hands import by_counting, without_history
from rummy_env import Rules, Tables
from rummy_env.lowlevel import Array

KEPT_SHARE = 0.3  # of the discards: those of one position are much alike


def typed_lessons(judge: Judge, games: list[Rules], rng: np.random.Generator) -> list[Array]:
    """From self-play: rows and targets for the hand network, and then for the feed network."""
    blind, cases = judge._replace(belief=by_counting), []
    tables = Tables(len(games), games, int(rng.integers(2**62, 2**63)), False, auto_deal=False)
    turn, live = tables.reset(), np.arange(len(games))
    while len(live):
        actions = []
        for start in range(0, len(live), ROWS_AT_ONCE):
            rows = turn.observation[~turn.done][start : start + ROWS_AT_ONCE]
            full, typed = value_moves(judge, rows), without_history(rows)
            actions.append(np.nanargmax(full.parts[..., PAYOFF], axis=1))
            options, found = full.options, value_moves(blind, typed)
            which = np.arange(len(rows)).repeat(np.diff(options.starts))
            drawing = options.cards == full.queries["extra"][which]
            is_best = np.arange(len(which)) == options.best[which]
            some = drawing | is_best | (rng.random(len(which)) < KEPT_SHARE / 2)
            held = (found.readings["hand"] > 0) & (rng.random(found.feeds.shape[:2]) < KEPT_SHARE)
            features = blind.feeds(found.readings, blind.beliefs(typed), held)[1]
            cases.append(
                (found.options.features[some], options.judged[some], features, full.feeds[held])
            )
        turn = tables.step(np.concatenate(actions), live)
        live = live[~turn.done]
    return [np.concatenate(column) for column in zip(*cases, strict=True)]


def fit_typed(networks: nn.ModuleDict, lessons: list[Array], seed: int) -> dict[str, nn.Module]:
    hand, feed = copy.deepcopy(networks["hand"]), copy.deepcopy(networks["feed"])

    def hand_loss(rows: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        errors: torch.Tensor = ((hand(rows) - targets).square() @ PART_WEIGHTS).sum(1)
        return (errors * calm(rows[:, HAND_FEATURES:])).mean()

    fit(hand, hand_loss, lessons[:2], epochs=3, rate=1e-3, seed=seed)
    fit(feed, functools.partial(feed_loss, feed), lessons[2:], epochs=2, rate=2e-3, seed=seed)
    return {"typed-hand": hand, "typed-feed": feed}
