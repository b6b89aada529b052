"""Determinization: every way to deal the cards that the seat to move cannot see."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from rummy_agents.agent import Agent
from rummy_agents.frozen.search import weigh_hands
from rummy_agents.loading import load
from rummy_agents.players.value_player import LookaheadPlayer, ValuePlayer
from rummy_agents.rollouts.belief_sampler import believe_hands
from rummy_agents.rollouts.particle_filter import can_filter, infer_hands
from rummy_env.lowlevel import Array, determinize


class Hidden(StrEnum):
    """How the hidden cards are dealt. The values are the words that users give."""

    AUTOMATIC = "inferred"  # by the belief network if it has learnt these players, else the filter
    PARTICLE_FILTER = "replayed"
    BELIEF_NETWORK = "believed"
    SEARCH_V0_ODDS = "weighted"
    UNIFORM = "uniform"
    TRUE = "true"
    TRUE_HANDS = "true_hands"  # with the closed deck shuffled


def are_believable(agents: Sequence[Agent]) -> bool:
    """Whether they all play as those do whom the belief network has learnt to read."""

    def is_strong(agent: Agent) -> bool:
        policy = agent.policy
        is_ppo = getattr(policy, "shipped", False) and getattr(policy, "sees_all_rules", False)
        by_values = type(policy) in (ValuePlayer, LookaheadPlayer)
        return (is_ppo or by_values) and not (agent.drop_rule or agent.needs_views)

    return all(map(is_strong, agents))


def deal_worlds(
    records: Array,
    agents: Sequence[Agent],
    lineup: Array,
    hidden: Hidden,
    each: int,
    rng: np.random.Generator,
) -> Array:
    """`each` copies of every record, with the cards hidden from its mover dealt as `hidden` says.

    The beliefs start from a uniform deal, so that no true card is left for them to leak.
    """

    def dealt(copies: int) -> Array:
        fresh = records.repeat(copies)
        viewers = None if hidden == Hidden.TRUE_HANDS else fresh["public"]["to_move"]
        determinize(fresh, int(rng.integers(2**63)), viewers)
        return fresh

    if hidden == Hidden.AUTOMATIC:
        hidden = Hidden.BELIEF_NETWORK if are_believable(agents) else Hidden.PARTICLE_FILTER
    worlds = records.repeat(each) if hidden == Hidden.TRUE else dealt(each)
    if hidden == Hidden.SEARCH_V0_ODDS:
        weigh_hands(worlds)
    elif hidden == Hidden.BELIEF_NETWORK:
        believe_hands(dealt(1), worlds)
    elif hidden == Hidden.PARTICLE_FILTER:
        # A strategy may remember, and a history would lack the draws: neither can be asked about
        # made-up pasts.
        models = [load("expert") if each.needs_views or each.history else each for each in agents]
        tables = dealt(1)
        if not (is_read := can_filter(tables)).all():
            late = (~is_read).repeat(each)
            worlds[late] = believe_hands(tables[~is_read], worlds[late])
        infer_hands(tables, worlds, models, lineup, rng)
    return worlds
