"""Whether to drop: by points in a single deal, and by match equity in a match.

Match equity is the chance of winning the match from a standing. It is modelled as a seat's share
of all strength (Bradley–Terry), where strength grows with room in a pool or with chips.
"""

import math

from rummy_agents.players.expert.value_network import PAYOFF, PENALTY, WIN_CHANCE
from rummy_env import Status
from rummy_env.lowlevel import Array, Observation, compiled

# A pool player's strength grows with the room left under the limit. It starts above nothing,
# since one point of room still lets a player win every deal.
ROOM_BONUS, ROOM_POWER = 45.0, 1.6
CHIP_SPREAD = 0.33  # of `max_points`, for each deal left: how fast a lead in chips becomes safe
LOSS_STEPS = 8  # a loss is spread over this many levels


@compiled
def _strength(seen: Observation, seat: int, loss: float) -> float:
    if seen.status[seat] == Status.ELIMINATED:
        return 0.0
    if seen.pool_limit:
        room = seen.pool_limit - seen.scores[seat] - loss
        return float((room + ROOM_BONUS) ** ROOM_POWER) if room > 0 else 0.0
    deals_left = max(seen.match_deals - seen.deals_played - 1, 0)
    spread = 2 * CHIP_SPREAD * seen.max_points * math.sqrt(deals_left) + 2
    return math.exp(min(max((seen.scores[seat] - loss - seen.scores[0]) / spread, -50), 50))


@compiled
def _match_chance(seen: Observation, winner: int, own_loss: float, rival_loss: float) -> float:
    """Our share of all strength, if `winner` takes the deal and the others lose as given."""
    pot = 0.0 if winner == 0 else own_loss
    for seat in range(1, seen.players):
        if seat != winner:
            pot += rival_loss if seen.status[seat] == Status.PLAYING else seen.penalties[seat]
    own = everyone = 0.0
    for seat in range(seen.players):
        loss = rival_loss if seen.status[seat] == Status.PLAYING else seen.penalties[seat]
        if seat == winner:
            loss = 0.0 if seen.pool_limit else -pot
        elif seat == 0:
            loss = own_loss
        strength = _strength(seen, seat, loss)
        everyone += strength
        own += strength if seat == 0 else 0.0
    return own / everyone


@compiled
def _loss_at(step: int, mean: float, cap: int) -> float:
    """Evenly spaced quantiles of a loss with this mean: the cap times a power of a uniform."""
    share = min(max(mean / cap, 0.05), 0.95)
    return float(cap * ((step + 0.5) / LOSS_STEPS) ** (1 / share - 1))


@compiled
def _drop_helps_match(seen: Observation, values: Array) -> bool:
    win, cap = values[WIN_CHANCE], seen.max_points
    rivals = paid = 0
    for seat in range(1, seen.players):
        rivals += seen.status[seat] == Status.PLAYING
        paid += seen.penalties[seat]
    own_mean = values[PENALTY] / max(1 - win, 0.05)
    rival_mean = ((values[PAYOFF] + values[PENALTY]) / max(win, 0.05) - paid) / max(rivals, 1)
    playing = dropping = 0.0
    for step in range(LOSS_STEPS):
        own_loss, rival_loss = _loss_at(step, own_mean, cap), _loss_at(step, rival_mean, cap)
        playing += win * _match_chance(seen, 0, 0.0, rival_loss)
        for seat in range(1, seen.players):
            if seen.status[seat] == Status.PLAYING:
                playing += (1 - win) / rivals * _match_chance(seen, seat, own_loss, rival_loss)
                dropping += _match_chance(seen, seat, float(seen.drop_price), rival_loss) / rivals
    return dropping > playing


@compiled
def prefers_drop(seen: Observation, values: Array, heeds_standing: bool, daring: float) -> bool:
    """Given an `Estimate`'s values. `daring` favours playing on, as a share of `max_points`."""
    if seen.take_distance == 0:
        return False
    if seen.match_deals and heeds_standing:
        return _drop_helps_match(seen, values)
    return bool(values[PAYOFF] + daring * seen.max_points < -seen.drop_price)
