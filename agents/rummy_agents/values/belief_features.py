"""What an opponent's moves say about their hand, and about each card in it."""

import math

import numpy as np

from rummy_agents.values.card_sets import AROUND, FACE, PADDED, run_ways, set_ways
from rummy_agents.values.rule_features import HOUSE_RULE_FEATURES, write_house_rules, write_rules
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, HAND_SIZE, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.lowlevel import (
    RULE_SET,
    Array,
    Observation,
    RuleSet,
    Struct,
    as_observation,
    local_record,
    read_rules,
    slot,
)

V1_SEAT_FEATURES, CARD_FEATURES = 40, 40
SEAT_FEATURES = V1_SEAT_FEATURES + HOUSE_RULE_FEATURES
PRIOR = 0  # a seat's column with the log odds that it holds a given unseen card, by counting alone
TURNS = 23  # and the one that grows with its turns
UNSEEN, KNOWN, THREW, JUST_THREW, PASSED, JUST_PASSED, JOKERS, PLANES = range(8)
LAST_DISCARDS = 3
# The belief network's outputs. For a card: the probability that the seat holds a given unseen
# copy, and any copy; its expected `spareness`; and the probability that it is an out.
SHARE, ANY_COPY, SPARE, OUT = range(4)
# For a hand: the probabilities of a distance up to 1, up to 2, and of a pure sequence; its distance
# divided by 4; and its score if it lost now, divided by 40.
READY, NEARLY_READY, PURE, FAR, SCORE = range(5)


class Evidence(Struct):
    """Planes by card, about one opponent."""

    planes: Array = slot(np.float32, PADDED, PLANES + 1)
    possible: Array = slot(np.float32, PADDED)  # odds of being in the hand, roughly
    in_run: Array = slot(np.float32, PADDED)  # how well it would explain the cards taken
    in_set: Array = slot(np.float32, PADDED)
    depths: Array = slot(np.int64, LAST_DISCARDS)
    rules: RuleSet = slot(RULE_SET)


new_evidence = local_record(Evidence.dtype)


@compiled
def is_dealt_in(seen: Observation, seat: int) -> bool:
    return bool(seen.status[seat] != Status.EMPTY and seen.status[seat] != Status.ELIMINATED)


@compiled
def table_size(seen: Observation, version: int) -> int:
    """Version 1 also counts those who are out of a pool, and so misjudges a pool's late deals."""
    size = int(seen.players)
    for seat in range(size if version > 1 else 0):
        size -= seen.status[seat] == Status.ELIMINATED
    return size


@compiled
def seats_playing(seen: Observation) -> int:
    playing = 0
    for seat in range(len(seen.status)):
        playing += seen.status[seat] == Status.PLAYING
    return playing


@compiled
def _gather(seen: Observation, seat: int, playing: int, evidence: Evidence) -> None:
    evidence.planes[CARD_KINDS][:] = 0
    evidence.possible[CARD_KINDS] = 0
    for card in range(CARD_KINDS):
        planes, depth = evidence.planes[card], seen.open_depth[card]
        recent = 1 / (1 + 0.7 * (depth - 1) / playing) if depth else 0.5
        threw, passed = min(seen.threw[seat, card], 1), min(seen.passed[seat, card], 1)
        planes[UNSEEN], planes[JOKERS] = seen.unseen[card] / seen.decks, seen.jokers[card]
        planes[KNOWN] = seen.known[seat, card] * (1 - seen.jokers[card])
        planes[THREW], planes[JUST_THREW] = threw, threw * recent
        planes[PASSED], planes[JUST_PASSED] = passed, passed * recent
        odds = planes[UNSEEN] * (0.3 if threw else 1.0)
        evidence.possible[card] = 4.0 if seen.known[seat, card] else odds


@compiled
def _explain_takes(evidence: Evidence) -> None:
    """A card is taken for a meld: share the credit among the melds that are still possible."""
    evidence.in_run[:] = 0
    evidence.in_set[:] = 0
    possible, planes = evidence.possible, evidence.planes
    for card in range(PRINTED_JOKER):
        if not planes[card, KNOWN]:
            continue
        around = AROUND[card]
        rank_refused = suit_refused = 0.0
        for column in range(7):
            refused = planes[around[column], THREW] + 0.5 * planes[around[column], PASSED]
            rank_refused += refused * (column >= 4)
            suit_refused += refused * (column in (1, 2))
        runs, sets = 1.5 / (1 + 2 * suit_refused), 1 / (1 + 3 * rank_refused)
        total = runs * run_ways(card, possible) + sets * set_ways(card, possible) + 0.7
        for low in range(3):
            a, b = around[low], around[low + 1]
            share = runs * possible[a] * possible[b] / total * (low != 1 or card % 13 != 0)
            evidence.in_run[a] += share
            evidence.in_run[b] += share
            a, b = around[4 + low], around[4 + (low + 1) % 3]
            share = sets * possible[a] * possible[b] / total
            evidence.in_set[a] += share
            evidence.in_set[b] += share


