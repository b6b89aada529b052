"""What the single-seat environments share: tables where agents play every seat but seat 0."""

import math
import numbers
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rummy_agents.agent import Agent
from rummy_agents.loading import AgentLike, load
from rummy_agents.seating import NOBODY, Seating
from rummy_env import DRAW_CLOSED, DealResult, InputError, Status, Tables, Turn
from rummy_env.aec import RENDER_MODES, final_info, observation_box, rendered
from rummy_env.cards import ACTION_COUNT
from rummy_env.checks import one_of, reset_options, whole_number, whole_numbers
from rummy_env.errors import InputWarning
from rummy_env.lowlevel import Array
from rummy_env.text import RulesLike, as_rules

LEARNER = 0
# Tournaments number their shuffles from 0, so no seed makes them repeat a training deal.
FIRST_DEAL_ID = 2**62
MAX_WALKOVERS = 1000
RESET_OPTIONS = ("deal", "standing")
_ILLEGAL = (
    "The learner chose an illegal action, and forfeited the deal. Is its action mask ignored? "
    "Stable-Baselines3's own evaluate_policy and EvalCallback ignore it: use those in "
    "sb3_contrib.common.maskable. Such steps have info['illegal_action'], and no further warning."
)

Info = dict[str, Any]
Options = Mapping[str, Any] | None
Opponents = AgentLike | Sequence[AgentLike] | Mapping[AgentLike, float]


def weighted_agents(opponents: Opponents) -> dict[Agent, float]:
    """One agent, a list of them, or a mapping to their weights, loaded. None has a weight of 0."""
    if isinstance(opponents, Mapping):
        pairs = list(opponents.items())
    else:
        listed = opponents if isinstance(opponents, list | tuple) else [opponents]
        pairs = [(each, 1.0) for each in listed]
    weights: dict[Agent, float] = {}
    for name, weight in pairs:
        agent = load(name)
        if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
            raise InputError(
                f"The weight of {agent.label} must be a number of at least 0, not {weight!r:.60}."
            )
        if weight:
            weights[agent] = weights.get(agent, 0.0) + float(weight)
    if not weights:
        raise InputError("opponents must name at least one agent, with a weight above 0.")
    return weights


class Ended(NamedTuple):
    """The tables at which the learner's episode has just ended, and how."""

    rows: Array
    outcomes: Array

    @property
    def rewards(self) -> Array:
        return self.outcomes["reward"][:, LEARNER]

    def by_table(self, tables: int, dtype: type) -> tuple[Array, Array]:
        """The reward at each of so many tables, and whether its episode has ended."""
        rewards: Array = np.zeros(tables, dtype)
        dones = np.zeros(tables, bool)
        rewards[self.rows], dones[self.rows] = self.rewards, True
        return rewards, dones


