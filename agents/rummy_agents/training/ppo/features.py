"""The built-in network's inputs: a row for each card held, and one for the table.

Each card is described by what lies around it (in its suit, with the ace next to both the two
and the king, and in its rank), so that one small network can serve all cards and suits. The
features have no weights to learn: training computes them once for each step, not for each epoch.

Version 2 reads the discards of the next seat that is still playing, where version 1 reads those of
the next seat even after it has dropped. It also has the `_later_inputs` of the table, and reads a
forbidden drop as one that costs the cap. It reads a pool that has lost players as a smaller table.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.values.card_sets import FACE_VALUES, SAME_RANK, neighbour
from rummy_env import Rules, Status, layout
from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.jit import compiled, kernel
from rummy_env.layout import BASE, MAX_SCORE
from rummy_env.lowlevel import Array, Observation, as_observation
from rummy_env.rules import MAX_HAND_POINTS, MAX_SEATS

SLOTS = HAND_SIZE + 1  # the hand, and the open card while it may be taken
LIMIT = 4.0
SEAT_FIELDS = 4  # took, threw, passed and known, each with a plane for each seat
RULE_BITS = 4  # the rules that share the field `deal_show`
STANDING_INPUTS = 5
# The count of deals hardly matters until a match's end is near. So every pool is read as at deal 10
# of 100, and a longer Deals match as one of 20 that ends when the real one does.
POOL_DEALS_PLAYED, POOL_DEALS, LONGEST_MATCH = 10, 100, 20
SEAT_BITS = 2 ** np.arange(MAX_SEATS) // 2  # for a set of opponents, so the observer has none
PRICES = ("drop_price", "first_drop", "middle_drop")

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
    first_playing = start + len(scalars) + 2 * SEAT_FIELDS * MAX_SEATS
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
        took = int(places["took"].min())  # the first of the SEAT_FIELDS
        self.histories = slice(took, took + SEAT_FIELDS * MAX_SEATS * CARD_KINDS)
        ranks = np.arange(CARD_KINDS) % 13
        traits = np.c_[FACE_VALUES / 5 - 1, abs(ranks - 6.5) / 4, ranks == 0].astype(np.float32)
        summaries = np.c_[np.full(CARD_KINDS, 1 / 4), (FACE_VALUES - 7) / 10].astype(np.float32)

        def constant(values: Array) -> Tensor:
            return nn.Buffer(torch.tensor(values), persistent=False)

        self.index, self.mix, self.traits = constant(index), constant(mix), constant(traits)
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
        self.card_size = mix.shape[1] + traits.shape[1] + 2
        self.later_size = 0 if version == 1 else 2 * SEAT_FIELDS + RULE_BITS + STANDING_INPUTS
        self.table_size = self.later_size + len(at) + (2 * SEAT_FIELDS + 1) * MAX_SEATS + 4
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
        planes = observation[:, self.histories].reshape(-1, SEAT_FIELDS, MAX_SEATS, CARD_KINDS)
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


_LIMIT = np.float32(LIMIT)
_DEALS_PLAYED, _LENGTH = (int(BASE.places[name]) for name in ("deals_played", "match_deals"))
_PLAYERS = int(BASE.places["players"])
PLANES = SEAT_FIELDS * MAX_SEATS


class CompiledFeatures:
    """`Features` as flat rows, from a compiled loop.

    Training uses this, and a policy file the other. A test holds one to the other.
    """

    def __init__(self, features: Features) -> None:
        index, mix = features.index.numpy(), features.mix.numpy()
        # The mix is sparse: list its terms, feature by feature.
        columns, readings = np.nonzero(mix.T)
        ends = np.cumsum(np.bincount(columns)).astype(np.uint64)
        places = np.ascontiguousarray(index[:, readings], np.uint64)
        self._cards = places, mix[readings, columns], ends, features.traits.numpy()
        values = (features.summaries[:, 1] * 10).round().numpy().astype(np.int16)
        self._table = (
            features.picks[: len(features.centre)].numpy(),
            features.centre.numpy(),
            features.scale.numpy(),
            features.is_price.numpy() | features.is_cap.numpy(),
            values,
            features.histories.start,
            features.later_size,
            features.closing_up.numpy(),
        )
        self._size, self._hints = features.size, features.hints

    def __call__(self, observations: Array) -> Array:
        """For contiguous int16 rows, which may have further blocks after those that it reads."""
        rows = np.empty((len(observations), self._size), np.float32)
        tables: tuple[Any, ...] = (*self._cards, *self._table, rows)
        _write_rows(observations, self._hints, *tables)
        return rows


@compiled
def _clamped(value: float | np.float32) -> np.float32:
    return min(max(np.float32(value), -_LIMIT), _LIMIT)


@compiled
def _write_card(observation: Array, places: Array, weights: Array, ends: Array, out: Array) -> None:
    term = np.uint64(0)
    for feature in range(len(ends)):
        total = np.float32(0)
        while term < ends[feature]:
            total += weights[term] * np.float32(observation[places[term]])
            term += np.uint64(1)
        out[feature] = _clamped(total)


@compiled
def _write_summaries(planes: Array, values: Array, out: Array) -> None:
    for plane in range(PLANES):
        counts, cards, worth = planes[plane * CARD_KINDS :], np.int16(0), np.int16(0)
        for card in range(CARD_KINDS):
            cards = np.int16(cards + counts[card])
            worth = np.int16(worth + counts[card] * values[card])
        out[2 * plane], out[2 * plane + 1] = _clamped(cards / 4), _clamped(worth / 10)


@compiled
def _capped(seen: Observation, points: int) -> int:
    cap = min(seen.max_points, MAX_HAND_POINTS)
    return int(cap if points < 0 else min(points, cap))


@compiled
def _deal_count(seen: Observation, deals: int, in_a_pool: int) -> int:
    skipped = max(seen.match_deals - LONGEST_MATCH, 0)
    return in_a_pool if seen.pool_limit else int(max(deals - skipped, 0))


@compiled
def _write_standing(seen: Observation, out: Array) -> None:
    in_pool, best = seen.pool_limit > 0, -MAX_SCORE
    sign, room = -1 if in_pool else 1, seen.pool_limit - seen.scores[0]
    for seat in range(1, MAX_SEATS):
        if seen.status[seat] != Status.EMPTY and seen.status[seat] != Status.ELIMINATED:
            best = max(best, sign * seen.scores[seat])
    lead, urgency = sign * seen.scores[0] - best, 0.0
    if seen.match_deals and not in_pool:
        urgency = 1 / max(seen.match_deals - seen.deals_played, 1)
    out[0] = in_pool and room <= _capped(seen, seen.drop_price)
    out[1] = _clamped(min(room, 120) / 60 - 2) if in_pool else 0
    out[2], out[3], out[4] = _clamped(lead / 40), urgency, urgency * min(max(lead / 8, -1), 1)


@compiled
def _write_stakes(seen: Observation, hints: bool, caps: bool, players: int, out: Array) -> None:
    for seat in range(MAX_SEATS):
        out[seat] = seen.status[seat] == Status.PLAYING
    unseen = jokers = 0
    for card in range(CARD_KINDS):
        unseen += seen.unseen[card]
        jokers += seen.unseen[card] * seen.jokers[card]
    out[-4], out[-3] = _clamped(unseen / 50), _clamped(jokers / 4)
    price, cap = int(seen.drop_price), int(seen.max_points)
    if caps:
        price, cap = _capped(seen, price), _capped(seen, cap)
    out[-2] = _clamped(price / cap / np.sqrt(players - 1))
    out[-1] = 1 - 2 * min(seen.distance, 1) if hints else seen.mask_wrong_declarations


@compiled
def _next_seat(seen: Observation) -> int:
    for seat in range(1, MAX_SEATS):
        if seen.status[seat] == Status.PLAYING:
            return seat
    return 1


@compiled
def _write_later(seen: Observation, next_seat: int, summaries: Array, out: Array) -> None:
    for field in range(SEAT_FIELDS):
        at = 2 * (field * MAX_SEATS + next_seat)
        out[2 * field], out[2 * field + 1] = summaries[at], summaries[at + 1]
    for bit in range(RULE_BITS):
        out[2 * SEAT_FIELDS + bit] = seen.deal_show >> bit & 1
    _write_standing(seen, out[2 * SEAT_FIELDS + RULE_BITS :])


@compiled
def _pick_columns(row: Array, sources: Array) -> None:
    """In place, which is safe since a seat only moves to an earlier column, or is cleared."""
    for column in range(len(row)):
        row[column] = row[sources[column]]


@kernel
def _write_rows(
    observations: Array,
    hints: bool,
    places: Array,
    weights: Array,
    ends: Array,
    traits: Array,
    scalars: Array,
    centre: Array,
    scale: Array,
    is_capped: Array,
    values: Array,
    planes_start: int,
    later_size: int,
    closing_up: Array,
    rows: Array,
) -> None:
    width = 2 + len(ends) + traits.shape[1]
    for index in range(len(rows)):
        observation, row = observations[index], rows[index]
        seen, slot, absent = as_observation(observation, 0), 0, 0
        next_seat = _next_seat(seen) if later_size else 1
        for card in range(CARD_KINDS):
            offered = seen.can_take != 0 and card == seen.open_card
            if slot == SLOTS or not (seen.hand[card] or offered):
                absent = card
                continue
            start = slot * width
            row[start], row[start + 1], row[SLOTS * width + slot] = 1, offered, card
            read_at = places[card + CARD_KINDS * (next_seat - 1)]
            _write_card(observation, read_at, weights, ends, row[start + 2 :])
            for trait in range(traits.shape[1]):
                row[start + 2 + len(ends) + trait] = traits[card, trait]
            slot += 1
        row[slot * width : SLOTS * width] = 0
        row[SLOTS * width + slot : SLOTS * (width + 1)] = absent
        by_table, out, players = row[SLOTS * (width + 1) + later_size :], 0, int(seen.players)
        for seat in range(MAX_SEATS if later_size else 0):
            if seen.status[seat] == Status.ELIMINATED:
                out, players = out + SEAT_BITS[seat], players - 1
        for at in range(len(scalars)):
            value = int(observation[scalars[at]])
            value = _capped(seen, value) if later_size and is_capped[at] else value
            if later_size and scalars[at] == _DEALS_PLAYED:
                value = _deal_count(seen, value, POOL_DEALS_PLAYED)
            elif later_size and scalars[at] == _LENGTH:
                value = _deal_count(seen, value, POOL_DEALS)
            elif scalars[at] == _PLAYERS:
                value = players
            by_table[at] = _clamped((value - centre[at]) * scale[at])
        _write_summaries(observation[planes_start:], values, by_table[len(scalars) :])
        _write_stakes(seen, hints, later_size > 0, players, by_table[len(scalars) + 2 * PLANES :])
        if later_size:
            _write_later(seen, next_seat, by_table[len(scalars) :], row[SLOTS * (width + 1) :])
        if out:
            _pick_columns(row[SLOTS * (width + 1) :], closing_up[out])
