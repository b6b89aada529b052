"""Clone `ppo` from a dataset of its games, and play `mindist`: python examples/clone.py"""

import torch
from my_net import Net

import rummy_agents
from rummy_env import layout
from rummy_experiments import dataset, tournament

tournament("ppo", deals=5000, seed=1, out="runs/clone/games")
data = dataset("runs/clone/games", part="train")
action, is_illegal = torch.tensor(data["action"]), torch.tensor(data["action_mask"] == 0)

torch.manual_seed(0)
net = Net(layout.size())
optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
for _ in range(3):
    for rows in torch.randperm(len(action)).split(256):
        logits, _ = net(torch.from_numpy(layout.scaled(data["observation"][rows.numpy()])))
        logits = logits.masked_fill(is_illegal[rows], -torch.inf)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, action[rows]).backward()
        optimizer.step()

rummy_agents.export(net, "runs/clone/policy.onnx", scaled=True)
standings = tournament("runs/clone/policy.onnx:label=clone", "mindist", deals=5000, seed=2)
print(standings.select("agent", "points_per_deal", "ci95"))
