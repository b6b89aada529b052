"""`Seating`: sends each table's decision to the agent in that seat."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rummy_agents.agent import TextAgent, ignores_hints, runs_users_code, untraceable
from rummy_agents.loading import AgentLike, load
from rummy_agents.seating.asking import NOBODY, AgentError, Asker
from rummy_env import InputError, Tables, Turn
from rummy_env.cards import FORFEIT
from rummy_env.checks import as_array, whole_numbers
from rummy_env.layout import ObservationSpec, spec_of
from rummy_env.lowlevel import Array, checked_masks, checked_observations, step_unhinted

__all__ = ["NOBODY", "AgentError", "Seating"]

Stop = Callable[[Array, Turn, Array | None], Array | bool]


class Seating(Asker):
    """Agents at tables. They are handed observations and views, and never the tables.

    Args:
        tables: Dealt tables.
        agents: Anything that `load` takes.
        lineup: By table and seat, an index into `agents`, or -1 for the caller.
            One row serves for all tables.
        rng: The agents' source of chance.
        on_error: "raise" an `AgentError`, or "forfeit". `choose` then returns 57 for that row,
            and the error goes to `failures`. With "random", an answer that is no legal move goes
            to `unusable`, and a random legal move is made, as it always is for a `TextAgent`.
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
        super().__init__(tables, on_error, guard)
        self.reseat(agents, lineup)
        self.use_rng(rng)
        self._deal_ids = tables.deal_ids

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
        forfeit = actions == FORFEIT if self._on_error == "forfeit" else None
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
                    player = None if index == NOBODY else self.agents[index].strategy
                    if player and not isinstance(player, TextAgent):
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
        self.abandon(rows[turn.done])

    def abandon(self, rows: Array) -> None:
        """Forget the strategies at these tables. Call it when a deal is not played to its end.

        A change of deal id is noticed without this; dealing the same id again is not.
        """
        for row in rows.tolist() if self._strategies or self._lasting else ():
            self._strategies.pop(row, None)
            self._lasting.pop(row, None)

    def use_rng(self, rng: np.random.Generator) -> None:
        """Change the agents' source of chance."""
        if not isinstance(rng, np.random.Generator):
            raise InputError(f"rng must be a numpy.random.Generator, not {rng!r:.60}.")
        self._rng, self._users_rng = rng, untraceable(rng)

    def _batches(self, index: int, rows: Array, at: Array) -> list[Array]:
        """Split an agent's positions so that a user's batch never holds two of one shuffle.

        One would show it the hand of an opponent, or the coming cards, of the other.
        """
        if len(at) < 2:
            return [at] * len(at)
        policy, strategy = self.agents[index].policy, self.agents[index].strategy
        trusted = not runs_users_code(policy) and getattr(policy, "shipped", True)
        one_by_one = policy is None and not isinstance(strategy, TextAgent)
        if one_by_one or trusted or not self.duplicate:
            return [at]
        shuffles = self._tables.deal_ids[rows[at]]
        order = np.argsort(shuffles, kind="stable")
        repeats = np.arange(len(at)) - np.searchsorted(shuffles[order], shuffles[order])
        return [at[np.sort(order[repeats == number])] for number in range(repeats.max() + 1)]

    def _rows(self, rows: ArrayLike | None) -> Array:
        count = len(self._tables)
        return np.arange(count) if rows is None else whole_numbers("rows", rows, None, count - 1)
