"""What an agent is: a batch policy or a strategy, with an optional rule for dropping."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from rummy_env import DRAW_CLOSED, DROP, DealResult, InputError, View, add_hints, layout
from rummy_env.checks import as_array, whole_numbers
from rummy_env.layout import ObservationSpec
from rummy_env.lowlevel import Array, checked_masks, checked_observations


class Strategy(ABC):
    """The base class for a player that you write against `View`.

    Each seat of each deal gets a new instance, so remember things on `self`. With `lifetime =
    "match"`, a seat keeps its instance for all the deals of a match. Whatever the class or its
    module holds is shared by all seats and deals. Set `hints` to True or False to tell the
    benchmark whether the player uses the solver, as in `view.analyze()`.

    Example:
        >>> class First(rummy_agents.Strategy):
        ...     def choose(self, view):
        ...         return view.legal_actions[0]
        >>> rummy_agents.load(First).label
        'First'
    """

    lifetime = "deal"
    hints: bool | None = None

    def start_deal(self, view: View, rng: np.random.Generator) -> None:  # noqa: B027
        """Called in each deal, before anyone moves. Draw from `rng` to keep runs repeatable."""

    @abstractmethod
    def choose(self, view: View) -> int | str:
        """Return one of `view.legal_actions`, or text that `view.parse_move` can read."""

    def end_deal(self, result: DealResult) -> None:  # noqa: B027
        """Called when each deal is over."""


class TextAgent(Strategy):
    """The base class for a language model, or any player that answers text with text.

    One instance serves all its seats and tables, so it must answer each prompt alone and remember
    nothing. It gets up to `batch_size` prompts at a time. With `hints = True`, they hold the
    solver's results. A reply that names no legal move is counted, and a random legal move is made.

    Example:
        >>> class Timid(rummy_agents.TextAgent):
        ...     def reply(self, prompts):
        ...         return ["I drop."] * len(prompts)
        >>> rummy_agents.load(Timid).label
        'Timid'
    """

    batch_size = 32
    hints = False

    @abstractmethod
    def reply(self, prompts: list[str]) -> Sequence[str]:
        """Return a reply to each prompt, in the same order."""

    def prompt(self, view: View) -> str:
        """The prompt for one position. Override it to add instructions or examples."""
        return view.to_text(bool(self.hints))

    def choose(self, view: View) -> str:
        """The reply at one position."""
        return self._replies([view])[0]

    def __call__(self) -> Strategy:
        """The strategy for a seat, as an `Agent` asks for it."""
        return self

    def _replies(self, views: Sequence[View]) -> list[str]:
        replies = self.reply([self.prompt(view) for view in views])
        if isinstance(replies, str) or not isinstance(replies, Iterable):
            raise TypeError(f"reply returned {replies!r:.60}, not a list of texts.")
        if len(replies := list(replies)) != len(views):
            raise TypeError(f"reply returned {len(replies)} texts for {len(views)} prompts.")
        return replies


class Policy(Protocol):
    """A player without memory, for a batch of positions that it treats independently."""

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array: ...


PolicyClass = TypeVar("PolicyClass", bound=type)
_BUILT_IN: set[type] = set()

DropRule = Callable[[Array], Array]  # observations before the draw -> whether to drop


@dataclass(frozen=True, eq=False)  # hashed by identity, so that any agent can be a mapping's key
class Agent:
    """A player, as `load` returns it.

    It has either a `policy`, which plays a batch of observations, or a `strategy`, which plays
    one `View` at a time. A `drop_rule` or a `drop_function` takes over the decision to drop.
    """

    label: str
    policy: Policy | None = None
    strategy: Callable[[], Strategy] | None = None
    drop_rule: DropRule | None = None  # either of these takes over the decision to drop
    drop_function: Callable[[View], bool] | None = None
    files: tuple[Path, ...] = ()
    uses_hints: bool = False  # it is quicker on observations that already have them
    _source: Any = field(default=None, repr=False, compare=False)  # the player's `UserFile`

    def __getstate__(self) -> dict[str, Any]:
        return {"_source": self._source} | vars(self)  # first, since the player's class is in it

    @property
    def needs_views(self) -> bool:
        """Whether it reads a `View`. If so, `act` cannot be used, and `Seating` must seat it."""
        return self.strategy is not None or self.drop_function is not None

    @property
    def overrides_drops(self) -> bool:
        """Whether a drop rule or a drop function decides its drops, in place of the player."""
        return bool(self.drop_rule or self.drop_function)

    @property
    def reads(self) -> ObservationSpec | None:
        """The `observation_spec` that the policy asks for, if it asks for one."""
        declared = getattr(self.policy, "observation_spec", None)
        return declared if isinstance(declared, ObservationSpec) else None

    @property
    def history(self) -> int:
        """How many of the last moves the policy reads."""
        return reads.history if (reads := self.reads) else 0

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        """An action for one position, or for each of a batch."""
        if self.needs_views:
            raise InputError(
                f"{self.label} reads a View, which an observation cannot give. "
                "Seat it with rummy_agents.Seating, or in a tournament."
            )
        if not isinstance(rng, np.random.Generator):
            raise InputError(f"rng must be a numpy.random.Generator, not {rng!r:.60}.")
        policy = self.policy
        checks_input = hasattr(policy, "checks_input") and not runs_users_code(policy)
        if policy and checks_input and self.drop_rule is None:
            actions = policy.act(observation, action_mask, rng)  # a check costs more than its move
        else:
            spec = layout.spec_of(as_array("An observation", observation), self.reads)
            rows = checked_observations(observation, given=spec)
            actions = self.act_unchecked(rows, checked_masks(action_mask, observation), rng, spec)
        answer: Array = actions.reshape(np.shape(observation)[:-1])[()]
        return answer

    def act_unchecked(
        self,
        rows: Array,
        masks: Array,
        rng: np.random.Generator,
        spec: ObservationSpec | None = None,
    ) -> Array:
        """`act`, for rows that come straight from the engine. It ignores a `drop_function`."""
        spec = spec or layout.spec_of(rows)
        if self.drop_rule is None:
            return self._ask(rows, masks, rng, spec)
        if self.uses_hints and spec == layout.BASE:  # once, for the rule and the policy
            rows, spec = add_hints(rows), layout.HINTED
        drops = self.drops(rows, masks, spec)
        masks = masks.copy()
        masks[:, DROP] = 0
        if not drops.any():
            return self._ask(rows, masks, rng, spec)
        actions = np.full(len(rows), DROP)
        actions[~drops] = self._ask(rows[~drops], masks[~drops], rng, spec)
        return actions

    def drops(self, rows: Array, masks: Array, spec: ObservationSpec | None = None) -> Array:
        """For each row of observations and masks, whether the `drop_rule` drops."""
        drops: Array = masks[:, DROP] != 0
        if self.drop_rule is None or self.drop_rule is never or not drops.any():
            return np.zeros_like(drops)
        drops[drops] = self.drop_rule(_blocks(rows[drops], spec or layout.spec_of(rows), None))
        return drops

    def _ask(
        self, rows: Array, masks: Array, rng: np.random.Generator, spec: ObservationSpec
    ) -> Array:
        assert self.policy is not None
        if not len(rows):
            return np.zeros(0, np.int64)
        answer = self.policy.act(_blocks(rows, spec, self.reads), masks, rng)
        actions = whole_numbers(f"The actions of {self.label}", answer, len(rows))
        if self.overrides_drops:  # also for a policy that ignores its mask
            actions[(actions == DROP) & (masks[:, DRAW_CLOSED] != 0)] = DRAW_CLOSED
        return actions


def _blocks(rows: Array, given: ObservationSpec, reads: ObservationSpec | None) -> Array:
    """A reader that asks for nothing gets any hints, and never a further block."""
    reads = reads or layout.spec(given.hints)
    return rows if reads == given else checked_observations(rows, reads, given=given)


def built_in(policy_class: PolicyClass) -> PolicyClass:
    """Mark a class as ours: it is safe on threads, and may be given the run's own generator."""
    _BUILT_IN.add(policy_class)
    return policy_class


