"""PPO for rummy: the network, its loss, and the league that it trains against.

The loop is ours, since Stable-Baselines3's keeps its roll-outs on the CPU and in one process. Here
only the engine stays on the CPU: each step sends the device one array and gets the actions back,
and `self` and `snapshots` opponents send their own.
"""
