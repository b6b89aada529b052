"""Every way to deal the hidden cards, behind one signature."""

from collections.abc import Sequence

import numpy as np

from rummy_agents.agent import Agent
from rummy_agents.beliefs.learned import believe_hands
from rummy_agents.beliefs.particle_filter import infer_hands
from rummy_agents.beliefs.weighted import weigh_hands
from rummy_agents.loading import load
from rummy_agents.players.value_player import LookaheadPlayer, ValuePlayer
from rummy_env.lowlevel import Array, determinize

HIDDEN = ("inferred", "replayed", "believed", "weighted", "uniform", "true", "true_hands")


def _plays_by_values(agent: Agent) -> bool:
    """The belief network has learnt to read just such a player."""
    return type(agent.policy) in (ValuePlayer, LookaheadPlayer) and not (
        agent.drop_rule or agent.needs_views
    )


def deal_worlds(
    records: Array,
    agents: Sequence[Agent],
    lineup: Array,
    hidden: str,
    each: int,
    rng: np.random.Generator,
) -> Array:
    """`each` copies of every record, with the cards hidden from its mover dealt as `hidden` says.

    The beliefs start from a uniform deal, so that no true card is left for them to leak.
    """

    def dealt(copies: int) -> Array:
        fresh = records.repeat(copies)
        viewers = None if hidden == "true_hands" else fresh["public"]["to_move"]
        determinize(fresh, int(rng.integers(2**63)), viewers)
        return fresh

    if hidden == "inferred":
        hidden = "believed" if all(map(_plays_by_values, agents)) else "replayed"
    worlds = records.repeat(each) if hidden == "true" else dealt(each)
    if hidden == "weighted":
        weigh_hands(worlds)
    elif hidden == "believed":
        believe_hands(dealt(1), worlds)
    elif hidden == "replayed":
        # A strategy may remember, and a history would lack the draws: neither can be asked about
        # made-up pasts.
        models = [load("expert") if each.needs_views or each.history else each for each in agents]
        infer_hands(dealt(1), worlds, models, lineup, rng)
    return worlds
