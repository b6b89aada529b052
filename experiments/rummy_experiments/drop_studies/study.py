"""The study from start to finish: play a stage, fit or measure, and go on to the next."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rummy_agents.drop import read_model, write_model
from rummy_agents.evaluation import OBJECTIVES
from rummy_env.files import atomic_path, write_atomic
from rummy_env.lowlevel import Array
from rummy_env.text import RulesLike
from rummy_experiments.drop_studies import findings
from rummy_experiments.drop_studies.card_fitting import by_card, fit_card
from rummy_experiments.drop_studies.estimates import Finding, among
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.model import fit_model, model_drops, predicted
from rummy_experiments.drop_studies.plan import (
    DEALS,
    FORMAT,
    Plan,
    Scenario,
    judges,
    make_plan,
    prices_of,
)
from rummy_experiments.drop_studies.play import TABLES, StandingsJob, StudyJob
from rummy_experiments.drop_studies.report import FINDINGS, write_report
from rummy_experiments.runner import BlockFolder, run_blocks
from rummy_experiments.runner.entrants import warn_if_not_replayed

Progress = Callable[[str, int, int], None]  # the stage, its blocks played, and all its blocks
WORK = ".stages"  # a folder that lasts until the study is complete
_MOVE_TIMEOUT = 30.0


@dataclass
class Stages:
    """Plays a study's stages on the runner, and keeps the models fitted between them."""

    plan: Plan
    home: BlockFolder
    workers: int
    cluster: str | None
    progress: Progress
    kept: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.home.path

    @property
    def _number(self) -> int:
        """It decides a stage's deal ids. 1 is left out, as stored studies expect."""
        if self.kept and self.plan.rules.first_drop is not None:
            return len(self.kept) + 1
        return len(self.kept)

    def play(self, name: str, scenarios: Sequence[Scenario], model: Array | None = None) -> Forks:
        """Play or resume the next stage. Call `keep` before the one after it."""
        entrants = self.plan.entrants
        if any(each.opponents >= len(entrants) for each in scenarios):
            entrants += self.plan.against
        job = StudyJob(entrants, self._number, tuple(scenarios), model)
        return Forks(*self._run(name, job))

    def play_standings(self, scenarios: Sequence[Scenario]) -> pl.DataFrame:
        """Play or resume the last stage."""
        job = StandingsJob(self.plan.entrants, self._number, tuple(scenarios))
        return self._run("standings", job)[0]

    def _run(self, name: str, job: StudyJob) -> list[pl.DataFrame]:
        model, weights = job.model, None
        if model is not None:
            weights = {array: model[array][0].tolist() for array in model.dtype.names or ()}
        digest = hashlib.sha256(repr(weights).encode()).hexdigest()
        identity = self.plan.identity() | {"stage": name, "model": digest}
        blocks = len(job.blocks)

        def stored(done: int) -> None:
            self.home.claim({str(folder.path / name): each for name, each in folder.inputs.items()})
            self.progress(name, done, blocks)

        with BlockFolder(self.folder / WORK / name, FORMAT, identity, job.tables) as folder:
            self.progress(name, 0, blocks)
            run_blocks(
                job,
                folder,
                blocks=blocks,
                seed=self.plan.seed,
                entrants=job.entrants,
                workers=self.workers,
                cluster=self.cluster,
                timeout=_MOVE_TIMEOUT,
                progress=stored,
            )
            return [pl.read_parquet(folder.table(table), glob=False) for table in job.tables]

    def fit(self, file: str, forks: Forks, start: Array | None = None) -> Array:
        """A model as its file holds it. A resumed study goes on with the one that it had."""
        path = self.folder / file
        if not path.is_file():
            write_model(path, fit_model(forks, self.plan.seed, start))
        return read_model(path)

    def keep(self, name: str, forks: Forks, model: Array) -> None:
        """Add a stage to the data set, with what playing on brought under each objective."""
        drops = model_drops(model, forks)
        columns = {"drops_fitted": drops, "reached": forks.reached(drops)}
        columns |= {f"play_{each}": forks.playing_on(drops, each) for each in OBJECTIVES}
        deals = forks.deals.select(pl.lit(name).alias("stage"), pl.all())
        labels = deals.select("stage", "scenario", "players")[forks.deal_of]
        decisions = labels.hstack(forks.decisions.drop("features")).with_columns(**columns)
        for table, frame in zip(TABLES, (deals, decisions), strict=True):
            frame.write_parquet(self._kept(name, table), compression="lz4")
        self.kept.append(name)

    def write_data_set(self) -> None:
        for table in TABLES:
            parts = [pl.scan_parquet(self._kept(name, table), glob=False) for name in self.kept]
            with atomic_path(self.folder / f"{table}.parquet") as temporary:
                pl.concat(parts, how="diagonal").sink_parquet(temporary)

    def _kept(self, name: str, table: str) -> Path:
        return (self.folder / WORK / f"{name}.{table}.parquet").absolute()


MODEL_FILE, CARD_FILE, STANDINGS = "fitted.json", "card.json", "standings.parquet"
_LISTS = (
    *("policies", "folklore", "folklore_by_seat"),
    *("card_limits", "card_costs", "card_gains", "card_sensitivity", "card_pools"),
)
SETTLED_GAIN = 0.5  # points per deal: a new answer that surely gains less than this is no news


