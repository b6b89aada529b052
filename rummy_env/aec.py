"""The PettingZoo AEC environment: one table of the engine."""

import copy
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from rummy_env import layout
from rummy_env.batch import stepping
from rummy_env.cards import ACTION_COUNT, FORFEIT, as_action
from rummy_env.checks import flag, one_of, reset_options, whole_number
from rummy_env.engine.state import MAX_DEAL_ID, Outcome
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.observation.snapshot import DealResult, Snapshot, read_result
from rummy_env.record import Record
from rummy_env.render import render_image, render_text
from rummy_env.rules import Rules
from rummy_env.tables import Tables
from rummy_env.text.rule_files import RulesLike, as_rules
from rummy_env.view import View, refusal

RENDER_MODES = ("ansi", "human", "rgb_array")


class RummyEnv(AECEnv):  # type: ignore[misc]
    """The AEC environment that `env` returns. That function documents the arguments."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": f"indian_rummy_v{layout.VERSION}",
        "render_modes": list(RENDER_MODES),
        "render_fps": 1,
        "is_parallelizable": False,
    }

    def __init__(
        self, tables: Tables, render_mode: str | None, end_together: bool, scaled: bool
    ) -> None:
        self._tables = tables
        self._end_together = flag("end_together", end_together)
        self._scaled = flag("scaled", scaled)
        self._unpaid: dict[str, tuple[float, dict[str, Any]]] = {}  # the reward and the last info
        self._reward = tables._reward
        self.observation_spec = tables.observation_spec
        self._outcomes = np.zeros(1, Outcome.dtype)
        self._seed: int | None = None
        self._deal_id = -1
        self._opening: dict[str, Any] = {}
        self._moves: list[int] = []
        self.rules = rules = tables.rules()
        self.sheet: list[DealResult] = []
        self.render_mode = render_mode and one_of("render_mode", render_mode, RENDER_MODES)
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_box(self.observation_spec, self._scaled, [rules]),
                action_mask=spaces.Box(0, 1, (ACTION_COUNT,), np.int8),
            )
            for agent in self._seats
        }
        self.action_spaces: dict[str, spaces.Discrete[Any]] = {
            agent: spaces.Discrete(ACTION_COUNT) for agent in self._seats
        }
        self.state_space = spaces.Box(*stepping.state_bounds([self.rules]), dtype=np.int16)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled dtype is a new object, which Numba would look up slowly at every call.
        self.__dict__ = state | {"_outcomes": np.zeros(1, Outcome.dtype)}

    def observation_space(self, agent: str) -> spaces.Dict:
        """The space of what `observe` returns."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[Any]":
        """The space of the 57 actions."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start an episode: the first deal of `seed` or, without a seed, the next deal.

        `options` may hold a scripted `deal`, the `standing` that a match starts from, and a
        `deal_id`, which picks another deal of the seed.
        """
        options = reset_options(options, ("deal", "standing", "deal_id"))
        if seed is None and self._seed is None:
            seed = secrets.randbits(53)
        deal_id = options.get("deal_id", 0 if seed is not None else self._deal_id + 1)
        deal_id = whole_number("deal_id", deal_id, 0, MAX_DEAL_ID)
        opening = {key: options.get(key) for key in ("deal", "standing")}
        self._tables._start([deal_id], seed, **opening)
        self._seed = self._seed if seed is None else int(seed)
        self._deal_id, self._opening = deal_id, copy.deepcopy(opening)
        self._moves, self.sheet, self._unpaid = [], [], {}
        public = self._tables._tables[0]["public"]
        out = public["sheet"]["eliminated"]
        self.agents = [agent for agent, seat in self._seats.items() if not out[seat]]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[public["to_move"]]
        self._skip_agent_selection = None
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """An agent's `observation` and `action_mask`."""
        spec = self.observation_spec
        observation, mask = stepping.observe_one(self._tables._tables, self._seat(agent), spec)
        if self._scaled:
            observation = spec.scaled(observation)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The selected agent's observation, reward, termination, truncation and info."""
        if not self.agents:
            raise self._not_running()
        return super().last(observe)  # type: ignore[no-any-return]

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Each agent in turn, until all are terminated. Each of those gets one last turn."""
        if self._seed is None:
            raise self._not_running()
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def step(self, action: Any) -> None:
        """Play the selected agent's action, or None once it is terminated."""
        if not self.agents:
            raise self._not_running()
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        move = as_action(action)
        tables = self._tables._tables
        seat, eventful = stepping.play_one(tables, move, self._reward, self._outcomes)
        if seat == stepping.REFUSED:
            if self._tables._forfeits:
                seat, eventful = stepping.play_one(tables, FORFEIT, self._reward, self._outcomes)
            if seat == stepping.REFUSED:
                raise InputError(refusal(self.view(self.agent_selection), move))
            move = FORFEIT
        self._moves.append(move)
        self.agent_selection = self.possible_agents[seat]
        if eventful:
            self._settle()
        if self.render_mode == "human":
            self.render()

    def _settle(self) -> None:
        """Pay and terminate the seats whose episode has ended. Nobody is paid at any other time."""
        outcome = self._outcomes[0]
        if outcome["ending"]:
            self.sheet.append(read_result(outcome, self.rules))
        for agent in self.agents:
            seat = self._seats[agent]
            if outcome["finished"][seat] and agent not in self._unpaid:
                reward = float(outcome["reward"][seat])
                self._unpaid[agent] = reward, final_info(outcome, seat, self.rules)
        if self._end_together and not outcome["done"]:
            return
        while self._unpaid:
            agent, (reward, info) = self._unpaid.popitem()
            self.terminations[agent], self.rewards[agent], self.infos[agent] = True, reward, info
        self._accumulate_rewards()
        self._deads_step_first()

    def view(self, agent: str) -> View:
        """All that an agent knows, as a `View`."""
        return self._tables.view(0, self._seat(agent))

    def state(self) -> Array:
        """The whole state as an int16 row. It includes hidden cards, for centralised critics."""
        row: Array = self._tables.state()[0]
        return row

    def snapshot(self) -> Snapshot:
        """The whole state in readable form, hidden cards included."""
        return self._tables.snapshot(0)

    def fork(self) -> Tables:
        """An independent copy of the table, as `Tables`."""
        return self._tables.fork([0])

    def record(self) -> Record:
        """The episode so far, as a `Record` that can be saved and replayed."""
        if self._seed is None:
            raise self._not_running()
        return Record(self.rules, self._seed, self._deal_id, self._moves, **self._opening)

    def render(self) -> str | Array | None:
        """Show the table with all cards face up, in the chosen `render_mode`."""
        return rendered(self.render_mode, self.snapshot(), self.sheet)

    def close(self) -> None:
        """Do nothing, since the environment holds nothing open."""

    def _seat(self, agent: str) -> int:
        if self._seed is None:
            raise self._not_running()
        seat = self._seats.get(agent)
        return self._seats[one_of("The agent", agent, self._seats)] if seat is None else seat

    def _not_running(self) -> InputError:
        state = "has not been dealt" if self._seed is None else "is over"
        return InputError(f"The game {state}: call reset() first.")


