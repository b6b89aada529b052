"""PPO training. Everything here but `recipe` and `evaluation` needs the `train` extra."""
