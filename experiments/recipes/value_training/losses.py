"""What each network is fitted to. Every loss takes the arrays of its kind of example."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from rummy_agents.values.afterstates import KEPT
from rummy_agents.values.belief_features import TABLE_FEATURES, V1_TABLE_FEATURES
from rummy_agents.values.hand_features import HAND_FEATURES
from rummy_agents.values.rules import HOUSE_RULE_FEATURES
from value_training.networks import BeliefNetwork, Critic, HandNetwork, stakes

PART_WEIGHTS = torch.tensor([1.0, 1500.0, 0.5])  # a win is worth some tens of points
CRITIC_WEIGHTS = torch.tensor([0.25, 1.0])[:, None]  # the returns have more noise than a look-ahead
LEVEL = 0.2  # the hidden hands move all of a position's values together, so their mean is noisy
CROWD = 2  # the table's column with half the number of opponents beyond one


def _squared(errors: Tensor) -> Tensor:
    return errors.square() @ PART_WEIGHTS


def table_weight(table: Tensor, house_rules: int = V1_TABLE_FEATURES) -> Tensor:
    """Large tables and high stakes swing more, and would drown out the rest."""
    return 1 / (1 + 2 * table[..., CROWD]) / stakes(table[..., house_rules:]) ** 1.5


def belief_loss(
    network: BeliefNetwork, seats: Tensor, cards: Tensor, hands: Tensor, truths: Tensor
) -> Tensor:
    by_hand, by_card = network.logits(seats, cards)
    errors = cross_entropy(by_card, truths[..., :4], reduction="none")
    of_cards = (errors[..., :2].sum(2) * truths[..., 4] + errors[..., 2:].sum(2)).mean()
    of_hands = cross_entropy(by_hand[:, :3], hands[:, :3])
    return of_cards + 0.3 * (of_hands + (by_hand[:, 3:] + 1 - hands[:, 3:]).square().mean())


def feed_loss(network: nn.Module, rows: Tensor, targets: Tensor) -> Tensor:
    return (_squared(network(rows) - targets) * table_weight(rows[:, -TABLE_FEATURES:])).mean()


def _choice_loss(errors: Tensor, weights: Tensor, rows: Tensor) -> Tensor:
    """Mostly of the differences between a position's moves, since those decide the play."""
    total = weights.sum(1)
    level = (errors * weights[..., None]).sum(1) / total[:, None]
    apart = (_squared(errors - level[:, None]) * weights).sum(1) / total
    return ((apart + LEVEL * _squared(level)) * table_weight(rows[:, 0, HAND_FEATURES:])).mean()


def discard_loss(network: HandNetwork, rows: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return _choice_loss(network(rows)[:, :, KEPT] - targets, weights, rows)


def draw_loss(network: HandNetwork, rows: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The first row is the best hand after taking, and the second the hand about to draw."""
    values = network(rows).diagonal(dim1=1, dim2=2).mT
    return _choice_loss(values - targets, weights, rows)


def critic_loss(network: Critic, seats: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    errors = (_squared(network(seats, table) - targets) * CRITIC_WEIGHTS).sum((1, 2))
    weights = table_weight(table, -HOUSE_RULE_FEATURES)
    return (errors * weights / seats[..., HAND_FEATURES].sum(1)).mean()
