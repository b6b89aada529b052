"""`Seating`: sends each table's decision to the agent in that seat."""

import operator
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rummy_agents.agent import Agent, Strategy, ignores_hints, runs_users_code, untraceable
from rummy_agents.loading import AgentLike, load
from rummy_env import DRAW_CLOSED, DROP, InputError, Status, Tables, Turn
from rummy_env.actions import ACTION_COUNT, FORFEIT
from rummy_env.checks import as_array, one_of, whole_numbers
from rummy_env.layout import ObservationSpec, spec_of
from rummy_env.lowlevel import (
    Array,
    checked_masks,
    checked_observations,
    step_unhinted,
    with_history,
)
from rummy_env.view import refusal

NOBODY = -1  # in a line-up: the caller plays this seat

Stop = Callable[[Array, Turn, Array | None], Array | bool]


class AgentError(InputError):
    """An agent raised, or chose an illegal action, at the table in `row`."""

    def __init__(self, label: str, row: int, cause: str, seat: int = -1) -> None:
        super().__init__(label, row, cause, seat)
        self.label, self.row, self.cause, self.seat = label, row, cause, seat

    def __str__(self) -> str:
        return f"The agent {self.label} failed: {self.cause}"


def _call(agent: int, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class Seating:
    """Agents at tables. They are handed observations and views, and never the tables.

    Args:
        tables: Dealt tables.
        agents: Anything that `load` takes.
        lineup: By table and seat, an index into `agents`, or -1 for the caller.
            One row serves for all tables.
        rng: The agents' source of chance.
        on_error: "raise" an `AgentError`, or "forfeit". `choose` then returns 57 for that row,
            and the error goes to `failures`.
        guard: Runs every call into an agent, as `guard(index, function, *arguments)`.
    """

    duplicate = True  # tables with one deal id may be seatings of one shuffle
    _unhinted: Array | None = None  # by agent, and then for NOBODY

    def __init__(
        self,
        tables: Tables,
        agents: Sequence[AgentLike],
        lineup: ArrayLike,
        rng: np.random.Generator,
        on_error: str = "raise",
        guard: Callable[..., Any] | None = None,
    ) -> None:
        self._tables = tables
        self.reseat(agents, lineup)
        self.failures: list[AgentError] = []
        self.use_rng(rng)
        self._guard: Callable[..., Any] = guard or _call
        self._forfeits = one_of("on_error", on_error, ("raise", "forfeit")) == "forfeit"
        self._deal_ids = tables.deal_ids
        # By row, then seat. A seat is missing if its strategy failed to start.
        self._strategies: dict[int, dict[int, Strategy]] = {}

    def reseat(self, agents: Sequence[AgentLike], lineup: ArrayLike) -> None:
        """Replace the agents and the line-up. A strategy in mid-deal must keep its seat."""
        loaded = [load(agent) for agent in agents]
        seats, shape = as_array("The line-up", lineup), (len(self._tables), self._tables.players)
        known = seats.dtype.kind in "iu" and np.all((seats >= NOBODY) & (seats < len(agents)))
        if seats.shape not in (shape, shape[1:]) or not known:
            raise InputError(f"The line-up must have shape {shape} and hold indexes of agents.")
        self.agents, self.lineup = loaded, np.broadcast_to(seats, shape).astype(np.int64, "C")
        self.seconds = np.zeros(len(agents))
        self.decisions = np.zeros(len(agents), np.int64)
        self._has_strategies, self._unhinted = any(agent.strategy for agent in loaded), None

    def step(self, turn: Turn, rows: ArrayLike | None = None) -> Turn:
        """One move at each of the turn's tables."""
        return self.play(self.choose(turn, rows), rows)

    def play_out(self, turn: Turn) -> Array:
        """Play every episode to its end. From a turn of all tables, it returns their `outcome`."""
        final = turn.outcome.copy()

        def stop(rows: Array, now: Turn, actions: Array | None) -> Array:
            done = now.done & (actions is not None)
            final[rows[done]] = now.outcome[done]
            return done

        self.play_until(stop, turn)
        return final

    def play_until(self, stop: Stop, turn: Turn, rows: ArrayLike | None = None) -> None:
        """Play until every table is finished or stopped.

        `stop(rows, turn, actions)` sees this turn, with None for the actions, and then every step.
        It returns, for each of those rows or for all, whether to stop there.
        """
        rows, actions, spec = self._rows(rows), None, self._spec_of(turn.observation)
        while np.count_nonzero(live := (turn.seat >= 0) > stop(rows, turn, actions)):
            seats = np.where(live, turn.seat, NOBODY)
            actions = self._decide(rows, seats, turn.observation, turn.action_mask, spec)[live]
            rows, spec = rows[live], self._tables.observation_spec
            turn = self.play(actions, rows)

    def choose(self, turn: Turn, rows: ArrayLike | None = None) -> Array:
        """An action for each row of a turn. The turn covers all tables, or those in `rows`."""
        return self.decide(rows, turn.seat, turn.observation, turn.action_mask)

    def decide(
        self, rows: ArrayLike | None, seats: Array, observations: Array, masks: Array
    ) -> Array:
        """`choose`, from the parts of a turn. Rows with no agent to move get action 0."""
        rows = self._rows(rows)
        seats = whole_numbers("seats", seats, len(rows))
        spec = self._spec_of(observations)
        observations, given = checked_observations(observations, given=spec), observations
        masks = checked_masks(masks, given)
        if len(observations) != len(rows) or np.any(
            (seats < NOBODY) | (seats >= self._tables.players)
        ):
            raise InputError(f"The turn does not fit these {len(rows)} rows of the tables.")
        return self._decide(rows, seats, observations, masks, spec)

    def spare_hints(self, spare: bool = True) -> None:
        """Skip the hints for agents that never read them. From now on, theirs are zeros."""
        spared = np.array([*map(ignores_hints, self.agents), False])
        self._unhinted = spared if spare and self._tables.hints and spared.any() else None

    def play(self, actions: Array, rows: ArrayLike | None = None) -> Turn:
        """Step the tables, and `notice` what happened."""
        forfeit = actions == FORFEIT if self._forfeits else None
        if self._unhinted is None:
            turn = self._tables.step(actions, rows, forfeit)
        else:
            turn = step_unhinted(self._tables, actions, rows, forfeit, self._unhinted[self.lineup])
        self.notice(turn, rows)
        return turn

    def _spec_of(self, observations: Array) -> ObservationSpec:
        return spec_of(as_array("An observation", observations), self._tables.observation_spec)

    def _decide(
        self, rows: Array, seats: Array, observations: Array, masks: Array, spec: ObservationSpec
    ) -> Array:
        """`decide`, for arrays that come straight from the engine."""
        self.begin(rows[seats >= 0])
        movers = np.where(seats >= 0, self.lineup[rows, seats], NOBODY)
        actions = np.zeros(len(rows), np.int64)
        for index in range(len(self.agents)):
            for at in self._batches(index, rows, (movers == index).nonzero()[0]):
                started = time.perf_counter()
                seen = observations if len(at) == len(rows) else observations.take(at, 0)
                actions[at] = self._ask(index, rows[at], seen, masks.take(at, 0), spec)
                self.seconds[index] += time.perf_counter() - started
                self.decisions[index] += len(at)
        return actions

    def begin(self, rows: Array) -> None:
        """Start the strategies at these tables. Each gets an instance, unless it has one."""
        if not self._has_strategies:
            return
        deal_ids = self._tables.deal_ids
        self.abandon(np.flatnonzero(deal_ids != self._deal_ids))
        self._deal_ids = deal_ids
        for row in rows.tolist():
            if row not in self._strategies:
                self._strategies[row] = {}
                for seat in range(self._tables.rules(row).players):
                    index = int(self.lineup[row, seat])
                    if index != NOBODY and self.agents[index].strategy:
                        self._start_strategy(index, row, seat)

    def notice(self, turn: Turn, rows: ArrayLike | None = None) -> None:
        """Tell strategies that their deal has ended. Call it after each step of your own."""
        if not self._has_strategies:
            return
        rows = self._rows(rows)
        for at in np.flatnonzero(turn.deal_done):
            row = int(rows[at])
            for seat, strategy in self._strategies.pop(row, {}).items():
                index = int(self.lineup[row, seat])
                try:
                    self._guard(index, strategy.end_deal, turn.result(int(at)))
                except (Exception, SystemExit) as error:
                    self._fail(index, row, error, seat)

    def abandon(self, rows: Array) -> None:
        """Forget the strategies at these tables. Call it when a deal is not played to its end.

        A change of deal id is noticed without this; dealing the same id again is not.
        """
        for row in rows.tolist() if self._strategies else ():
            self._strategies.pop(row, None)

    def use_rng(self, rng: np.random.Generator) -> None:
        """Change the agents' source of chance."""
        if not isinstance(rng, np.random.Generator):
            raise InputError(f"rng must be a numpy.random.Generator, not {rng!r:.60}.")
        self._rng, self._users_rng = rng, untraceable(rng)

    def _batches(self, index: int, rows: Array, at: Array) -> list[Array]:
        """Split an agent's positions so that a user's policy never gets two of one shuffle.

        One would show it the hand of an opponent, or the coming cards, of the other.
        """
        if len(at) < 2:
            return [at] * len(at)
        policy = self.agents[index].policy
        trusted = not runs_users_code(policy) and getattr(policy, "shipped", True)
        if policy is None or trusted or not self.duplicate:
            return [at]
        shuffles = self._tables.deal_ids[rows[at]]
        order = np.argsort(shuffles, kind="stable")
        repeats = np.arange(len(at)) - np.searchsorted(shuffles[order], shuffles[order])
        return [at[np.sort(order[repeats == number])] for number in range(repeats.max() + 1)]

    def _rows(self, rows: ArrayLike | None) -> Array:
        count = len(self._tables)
        return np.arange(count) if rows is None else whole_numbers("rows", rows, None, count - 1)

    def _start_strategy(self, index: int, row: int, seat: int) -> None:
        view = self._tables.view(row, seat)
        if view.status[seat] == Status.ELIMINATED:
            return
        rng = np.random.default_rng(self._rng.integers(2**63))
        try:
            strategy = self._guard(index, self.agents[index].strategy)
            self._guard(index, strategy.start_deal, view, rng)
        except (Exception, SystemExit) as error:
            self._fail(index, row, error, seat)
        else:
            self._strategies[row][seat] = strategy

    def _ask(
        self, index: int, rows: Array, observations: Array, masks: Array, spec: ObservationSpec
    ) -> Array:
        agent = self.agents[index]
        if agent.history > spec.history:  # so that it can sit at any table
            observations = with_history(self._tables, rows, observations, agent.history)
            spec = spec_of(observations)
        if not agent.needs_views:
            return self._ask_policy(index, rows, observations, masks, spec)
        actions = np.where(agent.drops(observations, masks, spec), DROP, NOBODY)
        for at in np.flatnonzero(actions == NOBODY):
            if agent.strategy or masks[at, DROP]:
                actions[at] = self._ask_with_view(index, agent, int(rows[at]))
        rest = actions == NOBODY
        masks[:, DROP] = 0
        if rest.any():
            actions[rest] = self._ask_policy(
                index, rows[rest], observations[rest], masks[rest], spec
            )
        return actions

    def _ask_policy(
        self, index: int, rows: Array, observations: Array, masks: Array, spec: ObservationSpec
    ) -> Array:
        agent, given, rng = self.agents[index], observations, self._rng
        if runs_users_code(agent.policy):
            given, rng = observations.copy(), self._users_rng  # it may write to what it is given
        try:
            actions: Array = self._guard(index, agent.act_unchecked, given, masks.copy(), rng, spec)
        except (Exception, SystemExit) as error:
            if len(rows) == 1:
                return np.full(1, self._fail(index, int(rows[0]), error))
            # Ask row by row, so that the failure is pinned on the position that caused it.
            parts = zip(rows[:, None], observations[:, None], masks[:, None], strict=True)
            return np.concatenate([self._ask_policy(index, *part, spec) for part in parts])
        named = actions % ACTION_COUNT
        for at in ((named != actions) | (masks[np.arange(len(rows)), named] == 0)).nonzero()[0]:
            row, action = int(rows[at]), int(actions[at])
            view, masked = self._tables.view(row), f"its mask forbids the action {action}."
            cause = masked if action in view.legal_actions else refusal(view, action)
            actions[at] = self._fail(index, row, cause)
        return actions

    def _ask_with_view(self, index: int, agent: Agent, row: int) -> int:
        """The strategy's or the drop function's action; NOBODY leaves it to the policy."""
        view = self._tables.view(row)
        may_drop = DROP in view.legal_actions
        try:
            if may_drop and agent.drop_function:
                drops = self._guard(index, agent.drop_function, view)
                if not isinstance(drops, bool | np.bool_):
                    raise TypeError(f"its drop function returned {drops!r:.60}, not true or false.")
                if drops:
                    return DROP
            if not agent.strategy:
                return NOBODY
            if view.seat not in self._strategies[row]:
                return FORFEIT
            overruled = may_drop and bool(agent.drop_rule or agent.drop_function)
            if overruled:
                view = replace(view, legal_actions=view.legal_actions[:-1])
            answer = self._guard(index, self._strategies[row][view.seat].choose, view)
            if isinstance(answer, bool) or not hasattr(answer, "__index__"):
                raise TypeError(f"choose returned {answer!r:.60}, not an action id.")
            action = operator.index(answer)
        except (Exception, SystemExit) as error:
            return self._fail(index, row, error)
        if overruled and action == DROP:
            return DRAW_CLOSED
        if action not in view.legal_actions:
            return self._fail(index, row, refusal(view, action))
        return action

    def _fail(
        self, index: int, row: int, cause: BaseException | str, seat: int | None = None
    ) -> int:
        seat = self._tables.view(row).seat if seat is None else seat
        text = cause if isinstance(cause, str) else f"{type(cause).__name__}: {cause}"
        failure = AgentError(self.agents[index].label, row, text, seat)
        failure.__cause__ = None if isinstance(cause, str) else cause
        if not self._forfeits:
            raise failure
        self.failures.append(failure)
        return FORFEIT