@compiled
def _write_card(seen: Observation, card: int, evidence: Evidence, out: Array) -> None:
    planes, around = evidence.planes, AROUND[card]
    for plane in range(PLANES):
        out[plane] = planes[card, plane]
        out[PLANES + plane] = planes[around[1], plane] + planes[around[2], plane]
        out[2 * PLANES + plane] = planes[around[0], plane] + planes[around[3], plane]
        out[3 * PLANES + plane] = (
            planes[around[4], plane] + planes[around[5], plane] + planes[around[6], plane]
        )
    out[PLANES + UNSEEN] -= 1
    out[2 * PLANES + UNSEEN] -= 1
    out[3 * PLANES + UNSEEN] -= 1.5
    in_run, in_set = evidence.in_run, evidence.in_set
    out[28] = math.sqrt(run_ways(card, evidence.possible)) - 1
    out[29] = math.sqrt(set_ways(card, evidence.possible)) - 1
    out[30], out[31] = 2 * in_run[card], 2 * in_set[card]
    out[32] = 2 * (in_run[around[1]] + in_run[around[2]])
    out[33] = in_set[around[4]] + in_set[around[5]] + in_set[around[6]]
    out[34], out[35] = 3 * FACE[card] - 2, abs(card % 13 - 6.5) / 3 - 1
    out[36], out[37] = card % 13 == 0, card == PRINTED_JOKER
    out[38] = min(seen.reshuffled[card], 2)
    out[39] = seen.threw[0, card] > 0


@compiled
def _write_seat(seen: Observation, seat: int, playing: int, evidence: Evidence, out: Array) -> None:
    out[:] = 0
    evidence.depths[:] = 1000
    known = unseen = thrown = 0
    for card in range(CARD_KINDS):
        known += seen.known[seat, card]
        unseen += seen.unseen[card]
        face, around, planes = FACE[card], AROUND[card], evidence.planes
        out[1] += seen.unseen[card] * seen.jokers[card] / seen.decks / 2
        if seen.took[seat, card]:
            out[2] += seen.known[seat, card] * seen.jokers[card]
            out[3] += seen.known[seat, card] * face / 2
            out[4] += seen.took[seat, card] - seen.known[seat, card]
            out[5] += (evidence.in_run[card] + evidence.in_set[card]) / 2
            out[6] += evidence.in_run[around[1]] + evidence.in_run[around[2]]
        if seen.passed[seat, card]:
            out[7] += face < 0.45
            out[8] += planes[card, JUST_PASSED] * (1 - face)
        if seen.threw[seat, card]:
            thrown += 1
            out[9] += face
            out[10] += seen.jokers[card]
            out[11] += (face < 0.55) / 2
            out[12] += planes[card, JUST_THREW] * (1 - face)
            for column in range(7):  # broken pairs, and cards that would have melded
                out[13 + (column >= 4)] += planes[around[column], THREW] / 4
                out[15] += planes[around[column], KNOWN] / 2
            depth = seen.open_depth[card] or 1000
            for place in range(LAST_DISCARDS):
                if depth < evidence.depths[place]:
                    depth, evidence.depths[place] = evidence.depths[place], depth
                    face, out[16 + place] = out[16 + place], face
    out[9] = 3 * out[9] / thrown - 2 if thrown else 0.0
    hidden = min(max(HAND_SIZE - known, 0.1), unseen - 0.1) if unseen else 0.0
    out[PRIOR] = math.log(hidden / (unseen - hidden)) if unseen else 0.0
    turns = seen.turns[seat]
    out[19], out[20], out[21] = turns == 0, turns == 1, turns == 2
    out[22], out[TURNS] = min(turns, 15) / 4 - 1, math.sqrt(min(turns, 30)) - 1.5
    out[24], out[25] = known / 2, known > 0
    out[26] = seen.status[seat] == Status.FIRST_DROP
    out[27] = seen.status[seat] > Status.FIRST_DROP
    version = 2 if len(out) == SEAT_FEATURES else 1
    out[28], out[29] = seen.reshuffles > 0, (table_size(seen, version) - 2) / 2
    order = before = 0
    for place in range((seat - seen.first_seat) % seen.players):
        status = seen.status[(seen.first_seat + place) % seen.players]
        if version == 1 or status != Status.ELIMINATED:
            order += 1
            before += status != Status.FIRST_DROP  # who had stayed when this seat chose to
    out[30], out[31] = order / 2, before / 2
    write_rules(evidence.rules, playing, out[32:])
    if version > 1:
        write_house_rules(evidence.rules, out[V1_SEAT_FEATURES:])


@kernel
def write_evidence(observations: Array, pairs: Array, seats: Array, cards: Array) -> int:
    """A row for each opponent who was dealt in. `pairs[position, seat]` is that row, or -1."""
    evidence, row = new_evidence(), 0
    for index in range(len(observations)):
        seen = as_observation(observations[index], 0)
        playing = max(seats_playing(seen), 2)
        pairs[index] = -1
        read_rules(seen, evidence.rules)
        for seat in range(1, seen.players):
            if is_dealt_in(seen, seat):
                _gather(seen, seat, playing, evidence)
                _explain_takes(evidence)
                _write_seat(seen, seat, playing, evidence, seats[row])
                for card in range(CARD_KINDS):
                    _write_card(seen, card, evidence, cards[row, card])
                pairs[index, seat] = row
                row += 1
    return row
