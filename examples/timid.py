"""A deliberately flawed agent: it plays as `expert` does, but drops when a rival takes a card.

rummy exploit examples/timid.py:Timid
"""

import numpy as np

import rummy_agents
from rummy_env import DROP, layout


class Timid:
    def __init__(self):
        self.expert = rummy_agents.load("expert")

    def act(self, observation, action_mask, rng):
        takes = layout.fields(observation)["took"][:, 1].sum(axis=1)
        scared = (takes > 0) & (action_mask[:, DROP] == 1)
        return np.where(scared, DROP, self.expert.act(observation, action_mask, rng))
