"""Users' bots, well and badly behaved."""

import contextlib
import os
import signal
import time

import numpy as np

from rummy_agents import Strategy
from rummy_env import DRAW_CLOSED, DROP, layout

ACE_OF_SPADES = 0


class Dropper(Strategy):
    def choose(self, view):
        return DROP


class Plain(Strategy):
    """Draws and throws its highest card."""

    def choose(self, view):
        if DRAW_CLOSED in view.legal_actions:
            return DRAW_CLOSED
        return max(action for action in view.legal_actions if action < DRAW_CLOSED)


class Chatty(Plain):
    def choose(self, view):
        print("thinking")
        os.write(1, b"still thinking\n")
        return super().choose(view)


def is_fatal(view):
    return ACE_OF_SPADES in view.hand and view.turns[view.seat] == 0


class Faulty(Plain):
    """Fails in the chosen way whenever it is dealt the ace of spades."""

    def __init__(self, how):
        self.how = how

    def choose(self, view):
        if not is_fatal(view):
            return super().choose(view)
        if self.how == "raises":
            raise KeyError("no plan for this hand")
        if self.how == "exits":
            os._exit(3)
        if self.how == "is_killed":
            os.kill(os.getpid(), signal.SIGKILL)
        while self.how == "loops":
            with contextlib.suppress(Exception):
                time.sleep(60)
        while self.how == "ignores_interrupts":
            with contextlib.suppress(BaseException):
                time.sleep(60)
        return {"cheats": view.hand[0], "mumbles": None}[self.how]


class FaultyBatch:
    """The same player as `Faulty`, as a batch agent."""

    def act(self, observation, action_mask, rng):
        seen = layout.fields(observation)
        if np.any((seen["hand"][:, ACE_OF_SPADES] > 0) & (seen["turns"][:, 0] == 0)):
            raise KeyError("no plan for this hand")
        highest = 52 - action_mask[:, 52::-1].argmax(axis=1)
        return np.where(action_mask[:, DRAW_CLOSED], DRAW_CLOSED, highest)


def stalling_drop(view):
    while is_fatal(view):
        pass
    return False
