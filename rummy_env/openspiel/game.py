"""The game as OpenSpiel describes one: its states, its type, its parameters and its observers.

Every card is a chance node, so the history fixes the state. Chance picks the first seat, the cut
card, the open card and the hands, seat by seat. Later it picks the card of each draw from the
closed deck, whose order in the engine is never used.

The observation tensor is zeros during the dealing. The information state is, as a tensor, the
observation with a history as long as any deal, and as a string the hand and every move seen.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from rummy_env import layout
from rummy_env.batch import stepping
from rummy_env.cards import (
    ACTION_COUNT,
    CARD_KINDS,
    DRAW_CLOSED,
    HAND_SIZE,
    card_name,
    format_cards,
)
from rummy_env.checks import flag, one_of, whole_number
from rummy_env.engine.events import event_line, read_events
from rummy_env.engine.scoring import REWARDS
from rummy_env.engine.state import NO_SEAT, Outcome, Table, most_moves
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.openspiel.resampling import sample_history
from rummy_env.rules import MAX_SEATS, Rules
from rummy_env.tables import Tables
from rummy_env.text.rule_files import RulesLike, as_rules
from rummy_env.view import View, cards_of, make_view, refusal

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
TOSS, CUT, OPEN, HANDS = range(4)  # places in the deal's chance outcomes
MOST_TRIES = 1000
_MOVES = ("draw", "take", "drop", "declare")


class RummyState(pyspiel.State):  # type: ignore[misc]
    """OpenSpiel copies and serialises the attributes, so they are plain values."""

    def __init__(self, game: pyspiel.Game) -> None:
        super().__init__(game)
        self._dealt: list[int] = []
        self._record = bytearray()  # the engine's table, once it is dealt
        self._mover = CHANCE
        self._returns = [0.0] * game.rules.players

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "RummyState":
        rng = np.random.default_rng(int(sampler() * 2**53))
        state: RummyState = self.get_game().state_from_view(self.view(player), rng)
        return state.child(DRAW_CLOSED) if self._mover == CHANCE else state

    def view(self, player: int) -> View:
        """All that a player knows, in readable form."""
        if not self._record:
            raise InputError("The cards are still being dealt.")
        seat = self._seat(player)
        return make_view(self._tables(), 0, seat, self.get_game().rules)

    def current_player(self) -> int:
        return self._mover

    def is_terminal(self) -> bool:
        return self._mover == TERMINAL

    def returns(self) -> list[float]:
        return list(self._returns)

    def _legal_actions(self, player: int) -> list[int]:
        legal = int(self._tables()["legal"][0])
        return [action for action in range(ACTION_COUNT) if legal >> action & 1]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        counts = self._outcome_counts().tolist()
        total = sum(counts)
        return [(outcome, count / total) for outcome, count in enumerate(counts) if count]

    def _outcome_counts(self) -> Array:
        """In how many ways each outcome can come."""
        rules = self.get_game().rules
        if self._record:
            return np.bincount(self._closed_deck())
        if not self._dealt:
            return np.ones(rules.players, int)
        gone = np.bincount(np.array(self._dealt[CUT:], int), minlength=CARD_KINDS)
        return np.asarray(rules.copies(np.arange(CARD_KINDS)) - gone)

    def _apply_action(self, action: int) -> None:
        if self._mover == TERMINAL:
            raise InputError("The deal is over.")
        if self._mover == CHANCE:
            counts = self._outcome_counts()
            if not (0 <= action < len(counts) and counts[action]):
                raise InputError(f"Chance cannot give the outcome {action} here.")
            (self._draw if self._record else self._deal)(action)
        elif not (0 <= action < ACTION_COUNT and self._tables()["legal"][0] >> action & 1):
            raise InputError(refusal(self.view(self._mover), action))
        elif action == DRAW_CLOSED:
            self._mover = CHANCE
        else:
            self._play(action)

    def _deal(self, outcome: int) -> None:
        game = self.get_game()
        self._dealt.append(outcome)
        if len(self._dealt) == HANDS + HAND_SIZE * game.rules.players:
            self._record, self._mover = bytearray(game.empty_table), self._dealt[TOSS]
            script = np.array(self._dealt[CUT:], np.int8)
            stepping.deal_rows(self._tables(), stepping.FIRST_ROW, script, self._mover)

    def _draw(self, card: int) -> None:
        deck = self._closed_deck()
        deck[(deck == card).argmax()], deck[-1] = deck[-1], card
        self._play(DRAW_CLOSED)

    def _play(self, action: int) -> None:
        outcomes = np.zeros(1, Outcome.dtype)
        seat, _ = stepping.play_one(self._tables(), action, self.get_game().reward, outcomes)
        self._mover = TERMINAL if seat == NO_SEAT else seat
        if seat == NO_SEAT:
            self._returns = outcomes["reward"][0, : len(self._returns)].tolist()

    def _tables(self) -> Array:
        return np.frombuffer(self._record, Table.dtype)

    def _closed_deck(self) -> Array:
        tables = self._tables()
        return tables["closed_deck"][0, : tables["public"]["closed_size"][0]]

    def _seat(self, player: int) -> int:
        return whole_number("player", player, 0, len(self._returns) - 1)

    def observe(self, player: int, spec: layout.ObservationSpec) -> Array:
        """A player's observation, which is all zeros while the cards are dealt."""
        seat = self._seat(player)
        if not self._record:
            return np.zeros(spec.size, np.int16)
        return stepping.observe_one(self._tables(), seat, spec)[0]

    def describe(self, player: int, recalls: bool) -> str:
        """What a player knows, as text: with every move, or only how the table stands."""
        seat = self._seat(player)
        if not self._record:
            hand = sorted(self._dealt[HANDS + HAND_SIZE * seat :][:HAND_SIZE])
            shown = self._dealt[:HANDS]
            return f"seat {seat}; dealing {len(self._dealt)}: {shown}; hand {format_cards(hand)}"
        view = self.view(seat)
        parts = [f"seat {seat}", f"hand {format_cards(view.hand)}"]
        if recalls:
            parts += [self._opening(), *map(event_line, view.events)]
        else:
            parts += [
                f"cut {card_name(view.cut_card)}",
                f"open deck {format_cards(view.open_deck)}",
                f"closed deck {view.closed_size}",
                " ".join(status.name.lower() for status in view.status),
                f"turns {list(view.turns)}",
                f"to move {view.to_move}",
            ]
            parts += [] if view.taken_card is None else [f"took {card_name(view.taken_card)}"]
        return self._joined(parts)

    def _joined(self, parts: list[str]) -> str:
        return "; ".join([*parts, "drawing"] if self._mover == CHANCE else parts)

    def _opening(self) -> str:
        first, cut, opened = self._dealt[:HANDS]
        return f"first {first}; cut {card_name(cut)}; open {card_name(opened)}"

    def _action_to_string(self, player: int, action: int) -> str:
        if player == CHANCE:
            return f"deal {card_name(action)}" if self._dealt else f"seat {action} starts"
        is_discard = action < DRAW_CLOSED
        return f"discard {card_name(action)}" if is_discard else _MOVES[action - DRAW_CLOSED]

    def __str__(self) -> str:
        if not self._record:
            return f"dealing: {self._dealt}"
        table = self._tables()[0]
        hands = table["hands"][: len(self._returns)]
        lines = [f"seat {seat}: {format_cards(cards_of(hand))}" for seat, hand in enumerate(hands)]
        moves = [self._opening(), *map(event_line, read_events(table))]
        return "\n".join([*lines, self._joined(moves)])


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
        fields: dict[str, Any] = {name: params[name] for name in _RULES}
        fields |= {name: None for name in _DROPS if fields[name] == FORBIDDEN}
        if fields["decks"] == USUAL_DECKS:
            del fields["decks"]
        self.rules = rules = Rules(**fields)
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
        for _ in range(MOST_TRIES):
            state = RummyState(self)
            for action in sample_history(view, rng):
                if not state.is_terminal():
                    state.apply_action(action)
            if not state.is_terminal():  # unless a wrong declaration was dealt a right hand
                return state
        raise InputError("No hand was found for which that declaration would be wrong.")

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


def load_game(
    rules: RulesLike = None, hints: bool = True, reward: str = "settlement", **fields: Any
) -> RummyGame:
    """`pyspiel.load_game`, with the rules given as to `rummy_env.env`."""
    chosen = as_rules(rules, fields).to_dict()
    if chosen["match"]:
        raise InputError("The OpenSpiel game is one deal. For a match, use rummy_env.env.")
    params = {name: FORBIDDEN if chosen[name] is None else chosen[name] for name in _RULES}
    params |= {"hints": hints, "reward": reward}
    game: RummyGame = pyspiel.load_game(GAME_TYPE.short_name, params)
    return game
