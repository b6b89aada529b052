"""The built-in network's inputs: a row for each card held, and one for the table.

Each card is described by what lies around it (in its suit, with the ace next to both the two
and the king, and in its rank), so that one small network can serve all cards and suits. The
features have no weights to learn: training computes them once for each step, not for each epoch.

Version 2 reads the discards of the next seat that is still playing, where version 1 reads those of
the next seat even after it has dropped. It also has the `_later_inputs` of the table, and reads a
forbidden drop as one that costs the cap. It reads a pool that has lost players as a smaller table.
"""

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.values.card_sets import FACE_VALUES, SAME_RANK, neighbour
from rummy_env import Rules, Status, layout
from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.layout import BASE, MAX_SCORE
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_HAND_POINTS, MAX_SEATS

SLOTS = HAND_SIZE + 1  # the hand, and the open card while it may be taken
LIMIT = 4.0
SEAT_FIELDS = 4  # took, threw, passed and known, each with a plane for each seat
PLANES, FIRST_PLANE = SEAT_FIELDS * MAX_SEATS, int(BASE.places["took"].min())
RULE_BITS = 4  # the rules that share the field `deal_show`
STANDING_INPUTS = 5
# The count of deals hardly matters until a match's end is near. So every pool is read as at deal 10
# of 100, and a longer Deals match as one of 20 that ends when the real one does.
POOL_DEALS_PLAYED, POOL_DEALS, LONGEST_MATCH = 10, 100, 20
SEAT_BITS = 2 ** np.arange(MAX_SEATS) // 2  # for a set of opponents, so the observer has none
PRICES = ("drop_price", "first_drop", "middle_drop")
# By card: its points, how far it is from the middle ranks, and whether it is an ace.
_RANKS = np.arange(CARD_KINDS) % 13
TRAITS = np.c_[FACE_VALUES / 5 - 1, abs(_RANKS - 6.5) / 4, _RANKS == 0].astype(np.float32)
WORTH = (FACE_VALUES - 7).astype(np.int16)  # a plane is summed up by its count and its worth

# Columns of a card's row: 1 if the slot holds a card, 1 for the open card, and the card's points.
IN_USE, IS_OPEN, FACE_VALUE = 0, 1, -3
# Columns of the table's row: the price of a drop in the trainer's units of reward, and then 1 where
# declaring is sure to win and -1 where it is sure to fail.
DROP_COST, DECLARING_WINS = -2, -1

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
    *("status", "drop_price", "max_points", "players", "deal_show"),
    *("scores", "pool_limit", "match_deals", "deals_played"),
)
_RULES = layout.shown_rules(Rules())
_SETTING = (*_RULES, "scores", "deals_played", "penalties")


def _card_tables(places: Array, hints: bool) -> tuple[Array, Array]:
    """Where each card reads the observation, and how the readings add up to its features.

    The first has 53 rows for each opponent who might play next.
    """
    features = CARD_FEATURES + (CARD_HINTS if hints else [])
    readings = sorted(
        {(name, at) for terms in features for name, where, _ in terms for at in where}
    )
    always_zero = places["penalties"][0]  # the seat to move has not left the deal
    index = np.empty((MAX_SEATS - 1, CARD_KINDS, len(readings)), np.int64)
    for column, (name, at) in enumerate(readings):
        others = np.array([neighbour(card, at) for card in range(CARD_KINDS)])
        by_seat = np.broadcast_to(places[name], (MAX_SEATS, CARD_KINDS))
        index[..., column] = np.where(others < 0, always_zero, by_seat[1:, others])
    mix = np.zeros((len(readings), len(features)), np.float32)
    for column, terms in enumerate(features):
        for name, where, weight in terms:
            mix[[readings.index((name, at)) for at in where], column] = weight
    return index.reshape(-1, len(readings)), mix


def _table_scalars(places: Array, hints: bool, version: int) -> tuple[Array, Array, Array, Array]:
    """The scalars' places, centres and scales, and which are about the rules or the match."""
    left_out = _LEFT_OUT if version == 1 else (*_LEFT_OUT, "deal_show")
    rows = [
        (place, _RULES.get(field.name, 0), 2 / field.scale, field.name in _SETTING)
        for field in layout.spec(hints).all_fields
        if CARD_KINDS not in field.shape and field.name not in left_out
        for place in np.ravel(places[field.name])
    ]
    at, centre, scale, setting = (np.array(column) for column in zip(*rows, strict=True))
    return at.astype(np.int64), centre.astype(np.float32), scale.astype(np.float32), setting


