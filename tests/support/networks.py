"""Users' networks, sound and otherwise."""

import os

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, size, width=8):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(size, width), nn.ReLU(), nn.Linear(width, 58))

    def forward(self, observation):
        return self.answer(self.body(observation))

    def answer(self, out):
        return out[:, :57], out[:, 57]


class Awkward(Net):
    """Reads the history, and has running statistics, dropout, and frozen and unused weights."""

    def __init__(self, size, spec):
        super().__init__(4)
        self.at = nn.Buffer(torch.tensor(spec.places["history_card"]).long())
        self.cards, self.unused = nn.Embedding(54, 4), nn.Linear(2, 2)
        self.norm = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(0.1))
        self.body[0].bias.requires_grad_(False)
        print("users print things")

    def forward(self, observation):
        cards = self.cards((observation[:, self.at] * 64).long() + 1)
        return super().forward(self.norm(cards[:, -1] - cards[:, 0]))


class DiesInAWorker(Net):
    """In any process but the one that HOME_PID names, at its thirtieth batch."""

    calls = 0

    def forward(self, observation):
        self.calls += 1
        if self.calls == 30 and os.environ.get("HOME_PID", str(os.getpid())) != str(os.getpid()):
            os.kill(os.getpid(), 9)
        return super().forward(observation)


def answering(answer):
    return type("Faulty", (Net,), {"answer": staticmethod(answer)})


Narrow = answering(lambda out: (out[:, :53], out[:, 57]))
NoValues = answering(lambda out: out[:, :57])
ColumnOfValues = answering(lambda out: (out[:, :57], out[:, 57:]))
Swapped = answering(lambda out: (out[:, 57], out[:, :57]))
Doubles = answering(lambda out: (out[:, :57].double(), out[:, 57]))
Masked = answering(lambda out: (out[:, :57] - torch.inf, out[:, 57]))
Detached = answering(lambda out: (out[:, :57].detach(), out[:, 57]))
Branches = answering(lambda out: (out[:, :57] * (2 if out.sum() > 0 else 1), out[:, 57]))
Plain = dict


class FixedSize(Net):
    def __init__(self, size):
        super().__init__(100)


class NoArguments(Net):
    def __init__(self):
        super().__init__(2033)


class Uncopyable(Net):
    """Holds computed tensors in three ways, each of which stops `copy.deepcopy`."""

    def __init__(self, size):
        super().__init__(size)
        nn.utils.spectral_norm(self.body[0])
        nn.utils.weight_norm(self.body[2])

    def forward(self, observation):
        self.last = [self.body(observation)]
        return self.answer(self.last[0])


class Blind(nn.Module):
    """Discards at random, so that it does best to drop every hand."""

    def __init__(self, size):
        super().__init__()
        self.hand = nn.Linear(11, 2)

    def forward(self, observation):
        drop, value = self.hand(observation[:, -11:]).unbind(1)
        return nn.functional.pad(10 * drop[:, None], (55, 1)), value
