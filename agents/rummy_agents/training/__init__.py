"""PPO training. Everything here but `recipe` needs the `train` extra."""
