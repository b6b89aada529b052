"""A tournament's plan: who sits at which table, and all else that decides its results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from rummy_agents.runs import Format
from rummy_env import InputError, Rules
from rummy_env.checks import Positive, flag, one_of, typed, whole_number
from rummy_env.files import quote, suggest
from rummy_experiments.runner import Entrant, enter
from rummy_experiments.runner.entrants import NameIn

Lineup = tuple[int, ...]

MAX_LINEUPS = 10_000
_WANTED = f'a list of 1 to {MAX_LINEUPS:,} line-ups, each a list of names like ["ppo", "random"]'
NamedLineups = Annotated[
    list[list[str]], Meta(min_length=1, max_length=MAX_LINEUPS, description=_WANTED)
]


def round_robin(agents: Sequence[int], seats: int) -> list[Lineup]:
    """Every way to share the seats as evenly as possible, so that all agents are treated alike.

    Two agents at three seats make two line-ups, A A B and A B B.
    """
    each, spare = divmod(seats, len(agents))
    count = math.comb(len(agents), spare)
    if count > MAX_LINEUPS:
        raise InputError(
            f"These agents make {count:,} line-ups, and the limit is {MAX_LINEUPS:,}. "
            "Enter fewer, or state the line-ups."
        )
    return [tuple(sorted((*agents,) * each + extra)) for extra in combinations(agents, spare)]


def seatings(
    lineups: Sequence[Lineup], shuffles: int, rng: np.random.Generator | None
) -> NDArray[np.int64]:
    """The agent in each seat, shaped (shuffles, line-ups, seatings, seats).

    The seatings of a line-up are its rotations, so each member holds each hand once. Rotations
    keep neighbours, and it matters whose discards one gets, so with `rng` the order round the
    table is drawn anew for each shuffle.
    """
    order = np.tile(np.array(lineups, np.int64), (shuffles, 1, 1))
    seats = order.shape[-1]
    if rng is not None and seats > 2:
        order = rng.permuted(order, axis=-1)
    return np.stack([np.roll(order, turn, axis=-1) for turn in range(seats)], axis=2)


FORMAT = Format("rummy-tournament", 1)
TABLES = ("rows", "moves", "failures", "timings")


DEFAULT_DEALS = 1000
# Nobody trains on this seed by accident, so a default tournament deals cards that are new to all.
DEFAULT_SEED = 13_000_000_013
DEFAULT_MOVE_TIMEOUT = 30.0
MAX_AGENTS = 64
# A shuffle's number is its deal id, and training takes the ids from 2**62 up.
MAX_DEALS = 10**9
# A run that stopped on a lucky narrow interval after a few shuffles would cover too seldom.
FEWEST_DEALS_FOR_PRECISION = 200

_BLOCK_DEALS, _BLOCK_MATCHES, _SMALLEST_BLOCK = 2048, 512, 64  # in games
_BLOCKS_IN_A_SMALL_RUN = 8
_MATCH_DEALS_IN_A_BLOCK = 51_200  # a worker holds a block's rows until it is played


@dataclass(frozen=True)
class Schedule:
    """Which games are played. A game is one deal or one match, and games count from 0."""

    rules: Rules
    seed: int
    labels: tuple[str, ...]
    kind: str  # "round_robin", "challenger" (who is agent 0) or "lineups"
    lineups: tuple[Lineup, ...]
    luck: bool = False  # whether each seat's is weighed

    @property
    def games_per_shuffle(self) -> int:
        return len(self.lineups) * self.rules.players


@dataclass(frozen=True)
class Plan:
    """A schedule, who plays it, and for how long."""

    schedule: Schedule
    entrants: tuple[Entrant, ...]
    deals: int  # shuffles; with a precision, the most
    precision: float | None
    block_size: int  # in shuffles
    on_failure: str
    move_timeout: float | None

    @property
    def blocks(self) -> int:
        return -(-self.deals // self.block_size)

    def shuffles_of(self, block: int) -> range:
        return range(block * self.block_size, min((block + 1) * self.block_size, self.deals))

    def identity(self) -> dict[str, Any]:
        """The plan as the manifest holds it."""
        return {
            "seed": self.schedule.seed,
            "rules": self.schedule.rules.to_dict(),
            "agents": [entrant.to_dict() for entrant in self.entrants],
            "schedule": self.schedule.kind,
            "lineups": self.schedule.lineups,
            "luck": self.schedule.luck or None,  # as in a manifest that lacks the key
            "deals": self.deals,
            "precision": self.precision,
            "block_size": self.block_size,
            "on_failure": self.on_failure,
            # When a failure stops the run, the timeout cannot change a result.
            "move_timeout": self.move_timeout if self.on_failure == "forfeit" else None,
        }


def make_plan(
    agents: Sequence[Any],
    rules: Rules,
    *,
    deals: int | None = None,
    seed: int = DEFAULT_SEED,
    challenger: Any = None,
    lineups: NamedLineups | None = None,
    precision: float | None = None,
    on_failure: str = "stop",
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    block_size: int | None = None,
    files: Sequence[Any] = (),
    luck: bool = False,
) -> Plan:
    """Check a user's choices, and fill in the rest."""
    if challenger is not None and lineups is not None:
        raise InputError("Give either a challenger or line-ups, not both.")
    for lineup in lineups or ():
        if len(lineup) != rules.players:
            seats = f"{len(lineup)} seats, and the table {rules.players}"
            raise InputError(f"The line-up {quote(lineup)} has {seats}.")
    if lineups and not agents:
        agents = list(dict.fromkeys(chain(*lineups)))
    if not agents:
        raise InputError("Name the agents to play, as in: rummy tournament mindist minscore")
    if len(agents) > MAX_AGENTS:
        raise InputError(f"A tournament takes up to {MAX_AGENTS} agents, not {len(agents)}.")
    entrants = enter(agents, files)
    if lineups is not None:
        kind, tables = "lineups", _stated(lineups, entrants)
    elif challenger is not None:
        entrants = enter(_challenger_first(challenger, agents, entrants), files)
        field = round_robin(range(1, len(entrants)), rules.players - 1)
        kind, tables = "challenger", [(0, *others) for others in field]
    else:
        kind, tables = "round_robin", round_robin(range(len(entrants)), rules.players)
    labels = tuple(entrant.label for entrant in entrants)
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    schedule = Schedule(rules, seed, labels, kind, (*tables,), flag("luck", luck))

    if precision is not None:
        precision = typed("precision", precision, Positive)
    if deals is None:
        deals = DEFAULT_DEALS if precision is None else MAX_DEALS
    deals = whole_number("deals", deals, 1, MAX_DEALS)
    if block_size is None:
        block_size = _block_size(schedule, deals if precision is None else min(deals, 2000))
    return Plan(
        schedule,
        entrants,
        deals,
        precision,
        whole_number("block_size", block_size, 1, max(1, 2**17 // schedule.games_per_shuffle)),
        one_of("on_failure", on_failure, ("stop", "forfeit")),
        checked_timeout(move_timeout),
    )


def checked_timeout(seconds: float | None) -> float | None:
    """None for no limit, which a user may also give as 0."""
    no_limit = seconds is None or (seconds == 0 and seconds is not False)
    return None if no_limit else typed("move_timeout", seconds, Positive)


def _block_size(schedule: Schedule, deals: int) -> int:
    """Large enough to step many tables at once, and small enough to share out a small run."""
    rules, largest = schedule.rules, _BLOCK_DEALS
    if rules.match:
        largest = min(
            _BLOCK_MATCHES, _MATCH_DEALS_IN_A_BLOCK // (rules.match_deals or rules.max_deals)
        )
    share = -(-deals // _BLOCKS_IN_A_SMALL_RUN) * schedule.games_per_shuffle
    return max(1, min(largest, max(_SMALLEST_BLOCK, share)) // schedule.games_per_shuffle)


def _find(name: object, entrants: Sequence[Entrant]) -> int | None:
    name = name.name if isinstance(name, NameIn) else name
    for names in ([e.label for e in entrants], [e.name for e in entrants]):
        if name in names:
            return names.index(str(name))
    return None


def _stated(lineups: NamedLineups, entrants: Sequence[Entrant]) -> list[Lineup]:
    def index(name: str) -> int:
        found = _find(name, entrants)
        if found is None:
            hint = suggest(name, [entrant.label for entrant in entrants])
            raise InputError(f"{quote(name)} is in a line-up, but not among the agents.{hint}")
        return found

    tables = [tuple(index(name) for name in lineup) for lineup in lineups]
    for idle in sorted(set(range(len(entrants))).difference(*tables)):
        raise InputError(f"{quote(entrants[idle].label)} is in no line-up.")
    return tables


def _challenger_first(
    challenger: Any, agents: Sequence[Any], entrants: Sequence[Entrant]
) -> list[Any]:
    """The challenger may be one of the agents, by name or label, or a further one."""
    field = list(agents)
    same = [index for index, agent in enumerate(agents) if agent is challenger]
    found = same[0] if same else _find(challenger, entrants)
    if found is None:
        return [challenger, *field]
    return [field.pop(found), *field] if len(field) > 1 else field * 2
