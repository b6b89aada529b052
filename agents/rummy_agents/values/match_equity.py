"""Match equity: the probability of winning a Pool or Deals match.

A small network gives it for a standing between deals. For a move, it is averaged over the standings
that the deal may lead to. The move's value gives the probability of winning the deal, the mean loss
otherwise, and the mean that each opponent pays. A loss with a given mean is modelled as its cap
times a power of a uniform number. Under `flat_loss` it is the cap, or else the price of a drop.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rummy_agents.values.afterstates import AT_RISK, PAYOFF, PENALTY, WIN
from rummy_agents.values.card_sets import rival_seats
from rummy_agents.values.model import FOLDER, V1_FOLDER, load_weights
from rummy_env import DECLARE, DROP, Rules, Status
from rummy_env.jit import compiled, kernel
from rummy_env.layout import BASE, FLAT_LOSS, FLAT_WITHOUT_PURE, rule_flags
from rummy_env.lowlevel import Array, Observation, as_observation, card_count
from rummy_env.rules import MAX_HAND_POINTS

POINTS, MATCH_CHANCE = "points", "match_chance"  # the units of a value
V1_STANDING_FEATURES, STANDING_FEATURES = 20, 31
FULL_HAND = 80  # scores are read in units that make `max_points` this
LEVELS = 81  # of the seat's own loss, from nothing to `max_points`
AFTER_DROP, AFTER_WRONG_DECLARATION, AFTER_WINS = range(LEVELS, LEVELS + 3)  # in `_equities`
MEANS = 9  # of an opponent's loss, over the same range
# Of `max_points`: what a third player loses, on average, when another wins.
USUAL_SHARE, FLAT_SHARE = 0.42, 0.75
WINS, LOSSES = 48, 6  # samples of the opponents' losses, for each mean and each level
LEAST_SWING = 0.02  # where a deal can hardly change the match, neither can a move
_KEY = (
    *("pool_limit", "match_deals", "first_drop", "middle_drop", "max_points", "deal_show"),
    *("players", "deals_played", "drop_price", "wrong_declaration"),
    *("status", "penalties", "scores", "score_sixtieths"),
)
_KEY_PLACES = np.hstack([BASE.places[name] for name in _KEY])
_IN_MATCH, _CAP = (BASE.places[name].item() for name in ("match_deals", "max_points"))


class Match(NamedTuple):
    """The rules that equity depends on. A forbidden drop costs -1."""

    pool_limit: int  # 0 in a Deals match
    deals: int  # in a pool, the most that it can last
    first_drop: int
    middle_drop: int
    max_points: int
    rule_flags: int  # as in an observation's `deal_show`

    @classmethod
    def of(cls, rules: Rules) -> "Match":
        first, middle = (-1 if n is None else n for n in (rules.first_drop, rules.middle_drop))
        deals = rules.match_deals or rules.max_deals
        cap = min(rules.max_points, MAX_HAND_POINTS)
        return cls(rules.pool_limit or 0, deals, first, middle, cap, rule_flags(rules))


def _usual_share(max_points: Any, flags: Any) -> Any:
    """What a loser pays on average, as a share of the cap. It takes numbers or arrays."""
    return np.where(flags & FLAT_LOSS, FLAT_SHARE, USUAL_SHARE * (FULL_HAND / max_points) ** 0.75)


def usual_stakes(seen: Array) -> tuple[Array, Array]:
    """By position: the points of a usual win, and of a usual loss."""
    cap = seen["max_points"].clip(max=MAX_HAND_POINTS)
    loss = cap * _usual_share(cap, seen["deal_show"])
    return seen["penalties"].sum(1) + loss * ((seen["status"] == Status.PLAYING).sum(1) - 1), loss


def contenders(
    match: Match, scores: Array, alive: Array, played: Array | int
) -> tuple[Array, Array]:
    """Who can still win, and where the scores no longer tell them apart."""
    alive = alive & (scores < match.pool_limit) if match.pool_limit else alive
    merit = np.where(alive, -scores if match.pool_limit else scores, -np.inf)
    is_over = np.broadcast_to(played >= match.deals, len(scores))
    alive = alive & (~is_over[:, None] | (merit >= merit.max(axis=1, keepdims=True) - 1e-6))
    return alive, is_over | (alive.sum(axis=1) < 2)


def standing_features(match: Match, scores: Array, alive: Array, played: Array | int) -> Array:
    """(n, seats, STANDING_FEATURES), for standings with two contenders or more."""
    count, unit = alive.sum(axis=1, keepdims=True), FULL_HAND / match.max_points
    if match.pool_limit:
        room = np.where(alive, match.pool_limit - scores, 1.0)
        merit = np.sqrt(room * unit) / 3
    else:
        left = np.reshape(match.deals - played, (-1, 1))
        merit = scores * unit / (30 * np.sqrt(left * count))
    mean = (merit * alive).sum(axis=1, keepdims=True) / count
    ranked = np.sort(np.where(alive, merit, -np.inf), axis=1)
    lead = merit - np.where(merit == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    columns = [(merit - mean).clip(-6, 6), lead.clip(-6, 6), np.tanh(3 * lead)]
    columns += [count / 2 - 2, count == 2, count == 3, match.first_drop < 0]
    first, middle = (n if n >= 0 else np.inf for n in (match.first_drop, match.middle_drop))
    if match.pool_limit:
        stuck = ((room <= first) & alive).sum(axis=1, keepdims=True) - (room <= first)
        columns += [1, merit - 3, mean - 3, room <= first, room <= 2 * first, room <= 3 * first]
        columns += [room <= middle, room <= match.max_points, stuck / (count - 1), 0, 0, 0, 0]
        cushion, is_last = room, 0
    else:
        columns += [*[0] * 9, 1 / np.sqrt(left), left == 1, np.sign(lead) * (left == 1), left == 2]
        cushion, is_last = lead * 30 * np.sqrt(left * count) / unit, left == 1
    # Version 1 reads no further.
    cap, flags = match.max_points, match.rule_flags
    columns += [cap / 40 - 2, flags & FLAT_LOSS != 0, flags & FLAT_WITHOUT_PURE != 0]
    columns += [3 * min(first / cap, 1) - 1, 2 * min(middle / cap, 1) - 1, np.tanh(cushion / 50)]
    columns += [cushion > 2 * cap, is_last * np.tanh(cushion / 12)]
    columns += [is_last * np.sign(cushion) * (abs(cushion) > 2 * n) for n in (first, middle, cap)]
    features = np.empty((*scores.shape, STANDING_FEATURES), np.float32)
    for at, column in enumerate(columns):
        features[..., at] = column
    return features


def match_equity(
    match: Match, scores: Array, alive: Array, played: Array | int, folder: Path = FOLDER
) -> Array:
    """Each seat's probability of winning, for standings (n, seats). Level winners share it."""
    alive, is_settled = contenders(match, scores, alive, played)
    logits, on = np.zeros(scores.shape), ~is_settled
    if on.any():
        played = np.broadcast_to(played, len(on))
        features = standing_features(match, scores[on], alive[on], played[on])
        features = features[..., :V1_STANDING_FEATURES] if folder == V1_FOLDER else features
        strengths = load_weights(folder, "standing")(features.reshape(-1, features.shape[-1]))[0]
        logits[on] = strengths.reshape(-1, scores.shape[1])
    shares = np.exp(logits.clip(-60, 60)) * alive
    found: Array = shares / shares.sum(axis=1, keepdims=True).clip(min=1e-100)
    return found


