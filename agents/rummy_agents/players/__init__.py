"""The built-in players, and those that policy files, models and other programs make."""

from rummy_agents.players.subprocess_bots import Bot, BotError, join_command, split_command

__all__ = ["Bot", "BotError", "join_command", "split_command"]
