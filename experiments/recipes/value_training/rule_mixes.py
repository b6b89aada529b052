"""The house rules that `value-v2` and `ppo-v2` were trained under."""

from typing import Any

import numpy as np

from rummy_agents.values.rules import HIGHEST_MIN_POINTS, LOWEST_CAP, POOL_LIMITS
from rummy_env import Rules
from rummy_env.rules import MAX_HAND_POINTS, SCORINGS

MATCH_LENGTHS = {1: 0.03, 2: 0.35, 3: 0.3, 4: 0.08, 6: 0.14, 10: 0.05, 20: 0.05}
PLAYERS = {2: 0.42, 3: 0.14, 4: 0.13, 5: 0.08, 6: 0.23}
USUAL_PRICES = {(20, 40): 0.75, (25, 50): 0.12, (None, None): 0.13}
CHEAP_DROPS, CHEAP_SHARE = 26, 0.42  # deals with cheap drops are short, so many are needed
TEXTBOOK_SHARE, PRESET_SHARE = 0.32, 0.14  # most people play these, so they get many of the deals


def _pick(shares: dict[Any, float], rng: np.random.Generator) -> Any:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def _prices(cap: int, rng: np.random.Generator) -> tuple[int | None, int | None]:
    """From nothing up to the cap, and mostly with the middle drop the dearer."""
    if rng.random() < 0.3:
        usual: tuple[int | None, int | None] = _pick(USUAL_PRICES, rng)
        return usual
    top = CHEAP_DROPS if rng.random() < CHEAP_SHARE else cap
    first, middle = (int(top * share) for share in rng.beta((1.5, 2.0), (2.5, 1.5)))
    if rng.random() < 0.7:
        first, middle = sorted((first, middle))
    return None if rng.random() < 0.12 else first, None if rng.random() < 0.15 else middle


def house_rules(rng: np.random.Generator, players: int | None = None) -> Rules:
    """A single deal in which every house rule is drawn at random."""
    players = players or _pick(PLAYERS, rng)
    any_cap = int(rng.integers(LOWEST_CAP, MAX_HAND_POINTS))
    cap = rng.choice([80, MAX_HAND_POINTS, LOWEST_CAP, any_cap], p=[0.42, 0.17, 0.06, 0.35])
    first, middle = _prices(max(cap, 80), rng)
    return Rules(
        players=players,
        decks=2 if players > 2 or rng.random() < 0.45 else 1,
        jokers_per_deck=int(rng.choice(3, p=[0.2, 0.6, 0.2])),
        first_drop=first,
        middle_drop=middle,
        max_points=int(cap),
        scoring=str(rng.choice(SCORINGS, p=[0.5, 0.3, 0.2])),
        take_open_joker=rng.random() < 0.6,
        deal_show=rng.random() < 0.3,
        min_points=int(
            rng.choice([0, 2, int(rng.integers(HIGHEST_MIN_POINTS + 1))], p=[0.6, 0.2, 0.2])
        ),
        flat_loss=rng.random() < 0.22,
        flat_without_pure=rng.random() < 0.25,
        throw_back=rng.random() < 0.2,
    )


def training_rules(rng: np.random.Generator) -> Rules:
    """The default rules, a preset at any table size, or `house_rules`."""
    kind = rng.random()
    if kind < TEXTBOOK_SHARE:
        return Rules()
    if kind > TEXTBOOK_SHARE + PRESET_SHARE:
        return house_rules(rng)
    first, middle = _pick(USUAL_PRICES, rng)
    preset, players = _pick({"default": 0.6, "online": 0.4}, rng), _pick(PLAYERS, rng)
    return Rules.preset(preset, players=players, first_drop=first, middle_drop=middle)


def match_rules(rng: np.random.Generator) -> Rules:
    """A Pool or Deals match: half of them under a preset, and half under `house_rules`."""
    if rng.random() < 0.5:
        limit = rng.choice(
            [101, 201, int(rng.integers(POOL_LIMITS[0], POOL_LIMITS[1] + 1))], p=[0.55, 0.25, 0.2]
        )
        match = f"pool{limit}"
    else:
        match = f"deals{_pick(MATCH_LENGTHS, rng)}"
    if rng.random() < 0.5:
        return Rules.from_dict(house_rules(rng).to_dict() | {"match": match})
    preset = _pick({"default": 0.7, "online": 0.3}, rng)
    return Rules.preset(preset, players=_pick(PLAYERS, rng), match=match)
