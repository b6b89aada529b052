"""Tables at which seat 0 is the learner's, and agents play all moves in between."""

import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rummy_agents.loading import AgentLike
from rummy_agents.seating import NOBODY, Seating
from rummy_env import DealResult, InputError, Rules, Status, Tables, Turn
from rummy_env.actions import ACTION_COUNT
from rummy_env.aec import final_info, observation_box
from rummy_env.checks import warn_of_unknown, whole_number
from rummy_env.errors import InputWarning
from rummy_env.lowlevel import Array

LEARNER = 0
# Tournaments number their shuffles from 0, so no seed makes them repeat a training deal.
FIRST_DEAL_ID = 2**62
MAX_WALKOVERS = 1000
_ILLEGAL = (
    "The learner chose an illegal action, and forfeited the deal. Is its action mask ignored? "
    "Stable-Baselines3's own evaluate_policy and EvalCallback ignore it: use those in "
    "sb3_contrib.common.maskable. Such steps have info['illegal_action'], and no further warning."
)

Options = Mapping[str, Any] | None


class Opening(NamedTuple):
    """The options of a reset."""

    deal: Mapping[str, Any] | None = None
    standing: Any = None


class Ended(NamedTuple):
    """The tables at which the learner's episode has just ended, and how."""

    rows: Array
    outcomes: Array

    @property
    def rewards(self) -> Array:
        return self.outcomes["reward"][:, LEARNER]


class Clock:
    """Adds up the time spent inside `with`."""

    seconds = 0.0

    def __enter__(self) -> None:
        self.seconds -= time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter()


