"""Advice on the moves of one position, and on a file of logged drops."""

from rummy_experiments.advice.answer import Advice
from rummy_experiments.advice.api import advise

__all__ = ["Advice", "advise"]
