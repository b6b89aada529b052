"""A fixed front end that turns an observation into a row for each card held, and one for the table.

Each card is described by what lies around it (in its suit, with the ace next to both the two
and the king, and in its rank), so that one small network can serve all cards and suits. The
front end has no weights to learn: training runs it once for each step, not once for each epoch.
"""

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.values.neighbours import FACE_VALUES, SAME_RANK, neighbour
from rummy_env import Rules, layout
from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.lowlevel import Array

SLOTS = HAND_SIZE + 1  # the hand, and the open card while it may be taken
LIMIT = 4.0

# A card's feature is a sum of terms: field, the neighbours it is read at, and a weight.
Term = tuple[str, tuple[int, ...], float]
ITSELF, NEXT, NEAR = (0,), (-1, 1), (-2, 2)
_AROUND: tuple[tuple[int, ...], ...] = (ITSELF, NEXT, NEAR, SAME_RANK)
_SIDES = ((-2,), (-1,), (1,), (2,))
_READ: list[tuple[str, tuple[tuple[int, ...], ...], float]] = [
    ("hand", (ITSELF, *_SIDES, (-3, 3), SAME_RANK), 1.0),
    ("unseen", (ITSELF, *_SIDES, SAME_RANK), 0.5),
    ("jokers", (ITSELF, NEXT, NEAR), 1.0),
    ("known", _AROUND, 0.7),
    ("threw", _AROUND, 0.7),
    ("passed", _AROUND, 0.7),
]
CARD_FEATURES = [[(field, where, weight)] for field, places, weight in _READ for where in places]
CARD_HINTS: list[list[Term]] = [
    [("discard_distance", ITSELF, 1.0), ("distance", ITSELF, -1.0)],
    [("discard_points", ITSELF, 1 / 60)],
    [("discard_points", ITSELF, 1 / 12), ("points", ITSELF, -1 / 12)],
    [("discard_live_outs", ITSELF, 1 / 20)],
    [("discard_live_outs", ITSELF, 1 / 8), ("live_outs", ITSELF, -1 / 8)],
    [("discard_pure", ITSELF, 1.0)],
    [("discard_run_outs", ITSELF, 1 / 3), ("run_outs", ITSELF, -1 / 3)],
]
_NO_MEANING_AS_A_NUMBER = ("joker_depths", "wild_rank", "cut_card", "open_card", "taken_card")
_LEFT_OUT = (*_NO_MEANING_AS_A_NUMBER, "to_move", "first_seat", "status", "score_sixtieths")
_READ_WHOLE = (
    *("hand", "unseen", "jokers", "open_card", "can_take"),
    *("status", "drop_price", "max_points", "players"),
)
_RULES = layout.shown_rules(Rules())
_SETTING = (*_RULES, "scores", "deals_played", "penalties")


def _card_tables(places: Array, hints: bool) -> tuple[Array, Array]:
    """Where each card reads the observation, and how the readings add up to its features."""
    features = CARD_FEATURES + CARD_HINTS * hints
    readings = sorted(
        {(name, at) for terms in features for name, where, _ in terms for at in where}
    )
    always_zero = places["penalties"][0]  # the seat to move has not left the deal
    index = np.empty((CARD_KINDS, len(readings)), np.int64)
    for column, (name, at) in enumerate(readings):
        field = places[name][1] if places[name].ndim == 2 else places[name]  # seat 1 plays next
        for card in range(CARD_KINDS):
            other = neighbour(card, at)
            index[card, column] = (
                always_zero if other < 0 else field[other] if field.ndim else field
            )
    mix = np.zeros((len(readings), len(features)), np.float32)
    for column, terms in enumerate(features):
        for name, where, weight in terms:
            mix[[readings.index((name, at)) for at in where], column] = weight
    return index, mix


def _table_scalars(places: Array, hints: bool) -> tuple[Array, Array, Array, Array]:
    """The scalars' places, centres and scales, and which are about the rules or the match."""
    rows = [
        (place, _RULES.get(field.name, 0), 2 / field.scale, field.name in _SETTING)
        for field in layout.spec(hints).all_fields
        if CARD_KINDS not in field.shape and field.name not in _LEFT_OUT
        for place in np.ravel(places[field.name])
    ]
    at, centre, scale, setting = (np.array(column) for column in zip(*rows, strict=True))
    return at.astype(np.int64), centre.astype(np.float32), scale.astype(np.float32), setting


