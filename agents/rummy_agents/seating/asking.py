"""Calls into the agents, and checks what they answer."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rummy_agents.agent import Agent, Strategy, TextAgent, runs_users_code
from rummy_env import DRAW_CLOSED, DROP, InputError, Phase, Status, Tables, View
from rummy_env.cards import ACTION_COUNT, FORFEIT
from rummy_env.checks import one_of, whole_number
from rummy_env.layout import ObservationSpec, spec_of
from rummy_env.lowlevel import Array, with_history
from rummy_env.text import as_card
from rummy_env.view import refusal

NOBODY = -1  # in a line-up: the caller plays this seat
_FIXED_FOR_THE_DEAL = ("seat", "rules", "standing", "cut_card", "first_open", "first_seat")


class AgentError(InputError):
    """An agent raised, or chose an illegal action, at the table in `row`."""

    def __init__(self, label: str, row: int, cause: str, seat: int = -1) -> None:
        super().__init__(label, row, cause, seat)
        self.label, self.row, self.cause, self.seat = label, row, cause, seat

    def __str__(self) -> str:
        return f"The agent {self.label} failed: {self.cause}"


def _call(agent: int, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class Asker:
    """The part of `Seating` that asks one agent, by its index, at some of the tables."""

    agents: list[Agent]
    _rng: np.random.Generator
    _users_rng: np.random.Generator  # for users' code, which must not learn the seed

    def __init__(self, tables: Tables, on_error: str, guard: Callable[..., Any] | None) -> None:
        self._tables = tables
        self._guard: Callable[..., Any] = guard or _call
        self._on_error = one_of("on_error", on_error, ("raise", "forfeit", "random"))
        self.failures: list[AgentError] = []
        self.unusable: list[AgentError] = []
        # By row, then seat. A seat is missing if its strategy failed to start.
        self._strategies: dict[int, dict[int, Strategy]] = {}
        self._lasting: dict[int, dict[int, Strategy]] = {}  # those that last for the match

    def _start_strategy(self, index: int, row: int, seat: int) -> None:
        view = self._tables.view(row, seat)
        if view.status[seat] == Status.ELIMINATED:
            return
        rng = np.random.default_rng(self._rng.integers(2**63))
        try:
            strategy = self._lasting.get(row, {}).get(seat)
            if strategy is None:
                strategy = self._guard(index, self.agents[index].strategy)
            if strategy.lifetime.lower() == "match":
                self._lasting.setdefault(row, {})[seat] = strategy
            self._guard(index, strategy.start_deal, _before_draw(view), rng)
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
        if agent.drop_function:
            for at in np.flatnonzero((actions == NOBODY) & (masks[:, DROP] != 0)):
                actions[at] = self._ask_drop_function(index, int(rows[at]))
        rest = actions == NOBODY
        masks[:, DROP] = 0
        if isinstance(agent.strategy, TextAgent):
            actions[rest] = self._ask_in_text(index, agent.strategy, rows[rest].tolist())
        elif agent.strategy:
            actions[rest] = [self._ask_strategy(index, row) for row in rows[rest].tolist()]
        elif rest.any():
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
            actions[at] = self._refuse(index, row, cause)
        return actions

    def _ask_drop_function(self, index: int, row: int) -> int:
        """NOBODY leaves the move to the agent."""
        try:
            drops = self._guard(index, self.agents[index].drop_function, self._tables.view(row))
            if not isinstance(drops, bool | np.bool_):
                raise TypeError(f"its drop function returned {drops!r:.60}, not true or false.")
        except (Exception, SystemExit) as error:
            return self._fail(index, row, error)
        return DROP if drops else NOBODY

    def _ask_strategy(self, index: int, row: int) -> int:
        view = self._tables.view(row)
        if view.seat not in self._strategies[row]:
            return FORFEIT
        try:
            choose = self._strategies[row][view.seat].choose
            answer = self._guard(index, choose, self._offered(index, view))
        except (Exception, SystemExit) as error:
            return self._fail(index, row, error)
        return self._action(index, row, view, answer)

    def _ask_in_text(self, index: int, player: TextAgent, rows: list[int]) -> list[int]:
        size, actions = whole_number("batch_size", player.batch_size, 1), []
        for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
            views = [self._tables.view(row) for row in batch]
            offered = [self._offered(index, view) for view in views]
            try:
                replies = self._guard(index, player._replies, offered)
            except (Exception, SystemExit) as error:
                actions += [self._fail(index, row, error) for row in batch]
            else:
                actions += map(partial(self._action, index), batch, views, replies)
        return actions

    def _offered(self, index: int, view: View) -> View:
        """The view without the drop, if a drop rule has already decided that."""
        if self.agents[index].overrides_drops and DROP in view.legal_actions:
            return replace(view, legal_actions=view.legal_actions[:-1])
        return view

    def _action(self, index: int, row: int, view: View, answer: Any) -> int:
        """The legal action behind an answer, which is an id or text."""
        try:
            if isinstance(answer, bool):
                raise TypeError
            action = view.parse_move(answer) if isinstance(answer, str) else operator.index(answer)
        except InputError as error:
            return self._refuse(index, row, str(error))
        except TypeError:
            return self._refuse(index, row, f"it returned {answer!r:.60}, not an action.")
        if action not in view.legal_actions:
            return self._refuse(index, row, refusal(view, action))
        is_overruled = action == DROP and self._offered(index, view) is not view
        return DRAW_CLOSED if is_overruled else action

    def _refuse(self, index: int, row: int, cause: str) -> int:
        """The action in place of an answer that is no legal move."""
        agent, view = self.agents[index], self._tables.view(row)
        if self._on_error != "random" and not isinstance(agent.strategy, TextAgent):
            return self._fail(index, row, cause)
        self.unusable.append(AgentError(agent.label, row, cause, view.seat))
        return int(self._rng.choice(self._offered(index, view).legal_actions))

    def _fail(
        self, index: int, row: int, cause: BaseException | str, seat: int | None = None
    ) -> int:
        seat = self._tables.view(row).seat if seat is None else seat
        text = cause if isinstance(cause, str) else f"{type(cause).__name__}: {cause}"
        failure = AgentError(self.agents[index].label, row, text, seat)
        failure.__cause__ = None if isinstance(cause, str) else cause
        if self._on_error != "forfeit":
            raise failure
        self.failures.append(failure)
        return FORFEIT


def _before_draw(view: View) -> View:
    """An exam or a roll-out may begin in mid-turn, but `start_deal` is always shown 13 cards."""
    if view.phase != Phase.DISCARD or view.to_move != view.seat:
        return view
    hand = list(view.hand)
    hand.remove(as_card(view.events[-1].card))
    earlier = {name: getattr(view, name) for name in _FIXED_FOR_THE_DEAL}
    return View.from_dict(earlier | {"hand": hand, "events": view.events[:-1]})
