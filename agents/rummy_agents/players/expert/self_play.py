"""`expert`'s move at a table, all in compiled code, for searching and tuning."""

import numpy as np

from rummy_agents.players.expert.heuristic import Setting, Weights, play_on, wants_to_drop
from rummy_agents.players.expert.value_network import Model, Outlook
from rummy_env.actions import ACTION_COUNT, DROP
from rummy_env.engine.state import Table
from rummy_env.jit import Array, Struct, compiled, local_record, slot
from rummy_env.layout import HINTED_SIZE
from rummy_env.observation.encode import Observation, as_observation
from rummy_env.observation.hidden_cards import observe
from rummy_env.solver.melds import Solver


class Mind(Struct):
    """Working memory for one decision."""

    solver: Solver = slot(Solver)
    setting: Setting = slot(Setting)
    outlook: Outlook = slot(Outlook)
    row: Array = slot(np.int16, HINTED_SIZE)
    mask: Array = slot(np.int8, ACTION_COUNT)


new_mind = local_record(Mind.dtype)


@compiled
def look(table: Table, mind: Mind) -> Observation:
    """The observation of the seat to move."""
    observe(table, int(table.public.to_move), mind.solver, mind.row[:], mind.mask[:])
    return as_observation(mind.row[:], 0)


@compiled
def expert_move(table: Table, weights: Weights, model: Model, mind: Mind) -> int:
    """Among experts, so the model is taken at its word."""
    seen = look(table, mind)
    if mind.mask[DROP] and wants_to_drop(seen, model, mind.outlook, True, 0.0):
        return DROP
    return play_on(seen, weights, mind.setting)