def _closing_up(places: Array, scalars: Array, start: int, size: int) -> Array:
    """For each set of opponents who are out, the columns of the table's row without their seats.

    `scalars` are the places of the scalars, whose columns begin at `start`.
    """
    column_of = {place: start + at for at, place in enumerate(scalars)}
    by_seat = [[column_of[at] for at in places[name]] for name in ("turns", "penalties", "scores")]
    first_playing = start + len(scalars) + 2 * PLANES
    summaries = np.arange(start + len(scalars), first_playing).reshape(SEAT_FIELDS, MAX_SEATS, 2)
    playing = first_playing + np.arange(MAX_SEATS)
    columns = np.vstack([*by_seat, summaries[..., 0], summaries[..., 1], playing])
    sources = np.tile(np.arange(size), (2 ** (MAX_SEATS - 1), 1))
    for out, row in enumerate(sources):
        kept = np.flatnonzero(out & SEAT_BITS == 0)
        row[columns] = column_of[places["penalties"][0]]  # it is always 0
        row[columns[:, : len(kept)]] = columns[:, kept]
    return sources


def _standing_inputs(field: dict[str, Tensor]) -> list[Tensor]:
    """The room that a pool leaves the observer, its lead, and how soon a Deals match ends."""
    in_pool, status = (field["pool_limit"] > 0).float(), field["status"][:, 1:]
    room, merit = field["pool_limit"] - field["scores"][:, :1], field["scores"] * (1 - 2 * in_pool)
    is_absent = (status == Status.EMPTY.value) | (status == Status.ELIMINATED.value)
    lead = merit[:, :1] - merit[:, 1:].masked_fill(is_absent, -MAX_SCORE).amax(1, True)
    in_deals = (field["match_deals"] > 0) * (1 - in_pool)
    urgency = in_deals / (field["match_deals"] - field["deals_played"]).clamp(min=1)
    return [
        in_pool * (room <= field["drop_price"]),
        in_pool * (room.clamp(max=120) / 60 - 2),
        lead / 40,
        urgency,
        urgency * (lead / 8).clamp(-1, 1),
    ]


