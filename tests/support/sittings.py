"""A person at the table in the browser, without the browser."""

import threading
from contextlib import contextmanager

import msgspec

import rummy_agents
from rummy_env import Record, Rules
from rummy_experiments.play.saving import Saver
from rummy_experiments.play.web.server import Server
from rummy_experiments.play.web.sitting import Command, Sitting


def sitting_of(*agents, seed=0, deal=None, seat=0, hints=False, save=None, **rules):
    start = Record(Rules(**rules), seed, deal=deal)
    opponents = [rummy_agents.load(agent) for agent in agents or ["mindist"]]
    return Sitting(start, opponents, seat, hints, save and Saver(save, start.rules, []))


class Person:
    """Sends what the page would send. `replies` holds all that came back, as JSON."""

    def __init__(self, *agents, settings=None, **options):
        self.sitting, self.replies, self.state = sitting_of(*agents, **options), [], {"version": 0}
        self.send("set", settings=settings) if settings else self.send("look")

    def send(self, do, **more):
        command = msgspec.convert({"do": do, "version": self.state["version"], **more}, Command)
        self.replies.append(msgspec.json.encode(self.sitting.answer(command)))
        self.sitting.save()
        self.state = msgspec.json.decode(self.replies[-1])
        return self.state

    @property
    def game(self):
        return self.sitting.games[-1]

    @property
    def legal(self):
        return self.state["choice"]["legal"]

    def hinted(self):
        return self.send("hint")["said"]["advice"]["moves"][0]["action"]

    def play_deal(self, choose):
        """Returns the debrief."""
        while not self.send("skip")["debrief"]:
            assert not self.send("insist", action=choose(self))["notice"]
        return self.state["debrief"]


@contextmanager
def served(sitting):
    """The table's address."""
    server = Server(0)
    thread = threading.Thread(target=server.run, args=(sitting, False))
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()
