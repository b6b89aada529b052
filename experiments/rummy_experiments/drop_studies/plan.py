"""What a study plays: its scenarios, stage by stage."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rummy_agents.runs import Format
from rummy_env import InputError, Rules
from rummy_env.checks import whole_number
from rummy_env.rules import MAX_SEATS, PRESETS
from rummy_env.text import RulesLike, make_rules, rule_fields
from rummy_experiments.runner import Entrant, enter
from rummy_experiments.runner.entrants import as_begun, stored_setting

FORMAT, CURVE_FORMAT = Format("rummy-drop-study", 1), Format("rummy-price-curve", 1)
FEWEST_DEALS = 100
PRICES = ((5, 10), (10, 30), (20, 40), (25, 50), (40, 70))
DEFAULT_AGENTS = ("ppo", "ppo", "mindist", "value")  # in the order of the roles below
# A study whose manifest names no prices began with these, and goes on with them.
FORMER_PRICES, FORMER_AGENTS = PRICES[1:4], ("expert", "expert", "mindist", "ppo")

# Indexes into `Plan.entrants`. The rules to score follow.
AGENT, OPPONENTS, WEAKER, STRONGER, THUMB = range(5)

Prices = dict[str, int | None]  # `first_drop` and `middle_drop`, where None is forbidden


@dataclass(frozen=True)
class Scenario:
    """Deals in which seat 0 is `player`, and every other seat is the opponents."""

    name: str
    rules: Rules
    deals: int
    player: int = AGENT
    opponents_drop: str = "own"  # or "never", or "model": by the stage's model
    standing: tuple[int, int] | None = None  # the player's score, and each opponent's
    judges: dict[str, int] = field(default_factory=dict)  # by column: who is asked whether to drop
    opponents: int = OPPONENTS


@dataclass(frozen=True)
class Plan:
    rules: Rules  # of a single deal
    decks: int | None  # at every table, or None where they follow its size
    match: str | None  # as given
    sizes: tuple[int, ...]
    entrants: tuple[Entrant, ...]
    deals: int
    rounds: int
    seed: int
    against: tuple[Entrant, ...]  # further opponents, whose indexes follow the entrants'
    prices: Sequence[tuple[int | None, int | None]]
    format: Format = FORMAT

    @property
    def pool(self) -> str:
        return self.match if self.match and self.match.startswith("pool") else "pool101"

    @property
    def ends(self) -> tuple[int, ...]:
        """The smallest and largest table, at which the side questions are asked."""
        return tuple(sorted({self.sizes[0], self.sizes[-1]}))

    @property
    def other_prices(self) -> dict[str, Prices]:
        """By scenario name."""
        tried = (self._allowed(first, middle) for first, middle in self.prices)
        return {
            f"prices {price_text(each)}": each for each in tried if each != prices_of(self.rules)
        }

    def _allowed(self, *prices: int | None) -> Prices:
        """A drop that the study's rules forbid stays forbidden."""
        pairs = zip(prices_of(self.rules).items(), prices, strict=True)
        return {name: None if own is None else price for (name, own), price in pairs}

    def identity(self) -> dict[str, Any]:
        identity: dict[str, Any] = {
            "rules": self.rules.to_dict(),
            "decks": [self.at(players).decks for players in self.sizes],
            "pool_match": self.pool,
            "table_sizes": self.sizes,
            "agents": [entrant.to_dict() for entrant in self.entrants],
            "deals": self.deals,
            "rounds": self.rounds,
            "seed": self.seed,
        } | ({"against": [each.to_dict() for each in self.against]} if self.against else {})
        if self.format == CURVE_FORMAT:  # which has no use for the rules' own prices
            del identity["pool_match"], identity["rounds"]
            del identity["rules"]["first_drop"], identity["rules"]["middle_drop"]
            return identity | {"drop_prices": self.prices}
        return identity | ({} if self.prices == FORMER_PRICES else {"drop_prices": self.prices})

    def at(self, players: int, **changes: Any) -> Rules:
        # Not `replace`, under which decks and prices that equal the defaults would follow.
        table = {"players": players, "decks": self.decks or Rules(players=players).decks}
        return Rules.from_dict(self.rules.to_dict() | table | changes)

    def at_the_ends(self, name: str, share: int, **roles: Any) -> list[Scenario]:
        """A side question, which gets the deals divided by `share` at each of the `ends`."""
        return [Scenario(name, self.at(n), self.deals // share, **roles) for n in self.ends]

    def to_fit(self) -> list[Scenario]:
        """Other rules get a few deals too, so that the model is of use at other tables."""
        changes: list[Prices] = [{}, {"middle_drop": None}, {"first_drop": 25, "middle_drop": 50}]
        others = [
            Rules.preset(preset, players=players, **change)
            for preset, players, change in itertools.product(PRESETS, self.sizes, changes)
            if preset != "default" or change == changes[1]
        ]
        share, sizes = (4, self.ends) if self.prices == FORMER_PRICES else (8, self.sizes)
        return [
            *(Scenario("main", self.at(players), self.deals) for players in self.sizes),
            *self._priced(self.deals // share, sizes),
            *(Scenario("other rules", rules, self.deals // 12) for rules in others),
        ]

    def to_test(self) -> list[Scenario]:
        judges = {"drops_agent": AGENT, "drops_stronger": STRONGER, "drops_thumb": THUMB}
        judges |= {f"drops_user_{at - THUMB}": at for at in range(THUMB + 1, len(self.entrants))}
        return [
            *(Scenario("main", self.at(n), self.deals, judges=judges) for n in self.sizes),
            *self._priced(self.deals // 3, self.ends),
        ]

    def of_players(self) -> list[Scenario]:
        weaker = self.at_the_ends("weaker", 2, player=WEAKER)
        return weaker + self.at_the_ends("stronger", 2, player=STRONGER)

    def of_opponents(self) -> list[Scenario]:
        scenarios = self.at_the_ends("weaker opponents", 3, opponents=WEAKER)
        for at, each in enumerate(self.against, len(self.entrants)):
            scenarios += self.at_the_ends(f"against {each.label}", 3, opponents=at)
        return scenarios

    def of_standings(self) -> list[Scenario]:
        """The study's own pool at its prices, and the other usual one at those that are usual."""
        other = Rules(match="pool101" if self.pool == "pool201" else "pool201")
        usual = self._allowed(other.first_drop, other.middle_drop)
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


def prices_of(rules: Rules) -> Prices:
    return {"first_drop": rules.first_drop, "middle_drop": rules.middle_drop}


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
    out: Path | None = None,
) -> Plan:
    """`agents` are the player, the opponents, the weaker player and the stronger one.

    A study that was begun in `out` keeps its defaults and its agents' versions.
    """
    is_former = stored_setting(out, "agents") and not stored_setting(out, "drop_prices")
    defaults = FORMER_AGENTS if is_former else DEFAULT_AGENTS
    agents = [usual if own is None else own for own, usual in zip(agents, defaults, strict=True)]
    rules, decks = _read_rules(rules, players)
    if isinstance(score, str) or not all(isinstance(rule, str) for rule in score):
        raise InputError("score must be a list of drop rules, such as ['my_rules.py:my_drop'].")
    single = rules.replace(match=None, **prices_of(rules))
    if players is not None:
        single = single.replace(players=players)
    is_one_size = players is not None or single.players > 2 or decks == 1
    scored = [f"expert:drop={rule}:label={rule}" for rule in dict.fromkeys(("thumb", *score))]
    # One at a time, so that an agent in two roles keeps its label.
    entrants = [enter([agent])[0] for agent in (*agents, *scored)]
    others = against if isinstance(against, list | tuple) else [against]
    return Plan(
        rules=single,
        decks=decks,
        match=rules.match,
        sizes=(single.players,) if is_one_size else tuple(range(2, MAX_SEATS + 1)),
        entrants=as_begun(entrants, out),
        deals=whole_number("deals", deals, FEWEST_DEALS, 10**9),
        rounds=whole_number("rounds", rounds, 1, 50),
        seed=whole_number("The seed", seed, 0),
        against=as_begun(enter(others), out, "against"),
        prices=FORMER_PRICES if is_former else PRICES,
    )


def _read_rules(given: RulesLike, players: int | None) -> tuple[Rules, int | None]:
    """The rules, and the decks if they were chosen. A `Rules` object cannot say what was typed."""
    if isinstance(given, Rules):
        return given, 2 if given.replace(players=2).decks == 2 else None
    fields = rule_fields(given)
    rules = make_rules(fields, players=players)
    chosen = "decks" in fields or make_rules(fields, players=2).decks == 2  # as by a preset
    return rules, rules.decks if chosen else None
