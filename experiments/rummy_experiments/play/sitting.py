"""One deal or match, with a person in one seat and agents in the others."""

from collections.abc import Sequence

import numpy as np

from rummy_agents import Agent, Seating
from rummy_agents.seating import NOBODY
from rummy_env import DealResult, Record, Rules, Tables
from rummy_env.render import build_scene, caption, pile_lines, seat_names
from rummy_experiments.play.person import HELP, Screen, ask_move


class Sitting:
    """The agents take the other seats in turn, from the person's left, repeating if too few."""

    def __init__(self, rules: Rules, agents: Sequence[Agent], seat: int, seed: int) -> None:
        players = rules.players
        lineup = [
            NOBODY if other == seat else ((other - seat) % players - 1) % len(agents)
            for other in range(players)
        ]
        labels = ["You" if index == NOBODY else agents[index].label for index in lineup]
        self._rules, self._seat, self._seed = rules, seat, seed
        self._names = seat_names(labels, players)
        self._tables = Tables(1, rules, seed, auto_deal=False)
        self._turn = self._tables.reset()
        self._seating = Seating(self._tables, agents, lineup, np.random.default_rng(seed))
        self._moves: list[int] = []
        self._sheet: list[DealResult] = []

    def record(self) -> Record:
        """The game so far."""
        return Record(self._rules, self._seed, moves=self._moves, names=self._names)

    def play(self, screen: Screen, hints: bool) -> None:
        """Play until the game is over or the person stops."""
        screen.say(HELP)
        while not self._turn.done[0]:
            action = self._next_action(screen, hints)
            if action is None:
                return
            self._make_move(action, screen)

    def _next_action(self, screen: Screen, hints: bool) -> int | None:
        snapshot = self._tables.snapshot(0)
        scene = build_scene(snapshot, self._sheet, self._seat, self._names)
        if not snapshot.events:
            screen.wild_rank = scene.wild_rank
            screen.heading(scene.title)
            screen.say(scene.caption)
            self._seating.begin(np.arange(1))
        if snapshot.to_move == self._seat:
            return ask_move(self._tables.view(0), scene, screen, hints)
        return int(self._seating.choose(self._turn)[0])

    def _make_move(self, action: int, screen: Screen) -> None:
        after = self._tables.snapshot(0, after=action)
        self._turn = self._tables.step([action])
        self._moves.append(action)
        if after.result is None:
            screen.say(caption(after, self._names, self._seat))
        else:
            self._sheet.append(after.result)
            scene = build_scene(after, self._sheet, self._seat, self._names)
            screen.heading("Result")
            screen.say(scene.caption, "bold")
            if scene.finish_card is not None:
                screen.say(pile_lines(scene)[-1])
            screen.seats(scene)
            screen.sheet(scene)
        self._seating.notice(self._turn)
