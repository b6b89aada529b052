"""The three networks of a `ValueModel`, and the critic that teaches them."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rummy_agents.values.afterstates import AFTERSTATE_FEATURES, PARTS
from rummy_agents.values.belief_features import (
    CARD_FEATURES,
    FEED_FEATURES,
    PRIOR,
    SEAT_FEATURES,
    STAKE,
    TAKEABLE,
    V1_TABLE_FEATURES,
)
from rummy_agents.values.critic import POT, SEAT_SIZE, WORLD_SIZE
from rummy_agents.values.hand_features import HAND_FEATURES
from rummy_agents.values.rules import CAP, FLAT_LOSS, FLAT_WITHOUT_PURE, HOUSE_RULE_FEATURES
from rummy_env.rules import MAX_SEATS


def mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.SiLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def stakes(house_rules: Tensor) -> Tensor:
    """Roughly how large the payoffs are under these rules, where the default rules give 1."""
    cap, flat, without_pure = (house_rules[..., at] for at in (CAP, FLAT_LOSS, FLAT_WITHOUT_PURE))
    return (1 + cap * (0.12 + 0.3 * flat + 0.1 * without_pure)) * (1 + flat + 0.15 * without_pure)


class BeliefNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.seat = mlp(SEAT_FEATURES, 96, 64, 5 + 48)
        self.read_card = nn.Linear(CARD_FEATURES, 48, bias=False)
        self.card = mlp(48, 32, 4)

    def logits(self, seats: Tensor, cards: Tensor) -> tuple[Tensor, Tensor]:
        by_hand, shared = self.seat(seats).split([5, 48], dim=1)
        hidden = nn.functional.silu(self.read_card(cards) + shared[:, None])
        return by_hand, self.card(hidden) + seats[:, None, PRIOR : PRIOR + 1]

    def forward(self, seats: Tensor, cards: Tensor) -> tuple[Tensor, Tensor]:
        by_hand, by_card = self.logits(seats, cards)
        chances, amounts = by_hand.split_with_sizes([3, 2], dim=1)
        return torch.cat([chances.sigmoid(), amounts + 1], dim=1), by_card.sigmoid()


class FeedNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = mlp(FEED_FEATURES, 96, 48, PARTS)
        self.scale = nn.Buffer(torch.tensor([4.0, 0.05, 2.0]))

    def forward(self, rows: Tensor) -> Tensor:
        feeds: Tensor = self.layers(rows) * self.scale * rows[..., TAKEABLE : TAKEABLE + 1]
        return feeds


class HandNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = mlp(AFTERSTATE_FEATURES, 176, 88, 48, 2 * PARTS)
        self.direct = nn.Linear(AFTERSTATE_FEATURES, 2 * PARTS)

    def forward(self, rows: Tensor) -> Tensor:
        raw = (self.layers(rows) + self.direct(rows)).unflatten(-1, (2, PARTS))
        rest, win, penalty = raw.split(1, dim=-1)
        stake = rows[..., None, HAND_FEATURES + STAKE, None]
        unit = 15 * stakes(rows[..., None, None, HAND_FEATURES + V1_TABLE_FEATURES :])
        win, penalty = win.sigmoid(), unit * (penalty + 1)
        return torch.cat([unit * rest + 100 * win * stake - penalty, win, penalty], dim=-1)


class Critic(nn.Module):
    """Sees every hand and what the closed deck holds, but not its order."""

    WIDTH = 40

    def __init__(self) -> None:
        super().__init__()
        self.seat = mlp(SEAT_SIZE, 160, 80, self.WIDTH)
        self.table = mlp(MAX_SEATS * self.WIDTH + WORLD_SIZE, 160, 96, 2 * MAX_SEATS * PARTS)

    def forward(self, seats: Tensor, table: Tensor) -> Tensor:
        """(n, ANY_OPEN_CARD or NO_OPEN_CARD, place, PARTS). Empty places are 0."""
        playing = seats[..., HAND_FEATURES]
        used = playing.flatten().nonzero()[:, 0]
        coded = self.seat(seats.flatten(0, 1).index_select(0, used))
        coded = coded.new_zeros(playing.numel(), self.WIDTH).index_copy_(0, used, coded)
        return self.weigh(coded.view(len(seats), -1), playing, table)

    def weigh(self, coded: Tensor, playing: Tensor, table: Tensor) -> Tensor:
        raw = self.table(torch.cat([coded, table], dim=1))
        raw = raw.view(-1, 2, PARTS, MAX_SEATS)
        # The targets without an open card have the least noise, so the other builds on them.
        raw = torch.stack([raw[:, 1] + 0.3 * raw[:, 0], raw[:, 1]], dim=1)
        playing = playing[:, None]
        rest, win, penalty = raw.unbind(2)
        win = (win - 30 * (1 - playing)).exp()
        win = win / win.sum(2, keepdim=True).clamp(min=1e-20)
        unit = 15 * stakes(table[:, None, None, -HOUSE_RULE_FEATURES:]) * playing
        penalty, rest = unit * (penalty + 1), unit * rest
        pot = 100 * table[:, POT, None, None] + penalty.sum(2, keepdim=True)
        payoff = rest + win * (pot - rest.sum(2, keepdim=True)) - penalty  # they sum to the pot
        return torch.stack([payoff, win, penalty], dim=3) * playing[..., None]


class CriticTable(nn.Module):
    """The critic after its seats are coded. Exported apart, empty seats need not be."""

    def __init__(self, critic: Critic) -> None:
        super().__init__()
        self.critic = critic

    def forward(self, coded: Tensor, playing: Tensor, table: Tensor) -> Tensor:
        return self.critic.weigh(coded, playing, table)
