"""Tournaments of duplicate deals. docs/tournaments.md is the manual."""