def final_info(outcome: Any, seat: int, rules: Rules) -> dict[str, Any]:
    """What a seat is told as its episode ends."""
    won = outcome["match_won" if rules.match else "won"][seat]
    info = {"points": int(outcome["points"][seat]), "won": bool(won)}
    return info | {"score": float(outcome["score"][seat])} if rules.match else info


def rendered(mode: str | None, snapshot: Snapshot, sheet: list[DealResult]) -> str | Array | None:
    """What `render()` gives in each mode."""
    if mode is None:
        raise InputError(f"Nothing to render: pass a render_mode, one of {RENDER_MODES}.")
    if mode == "rgb_array":
        return render_image(snapshot, sheet)
    text = render_text(snapshot, sheet)
    if mode == "ansi":
        return text
    print(text)
    return None


def observation_box(
    spec: layout.ObservationSpec, scaled: bool, rules: Iterable[Rules] = ()
) -> spaces.Box:
    if not scaled:
        return spaces.Box(*spec.bounds(rules), dtype=np.int16)
    low, high = map(spec.scaled, spec.bounds(rules))
    return spaces.Box(low, high, dtype=np.float32)


def env(
    rules: RulesLike = None,
    hints: bool = True,
    reward: str = "settlement",
    on_illegal: str = "raise",
    render_mode: str | None = None,
    version: int = 0,
    *,
    end_together: bool = True,
    scaled: bool = False,
    history: int = 0,
    **fields: Any,
) -> RummyEnv:
    """Make the PettingZoo AEC environment, which plays at one table.

    Example:
        >>> env = rummy_env.env(players=4, first_drop=25)
        >>> env.reset(seed=0)
        >>> env.possible_agents
        ['player_0', 'player_1', 'player_2', 'player_3']

    Args:
        rules: A `Rules`, a preset's name, a TOML file, or a mapping of fields.
        hints: Whether observations include the solver's results, such as the hand's distance.
        reward: "settlement" pays the points won or lost, divided by `max_points`. "penalty" pays
            only the losses, and "win" only for winning. A match always pays as "win".
        on_illegal: "raise" refuses an illegal action. "forfeit" puts its player out of the deal.
        render_mode: "ansi", "human", "rgb_array" or None.
        version: The version of the observations, actions and rewards. The only one is 0.
        end_together: Whether a player who leaves early is paid and terminated with the rest.
            If false, that happens at once, which Tianshou and TorchRL take for the deal's end.
        scaled: Whether observations are float32 of about 0 to 1. Otherwise they are int16 counts.
        history: How many of this deal's latest moves an observation lists, in order.
        fields: Any field of `Rules`, such as `players=6`.
    """
    if whole_number("version", version, 0) != layout.VERSION:
        raise InputError(f"There is no environment version {version}; the only one is 0.")
    rules = as_rules(rules, fields)
    tables = Tables(
        1, rules, 0, hints, reward, on_illegal=on_illegal, auto_deal=False, history=history
    )
    return RummyEnv(tables, render_mode, end_together, scaled)
