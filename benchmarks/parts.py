"""The parts of the benchmark. Each returns rows of plain values."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks import memory, startup, waits, web_table, worst_hand
from benchmarks.ours import TABLES, AecLoop, TablesLoop
from benchmarks.peers import OpenSpiel, RLCard, installed_peers
from benchmarks.timing import Key, Workload, race
from rummy_agents.processes import usable_cores
from rummy_env import Rules, format_cards
from rummy_env.cards import RANKS
from rummy_env.rules import SCORINGS

Rows = list[dict[str, Any]]
HINTS = (False, True)


@dataclass(frozen=True)
class Plan:
    rules: Rules
    seed: int
    quick: bool
    against: waits.Release | None = None

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def race(self, workloads: dict[Key, Workload], laps: int = 9) -> dict[Key, float]:
        return race(workloads, self.size(laps, 1), 0.05 if self.quick else 0.2)

    def tables(self, hints: bool, rules: Rules | None = None, **options: Any) -> TablesLoop:
        return TablesLoop(rules or self.rules, hints, self.seed, **options)


def machine() -> dict[str, Any]:
    """The hardware and software that the figures belong to."""
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    packages = ["rummy-env", "numba", "numpy", *(peer.distribution for peer in installed_peers())]
    return {
        "processor": names[0] if names else platform.processor() or platform.machine(),
        "cores": usable_cores(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"Python": platform.python_version()} | {p: version(p) for p in packages},
    }


def speed(plan: Plan) -> Rows:
    workloads: dict[tuple[str, int, str, bool | None], Workload] = {
        (peer.name, 2, "random", None): peer(plan.seed) for peer in installed_peers()
    }
    for rules in dict.fromkeys([plan.rules, plan.rules.replace(players=6, decks=2)]):
        seats = rules.players
        for hints in HINTS:
            workloads["AEC loop", seats, "random", hints] = AecLoop(rules, hints, plan.seed)
        for agent in (None, "mindist"):
            for hints in HINTS:
                key = "Tables, in step", seats, agent or "random", hints
                workloads[key] = plan.tables(hints, rules, agent=agent)
        for hints in HINTS if rules is plan.rules else ():
            key = "Tables, whole loop", seats, "random", hints
            workloads[key] = plan.tables(hints, whole_loop=True)
    rates = plan.race(workloads)

    def ratio(rate: float, peer: str) -> float | None:
        return next((rate / theirs for key, theirs in rates.items() if key[0] == peer), None)

    return [
        dict(zip(("workload", "players", "play", "hints"), key, strict=True))
        | {
            "decisions_per_second": rate,
            "times_openspiel": ratio(rate, OpenSpiel.name),
            "times_rlcard": ratio(rate, RLCard.name),
        }
        for key, rate in rates.items()
    ]


def _varying(
    plan: Plan, name: str, values: list[Any], make: Callable[[bool, Any], Workload], laps: int = 9
) -> Rows:
    """Race one workload for each value. Speed and cost are relative to the first."""
    rows: Rows = []
    for hints in HINTS:
        rates = plan.race({value: make(hints, value) for value in values}, laps)
        for value, rate in rates.items():
            gain = rate / rates[values[0]]
            measured = {"decisions_per_second": rate, "speed_up": gain, "relative_cost": 1 / gain}
            rows.append({"hints": hints, name: value} | measured)
    return rows


def threads(plan: Plan) -> Rows:
    counts = [1, 2, *(count for count in (4, 8, 16) if count <= machine()["cores"])]

    def race_at(tables: int) -> Rows:
        def make(hints: bool, count: int) -> Workload:
            return plan.tables(hints, tables=tables, threads=count)

        return [{"tables": tables} | row for row in _varying(plan, "threads", counts, make)]

    return race_at(TABLES) + race_at(plan.size(16, 2) * TABLES)


def scaling(plan: Plan) -> Rows:
    counts = [1_000, 10_000] if plan.quick else [1_000, 10_000, 100_000]
    return _varying(plan, "tables", counts, lambda hints, n: plan.tables(hints, tables=n), 5)


def match(plan: Plan) -> Rows:
    def make(hints: bool, kind: str | None) -> Workload:
        return plan.tables(hints, plan.rules.replace(match=kind))

    return _varying(plan, "match", [None, "pool201", "deals3"], make)


def footprint(plan: Plan) -> Rows:
    names = [memory.OURS, *(peer.name for peer in installed_peers())]
    games = plan.size(10_000, 2_000)
    return [{"simulator": name} | memory.footprint(name, games) for name in names]


def growth(plan: Plan) -> Rows:
    runs: dict[str, tuple[Workload, int]] = {
        "Tables": (plan.tables(True), plan.size(10_000_000, 20 * TABLES)),
        "AEC loop": (AecLoop(plan.rules, True, plan.seed), plan.size(1_000_000, 5_000)),
    }
    rows: Rows = []
    for name, run in runs.items():
        decisions, grown = memory.growth(*run)
        rows.append({"workload": name, "decisions": decisions, "growth_bytes": grown})
    return rows


def solver(plan: Plan) -> Rows:
    worst, seconds, tried = worst_hand.find_worst(0.3 if plan.quick else 12, plan.seed)
    hands = plan.size(10_000, 200)
    typical = worst_hand.typical_seconds(hands, plan.seed)
    return [
        {"case": "median", "hands": hands, "seconds": typical}
        | dict.fromkeys(("cards", "wild", "scoring")),
        {
            "case": "worst found",
            "hands": tried,
            "seconds": seconds,
            "cards": format_cards(sorted(worst.cards)),
            "wild": RANKS[worst.wild_rank],
            "scoring": SCORINGS[worst.two_sequences],
        },
    ]


def start_up(plan: Plan) -> Rows:
    repeats = plan.size(3, 1)
    times = {"rummy --help": startup.help_screen(repeats)}
    for kind in startup.FIRST_STEPS:
        times[f"import to first step, {kind}"] = startup.warm_first_step(kind, repeats)
    if not plan.quick:
        times["import to first step, Tables, first run ever"] = startup.cold_first_step()
    return [{"case": case, "seconds": seconds} for case, seconds in times.items()]


PARTS: dict[str, Callable[[Plan], Rows]] = {
    "speed": speed,
    "threads": threads,
    "scaling": scaling,
    "match": match,
    "memory": footprint,
    "growth": growth,
    "solver": solver,
    "startup": start_up,
    "table": lambda plan: web_table.measure(plan.size(1000, 12), plan.seed),
    "waits": lambda plan: waits.measure(plan.against, plan.quick),
}
