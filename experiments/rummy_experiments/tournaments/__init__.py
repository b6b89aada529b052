"""Tournaments of duplicate deals. docs/tournaments.md is the manual."""

from rummy_experiments.tournaments.running import tournament
from rummy_experiments.tournaments.stored import load_record

__all__ = ["load_record", "tournament"]