class LearnerTables:
    """`observation` and `mask` always hold the learner's position at each table.

    Each episode draws its opponents, seat by seat, from `opponents` by its table's `weights`.
    """

    def __init__(
        self,
        n: int,
        opponents: AgentLike | Sequence[AgentLike],
        rules: Rules | Sequence[Rules],
        hints: bool,
        reward: str,
        on_illegal: str,
        threads: int = 1,
        history: int = 0,
    ) -> None:
        self.tables = Tables(
            n,
            rules,
            0,
            hints,
            reward,
            on_illegal=on_illegal,
            auto_deal=False,
            threads=threads,
            history=history,
        )
        pool = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        if not pool:
            raise InputError("opponents must name at least one agent.")
        self._rng = np.random.default_rng()
        self.seating = Seating(self.tables, pool, np.full(self.tables.players, NOBODY), self._rng)
        self.seating.spare_hints()
        self.weights = np.ones((n, len(pool)))
        self.rows = np.arange(n)
        self.observation = np.zeros((n, self.tables.observation_spec.size), np.int16)
        self.mask = np.zeros((n, ACTION_COUNT), np.int8)
        # Episodes that ended before the learner's first move, on the way to the current one.
        self.walkovers, self.walkover_reward = np.zeros(n, np.int64), np.zeros(n)
        self.illegal = self.rows[:0]  # the tables where the learner's last action forfeited a deal
        self.keeps_sheets = False  # only rendering reads them
        self.sheets: dict[int, list[DealResult]] = {}  # by table: the episode's finished deals
        self._deals_ended, self._has_warned = np.zeros(n, np.int64), False
        self.clock = Clock()  # includes the opponents' `seating.seconds`
        self.started = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "sheets" not in state:  # as the first release pickled it
            self.illegal, self.keeps_sheets, self.sheets = self.rows[:0], False, {}
            self._deals_ended, self._has_warned = np.zeros_like(self.rows), False

    def reset(
        self,
        seed: int | Sequence[int | None] | None,
        options: Options | Sequence[Options] = None,
        rows: Array | None = None,
    ) -> None:
        """Start an episode at every table, or at `rows`. Options are a `deal` and a `standing`.

        `seed` and `options` are for all tables, or are lists with an entry for each.
        """
        rows = self.rows if rows is None else rows
        whole = len(rows) == len(self.rows)
        if not whole and not self.started:
            raise InputError("Reset every environment once, before resetting only some.")
        seeds = self._by_table("seeds", seed)
        seeds = [each if each is None else whole_number("The seed", each, 0) for each in seeds]
        if None in seeds and not self.started:
            spare = int(self._rng.integers(2**63))
            seeds = [spare if each is None else each for each in seeds]
        openings = [self._opening(*each) for each in enumerate(self._by_table("options", options))]

        following = self.tables.deal_ids + len(self.rows)
        ids = np.where([each is None for each in seeds], following, FIRST_DEAL_ID + self.rows)
        one_seed = whole and len(set(seeds)) == 1
        if one_seed or not self.started:
            self.tables.reset(ids, seed=seeds[0])
        for row in rows.tolist():
            if not one_seed or any(option is not None for option in openings[row]):
                deal_id = ids[row] if whole or seeds[row] is not None else None
                self._deal(row, deal_id, seeds[row], openings[row])
        if given := [seeds[row] for row in rows.tolist() if seeds[row] is not None]:
            self._rng.bit_generator.state = np.random.default_rng(given[0]).bit_generator.state
            self.seating.use_rng(self._rng)
        self.started = False
        with self.clock:
            self._open(rows, self.tables.observe(rows), openings)
        self.started = True

    def observation_space(self) -> spaces.Box:
        rules = map(self.tables.rules, range(len(self.tables)))
        return observation_box(self.tables.observation_spec, True, set(rules))

    def scaled(self, rows: Any = slice(None)) -> Array:
        """The learner's observations, as the environments give them."""
        return self.tables.observation_spec.scaled(self.observation[rows])

    def restart(self, rows: Array) -> None:
        """Start the next episode at these tables."""
        if len(rows):
            with self.clock:
                self._open(rows, self.tables.redeal(rows))

    def step(self, actions: Any, rows: Array | None = None) -> Ended:
        """Play the learner's actions, then the opponents' until it is to move again or is done."""
        if not self.started:
            raise InputError("The game has not been dealt: call reset() first.")
        rows = self.rows if rows is None else rows
        with self.clock:
            self.seating.begin(rows)
            turn = self.seating.play(actions, rows)
            self.illegal = rows[turn.outcome["status"][:, LEARNER] == Status.FORFEIT]
            ended = self._play_opponents(rows, turn)
        if not self._has_warned and len(self.illegal):
            self._has_warned = True
            warnings.warn(_ILLEGAL, InputWarning, stacklevel=3)
        self.mask[ended.rows] = 0
        return ended

    def show_ending(self, rows: Array) -> None:
        """Put the learner's last sight of these tables in `observation`."""
        if len(rows):
            self.observation[rows] = self.tables.observe(rows, rows * 0 + LEARNER).observation

    def final_infos(self, ended: Ended) -> list[dict[str, Any]]:
        pairs = zip(ended.rows.tolist(), ended.outcomes, strict=True)
        return [final_info(outcome, LEARNER, self.tables.rules(row)) for row, outcome in pairs]

    def _by_table(self, name: str, given: Any) -> list[Any]:
        if not isinstance(given, list | tuple):
            return [given] * len(self.rows)
        if len(given) != len(self.rows):
            raise InputError(f"There are {len(given)} {name} for {len(self.rows)} environments.")
        return list(given)

    def _opening(self, row: int, options: Options) -> Opening:
        """A table's options, checked before any table is touched."""
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a mapping, not {options!r:.60}.")
        if not options:
            return Opening()
        warn_of_unknown("option", options, Opening._fields)
        opening = Opening(options.get("deal"), options.get("standing"))
        trial = Tables(1, self.tables.rules(row), hints=False)
        if trial.reset(deal=opening.deal, standing=opening.standing).out[0, LEARNER]:
            raise InputError("The learner has seat 0, which this standing has out of the match.")
        return opening

    def _deal(self, row: int, deal_id: int | None, seed: int | None, opening: Opening) -> None:
        ids = None if deal_id is None else [deal_id]
        self.tables.reset(ids, seed=seed, deal=opening.deal, standing=opening.standing, rows=[row])

    def _open(self, rows: Array, turn: Turn, openings: Sequence[Opening] = ()) -> None:
        """Play up to the learner's first move. A scripted deal is dealt until it has one there."""
        self.walkovers[rows], self.walkover_reward[rows] = 0, 0.0
        scripted = [row for row, opening in enumerate(openings) if opening.deal]
        for _ in range(MAX_WALKOVERS):
            self.seating.abandon(rows)
            self.seating.lineup[rows, 1:] = self._draw_opponents(rows)
            self._deals_ended[rows] = 0
            for row in rows.tolist() if self.keeps_sheets else ():
                self.sheets[row] = []
            ended = self._play_opponents(rows, turn)
            self.walkovers[ended.rows] += 1
            self.walkover_reward[ended.rows] += ended.rewards
            # In a match, the scripted deal can end while the episode goes on.
            scripted = [row for row in scripted if self._deals_ended[row] and row in rows]
            rows = np.union1d(ended.rows, scripted) if scripted else ended.rows
            if not len(rows):
                return
            turn = self.tables.redeal(rows)
            for row in scripted:
                self._deal(row, self.tables.deal_ids[row], None, openings[row])
            turn = self.tables.observe(rows) if scripted else turn
        cause = " An opponent always drops this scripted deal: put the learner first." * bool(
            scripted
        )
        raise InputError(
            f"{MAX_WALKOVERS} episodes in a row ended before the learner could move.{cause}"
        )

    def _note_deals(self, rows: Array, turn: Turn) -> None:
        self._deals_ended[rows] += turn.deal_done
        for at in np.flatnonzero(turn.deal_done).tolist() if self.keeps_sheets else ():
            self.sheets[int(rows[at])].append(turn.result(at))

    def _draw_opponents(self, rows: Array) -> Array:
        ends = self.weights[rows, None].cumsum(axis=2)
        luck = self._rng.random((len(rows), self.tables.players - 1, 1))
        drawn: Array = (ends / ends[..., -1:] <= luck).sum(axis=2)
        return drawn

    def _play_opponents(self, rows: Array, turn: Turn) -> Ended:
        ended_rows, outcomes = [rows[:0]], [turn.outcome[:0]]

        def stop(rows: Array, turn: Turn, _: Array | None) -> Array:
            if np.count_nonzero(turn.deal_done):
                self._note_deals(rows, turn)
            finished = turn.outcome["finished"][:, LEARNER]
            if np.count_nonzero(finished):
                ended_rows.append(rows[finished])
                outcomes.append(turn.outcome[finished])
            ready: Array = (turn.seat == LEARNER) & ~finished
            if len(at := ready.nonzero()[0]):
                self.observation[rows[at]] = turn.observation.take(at, 0)
                self.mask[rows[at]] = turn.action_mask.take(at, 0)
            return np.asarray(ready | finished)

        self.seating.play_until(stop, turn, rows)
        if len(outcomes) <= 2:  # NumPy is slow to join records
            return Ended(ended_rows[-1], outcomes[-1])
        return Ended(np.concatenate(ended_rows), np.concatenate(outcomes))
