"""The study from start to finish: play a stage, fit or measure, and go on to the next."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rummy_agents.drop import read_model, write_model
from rummy_agents.evaluation import OBJECTIVES
from rummy_env import InputError
from rummy_env.files import atomic_path, write_atomic
from rummy_env.lowlevel import Array
from rummy_env.text import RulesLike
from rummy_experiments.drop_studies import findings
from rummy_experiments.drop_studies.estimates import Finding, among
from rummy_experiments.drop_studies.fitting import by_card, fit_card, fit_model, model_drops
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.plan import THUMB, Scenario, make_plan, prices_of
from rummy_experiments.drop_studies.play import WORK, Progress, Stages, StandingsJob, StudyJob
from rummy_experiments.drop_studies.prices import curve_plan, price_curve
from rummy_experiments.drop_studies.report import FINDINGS, write_report
from rummy_experiments.runner import BlockFolder
from rummy_experiments.runner.entrants import warn_if_not_replayed

MODEL_FILE, CARD_FILE = "fitted.json", "card.json"
_LISTS = (
    *("policies", "folklore", "folklore_by_seat"),
    *("card_limits", "card_costs", "card_gains", "card_sensitivity", "card_pools"),
)
SETTLED_GAIN = 0.5  # points per deal: a new answer that surely gains less than this is no news


class Study:
    """The study that fits a card."""

    def __init__(self, stages: Stages) -> None:
        self.stages, self.plan, self.folder = stages, stages.plan, stages.home.path
        self.found: Finding = {name: [] for name in _LISTS}

    def run(self) -> Finding:
        forks = self._play("fit", self.plan.to_fit())
        self.model = self._fit(MODEL_FILE, forks)
        self._keep("fit", forks, self.model)
        prices = {"main": prices_of(self.plan.rules)} | self.plan.other_prices
        self.card = fit_card(forks, self.model, prices)
        del forks  # the largest stage need not stay in memory
        self._rounds()
        self._test("test", self.plan.to_test())
        self._test("players", self.plan.of_players())
        self._test("opponents", self.plan.of_opponents())
        self.stages.write_data_set()
        self._standings()
        write_atomic(self.folder / CARD_FILE, json.dumps(self.card.to_dict()) + "\n")
        return self.found | {"card": self.card.to_dict()}

    @property
    def _stage(self) -> int:
        """The next stage's number, for its deal ids. 1 is left out, as stored studies expect."""
        done = len(self.stages.kept)
        return done + 1 if done and self.plan.rules.first_drop is not None else done

    def _play(self, name: str, scenarios: list[Scenario], model: Array | None = None) -> Forks:
        """Play or resume the next stage. Call `_keep` before the one after it."""
        entrants = self.plan.entrants
        if any(each.opponents >= len(entrants) for each in scenarios):
            entrants += self.plan.against
        return Forks(*self.stages.run(name, StudyJob(entrants, self._stage, scenarios, model)))

    def _fit(self, file: str, forks: Forks, start: Array | None = None) -> Array:
        """A model as its file holds it. A resumed study goes on with the one that it had."""
        path = self.folder / file
        if not path.is_file():
            write_model(path, fit_model(forks, self.plan.seed, start))
        return read_model(path)

    def _keep(self, name: str, forks: Forks, model: Array) -> None:
        """Add a stage to the data set, with what playing on brought under each objective."""
        drops = model_drops(model, forks)
        played = {f"play_{each}": forks.playing_on(drops, each) for each in OBJECTIVES}
        self.stages.keep(name, forks, drops_fitted=drops, reached=forks.reached(drops), **played)

    def _test(self, stage: str, scenarios: list[Scenario]) -> None:
        """Try the card on fresh deals, and measure how far each scenario moves its limits."""
        played = self._play(stage, scenarios)
        self._keep(stage, played, self.model)
        for scenario in scenarios:
            players = scenario.rules.players
            forks = played.where(scenario=scenario.name, players=players)
            if scenario.judges:
                self._measure(forks, scenario)
            if players in self.plan.ends:
                self._add_sensitivity(scenario.name, forks)

    def _measure(self, forks: Forks, scenario: Scenario) -> None:
        counted, players = by_card(forks, self.card), scenario.rules.players
        policies = {
            "never": np.zeros(len(forks.decisions), bool),
            "thumb": forks["drops_thumb"],
            "card": counted["drops_card"].to_numpy(),
            "fitted": model_drops(self.model, forks),
        }
        for column, at in scenario.judges.items():
            label = self.plan.entrants[at].label
            if column in forks.decisions and at != THUMB:
                policies[f"{label}'s own" if at < THUMB else f"drop={label}"] = forks[column]
        folklore = findings.folklore(forks, policies["fitted"], players)
        for name, rows in {
            "policies": findings.policy_scores(forks, policies),
            "folklore": among(folklore, open_card=True, place=None),
            "folklore_by_seat": folklore,
            "card_limits": findings.limits(counted, players),
            "card_costs": findings.costs(forks, policies, players),
            "card_gains": findings.gains(counted, players, forks.largest_swing),
        }.items():
            self.found[name] += [{"players": players} | row for row in rows]

    def _standings(self) -> None:
        if scenarios := self.plan.of_standings():
            job = StandingsJob(self.plan.entrants, self._stage, scenarios)
            (played,) = self.stages.run("standings", job)
            with atomic_path(self.stages.home.table("standings")) as temporary:
                played.write_parquet(temporary)
            prices = {each.name: prices_of(each.rules) for each in scenarios}
            found = findings.standings(played, self.card)
            self.found["card_pools"] = [row | {"prices": prices[row["match"]]} for row in found]
            self.card = replace(self.card, pools=findings.pool_shifts(self.found["card_pools"]))

    def _add_sensitivity(self, name: str, forks: Forks) -> None:
        key = {"scenario": name, "players": forks.deals["players"][0]}
        self.found["card_sensitivity"].append(key | findings.sensitivity(forks, self.card))

    def _rounds(self) -> None:
        """Answer opponents who never drop, then opponents who drop by that answer, and so on."""
        answers: list[Array] = []
        for number in range(self.plan.rounds + 1):
            name, last = f"round-{number}", answers[-1] if answers else None
            drop = "model" if answers else "never"
            scenarios = self.plan.at_the_ends(f"round {number}", 2, opponents_drop=drop)
            played = self._play(name, scenarios, last)
            to_fit, to_test = played.halves()
            answer = self._fit(f"{WORK}/{name}.json", to_fit, self.model if last is None else last)
            self._keep(name, played, answer)
            for players in self.plan.ends:
                self._add_sensitivity(f"round {number}", played.where(players=players))
            drops, *earlier = (model_drops(each, to_test) for each in (answer, *answers))
            changes = [findings.comparison(to_test, drops, each) for each in earlier]
            answers.append(answer)
            self.found["rounds"] = rounds_verdict(changes)
            if self.found["rounds"] != "unsettled":
                break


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