class Study:
    """`run` fills `found`, the findings."""

    def __init__(self, stages: Stages) -> None:
        self.stages, self.plan = stages, stages.plan
        self.found: Finding = {name: [] for name in _LISTS}

    def run(self) -> None:
        self._fit()
        self._rounds()
        self._test("test", self.plan.to_test())
        self._test("players", self.plan.of_players())
        self._test("opponents", self.plan.of_opponents())
        self.stages.write_data_set()
        self._standings()
        self.found["card"] = self.card.to_dict()
        write_atomic(self.stages.folder / CARD_FILE, json.dumps(self.found["card"]) + "\n")

    def _fit(self) -> None:
        forks = self.stages.play("fit", self.plan.to_fit())
        self.model = self.stages.fit(MODEL_FILE, forks)
        self.stages.keep("fit", forks, self.model)
        gains = predicted(self.model, forks) + forks["price"]
        valued = forks.decisions.drop("features").with_columns(gain=gains)
        prices = {"main": prices_of(self.plan.rules)} | self.plan.other_prices
        self.card = fit_card(Forks(forks.deals, valued), prices)

    def _test(self, stage: str, scenarios: list[Scenario]) -> None:
        """Try the card on fresh deals, and measure how far each scenario moves its limits."""
        played = self.stages.play(stage, scenarios)
        self.stages.keep(stage, played, self.model)
        for scenario in scenarios:
            players = scenario.rules.players
            forks = played.where(scenario=scenario.name, players=players)
            if scenario.judged:
                self._measure(forks, players)
            if players in self.plan.ends:
                self._add_sensitivity(scenario.name, forks)

    def _measure(self, forks: Forks, players: int) -> None:
        counted = by_card(forks, self.card)
        policies = {
            "never": np.zeros(len(forks.decisions), bool),
            "thumb": forks["drops_thumb"],
            "card": counted["drops_card"].to_numpy(),
            "fitted": model_drops(self.model, forks),
        }
        for column, (_, name) in judges(self.plan.entrants).items():
            if column in forks.decisions:
                policies[name] = forks[column]
        folklore = findings.folklore(forks, self.model, players)
        for name, rows in {
            "policies": [
                {"objective": objective} | row
                for objective in OBJECTIVES
                for row in findings.policy_scores(forks, policies, objective)
            ],
            "folklore": among(folklore, open_card=True, place=None),
            "folklore_by_seat": folklore,
            "card_limits": findings.limits(counted, players),
            "card_costs": findings.costs(forks, policies, players),
            "card_gains": findings.gains(counted, players, forks.largest_swing),
        }.items():
            self.found[name] += [{"players": players} | row for row in rows]

    def _standings(self) -> None:
        if scenarios := self.plan.of_standings():
            played = self.stages.play_standings(scenarios)
            with atomic_path(self.stages.folder / STANDINGS) as temporary:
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
        self.found["rounds"] = "unsettled"
        for number in range(self.plan.rounds + 1):
            name, last = f"round-{number}", answers[-1] if answers else None
            played = self.stages.play(name, self.plan.of_round(number), last)
            to_fit, to_test = played.halves()
            start = self.model if last is None else last
            answer = self.stages.fit(f"{WORK}/{name}.json", to_fit, start)
            self.stages.keep(name, played, answer)
            for players in self.plan.ends:
                self._add_sensitivity(f"round {number}", played.where(players=players))
            changes = [findings.comparison(to_test, answer, earlier) for earlier in answers]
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
    deals: int = DEALS,
    score: Sequence[str] = (),
    weaker: Any = None,
    stronger: Any = None,
    rounds: int = 4,
    seed: int = 0,
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
    against: Sequence[Any] = (),
) -> dict[str, Any]:
    """Measure when dropping pays, and fit a drop card. The same call resumes.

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
        score: Further drop rules to measure, such as "my_rules.py:my_drop".
        weaker: A weaker agent, tried as the player and as the opponents. By default `mindist`.
        stronger: A stronger agent, whose play and own drops are tried too. By default `value`.
        rounds: The most times that the opponents adopt the best answer to their last way of
            dropping. It shows whether the card holds when opponents drop well.
        seed: Decides the cards, the agents' choices and the fits.
        workers: How many local processes to play in.
        cluster: The address of a Dask scheduler to play on.
        progress: Called with a stage's name, its blocks played and all its blocks.
        against: Further opponents, to see how far they move the card's limits.

    Returns:
        The findings, as `findings.json` holds them.
    """
    agents = agent, opponents, weaker, stronger
    plan = make_plan(rules, players, agents, score, deals, rounds, seed, against, Path(out))
    with BlockFolder(Path(out), FORMAT, plan.identity(), tables=()) as folder:
        if folder.complete:
            warn_if_not_replayed(plan.entrants + plan.against, folder.path)
        else:
            stages = Stages(plan, folder, workers, cluster, progress or (lambda *_: None))
            study = Study(stages)
            study.run()
            head = {"format": FORMAT.name, "format_version": FORMAT.version, **plan.identity()}
            write_atomic(folder.path / FINDINGS, _json_lines(head | study.found))
            folder.finish(range(0))
        shutil.rmtree(folder.path / WORK, ignore_errors=True)
        return write_report(folder.path)


def _json_lines(found: dict[str, Any]) -> str:
    """JSON with one finding on a line."""

    def text(value: Any) -> str:
        if value and isinstance(value, list) and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'"{key}": {text(value)}' for key, value in found.items()) + "\n}\n"
