"""Three-seat self-play with Tianshou's PPO, ending with the network in a tournament.

pip install tianshou
python examples/tianshou_ppo.py [UPDATES] [POLICY.onnx]
"""

import logging
import sys

import numpy as np
import torch
from my_net import Net
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, ReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.torch_utils import policy_within_training_step

import rummy_agents
import rummy_env
import rummy_experiments

DEALS = 48  # between updates, one at each table
logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # it remarks on rewards by seat


def make_env():
    # Short deals give a beginner a result sooner.
    return PettingZooEnv(rummy_env.env(players=3, max_turns=6, scaled=True))


class Head(torch.nn.Module):
    """The network as Tianshou's actor or its critic."""

    def __init__(self, net, acts):
        super().__init__()
        self.net, self.acts = net, acts

    def forward(self, obs, state=None, info=None):
        logits, values = self.net(torch.as_tensor(obs.obs))
        return (logits.where(torch.as_tensor(obs.mask), -1e8), None) if self.acts else values


def by_decision(buffer):
    """Each decision as an episode of its own, paid what its seat got in the end.

    Left as they are, a seat's steps would be followed by another's, and only the last mover paid.
    """
    steps = buffer.sample(0)[0]
    ends = np.flatnonzero(steps.done)
    end = ends[np.searchsorted(ends, np.arange(len(steps)))]
    rewards = steps.rew[end, [int(agent[-1]) for agent in steps.obs.agent_id]]
    over = np.ones(len(steps), bool)
    return ReplayBuffer.from_data(steps.obs, steps.act, rewards, over, ~over, over, steps.obs_next)


def train(updates):
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002, since Tianshou shuffles with it
    net, envs = Net(rummy_env.layout.size()), DummyVectorEnv([make_env] * DEALS)
    envs.seed(1)
    policy = ProbabilisticActorPolicy(
        actor=Head(net, acts=True),
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=envs.action_space[0],
        action_scaling=False,
    )
    ppo = PPO(policy=policy, critic=Head(net, acts=False), optim=AdamOptimizerFactory(lr=3e-3))
    collector = Collector(ppo, envs, VectorReplayBuffer(DEALS * 64, DEALS))
    for update in range(updates):
        with policy_within_training_step(policy):
            collector.collect(n_episode=DEALS, reset_before_collect=True)
            stats = ppo.update(by_decision(collector.buffer), batch_size=400, repeat=2)
        collector.reset_buffer()
        print(f"update {update}: entropy {stats.ent_loss.mean:.2f}")
    return net


def main(updates=30, path="tianshou.onnx", rivals=("random", "mindist"), deals=500):
    rummy_agents.export(train(int(updates)), path, hints=True, scaled=True)
    return rummy_experiments.tournament(path, *rivals, players=3, deals=deals)


if __name__ == "__main__":
    print(main(*sys.argv[1:3]).select("agent", "points_per_deal", "ci95", "win_rate"))