def runs_users_code(policy: Policy | None) -> bool:
    """Whether a policy is a user's. A subclass of one of ours is."""
    return type(policy) not in _BUILT_IN


def ignores_hints(agent: Agent) -> bool:
    """Whether it is sure to read no hint, even from an observation that has them."""
    if agent.drop_rule not in (None, never):
        return False
    policy = agent.policy
    return policy is None or (not runs_users_code(policy) and hasattr(policy, "ignores_hints"))


def uses_solver(agent: Agent) -> bool | None:
    """Whether it gets the solver's results, as hints or by its own calls. None if it may."""
    policy, player = agent.policy, getattr(agent.strategy, "func", agent.strategy)
    if agent.drop_rule not in (None, never):
        return True
    if policy is None:
        declared: bool | None = getattr(player, "hints", None)
    else:
        unless_stated = None if runs_users_code(policy) else True
        declared = getattr(
            policy, "uses_solver", agent.reads.hints if agent.reads else unless_stated
        )
    return declared or (None if agent.drop_function else declared)


def untraceable(rng: np.random.Generator) -> np.random.Generator:
    """A generator that follows from `rng`, one way, and leaves it as it is.

    A generator shows its seed, and a run's cards follow from the same seed.
    """
    digest = hashlib.sha256(repr(rng.bit_generator.state).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def never(observation: Array) -> Array:
    """The drop rule that always plays on."""
    return np.zeros(len(observation), bool)


CHOICES = ("argmax", "sample")


def pick(logits: Array, mask: Array, rng: np.random.Generator | None) -> Array:
    """The best legal action of each row or, given `rng`, one drawn from the softmax."""
    if np.isnan(logits[mask != 0]).any():
        raise InputError("The policy's logits are not numbers.")
    scores = logits if rng is None else logits + rng.gumbel(size=logits.shape)
    actions: Array = np.where(mask, np.maximum(scores, -1e30), -np.inf).argmax(axis=1)
    return actions