def drop_study(
    out: str | os.PathLike[str],
    agent: Any = None,
    opponents: Any = None,
    *,
    rules: RulesLike = None,
    players: int | None = None,
    deals: int | None = None,
    score: Sequence[str] = (),
    weaker: Any = None,
    stronger: Any = None,
    rounds: int | None = None,
    seed: int = 0,
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
    against: Sequence[Any] = (),
    prices: str | Sequence[Any] | None = None,
) -> dict[str, Any]:
    """Measure when dropping pays, and fit a drop card. The same call resumes.

    With `prices` it fits no card. It plots how often to drop, and what that gains, against the
    price at each table size.

    Args:
        out: The folder for the data set, the card, the findings and the report.
        agent: The player whose chances to drop are studied. By default `ppo`.
        opponents: The agent in every other seat. By default `ppo`.
        rules: A `Rules`, a preset, a file or a dict of fields. If they name a match, the study
            takes its drop prices, and studies that pool.
        players: One table size. By default, all from 2 to 6, or only 2 if `rules` is a file or
            a dict that sets one deck.
        deals: How many deals to play at each table size, once to fit the card and once to
            measure it. Other prices, players and pools each get a share of this number.
            By default 50,000. With `prices` it is 4,000 at each price, and half as many to fit.
        score: Further drop rules to measure, such as "my_rules.py:my_drop".
        weaker: A weaker agent, tried as the player and as the opponents. By default `mindist`.
        stronger: A stronger agent, whose play and own drops are tried too. By default `value`.
        rounds: The most times that the opponents adopt the best answer to their last way of
            dropping. It shows whether the card holds when opponents drop well. By default 4.
        seed: Decides the cards, the agents' choices and the fits.
        workers: How many local processes to play in.
        cluster: The address of a Dask scheduler to play on.
        progress: Called with a stage's name, its blocks played and all its blocks.
        against: Further opponents, to see how far they move the card's limits.
        prices: Up to 20 pairs of a first and a middle drop's price, such as "10/20,20/40" or
            `[(10, 20), (20, None)]`, where None forbids that drop. They replace the prices of
            `rules`. A match, `score`, `weaker`, `stronger`, `rounds` and `against` are refused.

    Returns:
        The findings, as `findings.json` holds them.
    """
    agents, path = (agent, opponents, weaker, stronger), Path(out)
    if deals is None:
        deals = 50_000 if prices is None else 4_000
    most_rounds = 4 if rounds is None else rounds
    plan = make_plan(rules, players, agents, score, deals, most_rounds, seed, against, path)
    if prices is not None:
        for_card = {"score": score or None, "against": against or None, "rounds": rounds}
        plan = curve_plan(plan, prices, for_card | {"weaker": weaker, "stronger": stronger})
    elif plan.rules.first_drop is None and plan.rules.middle_drop is None:
        raise InputError("These rules allow no drop. Set first_drop or middle_drop to study one.")
    with BlockFolder(path, plan.format, plan.identity(), tables=()) as folder:
        if folder.complete:
            warn_if_not_replayed(plan.entrants + plan.against, folder.path)
        else:
            stages = Stages(plan, folder, workers, cluster, progress)
            found = Study(stages).run() if prices is None else price_curve(stages)
            head = {"format": plan.format.name, "format_version": plan.format.version}
            write_atomic(folder.path / FINDINGS, _json_lines(head | plan.identity() | found))
            folder.finish(range(0))
        shutil.rmtree(folder.path / WORK, ignore_errors=True)
        return write_report(folder.path, plan.format)


def _json_lines(found: dict[str, Any]) -> str:
    """JSON with one finding on a line."""

    def text(value: Any) -> str:
        if value and isinstance(value, list) and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'"{key}": {text(value)}' for key, value in found.items()) + "\n}\n"
