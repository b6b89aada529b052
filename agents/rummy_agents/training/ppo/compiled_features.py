"""The built-in network's inputs from compiled loops, which training uses for their speed.

A policy file needs the torch form, in `features`. A test holds one to the other.
"""

import numpy as np

from rummy_agents.training.ppo.features import (
    FIRST_PLANE,
    LIMIT,
    LONGEST_MATCH,
    PLANES,
    POOL_DEALS,
    POOL_DEALS_PLAYED,
    RULE_BITS,
    SEAT_BITS,
    SEAT_FIELDS,
    SLOTS,
    TRAITS,
    WORTH,
    Features,
)
from rummy_env import Status
from rummy_env.cards import CARD_KINDS
from rummy_env.jit import compiled, kernel
from rummy_env.layout import MAX_SCORE
from rummy_env.lowlevel import Array, Observation, as_observation
from rummy_env.rules import MAX_HAND_POINTS, MAX_SEATS


class CompiledFeatures:
    """Gives `Features` as flat rows, which `Features.unpack` takes apart."""

    def __init__(self, features: Features) -> None:
        index, mix = features.index.numpy(), features.mix.numpy()
        # The mix is sparse: list its terms, feature by feature.
        columns, readings = np.nonzero(mix.T)
        ends = np.cumsum(np.bincount(columns)).astype(np.uint64)
        places = np.ascontiguousarray(index[:, readings], np.uint64)
        self._cards = features.version, places, mix[readings, columns], ends
        scalars = features.picks[: len(features.centre)].numpy()
        arrays = features.centre.numpy(), features.scale.numpy(), features.closing_up.numpy()
        self._table = features.hints, features.later_size, scalars, *arrays
        self._size = features.size

    def __call__(self, observations: Array) -> Array:
        """For contiguous int16 rows, which may have further blocks after those that it reads."""
        rows = np.empty((len(observations), self._size), np.float32)
        _write_cards(observations, *self._cards, rows)
        _write_tables(observations, *self._table, rows)
        return rows


@compiled
def _clamped(value: float | np.float32) -> np.float32:
    return min(max(np.float32(value), np.float32(-LIMIT)), np.float32(LIMIT))


@compiled
def _next_seat(seen: Observation) -> int:
    for seat in range(1, MAX_SEATS):
        if seen.status[seat] == Status.PLAYING:
            return seat
    return 1


@compiled
def _write_card(observation: Array, places: Array, weights: Array, ends: Array, out: Array) -> None:
    term = np.uint64(0)
    for feature in range(len(ends)):
        total = np.float32(0)
        while term < ends[feature]:
            total += weights[term] * np.float32(observation[places[term]])
            term += np.uint64(1)
        out[feature] = _clamped(total)


@kernel
def _write_cards(
    observations: Array, version: int, places: Array, weights: Array, ends: Array, rows: Array
) -> None:
    """The start of each row: the features of each slot, and then the ids of their cards."""
    width = 2 + len(ends) + TRAITS.shape[1]
    for index in range(len(rows)):
        observation, row = observations[index], rows[index]
        seen, slot, absent = as_observation(observation, 0), 0, 0
        passed_over = 0 if version == 1 else _next_seat(seen) - 1
        for card in range(CARD_KINDS):
            offered = seen.can_take != 0 and card == seen.open_card
            if slot == SLOTS or not (seen.hand[card] or offered):
                absent = card
                continue
            start = slot * width
            row[start], row[start + 1], row[SLOTS * width + slot] = 1, offered, card
            read_at = places[card + CARD_KINDS * passed_over]
            _write_card(observation, read_at, weights, ends, row[start + 2 :])
            for trait in range(TRAITS.shape[1]):
                row[start + 2 + len(ends) + trait] = TRAITS[card, trait]
            slot += 1
        row[slot * width : SLOTS * width] = 0
        row[SLOTS * width + slot : SLOTS * (width + 1)] = absent


