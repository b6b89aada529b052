"""Every setting of a training run, in one place. A TOML recipe sets them by name."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from rummy_agents.players.onnx_policy import BASE
from rummy_env import InputError, Rules, layout
from rummy_env.checks import between, check_version, one_of, typed, typed_fields
from rummy_env.errors import InputWarning
from rummy_env.files import errors_from, printable, read_toml
from rummy_env.tables import REWARDS
from rummy_env.text import as_rules

FORMAT_VERSION = 1
SELF, SNAPSHOTS = "self", "snapshots"
DEFAULT_STEPS = 2_000_000
SNAPSHOTS_IN_A_RUN = 20
OPTIMIZERS = ("soap", "adam")
_LISTS = ("games", "opponents", "evaluate_against", "log_players")
LOG_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".log", ".jsonl", ".ndjson", ".json", ".parquet"),
    *(".xlsx", ".xlsm", ".xls", ".ods"),
)
_Share = Annotated[float, between(1e-6, 10**6)]


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each setting."""

    seed: Annotated[int, between(0, 2**63 - 1)] = 0
    steps: Annotated[int, between(1, 10**12)] | None = None  # of the learner
    minutes: Annotated[float, between(0.001, 10**6)] | None = None

    # Each of these is a `Rules` field by field, with an optional `preset`, `share` and `opponents`.
    games: tuple[dict[str, Any], ...] = ({},)
    # Agents' names, "self" or "snapshots". A name given twice is met twice as often.
    opponents: tuple[str, ...] = ("minscore", "mindist")
    snapshots: Annotated[int, between(1, 32)] = 2  # past policies kept
    snapshot_every: Annotated[int, between(1, 10**12)] | None = None  # or SNAPSHOTS_IN_A_RUN
    reward: str = "settlement"
    hints: bool = True
    # ppo/dropping.py explains these two.
    drop_bonus: Annotated[float, between(0, 10)] = 0.025  # falls to 0 over the run
    max_drop_rate: Annotated[float, between(0, 1)] = 0.7
    drop_from: Annotated[float, between(0, 1)] = 0.0  # the share of the run without drops

    init: str | None = None  # a run, an agent or an event log: its weights, or else its moves
    imitate: str | None = None  # an agent whose moves to copy, even where its weights would fit
    imitation_steps: Annotated[int, between(1, 10**10)] = 500_000
    log_columns: str | None = None  # a TOML file that maps the log's headings and words
    log_players: tuple[str, ...] = ()  # whose moves in the log to copy; by default, everyone's

    network: str | None = None  # FILE.py:CLASS, in place of the built-in one
    base: str | None = None  # "ppo-v1": the built-in network then learns a correction to it
    history: Annotated[int, between(0)] = 0  # moves that such a network reads
    card_width: Annotated[int, between(8, 1024)] = 32
    table_width: Annotated[int, between(8, 4096)] = 64
    network_version: Annotated[int, between(1, 2)] = 2  # of the built-in network
    hidden_critic: bool = False  # the critic sees the opponents' hands; the policy never does

    tables: Annotated[int, between(1, 100_000)] = 1024
    rollout: Annotated[int, between(2, 4096)] = 10  # steps at each table between updates
    batch: Annotated[int, between(2, 10**6)] = 1024
    epochs: Annotated[int, between(1, 100)] = 1
    optimizer: str = "soap"
    # These two fall to 0 over the run.
    learning_rate: Annotated[float, between(1e-8, 1)] = 1e-2
    entropy: Annotated[float, between(0, 10)] = 0.04
    value_weight: Annotated[float, between(0, 1000)] = 2.0
    # Adam's memory is short, since a run of a few minutes takes only some hundred steps.
    adam_beta1: Annotated[float, between(0, 0.9999)] = 0.75
    adam_beta2: Annotated[float, between(0, 0.9999)] = 0.99
    gae_lambda: Annotated[float, between(0, 1)] = 0.8
    clip: Annotated[float, between(0.001, 10)] = 0.2

    evaluate_against: tuple[str, ...] = ("minscore", "mindist")
    evaluations: Annotated[int, between(0, 10_000)] = 5
    evaluation_deals: Annotated[int, between(2, 10**6)] = 500
    checkpoint_seconds: Annotated[float, between(0, 10**6)] = 30.0

    def __post_init__(self) -> None:
        values = vars(self)
        values |= checked_settings(values)
        values["reward"] = one_of("reward", self.reward, REWARDS)
        values["optimizer"] = one_of("optimizer", self.optimizer, OPTIMIZERS)
        if self.steps is not None and self.minutes is not None:
            raise InputError("Give steps or minutes, not both.")
        if self.init is not None and self.imitate is not None:
            raise InputError("Give init or imitate, not both.")
        if (self.log_columns or self.log_players) and not is_log(self.init):
            raise InputError("A mapping of columns, or a player to copy, needs a log as init.")
        if self.base is not None and (one_of("base", self.base, (BASE,)) and self.network):
            raise InputError("Only the built-in network can correct a base.")
        if self.spec.history and self.network is None:
            raise InputError("The built-in network reads no history: name a network that does.")
        if not self.games or not all(map(self._opponents, self.games)):
            raise InputError("A recipe needs at least one opponent and one game.")
        if self.tables < len(self.games):
            raise InputError(f"{len(self.games)} games need at least as many tables.")
        tables = zip(self.rules_by_table(), self.opponents_by_table(), strict=True)
        met_in_deals = {name for rules, names in tables if not rules.match for name in names}
        if self.reward == "penalty" and {SELF, SNAPSHOTS} & met_in_deals:
            raise InputError(
                "Under the 'penalty' reward nobody gains by declaring, so self-play learns to "
                "stall. Train on it only against opponents who declare."
            )

    @property
    def spec(self) -> layout.ObservationSpec:
        """The observations that the network reads."""
        return layout.spec(self.hints, self.history)

    @property
    def only_imitates(self) -> bool:
        """PPO would soon lead away from the players of a log, so it follows only if asked for."""
        return is_log(self.init) and self.steps is None and self.minutes is None

    def rules_by_table(self) -> list[Rules]:
        return self._by_table([_rules(game) for game in self.games])

    def opponents_by_table(self) -> list[tuple[str, ...]]:
        return self._by_table([self._opponents(game) for game in self.games])

    @property
    def opponent_names(self) -> list[str]:
        """Of all the games, each once."""
        return list(dict.fromkeys(name for game in self.games for name in self._opponents(game)))

    def _opponents(self, game: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(typed("opponents", _listed(game.get("opponents", self.opponents)), list[str]))

    def _by_table(self, by_game: list[Any]) -> list[Any]:
        """Each game at one table, and at the rest by its share."""
        shares = [typed("share", game.get("share", 1), _Share) for game in self.games]
        ends = np.round(np.cumsum(shares) / sum(shares) * (self.tables - len(shares)))
        counts = np.diff(ends, prepend=0).astype(int) + 1
        return [each for each, count in zip(by_game, counts, strict=True) for _ in range(count)]

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 at the start to 1 at the end."""
        if self.only_imitates:
            return 1.0
        if self.minutes is not None:
            return min(seconds / 60 / self.minutes, 1.0)
        return min(steps / (self.steps or DEFAULT_STEPS), 1.0)

    def snapshots_due(self, steps: int, seconds: float) -> int:
        """How many a run should have taken by now."""
        if self.snapshot_every is not None:
            return steps // self.snapshot_every
        return int(self.progress(steps, seconds) * SNAPSHOTS_IN_A_RUN)

    def outlasts(self, other: "Recipe") -> bool:
        """Whether it asks for more steps, or more minutes, than the other.

        A run that is lengthened takes up the settings that fall, such as the learning rate, where
        they would be at this point of the longer run.
        """
        if other.only_imitates:
            return not self.only_imitates
        if self.steps is not None and other.minutes is None:
            return self.steps > (other.steps or DEFAULT_STEPS)
        return self.minutes is not None and self.minutes > (other.minutes or math.inf)

    def to_dict(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}


def is_log(init: str | None) -> bool:
    """By its suffix alone, so that a run resumes after the file has gone."""
    name = (init or "").lower()
    return name.endswith(LOG_SUFFIXES) and not name.startswith("cmd:") and "drop=" not in name


def read_settings(path: Path) -> dict[str, Any]:
    """Only what a recipe's file sets. The defaults of the rest depend on `init`."""
    values = read_toml(path)
    if not values:
        warnings.warn(
            f"{printable(path)} is empty: the defaults apply.", InputWarning, stacklevel=2
        )
    with errors_from(path):
        return checked_settings(values)


def checked_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Each setting by itself. Whether they go together shows once all are known."""
    check_version("The recipe", values, FORMAT_VERSION)
    given = {name: value for name, value in values.items() if name != "version"}
    given |= {name: _listed(given[name]) for name in _LISTS if name in given}
    return typed_fields(given, Recipe, "setting")


def _rules(game: Mapping[str, Any]) -> Rules:
    return as_rules({k: v for k, v in game.items() if k not in ("share", "opponents")})


def _listed(value: Any) -> Any:
    """One name or one game needs no brackets."""
    return [value] if isinstance(value, str | dict) else value
