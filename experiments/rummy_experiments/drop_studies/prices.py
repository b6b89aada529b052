"""The price curve: how often to drop, and what that gains, at each price and table size.

The rule drops where the value networks, which read the prices, say that playing on gains less than
a margin. The margin is 0 unless deals of its own show that the networks err at this table, as they
do against weak opponents. Other deals then measure the rule. Every price gets the same shuffles, so
a point of the curve does not depend on which other prices were asked for.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rummy_agents import move_values
from rummy_agents.evaluation import outside_training
from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, InputError, Rules, Status, layout
from rummy_env.files import errors_from, quote
from rummy_env.lowlevel import Array
from rummy_env.render import listed
from rummy_experiments.drop_studies.estimates import Finding, best_limit, mean
from rummy_experiments.drop_studies.forks import EARLY_TURN, Forks
from rummy_experiments.drop_studies.plan import AGENT, CURVE_FORMAT, OPPONENTS, Plan, Scenario
from rummy_experiments.drop_studies.play import Stages, StudyJob

MOST_PRICES = 20
_PAIR = re.compile(r"([+-]?[0-9]{1,9}|none)/([+-]?[0-9]{1,9}|none)")
_STEP = 2  # points of predicted gain that `best_limit` takes as one count


def curve_plan(plan: Plan, prices: Any, for_card: Mapping[str, Any]) -> Plan:
    """The part of a study's plan that a curve needs. `for_card` are settings that must be None."""
    if given := [name for name, value in for_card.items() if value is not None]:
        raise InputError(f"A price curve fits no card, so leave out {listed(given)}.")
    if plan.match is not None:
        raise InputError(f"A price curve is for single deals, so leave out match={plan.match}.")
    pairs = read_prices(prices)
    for first, middle in pairs:
        if unknown := outside_training(plan.at(2, first_drop=first, middle_drop=middle)):
            raise InputError(f"{unknown} A price curve needs them, so run a study without prices.")
    return replace(plan, entrants=plan.entrants[: OPPONENTS + 1], prices=pairs, format=CURVE_FORMAT)


def read_prices(given: Any) -> list[tuple[int | None, int | None]]:
    """From text such as "10/20, 20/40", or a list of texts or pairs. Each once, cheapest first."""
    items = given if np.iterable(given) and not isinstance(given, str) else [given]
    texts = (
        "/".join(map(str, item)) if np.iterable(item) and not isinstance(item, str) else str(item)
        for item in items
    )
    joined = "/".join(part.strip() for part in " ".join(texts).lower().split("/"))
    found = set()
    for word in dict.fromkeys(re.findall(r"[^\s,;]+", joined)):
        if not (pair := _PAIR.fullmatch(word)):
            raise InputError(
                f"{quote(word)} is not a pair of prices. Give the first and the middle drop in "
                "whole points, as in 10/20,20/40, with 'none' for a drop that is forbidden."
            )
        first, middle = (None if text == "none" else int(text) for text in pair.groups())
        if first is None and middle is None:
            raise InputError("The prices none/none allow no drop, so there is nothing to measure.")
        with errors_from(f"The prices {word}"):
            Rules(first_drop=first, middle_drop=middle)
        found.add((first, middle))
        if len(found) > MOST_PRICES:
            raise InputError(f"A curve has at most {MOST_PRICES} pairs of prices.")
    if not found:
        raise InputError("Give at least one pair of prices, as in 10/20,20/40.")
    return sorted(found, key=lambda pair: [math.inf if n is None else n for n in pair])


class PriceJob(StudyJob):
    """Records what the value networks make of each decision, in place of the hand."""

    def describe_decisions(self, observations: Array) -> dict[str, Array]:
        seen, values = layout.fields(observations), move_values(observations)
        playing_on = np.fmax(values[:, DRAW_CLOSED], values[:, TAKE_OPEN])
        return {
            "turn": seen["turns"][:, 0] + 1,
            "price": seen["drop_price"].copy(),
            "predicted_gain": playing_on - values[:, DROP],
        }

    def describe_deals(self, rules: Rules, outcomes: Array) -> dict[str, Array]:
        dropped = np.isin(outcomes["status"], (Status.FIRST_DROP, Status.MIDDLE_DROP))
        return super().describe_deals(rules, outcomes) | {
            "place": -outcomes["first_seat"] % rules.players,
            "opponents_dropped": dropped.sum(axis=1),
        }


