"""The suite: its tasks, opponents and deals. Papers cite it, so a change is a new version."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rummy_env import Rules
from rummy_experiments.runner import enter
from rummy_experiments.tournaments.plan import Plan, make_plan

SUITES = ("suite-v1",)
OPPONENTS = ("expert-v0", "ppo-v1")


@dataclass(frozen=True)
class Task:
    """The agent plays each shuffle from every seat, against a table of each opponent in turn."""

    name: str
    rules: Rules
    shuffles: int
    quick_shuffles: int  # the first of them
    block_size: int  # it decides the agents' random choices, so it is fixed too

    @property
    def unit(self) -> str:
        return "matches won" if self.rules.match else "points per deal"

    @property
    def seed(self) -> int:
        """Far beyond 2**63, the largest that a tournament or a training run takes."""
        return int.from_bytes(f"suite-v1 {self.name}".encode())

    def plan(self, agent: Any, quick: bool, **options: Any) -> Plan:
        """`options` are `files` and `move_timeout`."""
        deals = self.quick_shuffles if quick else self.shuffles
        plan = make_plan([agent], self.rules, deals=deals, block_size=self.block_size, **options)
        own = plan.entrants[0].label
        opponents = enter([f"{name}:label={_beside(own, name)}" for name in OPPONENTS])
        schedule = dataclasses.replace(
            plan.schedule,
            seed=self.seed,
            labels=(own, *(entrant.label for entrant in opponents)),
            kind="lineups",
            lineups=tuple((0, *[at] * (self.rules.players - 1)) for at in (1, 2)),
        )
        return dataclasses.replace(plan, schedule=schedule, entrants=plan.entrants + opponents)


def _beside(own: str, opponent: str) -> str:
    return f"{opponent}#2" if own == opponent else opponent


TASKS: Sequence[Task] = (
    Task("two-players", Rules(), 10_000, 750, 125),
    Task("six-players", Rules(players=6), 3_000, 120, 30),
    Task("online", Rules.preset("online", players=4), 3_000, 160, 40),
    Task("pool", Rules(match="pool101"), 2_000, 100, 50),
)
