"""One deal or match, with a person in one seat and agents in the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rummy_agents import Agent, Seating
from rummy_agents.seating import NOBODY
from rummy_env import DealResult, Record, Tables
from rummy_env.cards import FORFEIT
from rummy_env.render import Scene, Snapshot, build_scene, seat_names
from rummy_experiments.play.tutor import Decision


class Game:
    """The agents take the other seats in turn, from the person's left, repeating if too few.

    `start` is a record with no moves. Show the person only `scene` and `decision`: neither holds a
    hidden card.
    """

    def __init__(self, start: Record, agents: Sequence[Agent], seat: int) -> None:
        players = start.rules.players
        lineup = [
            NOBODY if other == seat else ((other - seat) % players - 1) % len(agents)
            for other in range(players)
        ]
        labels = ["You" if index == NOBODY else agents[index].label for index in lineup]
        self.start, self.seat = start.named(labels), seat
        self.names = seat_names(labels, players)
        self._tables = Tables(1, start.rules, start.seed, auto_deal=False)
        self._turn = self._tables.reset([start.deal_id], deal=start.deal)
        rng = np.random.default_rng([start.seed, start.deal_id])
        self._seating = Seating(self._tables, agents, lineup, rng, on_error="forfeit")
        self.failures = self._seating.failures  # their messages may name an agent's cards
        self.moves: list[int] = []
        self.decisions: dict[int, Decision] = {}  # by their places among the moves
        self._sheet: list[DealResult] = []
        self.open_deal()

    @property
    def decision(self) -> Decision | None:
        """None unless the person is to move."""
        return self.decisions.get(len(self.moves))

    @property
    def is_over(self) -> bool:
        return bool(self._turn.done[0])

    def record(self) -> Record:
        """The game so far."""
        return replace(self.start, moves=self.moves)

    def open_deal(self) -> None:
        """Turn from the `result` of a deal to the cards of the next."""
        self.first_move = len(self.moves)
        self.result: DealResult | None = None
        self.scene = self._scene_of(self._tables.snapshot(0))
        self._ask_person()

    def agents_move(self) -> int:
        """What the agent to move chooses, or FORFEIT if it fails."""
        return int(self._seating.choose(self._turn)[0])

    def play(self, action: int) -> None:
        self._seating.begin(np.arange(1))  # a strategy sees the deal before anyone moves
        after = self._tables.snapshot(0, after=action)
        if self.decision:
            self.decision.played = action
        self.moves.append(action)
        self._turn = self._seating.play(np.array([action]))
        self.result = after.result
        self.scene = self._scene_of(after)
        if self.result is None:
            self._ask_person()
        else:
            self._sheet.append(self.result)

    def abandon_deal(self) -> None:
        while self.result is None:
            self.play(FORFEIT)

    def _scene_of(self, snapshot: Snapshot) -> Scene:
        return build_scene(snapshot, self._sheet, self.seat, self.names, you=self.seat)

    def _ask_person(self) -> None:
        if self._turn.seat[0] == self.seat:
            # Advice on the draw may name a discard, so its help counts for the whole turn.
            draw = self.decisions.get(len(self.moves) - 1) if self.scene.events else None
            view, helped = self._tables.view(0), draw.helped if draw else ""
            self.decisions[len(self.moves)] = Decision(self.scene, view, helped=helped)
