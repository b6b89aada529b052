"""Advice on dropping: for one hand, and for a file of logged decisions."""

from rummy_experiments.advice.adviser import Advice
from rummy_experiments.advice.api import advise

__all__ = ["Advice", "advise"]
