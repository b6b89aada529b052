"""The drop study: what playing on is worth, and which rules for dropping come close to the best."""

from rummy_experiments.drop_studies.run import drop_study

__all__ = ["drop_study"]
