"""The study from start to finish: play a stage, fit or measure, and go on to the next."""

import json
from dataclasses import asdict, replace

import numpy as np
import polars as pl

from rummy_env.files import atomic_path, write_atomic
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies import findings, rule_file, seats
from rummy_experiments.drop_studies.card import findings as of_card
from rummy_experiments.drop_studies.card.fitting import by_card, fit_card
from rummy_experiments.drop_studies.estimates import Finding
from rummy_experiments.drop_studies.fitting import fit_distance, fit_short, model_drops, predicted
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.plan import AGENT, STRONGER, THUMB, Plan
from rummy_experiments.drop_studies.pool import pool_thresholds
from rummy_experiments.drop_studies.stages import WORK, Stages

MODEL_FILES = {"settlement": "fitted.json", "penalty": "fitted-penalty.json"}
RULE_FILE, CARD_FILE, STANDINGS = "rules.py", "card.json", "standings.parquet"
_LISTS = (
    *("thresholds", "policies", "folklore", "folklore_by_seat", "seats"),
    *("card_limits", "card_costs", "card_gains", "card_sensitivity", "card_pools"),
)
SETTLED_GAIN = 0.5  # points per deal: a new answer that surely gains less than this is no news

Models = dict[str, Array]


class Study:
    """`run` fills `found`, the findings, and `cells`, the heat maps."""

    def __init__(self, stages: Stages) -> None:
        self.stages, self.plan = stages, stages.plan
        self.found: Finding = {name: [] for name in _LISTS}
        self.cells: list[Finding] = []

    def run(self) -> None:
        self._fit()
        self._pool()
        self._rounds()
        self._test()
        self._other_players()
        self._other_opponents()
        self.stages.write_data_set()
        self._standings()
        self.found["card"] = self.card.to_dict()
        write_atomic(self.stages.folder / CARD_FILE, json.dumps(self.found["card"]) + "\n")

    def _fit(self) -> None:
        forks = self.stages.play("fit", self.plan.to_fit())
        model = self.stages.fit(MODEL_FILES["settlement"], forks, "settlement")
        penalty = self.stages.fit(MODEL_FILES["penalty"], forks, "penalty")
        self.models: Models = {"settlement": model, "penalty": penalty}
        self.stages.keep("fit", forks, self.models)
        gains = predicted(model, forks) + forks["price"]
        valued = forks.decisions.drop("features").with_columns(gain=gains)
        main = Forks(forks.deals, valued).where(scenario="main")
        self.card = fit_card(main, main["gain"], self.plan.sizes)
        self.distance, self.short = fit_distance(main), fit_short(main)
        write_atomic(self.stages.folder / RULE_FILE, rule_file.source(self.distance, self.short))
        self.found["distance_rule"] = asdict(self.distance)
        self.found["short_rule"] = asdict(self.short) | {"words": rule_file.in_words(self.short)}

    def _test(self) -> None:
        scenarios = self.plan.to_test()
        played = self.stages.play("test", scenarios)
        self.stages.keep("test", played, self.models)
        for scenario in scenarios:
            players = scenario.rules.players
            forks = played.where(scenario=scenario.name, players=players)
            policies = self._policies(forks) if scenario.judged else {}
            for objective, model in self.models.items():
                self._add_thresholds(scenario.name, forks, model, objective)
                if scenario.judged:
                    key = {"objective": objective, "players": players}
                    self.cells += [key | c for c in findings.heat_maps(forks, model, objective)]
                    scores = findings.policy_scores(forks, policies, objective)
                    self.found["policies"] += [key | score for score in scores]
            if scenario.judged:
                self._add_advice(forks, players, policies)
            if players in self.plan.ends:
                self._add_sensitivity(scenario.name, forks)

    def _add_advice(self, forks: Forks, players: int, policies: dict[str, Array]) -> None:
        model, counted = self.models["settlement"], by_card(forks, self.card)
        for name, rows in {
            "folklore": findings.folklore(forks, model),
            "folklore_by_seat": seats.folklore_by_seat(forks, model, players),
            "seats": seats.rules_by_seat(forks, model, policies["short"], players),
            "card_limits": of_card.limits(counted, players),
            "card_costs": of_card.costs(forks, policies, players),
            "card_gains": of_card.gains(counted, players, findings.jump(forks)),
        }.items():
            self.found[name] += [{"players": players} | row for row in rows]

    def _policies(self, forks: Forks) -> dict[str, Array]:
        policies = {
            "never": np.zeros(len(forks.decisions), bool),
            "thumb": forks["drops_thumb"],
            "card": by_card(forks, self.card)["drops_card"].to_numpy(),
            "distance": self.distance.drops(forks.measures),
            "short": self.short.drops(forks.measures),
            "fitted": model_drops(self.models["settlement"], forks),
            "fitted for penalty points": model_drops(self.models["penalty"], forks),
        }
        for column, name in _judges(self.plan).items():
            if column in forks.decisions:
                policies[name] = forks[column]
        return policies

    def _other_players(self) -> None:
        """Does a model fitted to the weaker or the stronger player do better for them?"""
        played = self.stages.play("players", self.plan.of_players())
        model = self.models["settlement"]
        self.stages.keep("players", played, self.models)
        for name in ("weaker", "stronger"):
            to_fit, to_test = played.where(scenario=name).halves()
            own = self.stages.fit(f"{WORK}/{name}.json", to_fit, "settlement", model)
            for players in self.plan.ends:
                refit = findings.comparison(to_test.where(players=players), own, model)
                forks = played.where(scenario=name, players=players)
                self._add_thresholds(name, forks, model, "settlement", refit=refit)
                self._add_sensitivity(name, forks)

    def _other_opponents(self) -> None:
        scenarios = self.plan.of_opponents()
        played = self.stages.play("opponents", scenarios)
        self.stages.keep("opponents", played, self.models)
        for each in scenarios:
            forks = played.where(scenario=each.name, players=each.rules.players)
            self._add_sensitivity(each.name, forks)

    def _standings(self) -> None:
        if scenarios := self.plan.of_standings():
            played = self.stages.play_standings(scenarios)
            with atomic_path(self.stages.folder / STANDINGS) as temporary:
                played.write_parquet(temporary)
            prices = {
                each.name: {
                    "first_drop": each.rules.first_drop,
                    "middle_drop": each.rules.middle_drop,
                }
                for each in scenarios
            }
            found = of_card.standings(played, self.card)
            self.found["card_pools"] = [row | {"prices": prices[row["match"]]} for row in found]
            self.card = replace(self.card, pools=of_card.pool_shifts(self.found["card_pools"]))

    def _add_sensitivity(self, name: str, forks: Forks) -> None:
        key = {"scenario": name, "players": forks.deals["players"][0]}
        self.found["card_sensitivity"].append(key | of_card.sensitivity(forks, self.card))

    def _pool(self) -> None:
        scenarios = self.plan.of_pool()
        self.found["pool"], self.found["pool_decks"] = [], scenarios[0].rules.decks
        if self.plan.rules.first_drop is not None:
            forks = self.stages.play("pool", scenarios, self.models["settlement"])
            self.stages.keep("pool", forks, self.models)
            self.found["pool"] = pool_thresholds(forks, scenarios[0].rules, self.plan.zone_scores)

    def _rounds(self) -> None:
        """Answer opponents who never drop, then opponents who drop by that answer, and so on."""
        answers: list[Array] = []
        self.found["rounds"] = "unsettled"
        for number in range(self.plan.rounds + 1):
            name, last = f"round-{number}", answers[-1] if answers else None
            played = self.stages.play(name, self.plan.of_round(number), last)
            to_fit, to_test = played.halves()
            start = self.models["settlement"] if last is None else last
            answer = self.stages.fit(f"{WORK}/{name}.json", to_fit, "settlement", start)
            self.stages.keep(name, played, self.models | {"settlement": answer})
            for players in self.plan.ends:
                forks = to_test.where(players=players)
                refit = findings.comparison(forks, answer, start)
                self._add_thresholds(f"round {number}", forks, answer, "settlement", refit=refit)
                if not number:
                    self._add_sensitivity("round 0", played.where(players=players))
            changes = [findings.comparison(to_test, answer, earlier) for earlier in answers]
            answers.append(answer)
            self.found["rounds"] = rounds_verdict(changes)
            if self.found["rounds"] != "unsettled":
                break

    def _add_thresholds(
        self, name: str, forks: Forks, model: Array, objective: str, refit: Finding | None = None
    ) -> None:
        key = {"scenario": name, "objective": objective, "players": forks.deals["players"][0]}
        found = findings.thresholds(forks, model, objective)
        self.found["thresholds"].append(key | found | {"refit": refit})

    def cell_table(self) -> pl.DataFrame:
        return pl.DataFrame(self.cells, infer_schema_length=None)


def rounds_verdict(changes: list[Finding]) -> str:
    """From the newest answer's comparisons with all earlier ones, oldest first."""
    if not changes or changes[-1]["gain"]["ci95"] is None:
        return "unsettled"
    *earlier, last = changes
    gain, width = last["gain"]["mean"], last["gain"]["ci95"]
    if gain + width < SETTLED_GAIN and gain <= width:
        return "settled"
    returned = any(change["differ_rate"] < last["differ_rate"] / 2 for change in earlier)
    return "cycles" if returned and gain > width else "unsettled"


def _judges(plan: Plan) -> dict[str, str]:
    """The name of each recorded choice but the rule of thumb, by its column."""
    labels = [entrant.label for entrant in plan.entrants]
    own = {"drops_agent": labels[AGENT], "drops_stronger": labels[STRONGER]}
    users = enumerate(labels[THUMB + 1 :], 1)
    return {column: f"{label}'s own" for column, label in own.items()} | {
        f"drops_user_{number}": f"drop={label}" for number, label in users
    }