class Features(nn.Module):
    """Raw float observations (n, size) to the cards' features, their ids and the table's."""

    def __init__(self, hints: bool, version: int) -> None:
        super().__init__()
        self.hints, self.version = hints, version
        places = layout.spec(hints).places
        index, mix = _card_tables(places, hints)
        at, centre, scale, setting = _table_scalars(places, hints, version)
        whole = (*_READ_WHOLE, "distance" if hints else "mask_wrong_declarations")
        picks = {"scalars": at} | {name: np.ravel(places[name]) for name in whole}
        self.names, self.sizes = list(picks), [len(pick) for pick in picks.values()]
        summaries = np.c_[np.full(CARD_KINDS, 1 / 4), WORTH / 10].astype(np.float32)

        def constant(values: Array) -> Tensor:
            return nn.Buffer(torch.tensor(values), persistent=False)

        self.index, self.mix, self.traits = constant(index), constant(mix), constant(TRAITS)
        self.picks = constant(np.concatenate(list(picks.values())))
        self.centre, self.scale = constant(centre), constant(scale)
        self.summaries = constant(summaries)
        self.is_price = constant(np.isin(at, [places[name] for name in PRICES]))
        self.is_deal_count = constant(at == places["deals_played"])
        self.is_length = constant(at == places["match_deals"])
        self.is_players = constant(at == places["players"])
        self.is_cap = constant(at == places["max_points"])
        self.ids = constant(np.arange(CARD_KINDS, dtype=np.float32))
        self.bit_values = constant(2 ** np.arange(RULE_BITS, dtype=np.float32))
        self.card_size = mix.shape[1] + TRAITS.shape[1] + 2
        self.later_size = 0 if version == 1 else 2 * SEAT_FIELDS + RULE_BITS + STANDING_INPUTS
        self.table_size = self.later_size + len(at) + 2 * PLANES + MAX_SEATS + 4
        self.size = SLOTS * (self.card_size + 1) + self.table_size
        self.seat_bits = constant(SEAT_BITS.astype(np.float32))
        self.closing_up = constant(_closing_up(places, at, self.later_size, self.table_size))
        # The columns that are 0 throughout two-player single deals under the default rules.
        later = range(self.later_size)[2 * SEAT_FIELDS :]
        self.setting_columns = [*later, *(self.later_size + np.flatnonzero(setting)).tolist()]

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # For one position, the time goes by the number of operations: so read all fields at once.
        picked = observation.index_select(1, self.picks).split_with_sizes(self.sizes, dim=1)
        field = dict(zip(self.names, picked, strict=True))
        is_out = (field["status"] == Status.ELIMINATED.value).float()
        if self.version > 1:
            field |= self._capped(field)
            field["players"] = field["players"] - is_out.sum(1, keepdim=True)
            field["scalars"] = torch.where(self.is_players, field["players"], field["scalars"])
        playing = (field["status"] == Status.PLAYING.value).float()
        passed_over = playing[:, 1:].argmax(1, keepdim=True)  # seats before the next that plays
        offered = (self.ids == field["open_card"]) * field["can_take"]
        present, cards = (field["hand"] + offered).clamp(max=1).topk(SLOTS, sorted=False)
        rows = cards if self.version == 1 else cards + CARD_KINDS * passed_over
        places = nn.functional.embedding(rows, self.index)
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
        planes = observation[:, FIRST_PLANE : FIRST_PLANE + PLANES * CARD_KINDS]
        planes = planes.reshape(-1, SEAT_FIELDS, MAX_SEATS, CARD_KINDS)
        summaries, unseen = planes @ self.summaries, field["unseen"]
        if self.hints:
            declaring_wins = 1 - 2 * field["distance"].clamp(max=1)
        else:
            declaring_wins = field["mask_wrong_declarations"]
        drop_cost = field["drop_price"] / field["max_points"] / (field["players"] - 1).sqrt()
        by_table = torch.cat(
            [
                *self._later_inputs(summaries, passed_over + 1, field),
                (field["scalars"] - self.centre) * self.scale,
                summaries.flatten(1),
                playing,
                unseen.sum(1, keepdim=True) / 50,
                (unseen * field["jokers"]).sum(1, keepdim=True) / 4,
                drop_cost,
                declaring_wins,
            ],
            dim=1,
        )
        if self.version > 1:
            sources = nn.functional.embedding((is_out @ self.seat_bits).long(), self.closing_up)
            by_table = by_table.gather(1, sources)
        return by_card, cards, by_table.clamp(-LIMIT, LIMIT)

    def _capped(self, field: dict[str, Tensor]) -> dict[str, Tensor]:
        """No hand counts over 130 and no drop is worth more than the cap, so these are one game."""
        cap, scalars = field["max_points"].clamp(max=MAX_HAND_POINTS), field["scalars"]
        price = field["drop_price"]
        is_at_cap = self.is_cap | (self.is_price & ((scalars < 0) | (scalars > cap)))
        in_pool = field["pool_limit"] > 0
        skipped = (field["match_deals"] - LONGEST_MATCH).clamp(min=0)
        scalars = torch.where(
            self.is_deal_count | self.is_length, (scalars - skipped).clamp(min=0), scalars
        )
        scalars = scalars.masked_fill(self.is_deal_count & in_pool, POOL_DEALS_PLAYED)
        scalars = scalars.masked_fill(self.is_length & in_pool, POOL_DEALS)
        return {
            "scalars": torch.where(is_at_cap, cap, scalars),
            "drop_price": torch.where(price < 0, cap, price.minimum(cap)),
            "max_points": cap,
        }

    def _later_inputs(
        self, summaries: Tensor, next_seat: Tensor, field: dict[str, Tensor]
    ) -> list[Tensor]:
        """The summaries of the seat that plays next, the rule bits and the standing."""
        if self.version == 1:
            return []
        of_next = summaries.gather(2, next_seat[..., None, None].expand(-1, SEAT_FIELDS, 1, 2))
        bits = (field["deal_show"] / self.bit_values).floor().fmod(2)
        return [of_next.flatten(1), bits, *_standing_inputs(field)]

    def unpack(self, row: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same three parts, from the flat rows that `CompiledFeatures` makes."""
        by_card, ids, by_table = row.split_with_sizes(
            [SLOTS * self.card_size, SLOTS, self.table_size], dim=1
        )
        return by_card.reshape(-1, SLOTS, self.card_size).contiguous(), ids.long(), by_table