def _losses(share: Array, samples: int, seats: int, match: Match) -> Array:
    """(means, samples, seats): evenly spaced quantiles, in another order for each seat."""
    strides = np.array([1, 1, 7, 17, 29, 37])[:seats]
    steps = (np.arange(samples)[:, None] * strides + 2 * np.arange(seats)) % samples
    cap = match.max_points
    if match.rule_flags & FLAT_LOSS:
        price = min([n for n in (match.first_drop, match.middle_drop) if n >= 0] + [cap])
        pays_cap = (share[:, None, None] * cap - price) / max(cap - price, 1)
        return np.where((steps + 0.5) / samples < pays_cap, float(cap), float(price))
    powers = 1 / share.clip(0.01, 1)[:, None, None] - 1
    losses: Array = np.round(cap * ((steps + 0.5) / samples) ** powers)
    return losses


@functools.lru_cache(maxsize=16384)
def _equities(key: bytes, folder: Path) -> Array:
    """The equity after losing each level, after each sure penalty, and after winning each mean."""
    numbers = np.frombuffer(key, np.int16)
    *rules, seats, played, drop_price, wrong = numbers[:10].tolist()
    match, (status, paid, whole, sixtieths) = Match(*rules), numbers[10:].reshape(4, -1)[:, :seats]
    playing, cap = status == Status.PLAYING, match.max_points
    rivals = np.flatnonzero(playing[1:]) + 1
    samples = 1 if len(rivals) == 1 else LOSSES * len(rivals)
    own = np.r_[np.linspace(0, cap, LEVELS), max(drop_price, 0), wrong]
    usual = USUAL_SHARE if folder == V1_FOLDER else _usual_share(cap, match.rule_flags)
    lost = _losses(np.full(len(own), usual), samples, seats, match)
    lost[..., 0] = own[:, None]
    won = _losses(np.linspace(0, 1, MEANS), WINS, seats, match)
    points = np.where(playing, np.vstack([lost.reshape(-1, seats), won.reshape(-1, seats)]), paid)
    winners = np.r_[np.resize(rivals, len(own) * samples), np.zeros(MEANS * WINS, int)]
    is_winner = np.arange(seats) == winners[:, None]
    points[is_winner] = 0
    payoffs = np.where(is_winner, points.sum(axis=1, keepdims=True), -points)
    change = points if match.pool_limit else payoffs
    alive = np.broadcast_to(status != Status.ELIMINATED, points.shape)
    found = match_equity(match, whole + sixtieths / 60 + change, alive, played + 1, folder)[:, 0]
    after_loss, after_win = np.split(found, [len(own) * samples])
    return np.hstack([after_loss.reshape(-1, samples).mean(1), after_win.reshape(-1, WINS).mean(1)])


