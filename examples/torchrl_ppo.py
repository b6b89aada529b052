"""Three-seat self-play with TorchRL's PPO, ending with the network in a tournament.

pip install torchrl
python examples/torchrl_ppo.py [UPDATES] [POLICY.onnx]
"""

import sys

import torch
from my_net import Net
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import rummy_agents
import rummy_env
import rummy_experiments

DEALS = 48  # between updates
SEEN = ("player", "observation", "observation")


def make_env(seed):
    # Short deals give a beginner a result sooner.
    game = rummy_env.env(players=3, max_turns=6, scaled=True)
    group = {"player": game.possible_agents}
    return PettingZooWrapper(
        game, group_map=group, use_mask=True, categorical_actions=True, seed=seed
    )


def play_deal(env, actor):
    """Each decision of one deal, with the reward that its own seat got in the end."""
    decisions = []

    def move(table):  # TorchRL shows all three seats, and only the one to move has a say
        seat = table["player", "mask"].int().argmax()
        seen = {"observation": table[SEEN][seat], "mask": table["player", "action_mask"][seat]}
        decision = actor(TensorDict({**seen, "seat": seat}).unsqueeze(0))[0]
        decisions.append(decision)
        return table.set(("player", "action"), decision["action"].expand(3))

    rewards = env.rollout(1000, move, trust_policy=True)["next", "player", "reward"][-1]
    decisions = torch.stack(decisions)
    return decisions.set("value_target", rewards[decisions["seat"]])


def train(updates):
    torch.manual_seed(0)
    env, net = make_env(seed=1), Net(rummy_env.layout.size())
    actor = ProbabilisticActor(
        TensorDictModule(net, ["observation"], ["logits", "_"]),
        in_keys={"logits": "logits", "mask": "mask"},
        distribution_class=MaskedCategorical,
        default_interaction_type="random",
        return_log_prob=True,
    )
    critic = TensorDictModule(lambda x: net(x)[1][:, None], ["observation"], ["state_value"])
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    for update in range(updates):
        with torch.no_grad():
            steps = critic(torch.cat([play_deal(env, actor) for _ in range(DEALS)]))
        steps["advantage"] = steps["value_target"] - steps["state_value"]
        for batch in (part for _ in range(2) for part in torch.randperm(len(steps)).chunk(4)):
            losses = ppo(steps[batch])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
        print(f"update {update}: entropy {losses['entropy']:.2f}")
    return net


def main(updates=30, path="torchrl.onnx", rivals=("random", "mindist"), deals=500):
    rummy_agents.export(train(int(updates)), path, hints=True, scaled=True)
    return rummy_experiments.tournament(path, *rivals, players=3, deals=deals)


if __name__ == "__main__":
    print(main(*sys.argv[1:3]).select("agent", "points_per_deal", "ci95", "win_rate"))
