"""`Features` as flat rows, from a compiled loop. Training uses this, and a policy file the other.

Both read the same tables, and a test holds one to the other.
"""

from typing import Any

import numpy as np

from rummy_agents.training.ppo.features import (
    LIMIT,
    LONGEST_MATCH,
    POOL_DEALS,
    POOL_DEALS_PLAYED,
    RULE_BITS,
    SEAT_BITS,
    SEAT_FIELDS,
    SLOTS,
    Features,
)
from rummy_env import Status
from rummy_env.cards import CARD_KINDS
from rummy_env.jit import compiled, kernel
from rummy_env.layout import BASE, MAX_SCORE
from rummy_env.lowlevel import Array, Observation, as_observation
from rummy_env.rules import MAX_HAND_POINTS, MAX_SEATS

_LIMIT = np.float32(LIMIT)
_DEALS_PLAYED, _LENGTH = (int(BASE.places[name]) for name in ("deals_played", "match_deals"))
_PLAYERS = int(BASE.places["players"])
PLANES = SEAT_FIELDS * MAX_SEATS


class CompiledFeatures:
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
