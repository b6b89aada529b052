"""What a study plays: its scenarios, stage by stage."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rummy_agents.runs import Format
from rummy_env import InputError, Rules
from rummy_env.checks import whole_number
from rummy_env.rules import MAX_SEATS, PRESETS
from rummy_env.text import RulesLike, make_rules, rule_fields
from rummy_experiments.runner import Entrant, enter

FORMAT = Format("rummy-drop-study", 1)
DEALS, QUICK_DEALS, FEWEST_DEALS = 50_000, 3_000, 100
PRICES = ((5, 10), (10, 30), (20, 40), (25, 50), (40, 70))
DEFAULT_AGENTS = ("ppo", "ppo", "mindist", "value")  # in the order of the roles below
# A study whose manifest names no prices began with these, and goes on with them.
FORMER_PRICES, FORMER_AGENTS = PRICES[1:4], ("expert", "expert", "mindist", "ppo")

# Indexes into `Plan.entrants`. The rules to score follow.
AGENT, OPPONENTS, WEAKER, STRONGER, THUMB = range(5)


@dataclass(frozen=True)
class Scenario:
    """Deals in which seat 0 is `player`, and every other seat is the opponents."""

    name: str
    rules: Rules
    deals: int
    player: int = AGENT
    opponents_drop: str = "own"  # or "never", or "model": by the stage's model
    standing: tuple[int, int] | None = None  # the player's score, and each opponent's
    judged: bool = False  # whether the rules to score are asked at each decision
    opponents: int = OPPONENTS

    @property
    def prices(self) -> dict[str, int | None]:
        return {"first_drop": self.rules.first_drop, "middle_drop": self.rules.middle_drop}


@dataclass(frozen=True)
class Plan:
    rules: Rules  # of a single deal
    decks: int | None  # at every table, or None where they follow its size
    pool: str
    sizes: tuple[int, ...]
    entrants: tuple[Entrant, ...]
    deals: int
    rounds: int
    seed: int
    against: tuple[Entrant, ...] = ()  # further opponents, whose indexes follow the entrants'
    prices: tuple[tuple[int, int], ...] = PRICES

    @property
    def ends(self) -> tuple[int, ...]:
        """The smallest and largest table, at which the side questions are asked."""
        return tuple(sorted({self.sizes[0], self.sizes[-1]}))

    @property
    def other_prices(self) -> dict[str, dict[str, int | None]]:
        """By scenario name. A drop that the rules forbid stays forbidden."""
        own = {"first_drop": self.rules.first_drop, "middle_drop": self.rules.middle_drop}
        changes: list[dict[str, int | None]] = [
            {name: None if own[name] is None else n for name, n in zip(own, pair, strict=True)}
            for pair in self.prices
        ]
        return {f"prices {price_text(prices)}": prices for prices in changes if prices != own}

    def identity(self) -> dict[str, Any]:
        identity = {
            "rules": self.rules.to_dict(),
            "decks": [self.at(players).decks for players in self.sizes],
            "pool_match": self.pool,
            "table_sizes": self.sizes,
            "agents": [entrant.to_dict() for entrant in self.entrants],
            "deals": self.deals,
            "rounds": self.rounds,
            "seed": self.seed,
        } | ({"against": [each.to_dict() for each in self.against]} if self.against else {})
        return identity | ({} if self.prices == FORMER_PRICES else {"drop_prices": self.prices})

    def at(self, players: int, **changes: Any) -> Rules:
        # Not `replace`, under which decks and prices that equal the defaults would follow.
        table = {"players": players, "decks": self.decks or Rules(players=players).decks}
        return Rules.from_dict(self.rules.to_dict() | table | changes)

    def to_fit(self) -> list[Scenario]:
        """Other rules get a few deals too, so that the model is of use at other tables."""
        prices: tuple[dict[str, Any], ...] = (
            {},
            {"middle_drop": None},
            {"first_drop": 25, "middle_drop": 50},
        )
        others = [
            Rules.preset(preset, players=players, **change)
            for preset, players, change in itertools.product(PRESETS, self.sizes, prices)
            if preset != "default" or change == prices[1]
        ]
        is_former = self.prices == FORMER_PRICES
        return [
            *(Scenario("main", self.at(players), self.deals) for players in self.sizes),
            *self._priced(
                *(self.deals // 4, self.ends) if is_former else (self.deals // 8, self.sizes)
            ),
            *(Scenario("other rules", rules, self.deals // 12) for rules in others),
        ]

    def to_test(self) -> list[Scenario]:
        return [
            *(Scenario("main", self.at(n), self.deals, judged=True) for n in self.sizes),
            *self._priced(self.deals // 3, self.ends),
        ]

    def of_players(self) -> list[Scenario]:
        return [
            Scenario(name, self.at(players), self.deals // 2, player)
            for name, player in (("weaker", WEAKER), ("stronger", STRONGER))
            for players in self.ends
        ]

    def of_round(self, number: int) -> list[Scenario]:
        drop = "model" if number else "never"
        return [
            Scenario(f"round {number}", self.at(players), self.deals // 2, opponents_drop=drop)
            for players in self.ends
        ]

    def of_opponents(self) -> list[Scenario]:
        others = {"weaker opponents": WEAKER} | {
            f"against {each.label}": at for at, each in enumerate(self.against, len(self.entrants))
        }
        return [
            Scenario(name, self.at(players), self.deals // 3, opponents=at)
            for name, at in others.items()
            for players in self.ends
        ]

    def of_standings(self) -> list[Scenario]:
        """The study's own pool at its prices, and the other usual one at those that are usual."""
        other = Rules(match="pool101" if self.pool == "pool201" else "pool201")
        drops = ("first_drop", "middle_drop")
        usual = {n: None if getattr(self.rules, n) is None else getattr(other, n) for n in drops}
        return [
            Scenario(str(rules.match), rules, self.deals // 20, standing=standing)
            for players in self.ends
            for rules in (
                self.at(players, match=self.pool),
                self.at(players, match=other.match, **usual),
            )
            for standing in _standings(rules)
        ]

    def _priced(self, deals: int, sizes: Sequence[int]) -> list[Scenario]:
        return [
            Scenario(name, self.at(players, **prices), deals)
            for name, prices in self.other_prices.items()
            for players in sizes
        ]


def _standings(rules: Rules) -> list[tuple[int, int]]:
    """Pairs of scores: the player has one or more drops left, and the others none, two or all."""
    limit, price = rules.pool_limit or 0, rules.first_drop or 0
    most = (limit - 1 - price // 2) // price if price else 0
    if most < 1:
        return []

    def scores(*drops_left: float) -> list[int]:
        return sorted({limit - 1 - price // 2 - price * round(left) for left in drops_left})

    own = scores(*(most ** (step / 3) for step in range(4)))
    return list(itertools.product(own, scores(0, min(2, most), most)))


def price_text(rules: Mapping[str, Any]) -> str:
    return "/".join(str(rules[name]).lower() for name in ("first_drop", "middle_drop"))


def make_plan(
    rules: RulesLike,
    players: int | None,
    agents: Sequence[Any],
    score: Sequence[str],
    deals: int,
    rounds: int,
    seed: int,
    against: Sequence[Any] = (),
) -> Plan:
    """`agents` are the player, the opponents, the weaker player and the stronger one."""
    rules, decks = _read_rules(rules, players)
    if rules.first_drop is None and rules.middle_drop is None:
        raise InputError("These rules allow no drop. Set first_drop or middle_drop to study one.")
    if isinstance(score, str) or not all(isinstance(rule, str) for rule in score):
        raise InputError("score must be a list of drop rules, such as ['my_rules.py:my_drop'].")
    single = rules.replace(match=None, first_drop=rules.first_drop, middle_drop=rules.middle_drop)
    if players is not None or rules.players > 2:
        single = single if players is None else single.replace(players=players)
        sizes: tuple[int, ...] = (single.players,)
    else:
        sizes = (2,) if decks == 1 else tuple(range(2, MAX_SEATS + 1))
    judges = [f"expert:drop={rule}:label={rule}" for rule in dict.fromkeys(("thumb", *score))]
    return Plan(
        rules=single,
        decks=decks,
        pool=str(rules.match) if rules.pool_limit else "pool101",
        sizes=sizes,
        # One at a time, so that an agent in two roles keeps its label.
        entrants=tuple(enter([agent])[0] for agent in (*agents, *judges)),
        deals=whole_number("deals", deals, FEWEST_DEALS, 10**9),
        rounds=whole_number("rounds", rounds, 1, 50),
        seed=whole_number("The seed", seed, 0),
        against=enter(against if isinstance(against, list | tuple) else [against]),
    )


def _read_rules(given: RulesLike, players: int | None) -> tuple[Rules, int | None]:
    """The rules, and the decks if they were chosen. A `Rules` object cannot say what was typed."""
    if isinstance(given, Rules):
        return given, 2 if given.replace(players=2).decks == 2 else None
    fields = rule_fields(given)
    rules = make_rules(fields, players=players)
    chosen = "decks" in fields or make_rules(fields, players=2).decks == 2  # as by a preset
    return rules, rules.decks if chosen else None