def price_curve(stages: Stages) -> Finding:
    """Play a stage for each pair of prices, and return the lists of findings."""
    plan, rows = stages.plan, list[Finding]()
    for first, middle in plan.prices:
        prices, scenarios = {"first_drop": first, "middle_drop": middle}, []
        for rules in (plan.at(players, **prices) for players in plan.sizes):
            scenarios.append(Scenario("fit", rules, plan.deals // 2))
            scenarios.append(Scenario("test", rules, plan.deals, judges={"drops_agent": AGENT}))
        stage = f"prices-{first}-{middle}".lower()
        played = Forks(*stages.run(stage, PriceJob(plan.entrants, 0, scenarios)))
        stages.keep(stage, played)
        for players in plan.sizes:
            margins = fit_margins(played.where(scenario="fit", players=players))
            found = _measured(played.where(scenario="test", players=players), margins)
            rows += [{"players": players} | prices | row | margins for row in found]
    stages.write_data_set()
    rows.sort(key=lambda row: row["players"])
    return {
        "prices": [row for row in rows if row["place"] is None],
        "prices_by_seat": [row for row in rows if row["place"] is not None],
    }


def rule_drops(forks: Forks, margins: Finding) -> Array:
    limits = np.where(forks["turn"] == 1, margins["first_margin"], margins["middle_margin"])
    drops: Array = forks["predicted_gain"] < limits
    return drops


def fit_margins(forks: Forks) -> Finding:
    """The best margins on these deals, shrunk towards 0 by firm thresholding.

    A margin is 0 if its 95% interval holds 0, since the best one would only add the luck of these
    deals. It reaches the best one where the interval's near end is halfway there. The middle
    margin comes first, since playing on is worth what follows it.
    """
    margins = {"first_margin": 0.0, "middle_margin": 0.0}
    counts = np.floor(forks["predicted_gain"] / _STEP + 0.5).astype(np.int64)
    for name, turn in (("middle_margin", EARLY_TURN), ("first_margin", 1)):
        at = forks["turn"] == turn
        limit = best_limit(counts[at], forks.gains(rule_drops(forks, margins))[at])
        if limit["best"] is not None:
            # An interval that stops at the last count seen goes on beyond it.
            low = -math.inf if limit["low"] == limit["least_seen"] else limit["low"] - 0.5
            high = math.inf if limit["high"] == limit["most_seen"] else limit["high"] - 0.5
            near_end = min(max(0.0, low), high)
            margins[name] = round(_STEP * min(2 * near_end, limit["best"] - 0.5, key=abs), 1)
    return margins


def _measured(forks: Forks, margins: Finding) -> Iterator[Finding]:
    """A row for all deals, with `place` None, and one for those dealt in each seat."""
    drops, swing, deals = rule_drops(forks, margins), forks.largest_swing, forks.deals
    results, first = forks.results(drops), forks.any_by_deal(drops & (forks["turn"] == 1))
    by_deal = {
        "drop_rate": (forks.any_by_deal(drops), 1.0),
        "first_drop_rate": (first, 1.0),
        "gain": (results - forks.endings(), swing),
        "opponents_drop_rate": (deals["opponents_dropped"] / (deals["players"] - 1), 1.0),
    }
    if "drops_agent" in forks.decisions:  # a strategy is not asked
        by_deal["gain_over_agent"] = results - forks.results(forks["drops_agent"]), swing
    for place in (None, *deals["place"].unique().sort()):
        seated = slice(None) if place is None else deals["place"].to_numpy() == place
        row = {"place": place, "deals": len(results[seated])}
        for name, (values, jump) in by_deal.items():
            interval = "ci95" if name == "gain" else f"{name}_ci95"
            row[name], row[interval] = mean(np.asarray(values)[seated], jump).values()
        yield row
