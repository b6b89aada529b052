"""The built-in players, and those that run a policy file or another program."""
