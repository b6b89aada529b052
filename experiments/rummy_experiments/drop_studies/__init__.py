"""The drop study: what playing on is worth, and a card that says when to drop."""

from rummy_experiments.drop_studies.study import drop_study

__all__ = ["drop_study"]
