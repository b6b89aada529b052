"""A network that reads only the cards, and nothing from the solver.

    rummy train --no-hints --network examples/no_hints_net.py:Net --out runs/no-hints

It is a convolution along the ranks and across the suits, with weights that all cards share. Only
a card in the hand can be discarded, so it is computed at those alone, which is a quarter of the
work. The first layer reads the planes around each card. Each later one passes messages between
held cards that could meld, so that a card can learn whether its neighbours are needed elsewhere.

It declares whenever the mask allows, so it needs the default rule `mask_wrong_declarations`.
"""

import torch
from torch import nn

from rummy_env import layout

AT = layout.spec(hints=False).places  # where each field lies in the observation
# Seat 1 is the next to play.
PLANES = [AT["hand"], AT["jokers"], AT["unseen"], AT["known"][1], AT["threw"][1]]
SCALARS = [AT["phase"], AT["turns"][0], AT["drop_price"]]
SLOTS = 14  # the hand, and the open card while it may be taken
KINDS = 5  # of neighbour: one or two ranks below or above, and the same rank

IDS = torch.arange(53)
SUITS, RANKS = IDS // 13, IDS % 13
IS_SUITED = IDS < 52  # all but the printed joker
POINTS = torch.where(RANKS == 0, 10, (RANKS + 1).clamp(max=10)) * IS_SUITED


def neighbours():
    """(53, KINDS, 53): 1 where the last card is that kind of neighbour to the first."""
    same_suit = SUITS[:, None] == SUITS
    ace_high = RANKS.where(RANKS > 0, 13)
    kinds = [
        same_suit & ((RANKS[:, None] + step == RANKS) | (ace_high[:, None] + step == ace_high))
        for step in (-2, -1, 1, 2)
    ]
    kinds.append((RANKS[:, None] == RANKS) & ~same_suit & IS_SUITED[:, None] & IS_SUITED)
    return torch.stack(kinds, dim=1).float()


class Net(nn.Module):
    def __init__(self, size, width=32, layers=2):
        super().__init__()
        self.planes = nn.Buffer(torch.tensor([plane.tolist() for plane in PLANES]))
        self.scalars = nn.Buffer(torch.tensor([int(place) for place in SCALARS]))
        self.ids = nn.Buffer(IDS.clone())
        self.neighbours = nn.Buffer(neighbours())
        self.points = nn.Buffer(POINTS / 5 - 1)

        message, summary = width // 4, 2 * width
        self.read = nn.Linear((1 + KINDS) * len(PLANES) + 2 + len(SCALARS), width)
        self.send = nn.ModuleList(nn.Linear(width, message) for _ in range(layers))
        self.receive = nn.ModuleList(
            nn.Linear(width + KINDS * message, width) for _ in range(layers)
        )
        self.summarise = nn.Linear(2 * width + len(SCALARS), summary)
        self.summary_to_card = nn.Linear(summary, width)
        self.discard = nn.Linear(width, 1)
        self.others = nn.Sequential(nn.Linear(summary, summary), nn.ReLU(), nn.Linear(summary, 4))

    def forward(self, observation):
        n = observation.shape[0]
        planes, scalars = observation[:, self.planes], observation[:, self.scalars]
        open_card = (52 * observation[:, int(AT["open_card"]), None]).round()  # it comes scaled
        offered = (self.ids == open_card) * observation[:, int(AT["can_take"]), None]
        hand = planes[:, 0] + offered
        planes = torch.cat([hand[:, None], planes[:, 1:]], 1).mT  # (n, 53, planes)

        held, ids = hand.clamp(max=1).topk(SLOTS)  # `held` is 0 in a spare slot
        is_open = offered.gather(1, ids)
        around = self.neighbours[ids].flatten(1, 2)  # (n, SLOTS * KINDS, 53)
        inputs = [
            planes.gather(1, ids[..., None].expand(-1, -1, planes.shape[2])),
            (around @ planes).reshape(n, SLOTS, -1),
            torch.stack([is_open, self.points[ids]], 2),
            scalars[:, None].expand(-1, SLOTS, -1),
        ]
        cards = self.read(torch.cat(inputs, 2)).relu()

        links = around.gather(2, ids[:, None].expand(-1, SLOTS * KINDS, -1)) * held[:, None]
        for send, receive in zip(self.send, self.receive, strict=True):
            messages = (links @ send(cards)).reshape(n, SLOTS, -1)
            cards = cards + receive(torch.cat([cards, messages], 2)).relu()

        pooled = torch.stack([held / 6, is_open], 1) @ cards  # the whole hand, and the open card
        summary = self.summarise(torch.cat([pooled.flatten(1), scalars], 1)).relu()
        by_slot = self.discard((cards + self.summary_to_card(summary)[:, None]).relu())[..., 0]
        discards = torch.zeros_like(hand).scatter(1, ids, 3 * by_slot * held)
        draw, take, drop, value = self.others(summary).unbind(1)
        drop = torch.maximum(draw, take).detach() + 3 * drop - 5  # it starts unlikely
        declare = torch.full_like(drop, 1e4)
        return torch.cat([discards, torch.stack([draw, take, drop, declare], 1)], 1), value
