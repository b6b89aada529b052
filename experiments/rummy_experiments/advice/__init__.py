"""Advice on the moves of one position, and an audit of a file of logged drops."""

from rummy_experiments.advice.adviser import Adviser, advise, position_of
from rummy_experiments.advice.answer import Advice
from rummy_experiments.advice.report import advice_text

__all__ = ["Advice", "Adviser", "advice_text", "advise", "position_of"]
