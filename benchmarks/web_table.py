"""How long the table in the browser takes to answer, over HTTP and with the tutor on."""

import json
import threading
from collections import defaultdict
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from benchmarks import timing
from rummy_agents import load
from rummy_env import DECLARE, DROP, Record, Rules
from rummy_experiments.play.web.server import Server
from rummy_experiments.play.web.sitting import Sitting

TABLES = (("expert", Rules()), ("value", Rules(players=6, match="pool201")))
MOVE, AGENTS, DEBRIEF = "your move", "all the opponents' moves", "a move that ends the deal"


def _seconds_by_reply(address: str, moves: int, seed: int) -> dict[str, list[float]]:
    """The person moves at random, so that the tutor has many moves to stop."""
    rng, parts = np.random.default_rng(seed), urlsplit(address)
    seconds: dict[str, list[float]] = defaultdict(list)
    state: dict[str, Any] = {"version": 0}
    command: dict[str, Any] = {"do": "look"}
    with closing(HTTPConnection(parts.netloc)) as connection:
        while len(seconds[MOVE]) < moves or not seconds[DEBRIEF]:
            body, start = json.dumps(command | {"version": state["version"]}), timing.clock()
            connection.request("POST", f"/?{parts.query}", body)
            state = json.load(connection.getresponse())
            kind = (
                DEBRIEF if state["debrief"] else {"move": MOVE, "skip": AGENTS}.get(command["do"])
            )
            if kind:
                seconds[kind].append(timing.clock() - start)
            if state["said"]:
                command["do"] = "insist"
            elif state["choice"]:
                legal = state["choice"]["legal"]
                action = (
                    DECLARE if DECLARE in legal else rng.choice([a for a in legal if a != DROP])
                )
                command = {"do": "move", "action": int(action)}
            else:
                command = {"do": "next" if state["debrief"] else "skip"}
    return {kind: seconds[kind] for kind in (MOVE, AGENTS, DEBRIEF)}


def measure(moves: int, seed: int) -> list[dict[str, Any]]:
    rows = []
    for agent, rules in TABLES:
        server, sitting = Server(0), Sitting(Record(rules, seed), [load(agent)], 0, False, None)
        sitting.rehearse()
        thread = threading.Thread(target=server.run, args=(sitting, False))
        thread.start()
        try:
            replies = _seconds_by_reply(server.address, moves, seed)
        finally:
            server.stop()
            thread.join()
        table = {"opponents": agent, "players": rules.players, "match": rules.match}
        rows += [
            table
            | {
                "reply": kind,
                "replies": len(times),
                "median": float(np.median(times)),
                "slowest": max(times),
            }
            for kind, times in replies.items()
        ]
    return rows