class Features(nn.Module):
    """Raw float observations (n, size) to one flat row each, which `unpack` takes apart."""

    def __init__(self, hints: bool) -> None:
        super().__init__()
        self.hints = hints
        places = layout.spec(hints).places
        index, mix = _card_tables(places, hints)
        at, centre, scale, setting = _table_scalars(places, hints)
        whole = (*_READ_WHOLE, "distance" if hints else "mask_wrong_declarations")
        picks = {"scalars": at} | {name: np.ravel(places[name]) for name in whole}
        self.names, self.sizes = list(picks), [len(pick) for pick in picks.values()]
        took = int(places["took"].min())  # the first of four fields with a plane for each seat
        self.histories = slice(took, took + 4 * 6 * CARD_KINDS)
        ranks = np.arange(CARD_KINDS) % 13
        traits = np.c_[FACE_VALUES / 5 - 1, abs(ranks - 6.5) / 4, ranks == 0].astype(np.float32)
        summaries = np.c_[np.full(CARD_KINDS, 1 / 4), (FACE_VALUES - 7) / 10].astype(np.float32)

        def constant(values: Array) -> Tensor:
            return nn.Buffer(torch.tensor(values), persistent=False)

        self.index, self.mix, self.traits = constant(index), constant(mix), constant(traits)
        self.picks = constant(np.concatenate(list(picks.values())))
        self.centre, self.scale = constant(centre), constant(scale)
        self.summaries = constant(summaries)
        self.ids = constant(np.arange(CARD_KINDS, dtype=np.float32))
        self.card_size = mix.shape[1] + traits.shape[1] + 2
        self.table_size = len(at) + 2 * 4 * 6 + 6 + 4
        self.size = SLOTS * (self.card_size + 1) + self.table_size
        # The columns that are 0 throughout two-player single deals under the default rules.
        self.setting_columns = np.flatnonzero(setting).tolist()

    def forward(self, observation: Tensor) -> Tensor:
        by_card, cards, by_table = self.parts(observation)
        return torch.cat([by_card.flatten(1), cards.float(), by_table], dim=1)

    def parts(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What `unpack` gives, straight from the observations."""
        # For one position, the time goes by the number of operations: so read all fields at once.
        picked = observation.index_select(1, self.picks).split_with_sizes(self.sizes, dim=1)
        field = dict(zip(self.names, picked, strict=True))
        offered = (self.ids == field["open_card"]) * field["can_take"]
        present, cards = (field["hand"] + offered).clamp(max=1).topk(SLOTS, sorted=False)
        places = nn.functional.embedding(cards, self.index)
        readings = observation.gather(1, places.flatten(1)).view_as(places)
        by_card = torch.cat(
            [
                present[..., None],
                offered.gather(1, cards)[..., None],
                (readings @ self.mix).clamp(-LIMIT, LIMIT),
                nn.functional.embedding(cards, self.traits),
            ],
            dim=2,
        )
        histories = observation[:, self.histories].reshape(-1, 4 * 6, CARD_KINDS)
        unseen = field["unseen"]
        if self.hints:
            declaring_wins = 1 - 2 * field["distance"].clamp(max=1)
        else:
            declaring_wins = field["mask_wrong_declarations"]
        drop_cost = field["drop_price"] / field["max_points"] / (field["players"] - 1).sqrt()
        by_table = torch.cat(
            [
                (field["scalars"] - self.centre) * self.scale,
                (histories @ self.summaries).flatten(1),
                (field["status"] == 1).float(),
                unseen.sum(1, keepdim=True) / 50,
                (unseen * field["jokers"]).sum(1, keepdim=True) / 4,
                drop_cost,
                declaring_wins,
            ],
            dim=1,
        )
        return by_card, cards, by_table.clamp(-LIMIT, LIMIT)

    def unpack(self, row: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The cards' features, their ids and the table's features.

        A card's first two features say that its slot is in use and that it is the open card.
        The table's last two are the price of a drop in the league's units of reward, and a verdict
        on declaring: 1 where it is sure to win, and -1 where it is sure to fail.
        """
        by_card, ids, by_table = row.split_with_sizes(
            [SLOTS * self.card_size, SLOTS, self.table_size], dim=1
        )
        return by_card.reshape(-1, SLOTS, self.card_size), ids.long(), by_table