@compiled
def _write_summaries(planes: Array, out: Array) -> None:
    for plane in range(PLANES):
        counts, cards, worth = planes[plane * CARD_KINDS :], np.int16(0), np.int16(0)
        for card in range(CARD_KINDS):
            cards = np.int16(cards + counts[card])
            worth = np.int16(worth + counts[card] * WORTH[card])
        out[2 * plane], out[2 * plane + 1] = _clamped(cards / 4), _clamped(worth / 10)


@compiled
def _cap_prices(seen: Observation) -> None:
    cap = seen.max_points = min(seen.max_points, MAX_HAND_POINTS)
    seen.drop_price = seen.drop_price if 0 <= seen.drop_price < cap else cap
    seen.first_drop = seen.first_drop if 0 <= seen.first_drop < cap else cap
    seen.middle_drop = seen.middle_drop if 0 <= seen.middle_drop < cap else cap


@compiled
def _write_later(seen: Observation, summaries: Array, out: Array) -> None:
    for field in range(SEAT_FIELDS):
        at = 2 * (field * MAX_SEATS + _next_seat(seen))
        out[2 * field], out[2 * field + 1] = summaries[at], summaries[at + 1]
    for bit in range(RULE_BITS):
        out[2 * SEAT_FIELDS + bit] = seen.deal_show >> bit & 1
    _write_standing(seen, out[2 * SEAT_FIELDS + RULE_BITS :])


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
    out[0] = in_pool and room <= seen.drop_price
    out[1] = _clamped(min(room, 120) / 60 - 2) if in_pool else 0
    out[2], out[3], out[4] = _clamped(lead / 40), urgency, urgency * min(max(lead / 8, -1), 1)


@compiled
def _standardise_match(seen: Observation) -> int:
    """Set its deal counts, and count only the players who are left. Returns the set of the rest."""
    if seen.pool_limit:
        seen.deals_played, seen.match_deals = POOL_DEALS_PLAYED, POOL_DEALS
    elif seen.match_deals > LONGEST_MATCH:
        seen.deals_played = max(LONGEST_MATCH - (seen.match_deals - seen.deals_played), 0)
        seen.match_deals = LONGEST_MATCH
    eliminated = 0
    for seat in range(MAX_SEATS):
        if seen.status[seat] == Status.ELIMINATED:
            eliminated += SEAT_BITS[seat]
            seen.players -= 1
    return eliminated


@compiled
def _write_stakes(seen: Observation, hints: bool, out: Array) -> None:
    for seat in range(MAX_SEATS):
        out[seat] = seen.status[seat] == Status.PLAYING
    unseen = jokers = 0
    for card in range(CARD_KINDS):
        unseen += seen.unseen[card]
        jokers += seen.unseen[card] * seen.jokers[card]
    out[-4], out[-3] = _clamped(unseen / 50), _clamped(jokers / 4)
    out[-2] = _clamped(seen.drop_price / seen.max_points / np.sqrt(seen.players - 1))
    out[-1] = 1 - 2 * min(seen.distance, 1) if hints else seen.mask_wrong_declarations


@kernel
def _write_tables(
    observations: Array,
    hints: bool,
    later_size: int,
    scalars: Array,
    centre: Array,
    scale: Array,
    closing_up: Array,
    rows: Array,
) -> None:
    """The end of each row. Version 2 edits a copy of the observation before it reads it."""
    copy = np.empty_like(observations[:1]).ravel()
    for index in range(len(rows)):
        for at in range(len(copy)):
            copy[at] = observations[index, at]
        seen, row, eliminated = as_observation(copy, 0), rows[index, -closing_up.shape[1] :], 0
        summaries = row[later_size + len(scalars) :]
        _write_summaries(copy[FIRST_PLANE:], summaries)
        if later_size:
            _cap_prices(seen)
            _write_later(seen, summaries, row)
            eliminated = _standardise_match(seen)
        for at in range(len(scalars)):
            row[later_size + at] = _clamped((int(copy[scalars[at]]) - centre[at]) * scale[at])
        _write_stakes(seen, hints, summaries[2 * PLANES :])
        # This is safe in place, since a seat only moves to an earlier column, or is cleared.
        for column in range(len(row) if eliminated else 0):
            row[column] = row[closing_up[eliminated, column]]
