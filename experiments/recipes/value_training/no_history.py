"""Fits the model of typed hands to the usual model's values."""

import copy
import functools

import numpy as np
import torch
from torch import nn

from rummy_agents.values.afterstates import PAYOFF
from rummy_agents.values.belief_features import by_counting
from rummy_agents.values.hand_features import HAND_FEATURES
from rummy_agents.values.model import BATCH_SIZE, ValueModel, without_history
from rummy_env import Rules, Tables, layout
from rummy_env.lowlevel import Array
from value_training.fitting import fit
from value_training.losses import PART_WEIGHTS, feed_loss, table_weight

KEPT_SHARE = 0.3  # of the discards: those of one position are much alike
OPEN_DECK_SHARE = 0.5  # of the positions: these list the open deck, whose cards are then dead


def _as_typed(rows: Array, rng: np.random.Generator) -> Array:
    typed, listed = without_history(rows), rng.random(len(rows)) < OPEN_DECK_SHARE
    seen = layout.fields(rows)
    unseen = seen["unseen"] + seen["known"][:, 1:].sum(axis=1)
    layout.fields(typed)["unseen"][listed] = unseen[listed]
    return typed


def no_history_examples(
    model: ValueModel, games: list[Rules], rng: np.random.Generator
) -> list[Array]:
    """From self-play: rows and targets for the hand network, and then for the feed network."""
    blind, cases = model._replace(belief=by_counting), []
    tables = Tables(len(games), games, int(rng.integers(2**62, 2**63)), False, auto_deal=False)
    turn, live = tables.reset(), np.arange(len(games))
    while len(live):
        actions = []
        for start in range(0, len(live), BATCH_SIZE):
            rows = turn.observation[~turn.done][start : start + BATCH_SIZE]
            full, typed = model.valuation(rows), _as_typed(rows, rng)
            actions.append(np.nanargmax(full.parts[..., PAYOFF], axis=1))
            afterstates, found = full.afterstates, blind.valuation(typed)
            which = np.arange(len(rows)).repeat(np.diff(afterstates.starts))
            drawing = afterstates.cards == full.queries["extra"][which]
            is_best = np.arange(len(which)) == afterstates.best[which]
            some = drawing | is_best | (rng.random(len(which)) < KEPT_SHARE / 2)
            held = (found.states["hand"] > 0) & (rng.random(found.feeds.shape[:2]) < KEPT_SHARE)
            features = blind.feeds(found.states, blind.beliefs(typed), held)[1]
            cases.append(
                (
                    found.afterstates.features[some],
                    afterstates.estimates[some],
                    features,
                    full.feeds[held],
                )
            )
        turn = tables.step(np.concatenate(actions), live)
        live = live[~turn.done]
    return [np.concatenate(column) for column in zip(*cases, strict=True)]


def fit_no_history(
    networks: nn.ModuleDict, examples: list[Array], seed: int
) -> dict[str, nn.Module]:
    hand, feed = copy.deepcopy(networks["hand"]), copy.deepcopy(networks["feed"])

    def hand_loss(rows: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        errors: torch.Tensor = ((hand(rows) - targets).square() @ PART_WEIGHTS).sum(1)
        return (errors * table_weight(rows[:, HAND_FEATURES:])).mean()

    fit(hand, hand_loss, examples[:2], epochs=10, rate=3e-3, seed=seed)
    fit(feed, functools.partial(feed_loss, feed), examples[2:], epochs=2, rate=2e-3, seed=seed)
    return {"typed-hand": hand, "typed-feed": feed}
