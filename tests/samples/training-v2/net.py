"""The network of the stored run. It reads the end of the history."""

from torch import nn


class Net(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.layer = nn.Linear(18, 58)

    def forward(self, observation):
        out = self.layer(observation[:, -18:])
        return out[:, :57], out[:, 57]
