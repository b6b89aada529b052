"""A network of your own: rummy train --network examples/my_net.py:Net --out runs/net"""

import torch
from torch import nn

from rummy_env import layout

AT = layout.spec().places  # where each field lies in the observation
BY_CARD = ("discard_distance", "discard_points", "discard_live_outs", "discard_run_outs", "jokers")


class Net(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.at = nn.Buffer(torch.tensor([AT[name].tolist() for name in BY_CARD]).T)
        self.card = nn.Sequential(nn.Linear(len(BY_CARD), 16), nn.ReLU(), nn.Linear(16, 1))
        self.hand = nn.Sequential(nn.Linear(11, 64), nn.ReLU(), nn.Linear(64, 5))
        self.prior = nn.Buffer(torch.tensor([0.0, 0.0, -9.0, 99.0]))  # drop late, declare at once

    def forward(self, observation):
        discards = 30 * self.card(observation[:, self.at])[..., 0]
        rest = self.hand(4 * observation[:, -11:])  # the hints about the whole hand
        return torch.cat([discards, rest[:, :4] + self.prior], 1), rest[:, 4]
