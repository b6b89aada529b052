"""The game as OpenSpiel describes one: its type, its parameters and its observers.

The observation tensor is zeros during the dealing. The information state is, as a tensor, the
observation with a history as long as any deal, and as a string the hand and every move seen.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyspiel

from rummy_env import layout
from rummy_env.actions import ACTION_COUNT
from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.checks import flag, one_of
from rummy_env.engine.episode import REWARDS
from rummy_env.engine.state import most_moves
from rummy_env.errors import InputError
from rummy_env.openspiel.state import RummyState
from rummy_env.rules import MAX_SEATS, Rules
from rummy_env.tables import Tables
from rummy_env.text.rule_files import RulesLike, as_rules
from rummy_env.view import View

# OpenSpiel's parameters have no None, and do not show which were left out. So these stand in.
FORBIDDEN, USUAL_DECKS = -1, 0
_DROPS = ("first_drop", "middle_drop")
_RULES = {k: v for k, v in Rules().to_dict().items() if k not in ("match", "max_deals")}
_DEFAULTS = _RULES | {"decks": USUAL_DECKS, "hints": True, "reward": "settlement"}

GAME_TYPE = pyspiel.GameType(
    short_name="indian_rummy",
    long_name="13-card Indian Rummy",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_SEATS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


class RummyGame(pyspiel.Game):  # type: ignore[misc]
    """One deal. Make it with `pyspiel.load_game("indian_rummy", parameters)`."""

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = _DEFAULTS | dict(params or {})
        self.rules = rules = _rules(params)
        self.hints = flag("hints", params["hints"])
        reward = one_of("reward", params["reward"], ("settlement", "win"))  # the zero-sum ones
        self.reward = REWARDS.index(reward)
        self.empty_table = Tables(1, rules)._tables.tobytes()
        rivals = rules.players - 1
        worst = 1 / rivals if reward == "win" else rules.largest_penalty / rules.max_points
        info = pyspiel.GameInfo(
            num_distinct_actions=ACTION_COUNT,
            max_chance_outcomes=CARD_KINDS,
            num_players=rules.players,
            min_utility=-worst,
            max_utility=worst * rivals,
            utility_sum=0.0,
            max_game_length=rules.players * (2 * rules.max_turns + 1),
        )
        super().__init__(GAME_TYPE, info, params)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickle makes a game without the attributes that `__init__` sets."""
        return RummyGame, (self.get_parameters(),)

    def new_initial_state(self) -> RummyState:
        return RummyState(self)

    def max_chance_nodes_in_history(self) -> int:
        """The toss, the cut and open cards, the hands, and a draw in every turn."""
        return 3 + self.rules.players * (HAND_SIZE + self.rules.max_turns)

    def state_from_view(self, view: View, rng: np.random.Generator) -> RummyState:
        """A state at the view's position, with the hidden cards dealt by `rng`."""
        if not isinstance(view, View) or view.rules != self.rules:
            raise InputError("state_from_view needs a View of a deal under this game's rules.")
        return RummyState.consistent_with(self, view, rng)

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "Observer":
        if isinstance(kind, Mapping):  # OpenSpiel leaves the kind out for the default one
            kind, params = None, kind
        own = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params or (kind is not None and not (kind.public_info and kind.private_info == own)):
            raise InputError("This game observes only what one player knows, with no parameters.")
        return Observer(self, kind is not None and kind.perfect_recall)


class Observer:
    """The scaled observation. With perfect recall, it has a history as long as any deal."""

    def __init__(self, game: RummyGame, recalls: bool) -> None:
        moves = most_moves(game.rules.players, game.rules.max_turns)
        self.spec = layout.spec(game.hints, moves if recalls else 0)
        self.tensor = np.zeros(self.spec.size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: RummyState, player: int) -> None:
        self.tensor[:] = self.spec.scaled(state.observe(player, self.spec))

    def string_from(self, state: RummyState, player: int) -> str:
        return state.describe(player, recalls=bool(self.spec.history))


def _rules(params: Mapping[str, Any]) -> Rules:
    fields = {name: params[name] for name in _RULES}
    fields |= {name: None for name in _DROPS if fields[name] == FORBIDDEN}
    if fields["decks"] == USUAL_DECKS:
        del fields["decks"]
    return Rules(**fields)


def load_game(
    rules: RulesLike = None, hints: bool = True, reward: str = "settlement", **fields: Any
) -> RummyGame:
    """`pyspiel.load_game`, with the rules given as to `rummy_env.env`."""
    chosen = as_rules(rules, fields).to_dict()
    if chosen["match"]:
        raise InputError("The OpenSpiel game is one deal. For a match, use rummy_env.env.")
    params = {name: FORBIDDEN if chosen[name] is None else chosen[name] for name in _RULES}
    game: RummyGame = pyspiel.load_game(
        GAME_TYPE.short_name, params | {"hints": hints, "reward": reward}
    )
    return game
