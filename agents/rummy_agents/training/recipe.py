"""Every setting of a training run, in one place. A TOML recipe sets them by name."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env import InputError, Rules
from rummy_env.checks import check_version, flag, known_keys, one_of, whole_number
from rummy_env.errors import InputWarning
from rummy_env.files import printable, read_toml
from rummy_env.tables import REWARDS
from rummy_env.text import as_rules

FORMAT_VERSION = 1
SELF, SNAPSHOTS = "self", "snapshots"
DEFAULT_STEPS = 2_000_000


def _setting(default: Any, low: float, high: float) -> Any:
    return field(default=default, metadata={"bounds": (low, high)})


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each setting."""

    seed: int = _setting(0, 0, 2**63 - 1)
    steps: int | None = _setting(None, 1, 10**12)  # of the learner
    minutes: float | None = _setting(None, 0.001, 10**6)

    # Each of these is a `Rules` field by field, with an optional `preset`, `share` and `opponents`.
    games: tuple[dict[str, Any], ...] = ({},)
    # Agents' names, "self" or "snapshots". A name given twice is met twice as often.
    opponents: tuple[str, ...] = ("minscore", "mindist")
    snapshots: int = _setting(2, 1, 32)  # past policies kept
    snapshot_every: int = _setting(1_000_000, 1, 10**12)
    reward: str = "settlement"
    hints: bool = True
    # A beginner does best to drop every hand, and would then never learn to play.
    drop_from: float = _setting(0.3, 0, 1)  # the share of the run in which dropping is masked

    imitate: str | None = None  # an agent to copy before PPO starts
    imitation_steps: int = _setting(500_000, 1, 10**10)

    card_width: int = _setting(48, 8, 1024)
    table_width: int = _setting(96, 8, 4096)
    hidden_critic: bool = True  # the critic sees the opponents' hands; the policy never does

    tables: int = _setting(1024, 1, 100_000)
    rollout: int = _setting(12, 2, 4096)  # steps at each table between updates
    batch: int = _setting(512, 2, 10**6)
    epochs: int = _setting(1, 1, 100)
    learning_rate: float = _setting(2e-3, 1e-8, 1)  # falls to 0 over the run, as does `entropy`
    entropy: float = _setting(0.01, 0, 10)
    gae_lambda: float = _setting(0.8, 0, 1)
    clip: float = _setting(0.2, 0.001, 10)

    evaluate_against: tuple[str, ...] = ("minscore", "mindist")
    evaluations: int = _setting(5, 0, 10_000)
    evaluation_deals: int = _setting(500, 2, 10**6)
    checkpoint_seconds: float = _setting(30.0, 0, 10**6)

    def __post_init__(self) -> None:
        values = vars(self)
        for setting in fields(self):
            name, value = setting.name, values[setting.name]
            if "bounds" in setting.metadata and (value, setting.default) != (None, None):
                check = whole_number if "int" in str(setting.type) else _number
                values[name] = check(name, value, *setting.metadata["bounds"])
        for name, kind in (("games", dict), ("opponents", str), ("evaluate_against", str)):
            values[name] = _listed(name, values[name], kind)
        for name in ("hints", "hidden_critic"):
            flag(name, values[name])
        values["reward"] = one_of("reward", self.reward, REWARDS)
        self._check_together()

    def _check_together(self) -> None:
        if self.steps is not None and self.minutes is not None:
            raise InputError("Give steps or minutes, not both.")
        if not self.games or not all(map(self._opponents, self.games)):
            raise InputError("A recipe needs at least one opponent and one game.")
        if not isinstance(self.imitate, str | None):
            raise InputError(f"imitate must be an agent's name, not {self.imitate!r:.60}.")
        if self.tables < len(self.games):
            raise InputError(f"{len(self.games)} games need at least as many tables.")
        if self.tables * self.rollout % self.batch == 1:
            raise InputError("This batch leaves one step over, which PPO cannot use: change it.")
        tables = zip(self.rules_by_table(), self.opponents_by_table(), strict=True)
        met_in_deals = {name for rules, names in tables if not rules.match for name in names}
        if self.reward == "penalty" and {SELF, SNAPSHOTS} & met_in_deals:
            raise InputError(
                "Under the 'penalty' reward nobody gains by declaring, so self-play learns to "
                "stall. Train on it only against opponents who declare."
            )

    def rules_by_table(self) -> list[Rules]:
        return self._by_table([_rules(game) for game in self.games])

    def opponents_by_table(self) -> list[tuple[str, ...]]:
        return self._by_table([self._opponents(game) for game in self.games])

    def _opponents(self, game: Mapping[str, Any]) -> tuple[str, ...]:
        return _listed("opponents", game.get("opponents", self.opponents), str)

    def _by_table(self, by_game: list[Any]) -> list[Any]:
        """Each game at one table, and at the rest by its share."""
        shares = [_number("share", game.get("share", 1), 1e-6, 1e6) for game in self.games]
        ends = np.round(np.cumsum(shares) / sum(shares) * (self.tables - len(shares)))
        counts = np.diff(ends, prepend=0).astype(int) + 1
        return [each for each, count in zip(by_game, counts, strict=True) for _ in range(count)]

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 at the start to 1 at the end."""
        if self.minutes is not None:
            return min(seconds / 60 / self.minutes, 1.0)
        return min(steps / (self.steps or DEFAULT_STEPS), 1.0)

    def to_dict(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Recipe":
        check_version("The recipe", values, FORMAT_VERSION)
        values = {name: value for name, value in values.items() if name != "version"}
        known_keys("setting", values, [setting.name for setting in fields(cls)])
        return cls(**values)


def read_recipe(path: Path) -> Recipe:
    values = read_toml(path)
    if not values:
        warnings.warn(
            f"{printable(path)} is empty: the defaults apply.", InputWarning, stacklevel=2
        )
    try:
        return Recipe.from_dict(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _rules(game: Mapping[str, Any]) -> Rules:
    return as_rules({k: v for k, v in game.items() if k not in ("share", "opponents")})


def _listed(name: str, value: Any, kind: type) -> tuple[Any, ...]:
    listed = [value] if isinstance(value, kind) else value
    if not isinstance(listed, list | tuple) or not all(isinstance(item, kind) for item in listed):
        wanted = "tables of rules" if kind is dict else "agents' names"
        raise InputError(f"{name} must be a list of {wanted}, not {listed!r:.60}.")
    return tuple(listed)


def _number(name: str, value: Any, low: float, high: float) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or math.isnan(value) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r:.60}.")
    return float(value)