@compiled
def _after_loss(mean: float, most: float, equities: Array) -> float:
    """Both in levels. A hand's points seldom rise, so they bound the loss."""
    mean = min(max(mean, 0.1), LEVELS - 1.1)
    most = min(max(most + 4, 1.25 * mean), LEVELS - 1)
    power, total, below = mean / (most - mean), 0.0, 0.0
    for level in range(LEVELS):
        up_to = min((level + 0.5) / most, 1.0) ** power
        total, below = total + (up_to - below) * equities[level], up_to
        if below == 1:
            break
    return total


@compiled
def _equity_after(seen: Observation, parts: Array, equities: Array) -> float:
    win = min(max(parts[WIN], 0.002), 1.0)
    pot, rivals = seen.penalties[1:].sum(), card_count(rival_seats(seen))
    each_pays = ((parts[PAYOFF] + parts[PENALTY]) / win - pot) / rivals
    place = min(max(each_pays / seen.max_points, 0.0), 0.9999) * (MEANS - 1)
    low, high = equities[AFTER_WINS + int(place)], equities[AFTER_WINS + int(place) + 1]
    levels = (LEVELS - 1) / seen.max_points
    loss = parts[PENALTY] / max(1 - win, 0.002)
    if seen.deal_show & FLAT_LOSS:
        price = seen.middle_drop if 0 <= seen.middle_drop < seen.max_points else seen.max_points
        drops = min(max((seen.max_points - loss) / max(seen.max_points - price, 1), 0), 1)
        losing = drops * equities[round(price * levels)] + (1 - drops) * equities[LEVELS - 1]
    else:
        losing = _after_loss(loss * levels, parts[AT_RISK] * levels, equities)
    return float(win * (low + (high - low) * (place % 1)) + (1 - win) * losing)


@kernel
def _write_equities(observation: Array, parts: Array, equities: Array, values: Array) -> None:
    seen = as_observation(observation, 0)
    for action in range(len(values)):
        if np.isnan(parts[action, PAYOFF]):
            continue
        if action == DROP:
            values[action] = equities[AFTER_DROP]
        elif action == DECLARE and not parts[action, WIN]:
            values[action] = equities[AFTER_WRONG_DECLARATION]
        else:
            values[action] = _equity_after(seen, parts[action], equities)


def in_match(observations: Array) -> Array:
    found: Array = observations[:, _IN_MATCH] != 0
    return found


def payoff_or_equity(observations: Array, parts: Array, folder: Path = FOLDER) -> Array:
    """(n, 57) values: the payoff in a single deal, and in a match the probability of winning it."""
    values = parts[..., PAYOFF].astype(np.float64)
    for row in observations[:, _IN_MATCH].nonzero()[0]:
        seen = observations[row].copy()
        if folder != V1_FOLDER:
            seen[_CAP] = min(seen[_CAP], MAX_HAND_POINTS)
        equities = _equities(seen[_KEY_PLACES].tobytes(), folder)
        _write_equities(seen, parts[row], equities, values[row])
    return values


def points_per_unit(observations: Array, values: Path = FOLDER) -> Array:
    """What turns a value into points: 1 in a single deal.

    In a match, it is the points between a usual win and a usual loss, over the equity between them.
    """
    rates, is_match = np.ones(len(observations)), in_match(observations)
    seen = BASE.fields(observations[is_match])
    (pot, usual), parts = usual_stakes(seen), np.zeros((len(seen), 2, AT_RISK + 1), np.float32)
    win, loss = parts[:, 0], parts[:, 1]
    win[:, PAYOFF], win[:, WIN] = pot, 1
    loss[:, PAYOFF], loss[:, PENALTY], loss[:, AT_RISK] = -usual, usual, seen["max_points"]
    winning, losing = payoff_or_equity(observations[is_match], parts, values).T
    rates[is_match] = (pot + usual) / np.maximum(winning - losing, LEAST_SWING)
    return rates
