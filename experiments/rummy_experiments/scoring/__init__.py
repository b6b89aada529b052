"""The standard benchmark. docs/benchmark.md is the manual."""

from rummy_experiments.scoring.play import score

__all__ = ["score"]