class LearnerTables:
    """`observation` and `mask` always hold the learner's position at each table.

    Each episode draws its opponents, seat by seat, by its table's row of `weights`.

    A deal can end before the learner's first move, as when its only opponent drops. Leaving such
    deals out would bias the mean return. So each is an episode of one step, in which the learner
    sees the finished table, its only legal action is to draw, and that step pays it.

    The arguments are those of `SingleSeatEnv`. `rules` may also be a list, by table.
    """

    def __init__(
        self,
        n: int,
        /,
        opponents: Opponents = "mindist",
        rules: RulesLike | Sequence[RulesLike] = None,
        hints: bool = True,
        reward: str = "settlement",
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        *,
        history: int = 0,
        threads: int = 1,
        **fields: Any,
    ) -> None:
        if isinstance(rules, Sequence) and not isinstance(rules, str):
            rules = [as_rules(each, fields) for each in rules]
        else:
            rules = as_rules(rules, fields)
        options: dict[str, Any] = {"on_illegal": on_illegal, "threads": threads, "history": history}
        self.tables = Tables(n, rules, 0, hints, reward, auto_deal=False, **options)
        self.render_mode = render_mode and one_of("render_mode", render_mode, RENDER_MODES)
        self.rows = np.arange(n)
        self._rng = np.random.default_rng()
        self._draws = [self._rng] * n  # by table: what draws its opponents
        self._strides = np.full(n, n)  # by table: from one episode's deal id to the next
        self.seating = Seating(self.tables, [], np.full(self.tables.players, NOBODY), self._rng)
        self.set_opponents(opponents)
        self.observation = np.zeros((n, self.tables.observation_spec.size), np.int16)
        self.mask = np.zeros((n, ACTION_COUNT), np.int8)
        # Where the episode is over before the learner's first move, and how it ended.
        self.is_forced, self._forced_outcomes = np.zeros(n, bool), dict[int, Array]()
        # Scripted deals that were dealt again, and what they would have paid.
        self.walkovers, self.walkover_reward = np.zeros(n, np.int64), np.zeros(n)
        self.illegal = self.rows[:0]  # the tables where the learner's last action forfeited a deal
        self._sheets: dict[int, list[DealResult]] = {}  # by table: the episode's deals, to render
        self._deals_ended, self._has_warned = np.zeros(n, np.int64), False
        self.started = False

    def set_opponents(self, opponents: Opponents) -> None:
        """From each table's next episode. Those who are playing finish their episodes."""
        self.opponents, seating = weighted_agents(opponents), self.seating
        agents = list(self.opponents)
        moved_to = np.full(len(seating.agents) + 1, NOBODY)  # the last entry is for NOBODY
        for index in np.unique(seating.lineup[seating.lineup != NOBODY]):
            if seating.agents[index] not in agents:
                agents.append(seating.agents[index])
            moved_to[index] = agents.index(seating.agents[index])
        seating.reseat(agents, moved_to[seating.lineup])
        seating.spare_hints()
        self.weights = np.tile(list(self.opponents.values()), (len(self.rows), 1))

    def reset(
        self,
        seed: int | Sequence[int | None] | None,
        options: Options | Sequence[Options] = None,
        rows: Array | None = None,
    ) -> None:
        """Start an episode at every table, or at `rows`. Options are a `deal` and a `standing`.

        `seed` and `options` are for all tables, or are lists with an entry for each. One seed
        gives each table its own deals. A table's own seed gives it what it would give it alone,
        except that an opponent that chooses at random may choose differently.
        """
        rows = self.rows if rows is None else rows
        if len(rows) < len(self.rows) and not self.started:
            raise InputError("Reset every environment once, before resetting only some.")
        seeds = self._by_table("seeds", seed)
        seeds = [each if each is None else whole_number("The seed", each, 0) for each in seeds]
        is_shared = not isinstance(seed, list | tuple)
        if None in seeds and not self.started:
            spare = int(self._rng.integers(2**62))
            spares = [spare if is_shared else spare + row for row in range(len(seeds))]
            seeds = [spares[row] if each is None else each for row, each in enumerate(seeds)]
        openings = [self._opening(*each) for each in enumerate(self._by_table("options", options))]

        ids = self.tables.deal_ids + self._strides
        if seeded := [row for row in rows.tolist() if seeds[row] is not None]:
            ids[seeded] = FIRST_DEAL_ID + (self.rows[seeded] if is_shared else 0)
            self._strides[seeded] = len(self.rows) if is_shared else 1
            self._seed_agents({row: seeds[row] for row in seeded}, is_shared)
        if not self.started:
            self.tables.reset(ids, seed=seeds[0])
        if is_shared:
            self.tables.reset(ids[rows], seed=seeds[0], rows=rows)
        for row in rows.tolist():
            if not is_shared or openings[row]:
                self.tables.reset([ids[row]], seed=seeds[row], rows=[row], **openings[row])
        self.started = False
        self._open(rows, self.tables.observe(rows), openings)
        self.started = True

    def _seed_agents(self, seeds: dict[int, int], is_shared: bool) -> None:
        """Seed the draw of each table's opponents, and the one source of their random moves."""
        first = next(iter(seeds.values()))
        shared = np.random.default_rng([first, 1])
        for row, seed in seeds.items():
            self._draws[row] = shared if is_shared else np.random.default_rng([seed, 1])
        self._rng = np.random.default_rng(first)
        self.seating.use_rng(self._rng)

    def observation_space(self) -> spaces.Box:
        rules = map(self.tables.rules, range(len(self.tables)))
        return observation_box(self.tables.observation_spec, True, set(rules))

    def scaled(self, rows: Any = slice(None)) -> Array:
        """The learner's observations, as the environments give them."""
        return self.tables.observation_spec.scaled(self.observation[rows])

    def restart(self, rows: Array) -> None:
        """Start the next episode at these tables."""
        if len(rows):
            self._open(rows, self.tables.redeal(rows, self._next_ids(rows)))

    def step(self, actions: Any, rows: Array | None = None) -> Ended:
        """Play the learner's actions, then the opponents' until it is to move again or is done."""
        if not self.started:
            raise InputError("The game has not been dealt: call reset() first.")
        rows = self.rows if rows is None else rows
        actions, is_forced = whole_numbers("actions", actions, len(rows)), self.is_forced[rows]
        forced, rows = rows[is_forced], rows[~is_forced]
        self.seating.begin(rows)
        turn = self.seating.play(actions[~is_forced], rows)
        self.illegal = rows[turn.outcome["status"][:, LEARNER] == Status.FORFEIT]
        ended = self._play_opponents(rows, turn)
        if len(forced):
            waiting = np.array([self._forced_outcomes.pop(row) for row in forced.tolist()])
            ended = Ended(np.r_[ended.rows, forced], np.concatenate([ended.outcomes, waiting]))
            self.is_forced[forced] = False
        if not self._has_warned and len(self.illegal):
            self._has_warned = True
            warnings.warn(_ILLEGAL, InputWarning, stacklevel=3)
        self.mask[ended.rows] = 0
        return ended

    def _show_ending(self, rows: Array) -> None:
        """Put the learner's last sight of these tables in `observation`."""
        if len(rows):
            self.observation[rows] = self.tables.observe(rows, rows * 0 + LEARNER).observation

    def reset_info(self, row: int) -> Info:
        """What the learner is told as an episode begins."""
        skipped, reward = int(self.walkovers[row]), float(self.walkover_reward[row])
        return {"walkovers": skipped, "walkover_reward": reward}

    def finish(self, ended: Ended) -> dict[int, Info]:
        """Show the learner these endings, and return its info by table. `restart` comes after."""
        self._show_ending(ended.rows)
        infos = {}
        for row, outcome in zip(ended.rows.tolist(), ended.outcomes, strict=True):
            rules = self.tables.rules(row)
            met = self.seating.lineup[row, 1 : rules.players].tolist()
            labels = tuple(self.seating.agents[index].label for index in met)
            infos[row] = final_info(outcome, LEARNER, rules) | {"opponents": labels}
        return infos

    def render(self, row: int, mode: str | None) -> Any:
        return rendered(mode, self.tables.snapshot(row), self._sheets.get(row, []))

    def _by_table(self, name: str, given: Any) -> list[Any]:
        if not isinstance(given, list | tuple):
            return [given] * len(self.rows)
        if len(given) != len(self.rows):
            raise InputError(f"There are {len(given)} {name} for {len(self.rows)} environments.")
        return list(given)

    def _opening(self, row: int, options: Options) -> Info:
        """A table's options, checked before any table is touched."""
        options = reset_options(options, RESET_OPTIONS)
        if not options:
            return {}
        opening = {key: options[key] for key in RESET_OPTIONS if options.get(key) is not None}
        if Tables(1, self.tables.rules(row), hints=False).reset(**opening).out[0, LEARNER]:
            raise InputError("The learner has seat 0, which this standing has out of the match.")
        return opening

    def _next_ids(self, rows: Array) -> Array:
        return np.asarray(self.tables.deal_ids[rows] + self._strides[rows])

    def _open(self, rows: Array, turn: Turn, openings: Sequence[Info] = ()) -> None:
        """Play up to the learner's first move. A scripted deal is dealt until it has one there."""
        self.walkovers[rows], self.walkover_reward[rows] = 0, 0.0
        scripted = [row for row, opening in enumerate(openings) if opening.get("deal")]
        for _ in range(MAX_WALKOVERS):
            ended = self._seat_opponents(rows, turn)
            # In a match, the scripted deal can end while the episode goes on.
            scripted = [row for row in scripted if self._deals_ended[row] and row in rows]
            if not scripted:
                return
            rows, skipped = np.array(scripted), np.isin(ended.rows, scripted)
            self.walkovers[rows] += 1
            self.walkover_reward[ended.rows[skipped]] += ended.rewards[skipped]
            for row, deal_id in zip(scripted, self._next_ids(rows), strict=True):
                self.tables.reset([deal_id], rows=[row], **openings[row])
            turn = self.tables.observe(rows)
        raise InputError(
            f"{MAX_WALKOVERS} episodes in a row ended before the learner could move. "
            "An opponent always drops this scripted deal: put the learner first."
        )

    def _seat_opponents(self, rows: Array, turn: Turn) -> Ended:
        """Draw the opponents of new episodes, and let them make any moves before the learner's."""
        self.seating.abandon(rows)
        ends = self.weights[rows, None].cumsum(axis=2)
        shape = self.tables.players - 1, 1
        uniform = np.array([self._draws[row].random(shape) for row in rows.tolist()])
        self.seating.lineup[rows, 1:] = (ends / ends[..., -1:] <= uniform).sum(axis=2)
        self._deals_ended[rows], self.is_forced[rows] = 0, False
        if self.render_mode:
            self._sheets |= {row: [] for row in rows.tolist()}
        ended = self._play_opponents(rows, turn)
        self.is_forced[ended.rows] = True
        self._forced_outcomes |= zip(ended.rows.tolist(), ended.outcomes, strict=True)
        self._show_ending(ended.rows)
        self.mask[ended.rows] = np.arange(ACTION_COUNT) == DRAW_CLOSED
        return ended

    def _play_opponents(self, rows: Array, turn: Turn) -> Ended:
        ended_rows, outcomes = [rows[:0]], [turn.outcome[:0]]

        def stop(rows: Array, turn: Turn, _: Array | None) -> Array:
            if np.count_nonzero(turn.deal_done):
                self._deals_ended[rows] += turn.deal_done
                for dealt in np.flatnonzero(turn.deal_done).tolist() if self.render_mode else ():
                    self._sheets[int(rows[dealt])].append(turn.result(dealt))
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


class SingleSeat:
    """What the three environments offer alike."""

    _core: LearnerTables

    @property
    def opponents(self) -> dict[Agent, float]:
        """The agents that new episodes draw their opponents from, with their weights."""
        return dict(self._core.opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """Meet other opponents from the next episode on. It takes what `opponents=` takes."""
        self._core.set_opponents(opponents)

    def action_masks(self) -> Array:
        """The legal actions of each environment, where MaskablePPO looks for them."""
        masks: Array = self._core.mask != 0
        return masks
